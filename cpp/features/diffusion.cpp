// Features that describe how a jump or a kink diffuses: t^(k/2) g(η), with η = x/√t. Each g is
// P(η) erfc η + Q(η) exp(-η²) for polynomials P and Q, and so are those of its derivatives.
#include <Eigen/SparseCore>
#include <cmath>
#include <stdexcept>

#include "features/block.hpp"

namespace fenpde {
namespace {

using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;

constexpr double kFarthest = 26;  // beyond this η, everything underflows

struct Profile {
  int power;  // of √t
  Vector erfc, gauss;

  static Vector times_eta(const Vector& p) {
    return (Vector(p.size()) << 0, p.head(p.size() - 1)).finished();
  }

  static Vector slope(const Vector& p) {
    const Index n = p.size() - 1;
    return (Vector(n + 1) << p.tail(n).cwiseProduct(Vector::LinSpaced(n, 1, n)), 0).finished();
  }

  Profile by_x() const {
    return {power - 1, slope(erfc), slope(gauss) - 2 * times_eta(gauss) - M_2_SQRTPI * erfc};
  }

  Profile by_t() const {
    const Profile inner = by_x();
    return {power - 2, (power * erfc - times_eta(inner.erfc)) / 2,
            (power * gauss - times_eta(inner.gauss)) / 2};
  }
};

class Diffusion : public Block {
 public:
  Diffusion(const Vector& origin, const Vector& gradient, Index time, const IntMatrix& exponents)
      : Block(exponents.rows(), 2),
        origin_(origin),
        gradient_(gradient),
        time_(time),
        exponents_(exponents) {}

  void add_to(const Terms& terms, Range rows, Range columns, Tile out) const override {
    for (Index k = 0; columns.size > 0 && k < terms.orders.rows(); ++k) {
      const int in_x = terms.orders(k, 1 - time_), in_t = terms.orders(k, time_);
      const auto own = exponents_.middleRows(columns.begin, columns.size);
      const Index length = own.col(2).maxCoeff() + in_x + 2 * in_t + 2;
      const Sparse polynomials = differentiated(columns, in_x, in_t, length).sparseView();
      const double scale = std::pow(gradient_[1 - time_], in_x) * std::pow(gradient_[time_], in_t);
      Vector powers(2 * length), roots(own.col(1).maxCoeff() + 1), profiles(columns.size);
      for (Index i = 0; i < rows.size; ++i) {
        const auto point = terms.points.row(rows.begin + i);
        const auto offset = [&](Index axis) {
          return gradient_[axis] * (point[axis] - origin_[axis]);
        };
        const double x = std::abs(offset(1 - time_));
        // At the origin itself, values and derivatives are those on the wall just afterwards.
        const double least = in_x + in_t && x < kSlopeNudge.within ? kSlopeNudge.to : 1e-20;
        const double root = offset(time_) > 0 ? std::sqrt(offset(time_)) : least, eta = x / root;
        if (eta > kFarthest) continue;
        powers[0] = std::erfc(eta);
        powers[length] = std::exp(-eta * eta);
        for (Index n = 1; n < 2 * length; ++n)
          if (n != length) powers[n] = powers[n - 1] * eta;
        roots[0] = scale * terms.coefficients(rows.begin + i, k) * std::pow(root, -in_x - 2 * in_t);
        for (Index n = 1; n < roots.size(); ++n) roots[n] = roots[n - 1] * root;
        profiles.noalias() = polynomials * powers;
        for (Index j = 0; j < columns.size; ++j) out.row(i)[j] += roots[own(j, 1)] * profiles[j];
      }
    }
  }

 private:
  // For each feature, the coefficients of its derivative's P and then of its Q.
  Matrix differentiated(Range columns, int in_x, int in_t, Index length) const {
    Matrix result(columns.size, 2 * length);
    for (Index j = 0; j < columns.size; ++j) {
      const auto own = exponents_.row(columns.begin + j);
      Profile profile{own[1], Vector::Zero(length), Vector::Zero(length)};
      (own[0] ? profile.gauss : profile.erfc)[own[2]] = 1;
      for (int n = 0; n < in_x; ++n) profile = profile.by_x();
      for (int n = 0; n < in_t; ++n) profile = profile.by_t();
      result.row(j) << profile.erfc.transpose(), profile.gauss.transpose();
    }
    return result;
  }

  Vector origin_, gradient_;
  Index time_;
  IntMatrix exponents_;
};

}  // namespace

BlockPtr diffusion_block(const Vector& origin, const Vector& gradient, Index time,
                         const IntMatrix& exponents) {
  if (origin.size() != 2 || gradient.size() != 2 || time < 0 || time > 1 || exponents.cols() != 3 ||
      !exponents.rows())
    throw std::invalid_argument("the origin, gradient and exponents do not match");
  if (exponents.minCoeff() < 0 || exponents.maxCoeff() > 100 || exponents.col(0).maxCoeff() > 1)
    throw std::invalid_argument("an exponent is out of range");
  return std::make_shared<Diffusion>(origin, gradient, time, exponents);
}

}  // namespace fenpde
