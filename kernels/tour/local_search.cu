// A warp per tour. Its lanes look at 32 cities at once, and share each reversal. Bound by the latency of scattered
// loads.

#include "kernels/tour/local_search.hpp"

#include "kernels/core/cuda/for_each_warp.cuh"

namespace incerta::inline tour {

void improve_tours(Cuda cuda, const TourJob& job) {
  for_each_warp_with<WholeWarp, int>(cuda, job.batch.genomes.shape[0], 2 * Index{job.map.cities}, job);
}

}  // namespace incerta::inline tour
