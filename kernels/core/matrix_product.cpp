// A task is a tile of c. It packs a strip of b that fits the first-level cache, and runs every few rows of a past it
// with their sums in registers, so the multiply-add units bound it. A lone row streams b instead, and memory bounds
// that.

#include "kernels/core/matrix_product.hpp"

#include <algorithm>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/core/matrix_product.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {
namespace {

using V = Vector<double>;
using Factor = View<const double, 2>;
constexpr Index per_vector = lanes<double>;
constexpr Index block_rows = 4;
constexpr Index block_vectors = 3;
constexpr Index strip_width = block_vectors * per_vector;
constexpr Index strip_depth = 128;

// `strip` is [depth, strip_width], and `c` is at most block_rows by strip_width.
HWY_INLINE void add_block(const Factor& a, const double* strip, const View<double, 2>& c) {
  const double* rows[block_rows];
  V sums[block_rows][block_vectors];
  for (Index i = 0; i < block_rows; ++i) {
    rows[i] = &a(std::min(i, a.shape[0] - 1), 0);
    for (V& sum : sums[i]) sum = splat(0.0);
  }
  for (Index k = 0; k < a.shape[1]; ++k, strip += strip_width) {
    for (Index i = 0; i < block_rows; ++i) {
      for (Index j = 0; j < block_vectors; ++j)
        sums[i][j] = hn::MulAdd(splat(rows[i][k]), load(strip + j * per_vector), sums[i][j]);
    }
  }
  double block[block_rows][strip_width];
  for (Index i = 0; i < block_rows; ++i) {
    for (Index j = 0; j < block_vectors; ++j) store(sums[i][j], block[i] + j * per_vector);
  }
  for (Index i = 0; i < c.shape[0]; ++i) {
    double* to = &c(i, 0);
    if (c.shape[1] == strip_width) {
      for (Index j = 0; j < strip_width; j += per_vector) store(load(to + j) + load(block[i] + j), to + j);
    } else {
      for (Index j = 0; j < c.shape[1]; ++j) to[j] += block[i][j];
    }
  }
}

void add_tile(const Factor& a, const Factor& b, const View<double, 2>& c) {
  HWY_ALIGN double strip[strip_depth * strip_width] = {};
  for (Index first = 0; first < a.shape[1]; first += strip_depth) {
    const Factor a_part = a.slice(1, first, std::min(strip_depth, a.shape[1] - first));
    for (Index column = 0; column < c.shape[1]; column += strip_width) {
      const View<double, 2> c_part = c.slice(1, column, std::min(strip_width, c.shape[1] - column));
      for (Index k = 0; k < a_part.shape[1]; ++k) {
        std::copy_n(&b(first + k, column), c_part.shape[1], strip + k * strip_width);
      }
      for (Index row = 0; row < c.shape[0]; row += block_rows) {
        const Index rows = std::min(block_rows, c.shape[0] - row);
        add_block(a_part.slice(0, row, rows), strip, c_part.slice(0, row, rows));
      }
    }
  }
}

void add_row(const Factor& a, const Factor& b, const View<double, 2>& c) {
  const Index width = c.shape[1];
  double* to = c.data;
  for (Index k = 0; k < a.shape[1]; ++k) {
    const double weight = a(0, k);
    const double* from = &b(k, 0);
    Index j = 0;
    for (; j + per_vector <= width; j += per_vector)
      store(hn::MulAdd(splat(weight), load(from + j), load(to + j)), to + j);
    for (; j < width; ++j) to[j] += weight * from[j];
  }
}

}  // namespace

void multiply_tiles(Cpu cpu, const Factor& a, const Factor& b, const View<double, 2>& c, Blas::Result result) {
  constexpr Index tile_rows = 128;
  constexpr Index columns_of_lone_row = 1008;
  constexpr Index columns_of_many_rows = 240;
  const Index tile_columns = c.shape[0] == 1 ? columns_of_lone_row : columns_of_many_rows;
  const Index across = ceil_div(c.shape[1], tile_columns);
  parallel_for(cpu, ceil_div(c.shape[0], tile_rows) * across, [&](Index task, int /*worker*/) {
    const Range rows = piece_of(c.shape[0], tile_rows, task / across);
    const Range columns = piece_of(c.shape[1], tile_columns, task % across);
    const View<double, 2> tile = c.slice(0, rows.first, rows.count).slice(1, columns.first, columns.count);
    for (Index i = 0; result == Blas::Result::replaces && i < rows.count; ++i)
      std::fill_n(&tile(i, 0), columns.count, 0.0);
    const auto add = rows.count == 1 ? add_row : add_tile;
    add(a.slice(0, rows.first, rows.count), b.slice(1, columns.first, columns.count), tile);
  });
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta {

HWY_EXPORT(multiply_tiles);

void multiply(Cpu cpu, const View<const double, 2>& a, const View<const double, 2>& b, const View<double, 2>& c,
              Blas::Result result) {
  HWY_DYNAMIC_DISPATCH(multiply_tiles)(cpu, a, b, c, result);
}

}  // namespace incerta
#endif
