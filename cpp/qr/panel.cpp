#include "qr/panel.hpp"

#include <cmath>

namespace fenpde {
namespace {

using Strip = Eigen::Array<double, kStrip, 1>;
using StripMap = Eigen::Map<Strip, Eigen::Aligned64>;

// Below this, squares underflow. Columns are far larger unless their rank has run out.
constexpr double kNegligibleSquare = 1e-280;

// Subtracts column `done` times `update` from every row, and returns the products of column
// `next` with all columns. One pass over the rows thus serves a whole reflector.
Strip sweep(Tile strip, Index done, const Strip& keep, const Strip& update, Index next) {
  constexpr int kChains = 4;  // independent sums hide the latency of the multiply-add
  Strip sums[kChains] = {Strip::Zero(), Strip::Zero(), Strip::Zero(), Strip::Zero()};
  const double next_update = update[next];
  for (Index i = 0; i < strip.rows; i += kChains)
    for (int chain = 0; chain < kChains; ++chain) {
      double* row = strip.row(i + chain);
      const double pivot = row[done], following = row[next] - pivot * next_update;
      const Strip updated = StripMap(row) * keep - pivot * update;
      StripMap{row} = updated;
      sums[chain] += following * updated;
    }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void factor_strip(Tile r, Reflectors q) {
  const Buffer strip(round_up(q.v.rows, 4), kStrip);
  for (Index i = 0; i < q.v.rows; ++i) StripMap{strip.row(i)} = StripMap(q.v.row(i));
  Strip products = sweep(strip, 0, Strip::Ones(), Strip::Zero(), 0);
  for (Index j = 0; j < kStrip; ++j) {
    Strip keep = Strip::Ones(), update = Strip::Zero();
    double* top = r.row(j);
    if (products[j] > kNegligibleSquare) {
      const double beta = -std::copysign(std::sqrt(top[j] * top[j] + products[j]), top[j]);
      const double tau = (beta - top[j]) / beta, scale = 1 / (top[j] - beta);
      for (Index k = j + 1; k < kStrip; ++k) {
        const double projection = tau * (top[k] + scale * products[k]);
        top[k] -= projection;
        update[k] = scale * projection;
      }
      for (Index k = 0; k < j; ++k)
        for (Index l = k; l < j; ++l) q.t.row(k)[j] -= tau * scale * q.t.row(k)[l] * products[l];
      q.t.row(j)[j] = tau;
      top[j] = beta;
      keep[j] = scale;
    }
    products = sweep(strip, j, keep, update, (j + 1) % kStrip);
  }
  for (Index i = 0; i < q.v.rows; ++i) StripMap{q.v.row(i)} = StripMap(strip.row(i));
}

}  // namespace

void Reflectors::apply(Tile top, Tile bottom) const {
  const Buffer projection(v.columns, top.columns), weights(v.columns, top.columns);
  projection.map() = top.map();
  add_transposed_product(1, v, bottom, projection);
  add_transposed_product(1, t, projection, weights);
  top.map() -= weights.map();
  add_product(-1, v, weights, bottom);
}

void factor_panel(Tile r, Reflectors q) {
  const Index width = r.columns;
  if (width == kStrip) return factor_strip(r, q);
  const Range a{0, round_up(width / 2, kStrip)}, b{a.size, width - a.size};
  const Reflectors left{q.v.column_range(a), q.t.block(a, a)};
  const Reflectors right{q.v.column_range(b), q.t.block(b, b)};
  factor_panel(r.block(a, a), left);
  left.apply(r.block(a, b), right.v);
  factor_panel(r.block(b, b), right);

  const Buffer overlap(a.size, b.size), scaled(a.size, b.size);
  add_transposed_product(1, left.v, right.v, overlap);
  add_product(1, left.t, overlap, scaled);
  add_product(-1, scaled, right.t, q.t.block(a, b));
}

}  // namespace fenpde
