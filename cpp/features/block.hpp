// Families of features, and the linear differential operators that act on them.
#pragma once

#include <complex>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tile.hpp"

namespace fenpde {

constexpr int kMaxOrder = 12;

// A point this close to where a feature is singular counts as being at that distance from it.
struct Nudge {
  double within, to;
};
constexpr Nudge kValueNudge{1e-40, 1e-100};
// Closer in, the rounding errors in the weights would outgrow the true derivative.
constexpr Nudge kSlopeNudge{1e-14, 1e-6};

// Row i is Σ_k coefficients(i, k) ∂^orders(k, ·), at points(i, ·).
struct Terms {
  Matrix points, coefficients;
  IntMatrix orders;

  // The one derivative `order`, with coefficient one.
  static Terms derivative(const Matrix& points, const IntMatrix& order) {
    return {points, Matrix::Ones(points.rows(), 1), order};
  }
};

class Block {
 public:
  Block(Index column_count, Index dimension_count)
      : size(checked_size(column_count)), dimension(dimension_count) {}
  virtual ~Block() = default;

  // Adds the given rows of the operator, applied to the given features, to `out`.
  virtual void add_to(const Terms& terms, Range rows, Range columns, Tile out) const = 0;

  // Adds derivative k of the sum with weights(·, s), at point i, to out(k × sums + s, i).
  virtual void add_sums(const Matrix& points, const IntMatrix& orders, MatrixView weights,
                        Tile out) const;

  // Throws unless such points and derivatives suit this block.
  void check(Index point_dimension, const IntMatrix& orders) const;

  const Index size, dimension;
};

using BlockPtr = std::shared_ptr<Block>;
using Shape = std::map<std::string, double>;

// Each activation's shape parameters, with their defaults.
std::map<std::string, Shape> activation_shapes();

// σ(frequencies(j, ·)·(x - centre) + phases(j)). "cos_sin" makes two columns of each j.
BlockPtr ridge_block(const std::string& activation, const Shape& shape, const Matrix& frequencies,
                     const Vector& phases, const Vector& centre);

// The real and imaginary parts of r^λ e^(iνθ) (p + q log r + s θ), where r e^(iθ) is
// gradient·(x - centre), |θ| ≤ π, and each row of `exponents` is (λ, ν, p, q, s).
BlockPtr power_block(const Vector& centre, const Eigen::VectorXcd& gradient,
                     const Matrix& exponents);

// |stretch ∘ (x - sources(j, ·))| to an odd power.
BlockPtr radial_block(const Matrix& sources, const Vector& stretch, int power);

// In three dimensions, with u = gradient ∘ (x - origin): u₀^a u₁^b u₂^c times a function of kind k,
// for each row (k, a, b, c) of `exponents`. With z, x, y the sizes of u at the places k, k + 1 and
// k + 2 (mod 3), and ρ = |u|, that is log √(x² + y²) for k < 3, atan(y/x) for k < 6,
// log(ρ + z) for k < 9, atan(xy/(zρ)) for k < 12, and ρ for k = 12.
BlockPtr octant_block(const Vector& origin, const Vector& gradient, const IntMatrix& exponents);

// In two dimensions, with u = gradient ∘ (x - origin), t = u[time] and η = |the other|/√t:
// t^(k/2) η^j erfc η for each row (0, k, j) of `exponents`, and t^(k/2) η^j exp(-η²) for (1, k, j).
BlockPtr diffusion_block(const Vector& origin, const Vector& gradient, Index time,
                         const IntMatrix& exponents);

// Every product of a feature of `left` with one of `right`, which alone depends on `axis`.
BlockPtr product_block(BlockPtr left, BlockPtr right, Index axis);

// The blocks' columns side by side.
BlockPtr joined_block(std::vector<BlockPtr> blocks);

// Some consecutive points, and the weighted features that hold there.
struct Run {
  Range points;
  BlockPtr block;
  MatrixView weights;
};

// Adds every run's sums to `out`, laid out as in Block::add_sums. Forms no matrix.
// The runs come in order and do not overlap, so that no two threads add to one entry.
void evaluate(const std::vector<Run>& runs, MatrixView points, const IntMatrix& orders, Tile out);

}  // namespace fenpde
