#include "kernels/models/psis.hpp"

#include "kernels/core/cuda/for_each_warp.cuh"

namespace incerta::inline models {

// A warp takes a point, and its lanes stride over the draws. About twelve passes, so the caches bound it.
void smooth_tails(Cuda cuda, const PsisJob& job) { for_each_warp(cuda, job.points, job); }

}  // namespace incerta::inline models
