#include "kernels/decisions/novelty.hpp"

#include "kernels/core/cuda/for_each_warp.cuh"

namespace incerta::inline decisions {

// A warp takes a point, and its lanes stride over the draws. A pick reads every draw once, so memory bounds it.
void update_novelty(Cuda cuda, const Novelty& job) { for_each_warp(cuda, job.points, job); }

}  // namespace incerta::inline decisions
