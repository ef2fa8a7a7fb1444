#pragma once

// Turns a function of one position into a `LogDensity`. Compiled by nvcc it serves both back ends; by another
// compiler, it runs on the host under either.

#include "incerta/on_host.hpp"
#include "incerta/sampling.hpp"

#ifdef __CUDACC__
#include "incerta/launch.cuh"
#endif

namespace incerta {

// A program may hold both forms, so they need different symbols.
#ifdef __CUDACC__
inline namespace both_back_ends {
#else
inline namespace cpu_only {
#endif
namespace chains {

template <class Function, class Real>
INCERTA_HOST_DEVICE void evaluate(const Function& function, const DensityBatch<Real>& batch, Index row) {
  if (batch.wanted(row)) batch.log_density(row) = function(&batch.positions(row, 0), &batch.gradient(row, 0));
}

#ifdef __CUDACC__
// A thread per chain, in blocks of one warp so that a few thousand chains reach every multiprocessor.
template <class Function, class Real>
__global__ void evaluate_each(Function function, DensityBatch<Real> batch) {
  const Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row < batch.positions.shape[0]) evaluate(function, batch, row);
}
#endif

}  // namespace chains

/// `function` is a trivially copyable object with a const INCERTA_HOST_DEVICE call operator that takes
/// `(const Real* position, Real* gradient)`, fills the gradient, and returns the log density.
template <class Function>
auto per_chain(Function function) {
  return [function]<class Real>(Context& ctx, const DensityBatch<Real>& batch) {
#ifdef __CUDACC__
    if (ctx.backend() == Backend::cuda) {
      constexpr unsigned threads = 32;
      return launch(ctx.stream(), {static_cast<unsigned>((batch.positions.shape[0] + threads - 1) / threads), threads},
                    chains::evaluate_each<Function, Real>, function, batch);
    }
#endif
    detail::call_on_host(ctx, batch, [&](Context& /*worker*/, const DensityBatch<Real>& part) {
      for (Index row = 0; row < part.positions.shape[0]; ++row) chains::evaluate(function, part, row);
    });
  };
}

}  // inline namespace
}  // namespace incerta
