#include "kernels/evolution/dominance.hpp"

#include "kernels/evolution/dominance.cuh"

namespace incerta::inline evolution {
namespace {

// A point's place in the lexical order stands for its first cost.
__global__ void __launch_bounds__(GridTeam::block_threads, 1)
    assign_fronts_kernel(GridTeam team, const __grid_constant__ DeviceFronts points, Dominance job) {
  team.each(points.slots(), [&](Index slot) {
    for (int k = 0; k < points.objectives; ++k)
      points.cost(k, slot) = slot >= job.points ? not_a_number : k > 0 ? job.costs(k - 1, slot) : slot;
  });
  points.assign(team, [&](Index /*island*/) { return job.points; });
  team.each(job.points, [&](Index slot) { job.fronts[slot] = points.fronts[slot]; });
}

}  // namespace

void assign_fronts(Cuda cuda, const Dominance& job) {
  Scratch::Frame frame(cuda.scratch);
  const GridTeam team(cuda, frame, job.points);
  launch(cuda.stream, team.grid(), assign_fronts_kernel, team,
         DeviceFronts(frame, 1, job.points, job.costs.shape[0] + 1), job);
}

}  // namespace incerta::inline evolution
