#pragma once

#include "kernels/core/backend.hpp"

namespace incerta {

/// Copies `from` [rows, columns], of any real type and strides, to contiguous `to` [columns, rows].
void transpose(Cpu cpu, const Input<2>& from, double* to);
void transpose(Cuda cuda, const Input<2>& from, double* to);

/// How many columns to transpose at a time, if each then needs this many doubles: enough to use whole cache lines and
/// few enough to stay in cache, or on a GPU about 256 MB.
inline Index columns_per_tile(Backend backend, Index doubles) {
  constexpr Index gpu_tile_doubles = Index{1} << 25;
  constexpr Index cpu_tile_doubles = Index{1} << 15;
  constexpr Index lone_column_doubles = Index{1} << 20;
  constexpr Index floats_per_cache_line = 16;
  if (backend == Backend::cuda) return larger<Index>(1, gpu_tile_doubles / doubles);
  return doubles > lone_column_doubles ? 1 : round_up(ceil_div(cpu_tile_doubles, doubles), floats_per_cache_line);
}

}  // namespace incerta
