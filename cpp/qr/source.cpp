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

void Mosaic::place(Range row_range, Range column_range, Painter painter) {
  if (!row_range.lies_within(rows) || !column_range.lies_within(columns))
    throw std::invalid_argument("a piece lies outside its matrix");
  pieces_.push_back({row_range, column_range, std::move(painter)});
}

void Mosaic::place_dense(Index row, Index column, MatrixView values) {
  place({row, values.rows()}, {column, values.cols()}, [values](Range r, Range c, Tile out) {
    out.map() += values.block(r.begin, c.begin, r.size, c.size);
  });
}

void Mosaic::place_mixtures(MatrixView values, IntMatrix indices, Matrix shares) {
  if (indices.rows() != shares.rows() || indices.cols() != shares.cols() ||
      values.innerStride() != 1 || (indices.array() < 0).any() ||
      (indices.cast<Index>().array() >= values.cols()).any())
    throw std::invalid_argument("the mixtures do not match their columns");
  place({0, values.rows()}, {0, indices.cols()}, [=](Range r, Range c, Tile out) {
    for (Index i = 0; i < r.size; ++i) {
      const double* row = values.row(r.begin + i).data();
      for (Index j = 0; j < c.size; ++j) {
        double sum = 0;
        for (Index k = 0; k < indices.rows(); ++k)
          sum += shares(k, c.begin + j) * row[indices(k, c.begin + j)];
        out.row(i)[j] += sum;
      }
    }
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
