#include "kernels/models/indicators.hpp"

#include "kernels/core/cuda/for_each_warp.cuh"

namespace incerta::inline models {

// A warp takes a chain. Its lanes make each choice alike, and share the sweeps. Bound by the latency of the cache.
void scan_indicators(Cuda cuda, const GibbsJob& job) { for_each_warp(cuda, job.chains, job); }

}  // namespace incerta::inline models
