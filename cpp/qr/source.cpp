#include "qr/source.hpp"

#include <stdexcept>

namespace fenpde {
namespace {

// Enough rows to repay a piece's set-up, few enough to stay in the cache.
constexpr Index kTileRows = 256;

// SplitMix64, so that any row's random numbers are known without drawing the earlier ones.
std::uint64_t scramble(std::uint64_t state) {
  state *= 0x9e3779b97f4a7c15;
  state = (state ^ (state >> 30)) * 0xbf58476d1ce4e5b9;
  state = (state ^ (state >> 27)) * 0x94d049bb133111eb;
  return state ^ (state >> 31);
}

}  // namespace

void Source::assemble(Tile out) const {
  constexpr Index kTileColumns = 192;
  parallel_for(ceil_div(rows, kTileRows), [&](Index i) {
    const Range some_rows = Range{0, rows}.part(i, kTileRows);
    for (Index j = 0; j < ceil_div(columns, kTileColumns); ++j) {
      const Range some_columns = Range{0, columns}.part(j, kTileColumns);
      const Tile tile = out.block(some_rows, some_columns);
      tile.map().setZero();
      add_to(some_rows, some_columns, tile);
    }
  });
}

void Source::assemble_mixed(const IntMatrix& indices, const Matrix& shares, Tile out) const {
  if (indices.rows() != shares.rows() || indices.cols() != shares.cols() ||
      (indices.array() < 0).any() || (indices.cast<Index>().array() >= columns).any())
    throw std::invalid_argument("the mixtures do not match the matrix");
  // A strip of rows stays in the cache, and each term is then one vector operation on it.
  using Strip = Eigen::Array<double, kStrip, 1>;
  constexpr Index kTaskRows = 8 * kStrip;
  parallel_for(ceil_div(rows, kTaskRows), [&](Index task) {
    const Range own = Range{0, rows}.part(task, kTaskRows);
    const Buffer tile(kStrip, columns), turned(columns, kStrip);
    for (Index part = 0; part < ceil_div(own.size, kStrip); ++part) {
      const Range some = own.part(part, kStrip);
      tile.map().setZero();
      add_to(some, {0, columns}, tile);
      for (Index j = 0; j < columns; ++j)
        for (Index i = 0; i < kStrip; ++i) turned.row(j)[i] = tile.row(i)[j];
      for (Index j = 0; j < indices.rows(); ++j) {
        Strip sum = Strip::Zero();
        for (Index k = 0; k < indices.cols(); ++k)
          sum += shares(j, k) * Eigen::Map<Strip>(turned.row(indices(j, k)));
        for (Index i = 0; i < some.size; ++i) out.row(some.begin + i)[j] = sum[i];
      }
    }
  });
}

void Mosaic::place(Range row_range, Range column_range, Painter painter) {
  if (!row_range.lies_within(rows) || !column_range.lies_within(columns))
    throw std::invalid_argument("a piece lies outside its matrix");
  pieces_.push_back({row_range, column_range, std::move(painter)});
}

void Mosaic::place_dense(Index row, Index column, MatrixView values) {
  place({row, values.rows()}, {column, values.cols()}, [values](Range r, Range c, Tile out) {
    const auto given = values.block(r.begin, c.begin, r.size, c.size);
    auto target = out.map().topLeftCorner(r.size, c.size);
    if (values.innerStride() != 1) return void(target += given);
    // Eigen vectorises only where it knows at compile time that rows are contiguous.
    target += Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>(
        given.data(), r.size, c.size, Eigen::OuterStride<>(values.outerStride()));
  });
}

void Mosaic::place_diagonal(Index row, Index column, Index size, double value) {
  place({row, size}, {column, size}, [value](Range r, Range c, Tile out) {
    const Range shared = r.overlap(c);
    for (Index i = shared.begin; i < shared.end(); ++i) out.row(i - r.begin)[i - c.begin] += value;
  });
}

void Mosaic::add_to(Range row_range, Range column_range, Tile out) const {
  for (const Piece& piece : pieces_) {
    const Range r = piece.rows.overlap(row_range), c = piece.columns.overlap(column_range);
    if (r.size <= 0 || c.size <= 0) continue;
    piece.painter(r.from(piece.rows.begin), c.from(piece.columns.begin),
                  out.block(r.from(row_range.begin), c.from(column_range.begin)));
  }
}

Sketch::Sketch(const Source& original, Index kept, Index sketched, std::uint64_t seed)
    : Source(checked_size(kept) + checked_size(sketched), original.columns),
      original_(original),
      kept_(kept),
      seed_(scramble(seed + 1)) {
  if (kept > original.rows) throw std::invalid_argument("a sketch keeps more rows than there are");
  if (sketched < 4) throw std::invalid_argument("a sketch needs at least four rows of its own");
}

void Sketch::add_to(Range row_range, Range column_range, Tile out) const {
  if (row_range.size != rows) throw std::invalid_argument("a sketch cannot be streamed");
  constexpr Index kCopies = 4;  // each lands in its own band, and 4 × (±1/2)² keeps the norm
  const Index band = (rows - kept_) / kCopies, width = column_range.size;
  original_.add_to({0, kept_}, column_range, out);
  const Range mixed{kept_, original_.rows - kept_};
  const Buffer tile(kTileRows, width);
  for (Index part = 0; part < ceil_div(mixed.size, kTileRows); ++part) {
    checkpoint();
    const Range some_rows = mixed.part(part, kTileRows);
    tile.map().setZero();
    original_.add_to(some_rows, column_range, tile);
    for (Index i = 0; i < some_rows.size; ++i)
      for (Index copy = 0; copy < kCopies; ++copy) {
        const std::uint64_t bits = scramble(seed_ + (some_rows.begin + i) * kCopies + copy);
        const Index target = kept_ + copy * band + static_cast<Index>((bits >> 32) * band >> 32);
        Eigen::Map<Vector>(out.row(target), width) +=
            (static_cast<double>(bits & 1) - 0.5) * Eigen::Map<Vector>(tile.row(i), width);
      }
  }
}

}  // namespace fenpde
