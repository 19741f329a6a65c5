// A few vector registers' worth of doubles, and the sine and cosine of them.
#pragma once

#include <array>

#include "tile.hpp"

namespace fenpde {

// Two packets, so that two dependency chains are always in flight.
constexpr Index kLaneCount = 2 * Eigen::internal::packet_traits<double>::size;
using Lanes = Eigen::Array<double, kLaneCount, 1>;

EIGEN_ALWAYS_INLINE Lanes load_lanes(const double* from) { return Eigen::Map<const Lanes>(from); }

// A copy of `values` whose rows can be loaded as Lanes from any column.
inline Matrix padded(const Matrix& values) {
  Matrix result = Matrix::Zero(values.rows(), values.cols() + kLaneCount);
  result.leftCols(values.cols()) = values;
  return result;
}

// Adds values[0..size) to out[first..first + size), as far as that lies within [0, width).
EIGEN_ALWAYS_INLINE void add_clipped(const double* values, Index size, Index first, Index width,
                                     double* out) {
  if (first >= 0 && first + size <= width) {
    for (Index i = 0; i < size; i += kLaneCount)
      Eigen::Map<Lanes>(out + first + i) += load_lanes(values + i);
    return;
  }
  for (Index i = std::max<Index>(0, -first); i < std::min(size, width - first); ++i)
    out[first + i] += values[i];
}

struct ComplexLanes {
  Lanes real, imag;

  // As add_clipped, with real and imaginary parts in alternate columns.
  EIGEN_ALWAYS_INLINE void add_interleaved(Index first, Index width, double* out) const {
    double both[2 * kLaneCount];
#pragma omp simd
    for (Index i = 0; i < kLaneCount; ++i) {
      both[2 * i] = real[i];
      both[2 * i + 1] = imag[i];
    }
    add_clipped(both, 2 * kLaneCount, first, width, out);
  }
};

EIGEN_ALWAYS_INLINE ComplexLanes operator*(const ComplexLanes& a, const ComplexLanes& b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

// Taylor coefficients of cos (even entries) and sin (odd); the first omitted term is 2e-17 at π/2.
constexpr auto kTrigSeries = [] {
  std::array<double, 22> series{1.0};
  long double factorial = 1;
  for (std::size_t k = 1; k < series.size(); ++k) {
    factorial *= k;
    series[k] = static_cast<double>((k / 2 % 2 ? -1 : 1) / factorial);
  }
  return series;
}();

// cos z + i sin z. Reducing by π, not π/2, leaves only a shared sign to restore.
// The error is at most that of rounding z. Past 1e15, where z has no phase left, it is unbounded.
EIGEN_ALWAYS_INLINE ComplexLanes unit_circle(const Lanes& z) {
  constexpr double kRounder = 0x1.8p52;  // adding it rounds to the nearest integer
  constexpr double kPiHigh = 0x1.921fb544p1, kPiLow = 0x1.0b4611a626331p-33;
  const Lanes turns = (z * 0x1.45f306dc9c883p-2 + kRounder) - kRounder;
  const Lanes parity = turns - 2 * ((0.5 * turns + kRounder) - kRounder);
  const Lanes sign = 1 - 2 * parity.abs();
  const Lanes r = (z - turns * kPiHigh) - turns * kPiLow, square = r * r;
  Lanes even = Lanes::Constant(kTrigSeries[20]), odd = Lanes::Constant(kTrigSeries[21]);
#pragma GCC unroll 10
  for (int k = 18; k >= 0; k -= 2) {
    even = even * square + kTrigSeries[k];
    odd = odd * square + kTrigSeries[k + 1];
  }
  return {even * sign, odd * (r * sign)};
}

}  // namespace fenpde
