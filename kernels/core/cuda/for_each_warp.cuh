#pragma once

#include "incerta/launch.cuh"
#include "kernels/core/cuda/team.cuh"

namespace incerta {
// nvcc cannot tell an anonymous namespace of `incerta` from that of an area.
inline namespace core {
namespace {

constexpr unsigned warp_step_threads = 128;

template <class Step>
__global__ void __launch_bounds__(warp_step_threads, 1)
    for_each_warp_kernel(Index count, const __grid_constant__ Step step) {
  if (const Index row = global_thread() / warp_lanes; row < count) step(LaneTeam(warp_lanes), row);
}

/// Calls `step(team, row)` for each row, with a warp as its team.
template <class Step>
void for_each_warp(Cuda cuda, Index count, const Step& step) {
  if (count == 0) return;
  launch(cuda.stream, {blocks_for(count * warp_lanes, warp_step_threads), warp_step_threads},
         for_each_warp_kernel<Step>, count, step);
}

}  // namespace
}  // namespace core
}  // namespace incerta
