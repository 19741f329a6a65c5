// What all blocks share, and the blocks that are made of other blocks.
#include "features/block.hpp"

#include <stdexcept>

namespace fenpde {
namespace {

const Block& present(const BlockPtr& block) {
  if (!block) throw std::invalid_argument("a block is missing");
  return *block;
}

class Joined : public Block {
 public:
  Joined(std::vector<BlockPtr> blocks, Index total)
      : Block(total, blocks.front()->dimension), blocks_(std::move(blocks)) {}

  void add_to(const Terms& terms, Range rows, Range columns, Tile out) const override {
    Index first = 0;
    for (const BlockPtr& block : blocks_) {
      const Range shared = columns.overlap({first, block->size});
      if (shared.size > 0)
        block->add_to(terms, rows, shared.from(first),
                      out.column_range(shared.from(columns.begin)));
      first += block->size;
    }
  }

  void add_sums(const Matrix& points, const IntMatrix& orders, MatrixView weights,
                Tile out) const override {
    Index first = 0;
    for (const BlockPtr& block : blocks_) {
      const MatrixView own(weights.data() + first * weights.outerStride(), block->size,
                           weights.cols(), {weights.outerStride(), weights.innerStride()});
      block->add_sums(points, orders, own, out);
      first += block->size;
    }
  }

 private:
  std::vector<BlockPtr> blocks_;
};

class Product : public Block {
 public:
  Product(BlockPtr left, BlockPtr right, Index axis)
      : Block(left->size * right->size, left->dimension), left_(left), right_(right), axis_(axis) {}

  void add_to(const Terms& terms, Range rows, Range columns, Tile out) const override {
    const Index width = right_->size, first = columns.begin / width;
    const Range lefts{first, ceil_div(columns.end(), width) - first}, all{0, rows.size};
    const Matrix points = terms.points.middleRows(rows.begin, rows.size);
    for (Index k = 0; k < terms.orders.rows(); ++k) {
      Terms across{points, terms.coefficients.block(rows.begin, k, rows.size, 1),
                   terms.orders.row(k)};
      Terms along = Terms::derivative(points, IntMatrix::Zero(1, dimension));
      std::swap(across.orders(0, axis_), along.orders(0, axis_));
      const Buffer left(rows.size, lefts.size), right(rows.size, width);
      left_->add_to(across, all, lefts, left);
      right_->add_to(along, all, {0, width}, right);
      for (Index i = 0; i < rows.size; ++i)
        for (Index j = 0; j < lefts.size; ++j) {
          const Index origin = (first + j) * width;
          const Range shared = columns.overlap({origin, width});
          for (Index c = shared.begin; c < shared.end(); ++c)
            out.row(i)[c - columns.begin] += left.row(i)[j] * right.row(i)[c - origin];
        }
    }
  }

 private:
  BlockPtr left_, right_;
  Index axis_;
};

}  // namespace

void Block::add_sums(const Matrix& points, const IntMatrix& orders, MatrixView weights,
                     Tile out) const {
  constexpr Index kColumns = 192;
  const Index count = points.rows(), sums = weights.cols();
  const Buffer aligned(size, sums), tile(count, std::min(size, kColumns));
  aligned.map().leftCols(sums) = weights;
  for (Index k = 0; k < orders.rows(); ++k) {
    const Terms terms = Terms::derivative(points, orders.row(k));
    const Buffer values(count, sums);
    for (Index part = 0; part < ceil_div(size, kColumns); ++part) {
      const Range columns = Range{0, size}.part(part, kColumns);
      tile.map().setZero();
      add_to(terms, {0, count}, columns, tile);
      add_product(1, tile, aligned.row_range(columns), values);
    }
    out.row_range({k * sums, sums}).map() += values.map().leftCols(sums).transpose();
  }
}

void Block::check(Index point_dimension, const IntMatrix& orders) const {
  if (point_dimension != dimension || orders.cols() != dimension)
    throw std::invalid_argument("the points, derivatives and features differ in dimension");
  if ((orders.array() < 0).any() ||
      (orders.cast<Index>().rowwise().sum().array() > kMaxOrder).any())
    throw std::invalid_argument("a derivative's order is out of range");
}

BlockPtr product_block(BlockPtr left, BlockPtr right, Index axis) {
  if (present(left).dimension != present(right).dimension || axis < 0 || axis >= left->dimension)
    throw std::invalid_argument("the factors of a product differ in dimension");
  return std::make_shared<Product>(left, right, axis);
}

BlockPtr joined_block(std::vector<BlockPtr> blocks) {
  if (blocks.empty()) throw std::invalid_argument("there is no block to join");
  Index total = 0;
  for (const BlockPtr& block : blocks) {
    if (present(block).dimension != blocks.front()->dimension)
      throw std::invalid_argument("joined blocks differ in dimension");
    total += block->size;
  }
  return std::make_shared<Joined>(std::move(blocks), total);
}

void evaluate(const std::vector<Run>& runs, MatrixView points, const IntMatrix& orders, Tile out) {
  constexpr Index kPoints = 240;
  std::vector<std::pair<const Run*, Range>> tasks;
  Index work = 0, covered = 0;
  for (const Run& run : runs) {
    present(run.block).check(points.cols(), orders);
    if (!run.points.lies_within(points.rows()) || run.points.begin < covered)
      throw std::invalid_argument("the runs overlap, or lie outside the points");
    covered = run.points.end();
    if (run.weights.rows() != run.block->size || run.weights.cols() * orders.rows() != out.rows)
      throw std::invalid_argument("a run does not match its weights");
    for (Index part = 0; part < ceil_div(run.points.size, kPoints); ++part)
      tasks.emplace_back(&run, run.points.part(part, kPoints));
    work += run.points.size * run.block->size;
  }
  const auto add = [&](Index i) {
    const auto& [run, some] = tasks[i];
    run->block->add_sums(points.middleRows(some.begin, some.size), orders, run->weights,
                         out.column_range(some));
  };
  parallel_for(tasks.size(), add, work > 100'000);
}

}  // namespace fenpde
