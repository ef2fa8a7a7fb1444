#include "kernels/networks/training.hpp"

#include "incerta/launch.cuh"
#include "kernels/core/cuda/team.cuh"

namespace incerta::inline networks {
namespace {

// A block per net, striding over its coordinates. It is a few passes over vectors in cache, so its launch bounds it.
__global__ void __launch_bounds__(BlockTeam::threads, 1)
    train_step_each(const __grid_constant__ AdamStates states, TrainStep step) {
  AdamState<BlockTeam>(states, blockIdx.x).run(step);
}

// A block per net and draw.
__global__ void __launch_bounds__(BlockTeam::threads, 1)
    draw_each(const __grid_constant__ AdamStates states, View<float, 3> positions) {
  const Index row = blockIdx.x / positions.shape[1];
  const Index draw = blockIdx.x % positions.shape[1];
  AdamState<BlockTeam>(states, row).draw(draw, &positions(row, draw, 0));
}

}  // namespace

void train_step(Cuda cuda, const AdamStates& states, const TrainStep& step) {
  launch(cuda.stream, {static_cast<unsigned>(states.count), BlockTeam::threads}, train_step_each, states, step);
}

void draw_from(Cuda cuda, const AdamStates& states, const View<float, 3>& positions) {
  launch(cuda.stream, {static_cast<unsigned>(states.count * positions.shape[1]), BlockTeam::threads}, draw_each, states,
         positions);
}

}  // namespace incerta::inline networks
