#include "qr/factor.hpp"

#include <atomic>
#include <cmath>
#include <stdexcept>
#include <thread>

namespace fenpde {
namespace {

// Wide panels make faster products; narrow ones leave less serial work between them.
Index panel_width(Index columns) { return columns < 400 ? 24 : columns < 1400 ? 48 : 96; }

Buffer load(const Source& source, Range rows, Range columns) {
  Buffer tile(rows.size, columns.size);
  source.add_to(rows, columns, tile);
  return tile;
}

Eigen::RowVectorXd column_squares(Tile tile) {
  Eigen::RowVectorXd sums = Eigen::RowVectorXd::Zero(tile.columns);
  for (Index i = 0; i < tile.rows; ++i) sums += tile.map().row(i).cwiseAbs2();
  return sums;
}

}  // namespace

Factor::Factor(const Source& a, const Source* b, FactorOptions options)
    : rows_(a.rows),
      columns_(a.columns),
      pivots_(options.pivots),
      streamed_(options.chunk > 0 && options.chunk < a.rows) {
  if (pivots_ < 0 || pivots_ > columns_ || (b && b->rows != rows_))
    throw std::invalid_argument("the matrix, its pivots and its right sides do not match");
  if (options.chunk < 0 || !std::isfinite(options.ridge) || options.ridge < 0 ||
      !(options.floor >= 0))
    throw std::invalid_argument("the ridge, the chunk or the floor is out of range");
  const Index chunks = streamed_ ? ceil_div(rows_, options.chunk) : 1;
  options.chunk = ceil_div(rows_, chunks);
  if (streamed_ || !b || b->columns == 0 || pivots_ < columns_) options.floor = 0;

  const Range padded{0, round_up(columns_, kStrip)};
  const Index width = panel_width(columns_), sides = b ? b->columns : 0;
  panels_.resize(ceil_div(columns_, width));
  for (std::size_t j = 0; j < panels_.size(); ++j) panels_[j].columns = padded.part(j, width);

  const Buffer top(padded.size, sides);
  for (Index i = 0; i < chunks; ++i) {
    const Range chunk = Range{0, rows_}.part(i, options.chunk);
    fold(a, chunk, options, top, b ? load(*b, chunk, {0, sides}) : Buffer());
  }
  projected_ = top.map().topLeftCorner(columns_, sides);
}

// R starts as the ridge, so that one routine gives the ridge, streaming and merging.
void Factor::start_panel(Panel& panel, const Source& a, FactorOptions options) const {
  panel.r = Buffer(panel.columns.end(), panel.columns.size);
  Eigen::RowVectorXd squares = column_squares(panel.v);
  for (Index i = 1; streamed_ && i < ceil_div(rows_, options.chunk); ++i) {
    checkpoint();
    squares += column_squares(load(a, Range{0, rows_}.part(i, options.chunk), true_columns(panel)));
  }
  // A column of zeros gets a ridge too, so that R⁻¹ shows that nothing determines it.
  for (Index j = 0; j < panel.columns.overlap({0, pivots_}).size; ++j)
    panel.r.row(panel.columns.begin + j)[j] =
        options.ridge * (squares[j] > 0 ? std::sqrt(squares[j]) : options.ridge);
}

// A left-looking pipeline. Each thread takes the next panel, assembles it, applies the earlier
// panels' reflectors as they appear, and factors it. That is look-ahead with no barrier, the
// result does not depend on the thread count, and columns after an early stop cost nothing.
void Factor::fold(const Source& a, Range chunk, FactorOptions options, Tile top, Tile bottom) {
  std::atomic<Index> ready{0}, wanted{static_cast<Index>(panels_.size())};
  Eigen::ArrayXXd residual = column_squares(bottom);
  const Eigen::ArrayXXd floor = options.floor * options.floor * residual;

  const auto process = [&](Index j) {
    if (j >= wanted) return;
    Panel& panel = panels_[j];
    if (panel.v.data)
      panel.v.map().setZero();
    else
      panel.v = Buffer(options.chunk, panel.columns.size);
    const Range some_rows{0, chunk.size};
    const Tile rows = panel.v.row_range(some_rows);
    a.add_to(chunk, true_columns(panel), rows);
    if (!panel.r.data) start_panel(panel, a, options);
    for (Index k = 0; k < j; ++k) {
      for (checkpoint(); ready <= k && j < wanted; checkpoint()) std::this_thread::yield();
      if (j >= wanted) return;
      const Panel& earlier = panels_[k];
      Reflectors{earlier.v.row_range(some_rows), earlier.t}.apply(
          panel.r.row_range(earlier.columns), rows);
    }
    panel.t = Buffer(panel.columns.size, panel.columns.size);
    const Reflectors reflectors{rows, panel.t};
    factor_panel(panel.r.row_range(panel.columns), reflectors);
    if (bottom.columns > 0) reflectors.apply(top.row_range(panel.columns), bottom);
    if (options.floor > 0) {
      const Eigen::ArrayXXd latest = column_squares(bottom);
      if ((latest <= floor && latest >= 0.7 * residual).all()) wanted = j + 1;
      residual = latest;
    }
    ready = j + 1;
  };
  parallel_for(wanted, process, 1.0 * chunk.size * columns_ * columns_ > 1e6);
  panels_.resize(wanted);
}

Index Factor::used_columns() const {
  return panels_.empty() ? 0 : true_columns(panels_.back()).end();
}

Matrix Factor::project(const Source& b) const {
  if (streamed_) throw std::logic_error("a streamed factorisation keeps no Q");
  if (b.rows != rows_) throw std::invalid_argument("the right sides do not match the matrix");
  constexpr Index kBatch = 48;
  Matrix result(columns_, b.columns);
  parallel_for(ceil_div(b.columns, kBatch), [&](Index batch) {
    const Range sides = Range{0, b.columns}.part(batch, kBatch);
    const Buffer top(round_up(columns_, kStrip), sides.size), bottom = load(b, {0, rows_}, sides);
    for (const Panel& panel : panels_) {
      checkpoint();
      Reflectors{panel.v, panel.t}.apply(top.row_range(panel.columns), bottom);
    }
    result.middleCols(sides.begin, sides.size) = top.map().topLeftCorner(columns_, sides.size);
  });
  return result;
}

Matrix Factor::solve(MatrixView stacked) const {
  if (stacked.rows() != columns_) throw std::invalid_argument("one row per column is needed");
  const Index used = used_columns();
  const Buffer x(round_up(columns_, kStrip), stacked.cols());
  x.map().topLeftCorner(used, stacked.cols()) = stacked.topRows(used);
  for (auto panel = panels_.rbegin(); panel != panels_.rend(); ++panel) {
    checkpoint();
    const Index first = panel->columns.begin;
    for (Index i = std::min(panel->columns.end(), pivots_) - 1; i >= first; --i) {
      const Range later{i + 1, panel->columns.end() - i - 1};
      const Tile row = x.row_range({i, 1});
      add_product(-1, panel->r.block({i, 1}, later.from(first)), x.row_range(later), row);
      const double diagonal = panel->r.row(i)[i - first];
      row.map() *= diagonal == 0 ? 0 : 1 / diagonal;  // possible only with no ridge
    }
    const Range above{0, std::min(first, pivots_)};
    add_product(-1, panel->r.row_range(above), x.row_range(panel->columns), x.row_range(above));
  }
  return x.map().topLeftCorner(pivots_, stacked.cols());
}

Matrix Factor::remainder() const {
  const Range rest{pivots_, columns_ - pivots_};
  Matrix triangle = Matrix::Zero(rest.size, rest.size);
  for (const Panel& panel : panels_) {
    const Range some = panel.columns.overlap(rest);
    if (some.size <= 0) continue;
    const Range above{pivots_, some.end() - pivots_};
    triangle.block(0, some.begin - pivots_, above.size, some.size) =
        panel.r.block(above, some.from(panel.columns.begin)).map();
  }
  return triangle;
}

}  // namespace fenpde
