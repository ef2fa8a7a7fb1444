#pragma once

#include "kernels/core/backend.hpp"
#include "kernels/core/cuda/blas.hpp"

namespace incerta {

/// c = a * b, or c += a * b, for a [m, k], b [k, n] and c [m, n] with contiguous rows. No extent is 0.
/// The same shapes give the same bits, whatever the thread count.
void multiply(Cpu cpu, const View<const double, 2>& a, const View<const double, 2>& b, const View<double, 2>& c,
              Blas::Result result);

inline void multiply(Cuda cuda, const View<const double, 2>& a, const View<const double, 2>& b,
                     const View<double, 2>& c, Blas::Result result) {
  cuda.blas.multiply(a, b, c, result);
}

}  // namespace incerta
