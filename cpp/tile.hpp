// Row-major storage. Every matrix in the core is row-major, so that assembly, sketching and the
// QR's products all run along contiguous rows and nothing is ever packed or transposed.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <memory>

#include "runtime.hpp"

// The kernels use Eigen's internal packet functions, which any major release may change.
static_assert(EIGEN_MAJOR_VERSION == 5, "fenpde needs Eigen 5");

namespace fenpde {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using IntMatrix = Eigen::Matrix<int, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;
using MatrixMap = Eigen::Map<Matrix, 0, Eigen::OuterStride<>>;
using MatrixView = Eigen::Map<const Matrix, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

// One cache line of doubles. Buffers pad their rows to a whole number of strips.
constexpr Index kStrip = 8;

// The most rows or columns of anything. A product of two sizes, in bytes, then cannot overflow.
constexpr Index kMaxSize = 1'000'000'000;

// Returns `size`, or throws if it is negative or above kMaxSize.
Index checked_size(Index size);

constexpr Index ceil_div(Index n, Index step) { return (n + step - 1) / step; }
constexpr Index round_up(Index n, Index step) { return ceil_div(n, step) * step; }

struct Range {
  Index begin, size;

  Index end() const { return begin + size; }
  bool lies_within(Index limit) const { return begin >= 0 && size >= 0 && size <= limit - begin; }
  Range overlap(Range other) const {
    const Index first = std::max(begin, other.begin);
    return {first, std::min(end(), other.end()) - first};
  }
  Range from(Index origin) const { return {begin - origin, size}; }
  Range part(Index index, Index step) const { return overlap({begin + index * step, step}); }
};

// A window onto storage that something else owns.
struct Tile {
  double* data = nullptr;
  Index rows = 0, columns = 0, stride = 0;

  double* row(Index i) const { return data + i * stride; }
  Tile block(Range r, Range c) const { return {row(r.begin) + c.begin, r.size, c.size, stride}; }
  Tile row_range(Range r) const { return block(r, {0, columns}); }
  Tile column_range(Range c) const { return block({0, rows}, c); }
  MatrixMap map() const { return MatrixMap(data, rows, columns, Eigen::OuterStride<>(stride)); }
};

// Owns a zeroed, aligned tile whose width is rounded up to whole strips.
class Buffer : public Tile {
 public:
  Buffer() = default;
  Buffer(Index row_count, Index column_count);

 private:
  struct Release {
    void operator()(double* memory) const;
  };
  std::unique_ptr<double, Release> memory_;
};

// c += scale * a * b, or with a transposed. The width of b and c is a whole number of strips.
void add_product(double scale, Tile a, Tile b, Tile c);
void add_transposed_product(double scale, Tile a, Tile b, Tile c);

}  // namespace fenpde
