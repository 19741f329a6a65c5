// Singular features at the right-angled edges and vertices of a solid. The potential of a
// polynomial source that changes sign from octant to octant is a sum of monomials times these.
#include <stdexcept>

#include "features/block.hpp"
#include "features/lanes.hpp"

namespace fenpde {
namespace {

// Arithmetic on Taylor series in three variables, with a column for each term, at a few points.
class Taylor {
 public:
  using Series = Eigen::Array<double, kLaneCount, Eigen::Dynamic>;
  using Powers = Eigen::Array3i;
  struct Pair {
    Index left, right;
  };

  explicit Taylor(int order) {
    for (int total = 0; total <= order; ++total)
      for (int x = total; x >= 0; --x)
        for (int y = total - x; y >= 0; --y) terms.emplace_back(x, y, total - x - y);
    for (const Powers& term : terms) {
      factors.emplace_back();
      for (const Powers& left : terms)
        if ((left <= term).all()) factors.back().push_back({index(left), index(term - left)});
    }
  }

  static Index index(const Powers& term) {
    const Index total = term.sum(), rest = total - term[0];
    return total * (total + 1) * (total + 2) / 6 + rest * (rest + 1) / 2 + term[2];
  }

  Series zero() const { return Series::Zero(kLaneCount, terms.size()); }

  Series variable(const Lanes& value, int axis) const {
    Series result = zero();
    result.col(0) = value;
    if (terms.size() > 1) result.col(1 + axis).setOnes();
    return result;
  }

  Series product(const Series& a, const Series& b) const {
    Series result = zero();
    for (Index n = 0; n < result.cols(); ++n)
      for (const auto& [i, j] : factors[n]) result.col(n) += a.col(i) * b.col(j);
    return result;
  }

  Series root(const Series& a) const {
    Series result = zero();
    result.col(0) = a.col(0).sqrt();
    for (Index n = 1; n < result.cols(); ++n) {
      Lanes rest = a.col(n);
      for (const auto& [i, j] : factors[n]) rest -= result.col(i) * result.col(j);
      result.col(n) = rest / (2 * result.col(0));
    }
    return result;
  }

  Series log(const Series& a) const { return integral(a.col(0).log(), growth(a), a); }

  // atan(b/a), for a and b that are not negative.
  Series angle(const Series& a, const Series& b) const {
    return integral((b.col(0) / a.col(0)).atan(), product(a, growth(b)) - product(b, growth(a)),
                    product(a, a) + product(b, b));
  }

  std::vector<Powers> terms;               // by rising degree
  std::vector<std::vector<Pair>> factors;  // the pairs of terms whose product each term is

 private:
  // Each term times its degree, which obeys the rules of a derivative.
  Series growth(Series a) const {
    for (Index n = 0; n < a.cols(); ++n) a.col(n) *= terms[n].sum();
    return a;
  }

  // The series with this value, whose growth is a quotient.
  Series integral(const Lanes& value, const Series& numerator, const Series& denominator) const {
    Series result = zero();
    const Lanes reciprocal = 1 / denominator.col(0);
    for (Index n = 1; n < result.cols(); ++n) {
      Lanes rest = numerator.col(n);
      for (const auto& [i, j] : factors[n]) rest -= result.col(i) * denominator.col(j);
      result.col(n) = rest * reciprocal;
    }
    for (Index n = 1; n < result.cols(); ++n) result.col(n) /= terms[n].sum();
    result.col(0) = value;
    return result;
  }
};

class Octant : public Block {
  using Series = Taylor::Series;
  using Place = Eigen::Array<double, kLaneCount, 3>;

 public:
  Octant(const Vector& origin, const Vector& gradient, const IntMatrix& exponents)
      : Block(exponents.rows(), 3), origin_(origin), gradient_(gradient), exponents_(exponents) {}

  void add_to(const Terms& terms, Range rows, Range columns, Tile out) const override {
    const Taylor taylor(terms.orders.rows() ? terms.orders.rowwise().sum().maxCoeff() : 0);
    std::vector<Index> used;  // the terms of a monomial's series that the operator reaches
    for (std::size_t n = 0; n < taylor.terms.size(); ++n)
      if ((terms.orders.array().rowwise() - taylor.terms[n].transpose() >= 0).rowwise().all().any())
        used.push_back(n);
    for (Index part = 0; part < ceil_div(rows.size, kLaneCount); ++part) {
      const Range some = rows.part(part, kLaneCount);
      Place place = Place::Ones();
      place.topRows(some.size) =
          (terms.points.middleRows(some.begin, some.size).rowwise() - origin_.transpose()) *
          gradient_.asDiagonal();
      const std::array<Series, 3> monomials = expand_monomials(place, taylor.terms.back().sum());
      Series shares;
      for (Index j = 0; j < columns.size; ++j) {
        const auto own = exponents_.row(columns.begin + j);
        if (j == 0 || own[0] != exponents_(columns.begin + j - 1, 0))
          shares = pull_back(taylor, terms, some, base(taylor, place, own[0]));
        Lanes sum = Lanes::Zero();
        for (Index n : used) {
          const auto at = [&](int a) {
            return monomials[a].col(slot(own[1 + a], taylor.terms[n][a]));
          };
          sum += shares.col(n) * at(0) * at(1) * at(2);
        }
        for (Index i = 0; i < some.size; ++i) out.row(some.begin - rows.begin + i)[j] += sum[i];
      }
    }
  }

 private:
  Index slot(int power, int term) const { return term * (highest_ + 1) + power; }

  // Along each axis, every term of the series of every power.
  std::array<Series, 3> expand_monomials(const Place& place, int order) const {
    std::array<Series, 3> result;
    for (int axis = 0; axis < 3; ++axis) {
      Series& own = result[axis] = Series::Zero(kLaneCount, slot(0, order + 1));
      own.col(0).setOnes();
      for (int term = 0; term <= order; ++term)
        for (int power = 1; power <= highest_; ++power) {
          own.col(slot(power, term)) = place.col(axis) * own.col(slot(power - 1, term));
          if (term) own.col(slot(power, term)) += own.col(slot(power - 1, term - 1));
        }
    }
    return result;
  }

  static Series base(const Taylor& taylor, const Place& place, int kind) {
    // Fourth powers of the distance must not underflow.
    const Nudge nudge = taylor.terms.size() > 1 ? kSlopeNudge : Nudge{kValueNudge.within, 1e-70};
    const auto coordinate = [&](int turn) {
      const int axis = (kind + turn) % 3;
      const auto size = [&](int offset) { return place.col((axis + offset) % 3).abs(); };
      const auto is_on_edge = size(0).max(size(1).min(size(2))) < nudge.within;
      return taylor.variable(is_on_edge.select(nudge.to, size(0)), axis);
    };
    const Series x = coordinate(1), y = coordinate(2);
    if (kind / 3 == 1) return taylor.angle(x, y);
    const Series across = taylor.product(x, x) + taylor.product(y, y);
    if (kind / 3 == 0) return taylor.log(across) / 2;
    const Series z = coordinate(0), distance = taylor.root(across + taylor.product(z, z));
    if (kind / 3 == 2) return taylor.log(distance + z);
    return kind / 3 == 3 ? taylor.angle(taylor.product(z, distance), taylor.product(x, y))
                         : distance;
  }

  // What the operator, applied to a product with `factor`, makes of each term of the other factor.
  Series pull_back(const Taylor& taylor, const Terms& terms, Range some,
                   const Series& factor) const {
    Series result = taylor.zero();
    for (Index k = 0; k < terms.orders.rows(); ++k) {
      Lanes weight = Lanes::Zero();
      weight.head(some.size) = terms.coefficients.col(k).segment(some.begin, some.size);
      for (int axis = 0; axis < 3; ++axis)
        for (int n = 1; n <= terms.orders(k, axis); ++n) weight *= n * gradient_[axis];
      for (const auto& [i, j] : taylor.factors[Taylor::index(terms.orders.row(k).transpose())])
        result.col(i) += weight * factor.col(j);
    }
    return result;
  }

  Vector origin_, gradient_;
  IntMatrix exponents_;
  const int highest_ = exponents_.rightCols(3).maxCoeff();
};

}  // namespace

BlockPtr octant_block(const Vector& origin, const Vector& gradient, const IntMatrix& exponents) {
  if (origin.size() != 3 || gradient.size() != 3 || exponents.cols() != 4 || !exponents.rows())
    throw std::invalid_argument("the origin, gradient and exponents do not match");
  if (exponents.minCoeff() < 0 || exponents.maxCoeff() > 100 || exponents.col(0).maxCoeff() > 12)
    throw std::invalid_argument("an exponent is out of range");
  return std::make_shared<Octant>(origin, gradient, exponents);
}

}  // namespace fenpde
