#include "kernels/sampling/walkers.hpp"

#include <algorithm>
#include <bit>

#include "kernels/core/cuda/reduce.cuh"
#include "kernels/core/cuda/team.cuh"
#include "kernels/sampling/transition.hpp"

namespace incerta::inline sampling {
namespace {

constexpr unsigned walker_threads = 64;

// A walker's numbers stay in registers, and its team strides over its vectors. Walkers are at different places in their
// trajectories, so none waits for another. Bound by the latency of the second-level cache.
template <class Real, class Team>
__device__ void step_walker(Team team, const Walkers<Real>& walkers, Index row) {
  Walker state = walkers.states[row];
  const bool moving = Transition<Real, Team>(team, walkers, row, state).step();
  team.sync();
  if (!team.leads()) return;
  walkers.states[row] = state;
  walkers.moving[row] = moving ? 1 : 0;
}

// From one lane to a whole warp per walker.
template <class Real>
__global__ void __launch_bounds__(walker_threads, 1)
    step_small_walkers(const __grid_constant__ Walkers<Real> walkers, int lanes) {
  const Index row = global_thread() / lanes;
  if (row < walkers.count) step_walker(LaneTeam(lanes), walkers, row);
}

// A block per walker.
template <class Real>
__global__ void __launch_bounds__(BlockTeam::threads, 1)
    step_large_walkers(const __grid_constant__ Walkers<Real> walkers) {
  step_walker(BlockTeam{}, walkers, blockIdx.x);
}

}  // namespace

template <class Real>
bool step_walkers(Cuda cuda, const Walkers<Real>& walkers) {
  if (walkers.rules.dimensions >= 2 * BlockTeam::threads) {
    launch(cuda.stream, {static_cast<unsigned>(walkers.count), BlockTeam::threads}, step_large_walkers<Real>, walkers);
    return true;
  }
  const auto lanes = std::min<int>(warp_lanes, std::bit_ceil(blocks_for(walkers.rules.dimensions, 2)));
  launch(cuda.stream, {blocks_for(walkers.count * lanes, walker_threads), walker_threads}, step_small_walkers<Real>,
         walkers, lanes);
  return true;
}

template bool step_walkers(Cuda, const Walkers<float>&);
template bool step_walkers(Cuda, const Walkers<double>&);

}  // namespace incerta::inline sampling

namespace incerta {

template void reduce_indices(Cuda, Index, const ProgressOfWalker&, WalkProgress*);

}  // namespace incerta
