#pragma once

#include "kernels/core/backend.hpp"

namespace incerta {

/// Copies `from` [rows, columns], of any real type and strides, to contiguous `to` [columns, rows].
void transpose(Cpu cpu, const Input<2>& from, double* to);
void transpose(Cuda cuda, const Input<2>& from, double* to);

/// How many columns to transpose at a time, if each then needs this many doubles: enough to use whole cache lines and
/// few enough to stay in cache, or on a GPU about 256 MB.
inline Index columns_per_tile(Backend backend, Index doubles) {
  if (backend == Backend::cuda) return larger<Index>(1, (Index{1} << 25) / doubles);
  return doubles > Index{1} << 20 ? 1 : round_up(ceil_div(Index{1} << 15, doubles), 16);
}

}  // namespace incerta
