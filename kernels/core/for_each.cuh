#pragma once

#include "incerta/launch.cuh"
#include "kernels/core/parallel.hpp"
#include "kernels/core/warp.cuh"

namespace incerta {
namespace {

template <class Function>
__global__ void for_each_index_kernel(Index count, Function function) {
  if (const Index i = global_thread(); i < count) function(i);
}

}  // namespace

template <class Function>
void for_each_index(Cuda cuda, Index count, const Function& function, Index /*grain*/) {
  constexpr unsigned threads = 256;
  if (count == 0) return;
  launch(cuda.stream, {blocks_for(count, threads), threads}, for_each_index_kernel<Function>, count, function);
}

}  // namespace incerta
