#include "kernels/networks/training.hpp"

#include "incerta/launch.cuh"
#include "kernels/core/cuda/team.cuh"

namespace incerta::inline networks {
namespace {

// A block per net, striding over its coordinates. It is a few passes over vectors in cache, so its launch bounds it.
__global__ void __launch_bounds__(BlockTeam::threads, 1)
    teach_each(const __grid_constant__ Learners learners, Lesson lesson) {
  Learner<BlockTeam>(learners, blockIdx.x).take(lesson);
}

// A block per net and draw.
__global__ void __launch_bounds__(BlockTeam::threads, 1)
    draw_each(const __grid_constant__ Learners learners, View<float, 3> positions) {
  const Index row = blockIdx.x / positions.shape[1];
  const Index draw = blockIdx.x % positions.shape[1];
  Learner<BlockTeam>(learners, row).draw(draw, &positions(row, draw, 0));
}

}  // namespace

void teach(Cuda cuda, const Learners& learners, const Lesson& lesson) {
  launch(cuda.stream, {static_cast<unsigned>(learners.count), BlockTeam::threads}, teach_each, learners, lesson);
}

void draw_from(Cuda cuda, const Learners& learners, const View<float, 3>& positions) {
  launch(cuda.stream, {static_cast<unsigned>(learners.count * positions.shape[1]), BlockTeam::threads}, draw_each,
         learners, positions);
}

}  // namespace incerta::inline networks
