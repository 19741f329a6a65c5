// Singular features in the plane. With ζ = r e^(iθ), r^λ e^(iνθ) is ζ^a conj(ζ)^b for
// a, b = (λ ± ν)/2, so its derivatives in ζ and conj(ζ) are falling factorials. The factors
// log r and θ are its derivatives in λ and ν.
#include <stdexcept>

#include "features/block.hpp"
#include "features/lanes.hpp"

namespace fenpde {
namespace {

using Complex = std::complex<double>;

// The falling factorial a (a - 1) ... (a - n + 1), and its derivative in a.
std::pair<double, double> falling(double a, int n) {
  double value = 1, slope = 0;
  for (int k = 0; k < n; ++k) {
    slope = slope * (a - k) + value;
    value *= a - k;
  }
  return {value, slope};
}

class Power : public Block {
 public:
  Power(const Vector& centre, const Eigen::VectorXcd& gradient, const Matrix& exponents)
      : Block(2 * exponents.rows(), centre.size()),
        centre_(centre),
        gradient_(gradient),
        exponents_(padded(exponents.transpose())) {}

  void add_to(const Terms& terms, Range rows, Range columns, Tile out) const override {
    const Range pairs{columns.begin / 2, ceil_div(columns.end(), 2) - columns.begin / 2};
    const std::vector<Derivative> derivatives = expand(terms.orders, pairs);
    // On a line, a condition at the centre is on the derivative there, so it must not move far.
    const Nudge nudge = !terms.orders.any() ? kValueNudge
                        : dimension > 1     ? kSlopeNudge
                                            : Nudge{1e-40, 1e-13};
    std::vector<Complex> factors(derivatives.size());
    for (Index i = 0; i < rows.size; ++i) {
      Complex zeta = 0;
      for (Index axis = 0; axis < dimension; ++axis)
        zeta += gradient_[axis] * (terms.points(rows.begin + i, axis) - centre_[axis]);
      if (std::norm(zeta) < nudge.within * nudge.within) zeta = nudge.to;
      const double log_r = 0.5 * std::log(std::norm(zeta)), theta = std::arg(zeta);
      const Complex reciprocal = std::conj(zeta) / std::norm(zeta);
      for (std::size_t n = 0; n < derivatives.size(); ++n) {
        factors[n] = 0;
        for (const auto& [k, share] : derivatives[n].shares)
          factors[n] += terms.coefficients(rows.begin + i, k) * share;
        for (int p = 0; p < derivatives[n].p; ++p) factors[n] *= reciprocal;
        for (int q = 0; q < derivatives[n].q; ++q) factors[n] *= std::conj(reciprocal);
      }
      for (Index j = 0; j < pairs.size; j += kLaneCount) {
        const auto field = [&](int row) { return load_lanes(&exponents_(row, pairs.begin + j)); };
        const Lanes multiplier = field(2) + field(3) * log_r + field(4) * theta;
        ComplexLanes sum{Lanes::Zero(), Lanes::Zero()};
        for (std::size_t n = 0; n < derivatives.size(); ++n) {
          const Matrix& constants = derivatives[n].constants;
          const Lanes real =
              load_lanes(&constants(0, j)) * multiplier + load_lanes(&constants(1, j));
          const Lanes imag = load_lanes(&constants(2, j));
          sum.real += factors[n].real() * real - factors[n].imag() * imag;
          sum.imag += factors[n].real() * imag + factors[n].imag() * real;
        }
        const Lanes radial = (field(0) * log_r).min(300.0).max(-300.0).exp();
        sum = ComplexLanes{sum.real * radial, sum.imag * radial} * unit_circle(field(1) * theta);
        sum.add_interleaved(2 * (pairs.begin + j) - columns.begin, columns.size, out.row(i));
      }
    }
  }

 private:
  // p derivatives in ζ and q in its conjugate.
  struct Derivative {
    int p, q;
    std::vector<std::pair<Index, Complex>> shares;  // of each term
    Matrix constants;  // the multiplier's factor; the real and imaginary parts added to that
  };

  std::vector<Derivative> expand(const IntMatrix& orders, Range pairs) const {
    std::map<std::pair<int, int>, std::vector<std::pair<Index, Complex>>> shares;
    for (Index k = 0; k < orders.rows(); ++k) {
      std::vector<Complex> polynomial{1.0};  // by the number of derivatives in ζ
      for (Index axis = 0; axis < dimension; ++axis)
        for (int n = 0; n < orders(k, axis); ++n) {
          polynomial.push_back(0.0);
          for (std::size_t p = polynomial.size(); p-- > 0;)
            polynomial[p] = polynomial[p] * std::conj(gradient_[axis]) +
                            (p ? polynomial[p - 1] * gradient_[axis] : 0.0);
        }
      const int total = static_cast<int>(polynomial.size()) - 1;
      for (int p = 0; p <= total; ++p) shares[{p, total - p}].emplace_back(k, polynomial[p]);
    }
    std::vector<Derivative> derivatives;
    for (auto& [counts, share] : shares) {
      Matrix constants = Matrix::Zero(3, pairs.size + kLaneCount);
      for (Index j = 0; j < pairs.size; ++j) {
        const auto e = exponents_.col(pairs.begin + j);
        const auto [f, df] = falling((e[0] + e[1]) / 2, counts.first);
        const auto [g, dg] = falling((e[0] - e[1]) / 2, counts.second);
        constants.col(j) << f * g, e[3] * (df * g + f * dg) / 2, -e[4] * (df * g - f * dg) / 2;
      }
      derivatives.push_back({counts.first, counts.second, std::move(share), std::move(constants)});
    }
    return derivatives;
  }

  Vector centre_;
  Eigen::VectorXcd gradient_;
  Matrix exponents_;  // a column for each pair of features
};

}  // namespace

BlockPtr power_block(const Vector& centre, const Eigen::VectorXcd& gradient,
                     const Matrix& exponents) {
  if (gradient.size() != centre.size() || exponents.cols() != 5)
    throw std::invalid_argument("the centre, gradient and exponents do not match");
  return std::make_shared<Power>(centre, gradient, exponents);
}

}  // namespace fenpde
