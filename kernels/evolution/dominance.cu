#include "kernels/evolution/dominance.hpp"

#include "incerta/launch.cuh"
#include "kernels/core/cuda/warp.cuh"

namespace incerta::inline evolution {
namespace {

constexpr unsigned tile_points = 256;

__device__ bool dominates(const Dominance& job, Index source, Index target) {
  bool all = true;
  for (Index row = 0; row < job.costs.shape[0]; ++row) all = all && job.costs(row, source) <= job.costs(row, target);
  return all;
}

// One block, with a thread per point of the tile. Each point is final in its turn, so the barriers bound it.
__global__ void rank_within_tile(Dominance job, Range tile) {
  __shared__ double fronts[tile_points];
  const int own = block_thread();
  double front = own < tile.count ? job.fronts[tile.first + own] : 0;
  for (int source = 0; source < tile.count; ++source) {
    if (source == own) {
      job.fronts[tile.first + own] = front;
      fronts[own] = front;
    }
    __syncthreads();
    if (own > source && own < tile.count && dominates(job, tile.first + source, tile.first + own))
      front = larger(front, fronts[source] + 1);
  }
}

// A thread per later point. All read the same source at once, from cache, so the comparisons bound it.
__global__ void raise_later_fronts(Dominance job, Range tile) {
  const Index target = tile.end() + global_thread();
  if (target >= job.points) return;
  double front = job.fronts[target];
  for (Index source = tile.first; source < tile.end(); ++source) {
    if (job.fronts[source] >= front && dominates(job, source, target)) front = job.fronts[source] + 1;
  }
  job.fronts[target] = front;
}

}  // namespace

void assign_fronts(Cuda cuda, const Dominance& job) {
  for (Index index = 0; index < ceil_div(job.points, tile_points); ++index) {
    const Range tile = piece_of(job.points, tile_points, index);
    launch(cuda.stream, {1, tile_points}, rank_within_tile, job, tile);
    if (tile.end() < job.points)
      launch(cuda.stream, {blocks_for(job.points - tile.end(), tile_points), tile_points}, raise_later_fronts, job,
             tile);
  }
}

}  // namespace incerta::inline evolution
