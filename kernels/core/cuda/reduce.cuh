#pragma once

#include "incerta/launch.cuh"
#include "kernels/core/cuda/warp.cuh"
#include "kernels/core/reduce.hpp"

namespace incerta {
// nvcc cannot tell an anonymous namespace of `incerta` from that of an area.
inline namespace core {
namespace {

constexpr unsigned reduce_threads = 256;
constexpr int reduce_terms_per_thread = 8;

// Each block sums its own run of terms. Without the second bound, ptxas spills wide terms to fit more blocks.
template <class Function>
__global__ void __launch_bounds__(reduce_threads, 1)
    reduce_indices_kernel(Index count, Function term, TermOf<Function>* sums) {
  TermOf<Function> sum{};
#pragma unroll
  for (int i = 0; i < reduce_terms_per_thread; ++i) {
    const Index at = (Index{blockIdx.x} * reduce_terms_per_thread + i) * reduce_threads + threadIdx.x;
    if (at < count) sum = sum + term(at);
  }
  sum = reduce_block(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

}  // namespace
}  // namespace core

template <class Function>
void reduce_indices(Cuda cuda, Index count, const Function& term, TermOf<Function>* result) {
  const unsigned blocks = larger(1U, blocks_for(count, Index{reduce_threads} * reduce_terms_per_thread));
  Scratch::Frame frame(cuda.scratch);
  auto* sums = blocks == 1 ? result : frame.take<TermOf<Function>>(blocks);
  launch(cuda.stream, {blocks, reduce_threads}, reduce_indices_kernel<Function>, count, term, sums);
  if (blocks > 1) reduce_indices(cuda, blocks, ReadElement<TermOf<Function>>{sums}, result);
}

}  // namespace incerta
