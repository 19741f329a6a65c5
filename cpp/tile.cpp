#include "tile.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>

namespace fenpde {
namespace {

namespace simd = Eigen::internal;
using Packet = simd::packet_traits<double>::type;
constexpr int kLanes = simd::packet_traits<double>::size;

// The accumulators fill three quarters of the vector registers.
constexpr int kRows = kLanes == 8 ? 8 : 4;
constexpr int kPackets = 3;
// A slab of this many rows of b stays in the cache while a's rows pass over it.
constexpr Index kDepth = 96;

struct Operand {
  const double* data;
  Index row_step, depth_step;
};

// Eigen's own product packs both operands on every call, which costs a third of the time at the
// widths of a QR panel. This one reads them in place.
template <int Rows, int Packets>
EIGEN_ALWAYS_INLINE void multiply_block(double scale, Operand a, const double* b, Index b_stride,
                                        Index depth, double* c, Index c_stride) {
  Packet sum[Rows][Packets];
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i)
    for (int j = 0; j < Packets; ++j) {
      sum[i][j] = simd::pset1<Packet>(0.0);
      simd::prefetch(c + i * c_stride + j * kLanes);
    }
  for (Index k = 0; k < depth; ++k, a.data += a.depth_step, b += b_stride) {
    Packet right[Packets];
    for (int j = 0; j < Packets; ++j) right[j] = simd::ploadu<Packet>(b + j * kLanes);
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      const Packet left = simd::pset1<Packet>(a.data[i * a.row_step]);
      for (int j = 0; j < Packets; ++j) sum[i][j] = simd::pmadd(left, right[j], sum[i][j]);
    }
  }
  const Packet factor = simd::pset1<Packet>(scale);
#pragma GCC unroll 8
  for (int i = 0; i < Rows; ++i)
    for (int j = 0; j < Packets; ++j) {
      double* target = c + i * c_stride + j * kLanes;
      simd::pstoreu(target, simd::pmadd(factor, sum[i][j], simd::ploadu<Packet>(target)));
    }
}

template <int Rows>
void multiply_rows(double scale, Operand a, Tile b, double* c, Index c_stride) {
  Index j = 0;
  for (; j + kPackets * kLanes <= b.columns; j += kPackets * kLanes)
    multiply_block<Rows, kPackets>(scale, a, b.data + j, b.stride, b.rows, c + j, c_stride);
  if (j + 2 * kLanes <= b.columns)
    multiply_block<Rows, 2>(scale, a, b.data + j, b.stride, b.rows, c + j, c_stride);
  else if (j < b.columns)
    multiply_block<Rows, 1>(scale, a, b.data + j, b.stride, b.rows, c + j, c_stride);
}

void multiply(double scale, Operand a, Tile b, Tile c) {
  for (Index k = 0; k < b.rows; k += kDepth) {
    const Tile slab = b.row_range({k, std::min(kDepth, b.rows - k)});
    const auto rows_from = [&](Index i) {
      return Operand{a.data + i * a.row_step + k * a.depth_step, a.row_step, a.depth_step};
    };
    Index i = 0;
    for (; i + kRows <= c.rows; i += kRows)
      multiply_rows<kRows>(scale, rows_from(i), slab, c.row(i), c.stride);
    for (; i < c.rows; ++i) multiply_rows<1>(scale, rows_from(i), slab, c.row(i), c.stride);
  }
}

}  // namespace

Index checked_size(Index size) {
  if (size < 0 || size > kMaxSize) throw std::invalid_argument("a size is negative or too large");
  return size;
}

void add_product(double scale, Tile a, Tile b, Tile c) {
  multiply(scale, {a.data, a.stride, 1}, b, c);
}

void add_transposed_product(double scale, Tile a, Tile b, Tile c) {
  multiply(scale, {a.data, 1, a.stride}, b, c);
}

Buffer::Buffer(Index row_count, Index column_count) {
  constexpr Index kHugePage = Index{2} << 20;
  rows = checked_size(row_count);
  columns = stride = round_up(checked_size(column_count), kStrip);
  const Index bytes = std::max<Index>(rows * stride, kStrip) * Index{sizeof(double)};
  const Index alignment = bytes >= kHugePage ? kHugePage : 64;
  data = static_cast<double*>(std::aligned_alloc(alignment, round_up(bytes, alignment)));
  if (!data) throw std::bad_alloc();
  memory_.reset(data);
#ifdef MADV_HUGEPAGE
  // Faulting in small pages takes as long as filling them with features.
  if (alignment == kHugePage) madvise(data, round_up(bytes, alignment), MADV_HUGEPAGE);
#endif
  std::memset(data, 0, bytes);
}

void Buffer::Release::operator()(double* memory) const { std::free(memory); }

}  // namespace fenpde
