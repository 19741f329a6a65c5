// Features σ(w·x + b), whose derivatives are ∂^α σ = w^α σ^(|α|).
#include <cmath>
#include <limits>
#include <stdexcept>

#include "features/jet.hpp"

namespace fenpde {
namespace {

class Ridge : public Block {
 public:
  Ridge(Index column_count, const Matrix& frequencies, const Vector& phases, const Vector& centre)
      : Block(column_count, centre.size()),
        frequencies_(padded(frequencies.transpose())),
        phases_(padded(phases.transpose())),
        centre_(centre) {}

 protected:
  // factor(|α|) w^α, a row for each derivative and a column for each of some neurons.
  template <class Factor>
  Matrix monomials(const IntMatrix& orders, Range neurons, Factor factor) const {
    Matrix result(orders.rows(), round_up(neurons.size, kLaneCount));
    for (Index k = 0; k < orders.rows(); ++k) {
      result.row(k).setConstant(factor(orders.row(k).sum()));
      for (Index axis = 0; axis < dimension; ++axis)
        for (int n = 0; n < orders(k, axis); ++n)
          result.row(k).array() *=
              frequencies_.row(axis).segment(neurons.begin, result.cols()).array();
    }
    return result;
  }

  EIGEN_ALWAYS_INLINE Lanes argument(const double* point, Index neuron) const {
    Lanes z = load_lanes(&phases_(0, neuron));
    for (Index axis = 0; axis < dimension; ++axis)
      z += (point[axis] - centre_[axis]) * load_lanes(&frequencies_(axis, neuron));
    return z;
  }

  Matrix frequencies_, phases_;  // a column for each neuron
  Vector centre_;
};

class Activated : public Ridge {
 public:
  Activated(const Activation& activation, const Shape& shape, const Matrix& frequencies,
            const Vector& phases, const Vector& centre)
      : Ridge(phases.size(), frequencies, phases, centre), apply_(activation.apply) {
    for (const auto& [name, value] : activation.defaults)
      shape_.push_back(shape.count(name) ? shape.at(name) : value);
  }

  void add_to(const Terms& terms, Range rows, Range columns, Tile out) const override {
    const Eigen::VectorXi totals = terms.orders.rowwise().sum();
    const int highest = totals.size() ? totals.maxCoeff() : 0;
    const Matrix powers =
        monomials(terms.orders, columns, [](int order) { return std::tgamma(order + 1); });
    for (Index i = 0; i < rows.size; ++i)
      for (Index j = 0; j < columns.size; j += kLaneCount) {
        const Lanes z = argument(terms.points.row(rows.begin + i).data(), columns.begin + j);
        const Jet sigma = apply_(Jet::variable(z, highest), shape_.data());
        Lanes sum = Lanes::Zero();
        for (Index k = 0; k < totals.size(); ++k)
          sum += terms.coefficients(rows.begin + i, k) * load_lanes(&powers(k, j)) *
                 sigma.c[totals[k]];
        add_clipped(sum.data(), kLaneCount, j, columns.size, out.row(i));
      }
  }

 private:
  Jet (*apply_)(const Jet&, const double*);
  std::vector<double> shape_;
};

// The real part, the imaginary part or both of e^(iz). Each derivative is i^|α| w^α e^(iz).
template <bool Cosines, bool Sines>
class Fourier : public Ridge {
  static constexpr Index kColumns = Cosines + Sines;  // to a neuron

 public:
  Fourier(const Matrix& frequencies, const Vector& phases, const Vector& centre)
      : Ridge(kColumns * phases.size(), frequencies, phases, centre) {}

  void add_to(const Terms& terms, Range rows, Range columns, Tile out) const override {
    const Index first = columns.begin / kColumns;
    const Range neurons{first, ceil_div(columns.end(), kColumns) - first};
    const Matrix powers = monomials(terms.orders, neurons, sign);
    std::vector<Index> by_parity[2];
    for (Index k = 0; k < powers.rows(); ++k) by_parity[terms.orders.row(k).sum() % 2].push_back(k);
    for (Index i = 0; i < rows.size; ++i) {
      const double* coefficients = terms.coefficients.row(rows.begin + i).data();
      for (Index j = 0; j < neurons.size; j += kLaneCount) {
        ComplexLanes symbol{Lanes::Zero(), Lanes::Zero()};
        for (Index k : by_parity[0]) symbol.real += coefficients[k] * load_lanes(&powers(k, j));
        for (Index k : by_parity[1]) symbol.imag += coefficients[k] * load_lanes(&powers(k, j));
        const ComplexLanes value =
            symbol * unit_circle(argument(terms.points.row(rows.begin + i).data(), first + j));
        if constexpr (kColumns == 2)
          value.add_interleaved(2 * (first + j) - columns.begin, columns.size, out.row(i));
        else
          add_clipped((Cosines ? value.real : value.imag).data(), kLaneCount, j, columns.size,
                      out.row(i));
      }
    }
  }

  // Every derivative is another sum of the same cosines and sines, so they are computed once.
  void add_sums(const Matrix& points, const IntMatrix& orders, MatrixView weights,
                Tile out) const override {
    constexpr Index kPoints = 48, kNeurons = 32;
    const Index neurons = size / kColumns, count = round_up(points.rows(), kPoints);
    const Buffer amplitudes = differentiate(orders, weights), waves(2 * kNeurons, kPoints);
    const Buffer offsets(dimension, count), sums(out.rows, count);
    offsets.map().leftCols(points.rows()) = points.transpose().colwise() - centre_;
    for (Index i = 0; i < count; i += kPoints)
      for (Index part = 0; part < ceil_div(neurons, kNeurons); ++part) {
        const Range some = Range{0, neurons}.part(part, kNeurons);
        for (Index j = 0; j < some.size; ++j)
          for (Index lane = 0; lane < kPoints; lane += kLaneCount) {
            Lanes z = Lanes::Constant(phases_(0, some.begin + j));
            for (Index axis = 0; axis < dimension; ++axis)
              z += frequencies_(axis, some.begin + j) * load_lanes(offsets.row(axis) + i + lane);
            const ComplexLanes wave = unit_circle(z);
            Eigen::Map<Lanes>(waves.row(2 * j) + lane) = wave.real;
            Eigen::Map<Lanes>(waves.row(2 * j + 1) + lane) = wave.imag;
          }
        add_product(1, amplitudes.column_range({2 * some.begin, 2 * some.size}),
                    waves.row_range({0, 2 * some.size}), sums.column_range({i, kPoints}));
      }
    out.map() += sums.map().leftCols(points.rows());
  }

 private:
  // i^order, less a factor of i for odd orders.
  static double sign(int order) { return order % 4 < 2 ? 1 : -1; }

  // For each derivative of each sum, the weights of cos z and sin z in turn.
  Buffer differentiate(const IntMatrix& orders, MatrixView weights) const {
    const Index neurons = size / kColumns;
    const Matrix powers = monomials(orders, {0, neurons}, sign);
    Buffer result(orders.rows() * weights.cols(), 2 * neurons);
    for (Index k = 0; k < orders.rows(); ++k) {
      const bool odd = orders.row(k).sum() % 2;
      for (Index s = 0; s < weights.cols(); ++s) {
        double* row = result.row(k * weights.cols() + s);
        for (Index j = 0; j < neurons; ++j) {
          const double cosine = Cosines ? weights(kColumns * j, s) : 0;
          const double sine = Sines ? weights(kColumns * j + Cosines, s) : 0;
          row[2 * j] = powers(k, j) * (odd ? sine : cosine);
          row[2 * j + 1] = powers(k, j) * (odd ? -cosine : sine);
        }
      }
    }
    return result;
  }
};

void check_shape(const std::string& activation, const Shape& shape) {
  static const std::map<std::string, Shape> known = activation_shapes();
  if (!known.count(activation)) throw std::invalid_argument("unknown activation");
  for (const auto& [name, value] : shape) {
    // The degree n counts a loop that nothing can interrupt.
    const double most = name == "n" ? 100 : std::numeric_limits<double>::max();
    if (!known.at(activation).count(name) || !(value > 0 && value <= most))
      throw std::invalid_argument("the shape parameter " + name + " is unknown or out of range");
  }
}

}  // namespace

std::map<std::string, Shape> activation_shapes() {
  std::map<std::string, Shape> shapes{{"cos", {}}, {"sin", {}}, {"cos_sin", {}}};
  for (const auto& [name, activation] : activations()) shapes[name] = activation.defaults;
  return shapes;
}

BlockPtr ridge_block(const std::string& activation, const Shape& shape, const Matrix& frequencies,
                     const Vector& phases, const Vector& centre) {
  if (frequencies.rows() != phases.size() || frequencies.cols() != centre.size())
    throw std::invalid_argument("the frequencies, phases and centre do not match");
  check_shape(activation, shape);
  if (activation == "cos")
    return std::make_shared<Fourier<true, false>>(frequencies, phases, centre);
  if (activation == "sin")
    return std::make_shared<Fourier<false, true>>(frequencies, phases, centre);
  if (activation == "cos_sin")
    return std::make_shared<Fourier<true, true>>(frequencies, phases, centre);
  return std::make_shared<Activated>(activations().at(activation), shape, frequencies, phases,
                                     centre);
}

}  // namespace fenpde
