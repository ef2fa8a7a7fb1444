#pragma once

// Non-dominated sorting on a GPU, by counting each point's dominators and then taking away one front after another
// (Deb et al. 2002). A warp compares 32 targets with a tile of 32 sources in shared memory, and each lane gets a word
// of the dominance matrix, which is counted and never stored. The n^2 comparisons bound it, in memory for n.

#include "kernels/core/cuda/grid_team.cuh"
#include "kernels/evolution/fitness_key.hpp"

namespace incerta::inline evolution {

/// Gives a warp the value that each of its lanes brings.
__device__ inline const double* share_in_warp(double value) {
  __shared__ double tiles[GridTeam::block_threads];
  __syncwarp();
  tiles[block_thread()] = value;
  __syncwarp();
  return tiles + block_thread() / warp_lanes * warp_lanes;
}

/// Points on separate islands, each in `pitch` slots. A slot whose costs are NaN holds no point.
struct DeviceFronts {
  static constexpr int no_front = INT32_MAX;

  Index islands;
  /// A multiple of the warp's size.
  Index pitch;
  int objectives;
  /// [objectives, slots], to be minimised.
  double* costs;
  /// [slots]: each point's front, its dominators that have none yet, and whether an earlier slot has the same costs.
  int* fronts;
  int* dominators;
  int* is_repeat;
  /// [slots]: each island's points in the order of their fronts, and where in that order each front ends.
  int* order;
  int* front_ends;

  DeviceFronts(Scratch::Frame& frame, Index island_count, Index most_points, Index objective_count)
      : islands(island_count),
        pitch(round_up(most_points + 1, warp_lanes)),
        objectives(static_cast<int>(objective_count)),
        costs(frame.take<double>(objectives * slots())),
        fronts(frame.take<int>(slots())),
        dominators(frame.take<int>(slots())),
        is_repeat(frame.take<int>(slots())),
        order(frame.take<int>(slots())),
        front_ends(frame.take<int>(slots())) {}

  [[nodiscard]] __host__ __device__ Index slots() const { return islands * pitch; }
  [[nodiscard]] __device__ double& cost(int objective, Index slot) const { return costs[objective * slots() + slot]; }
  [[nodiscard]] __device__ int front_start(Index base, int front) const {
    return front > 0 ? front_ends[base + front - 1] : 0;
  }

  /// Calls `body(base, slot)` for each slot, with the first slot of its island. A warp's slots are on one island.
  template <class Body>
  __device__ void each_slot(const GridTeam& team, const Body& body) const {
    team.each(slots(), [&](Index slot) { body(slot / pitch * pitch, slot); });
  }

  /// Finds fronts until each island has `room(island)` points in them, or all. The rest get `no_front`.
  template <class Room>
  __device__ void assign(GridTeam& team, const Room& room) const {
    team.each(slots(), [&](Index slot) { front_ends[slot] = 0; });
    team.sync();
    Index placed = team.sum(slots(), [&](Index slot) { return count_dominators(slot); });
    for (int front = 0; placed > 0; ++front) {
      // So far the next front's end has counted only its own points.
      placed = team.sum(slots(), [&](Index slot) { return take_away(front, slot, room(slot / pitch)); });
      team.each(islands, [&](Index island) {
        if (front + 1 < pitch) front_ends[island * pitch + front + 1] += front_ends[island * pitch + front];
      });
      team.sync();
    }
  }

 private:
  struct Comparison {
    /// A bit for each lane's source: whether it is nowhere worse than the target, and whether it is better somewhere.
    unsigned no_worse = whole_warp;
    unsigned better = 0;
  };

  // A lane without a source gives a negative one.
  [[nodiscard]] __device__ Comparison compare(Index source, Index target) const {
    Comparison result;
    for (int k = 0; k < objectives; ++k) {
      const double own = cost(k, target);
      const double* others = share_in_warp(source >= 0 ? cost(k, source) : not_a_number);
      unsigned no_worse = 0;
#pragma unroll
      for (int lane = 0; lane < warp_lanes; ++lane) {
        no_worse |= others[lane] <= own ? 1U << lane : 0;
        result.better |= others[lane] < own ? 1U << lane : 0;
      }
      result.no_worse &= no_worse;
    }
    return result;
  }

  // The order within a front depends on the schedule, but nothing that is computed from it does.
  __device__ Index place(Index base, Index slot, int front) const {
    fronts[slot] = front;
    order[base + front_start(base, front) + atomicAdd(&front_ends[base + front], 1)] = static_cast<int>(slot - base);
    return 1;
  }

  __device__ Index count_dominators(Index slot) const {
    const Index base = slot / pitch * pitch;
    int count = 0;
    bool repeats = false;
    for (Index first = base; first < base + pitch; first += warp_lanes) {
      const auto [no_worse, better] = compare(first + slot % warp_lanes, slot);
      count += __popc(no_worse & better);
      const unsigned equal = no_worse & ~better;
      repeats = repeats || (equal != 0 && first + __ffs(static_cast<int>(equal)) - 1 < slot);
    }
    dominators[slot] = count;
    is_repeat[slot] = repeats ? 1 : 0;
    fronts[slot] = no_front;
    return count == 0 && !std::isnan(cost(0, slot)) ? place(base, slot, 0) : 0;
  }

  // Stops counting a front's points as dominators. A point that then has none joins the next front.
  __device__ Index take_away(int front, Index slot, Index room) const {
    const Index base = slot / pitch * pitch;
    const int end = front_ends[base + front];
    const int before = dominators[slot];
    if (end >= room || !__any_sync(whole_warp, before > 0)) return 0;
    int count = before;
    for (int first = front_start(base, front); first < end; first += warp_lanes) {
      const int at = first + block_thread() % warp_lanes;
      const auto [no_worse, better] = compare(at < end ? base + order[base + at] : -1, slot);
      count -= __popc(no_worse & better);
    }
    dominators[slot] = count;
    return count == 0 && before > 0 ? place(base, slot, front + 1) : 0;
  }
};

}  // namespace incerta::inline evolution
