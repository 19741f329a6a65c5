// Point sources r^n. With y the offset from a source, ∂_i (y^e r^m) is
// e_i y^(e - 1_i) r^m + m y^(e + 1_i) r^(m - 2), so every derivative is a short sum of such terms.
#include <stdexcept>

#include "features/block.hpp"
#include "features/lanes.hpp"

namespace fenpde {
namespace {

// Maps the exponents of y, followed by that of r, to a factor.
using Expansion = std::map<std::vector<int>, double>;

class Radial : public Block {
 public:
  Radial(const Matrix& sources, const Vector& stretch, int power)
      : Block(sources.rows(), stretch.size()),
        sources_(padded(sources.transpose())),
        stretch_(stretch),
        power_(power) {}

  void add_to(const Terms& terms, Range rows, Range columns, Tile out) const override {
    std::vector<Expansion> expansions;
    for (Index k = 0; k < terms.orders.rows(); ++k) expansions.push_back(expand(terms.orders, k));
    std::vector<Lanes> offsets(dimension);
    for (Index i = 0; i < rows.size; ++i)
      for (Index j = 0; j < columns.size; j += kLaneCount) {
        Lanes square = Lanes::Zero(), sum = Lanes::Zero();
        for (Index axis = 0; axis < dimension; ++axis) {
          offsets[axis] = stretch_[axis] * (terms.points(rows.begin + i, axis) -
                                            load_lanes(&sources_(axis, columns.begin + j)));
          square += offsets[axis].square();
        }
        square = square.max(1e-26);  // a point load is evaluated just beside its source
        const Lanes radius = square.sqrt(), reciprocal = square.inverse();
        for (std::size_t k = 0; k < expansions.size(); ++k)
          for (const auto& [exponents, factor] : expansions[k]) {
            Lanes term = radius * (factor * terms.coefficients(rows.begin + i, k));
            for (Index axis = 0; axis < dimension; ++axis)
              for (int n = 0; n < exponents[axis]; ++n) term *= offsets[axis];
            for (int n = 1; n < exponents.back(); n += 2) term *= square;
            for (int n = 1; n > exponents.back(); n -= 2) term *= reciprocal;
            sum += term;
          }
        add_clipped(sum.data(), kLaneCount, j, columns.size, out.row(i));
      }
  }

 private:
  Expansion expand(const IntMatrix& orders, Index k) const {
    std::vector<int> start(dimension, 0);
    start.push_back(power_);
    Expansion expansion{{start, 1.0}};
    for (Index axis = 0; axis < dimension; ++axis)
      for (int n = 0; n < orders(k, axis); ++n) {
        Expansion next;
        for (const auto& [exponents, factor] : expansion) {
          std::vector<int> lowered = exponents, raised = exponents;
          if (lowered[axis]-- > 0) next[lowered] += factor * stretch_[axis] * exponents[axis];
          raised[axis] += 1;
          raised.back() -= 2;
          next[raised] += factor * stretch_[axis] * exponents.back();
        }
        expansion = std::move(next);
      }
    return expansion;
  }

  Matrix sources_;  // a column for each source
  Vector stretch_;
  int power_;
};

}  // namespace

BlockPtr radial_block(const Matrix& sources, const Vector& stretch, int power) {
  if (sources.cols() != stretch.size() || power % 2 == 0 || power < -1 || power > kMaxOrder)
    throw std::invalid_argument("the sources and stretch do not match, or the power is not odd");
  return std::make_shared<Radial>(sources, stretch, power);
}

}  // namespace fenpde
