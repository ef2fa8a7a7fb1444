#include "kernels/models/indicators.hpp"

#include "kernels/core/for_each_warp.cuh"

namespace incerta {

// A warp takes a chain. Its lanes make each choice alike, and share the sweeps. Bound by the latency of the cache.
void scan_indicators(Cuda cuda, const IndicatorScans& job) { for_each_warp(cuda, job.chains, job); }

}  // namespace incerta
