#include "kernels/sampling/walkers.hpp"

#include <algorithm>
#include <bit>

#include "kernels/core/reduce.cuh"
#include "kernels/core/team.cuh"
#include "kernels/sampling/transition.hpp"

namespace incerta {
namespace {

constexpr unsigned walker_threads = 64;

// From one lane to a whole warp per walker, striding over its dimensions; its numbers stay in registers. Walkers are at
// different places in their trajectories, so none waits for another. Bound by the latency of the second-level cache.
template <class Real>
__global__ void __launch_bounds__(walker_threads, 1)
    step_each_walker(const __grid_constant__ Walkers<Real> walkers, int lanes) {
  const Index row = global_thread() / lanes;
  if (row >= walkers.count) return;
  const LaneTeam team(lanes);
  Walker state = walkers.states[row];
  const bool moving = Transition<Real, LaneTeam>(team, walkers, row, state).step();
  team.sync();
  if (!team.leads()) return;
  walkers.states[row] = state;
  walkers.moving[row] = moving ? 1 : 0;
}

}  // namespace

template <class Real>
bool step_walkers(Cuda cuda, const Walkers<Real>& walkers) {
  const auto lanes = std::min<int>(warp_lanes, std::bit_ceil(blocks_for(walkers.rules.dimensions, 2)));
  launch(cuda.stream, {blocks_for(walkers.count * lanes, walker_threads), walker_threads}, step_each_walker<Real>,
         walkers, lanes);
  return true;
}

template bool step_walkers(Cuda, const Walkers<float>&);
template bool step_walkers(Cuda, const Walkers<double>&);
template void reduce_indices(Cuda, Index, const ProgressOfWalker&, WalkProgress*);

}  // namespace incerta
