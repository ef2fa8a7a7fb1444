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

template <class Team, class T, class Step>
__global__ void __launch_bounds__(warp_step_threads, 1)
    for_each_warp_with_kernel(Index count, Index length, T* global, const __grid_constant__ Step step) {
  const Index row = global_thread() / warp_lanes;
  if (row >= count) return;
  step(Team{}, row,
       global != nullptr ? global + row * length : dynamic_shared<T>() + block_thread() / warp_lanes * length);
}

/// Calls `step(team, row, memory)` for each row, with a warp as its `Team`. The memory has `length` elements, and is
/// on chip if they fit.
template <class Team, class T, class Step>
void for_each_warp_with(Cuda cuda, Index count, Index length, const Step& step) {
  constexpr Index most_shared_bytes = 48 << 10;
  if (count == 0) return;
  const Index fitting = most_shared_bytes / (length * Index{sizeof(T)});
  const Index warps =
      std::clamp<Index>(smaller(fitting, count / cuda.multiprocessors), 1, warp_step_threads / warp_lanes);
  Scratch::Frame frame(cuda.scratch);
  launch(cuda.stream,
         {blocks_for(count, warps), static_cast<unsigned>(warps * warp_lanes),
          fitting > 0 ? warps * length * sizeof(T) : 0},
         for_each_warp_with_kernel<Team, T, Step>, count, length, fitting > 0 ? nullptr : frame.take<T>(count * length),
         step);
}

}  // namespace
}  // namespace core
}  // namespace incerta
