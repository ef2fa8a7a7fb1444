#include "kernels/evolution/permutation.hpp"

#include "kernels/core/cuda/for_each_warp.cuh"

namespace incerta::inline evolution {

// A warp per genome. Its lanes make each choice alike, and share the copying. Bound by the scattered marks.
void permute(Cuda cuda, const PermutationJob& job) {
  Scratch::Frame frame(cuda.scratch);
  PermutationJob all = job;
  all.workspace = frame.take<int>(job.rows.count * job.workspace_per_row());
  for_each_warp(cuda, job.rows.count, all);
}

}  // namespace incerta::inline evolution
