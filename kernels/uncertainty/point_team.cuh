#pragma once

// The threads that share a point's classes: some lanes of a warp, a part of a block, or several blocks.

#include <cuda/atomic>

#include "kernels/core/cuda/warp.cuh"

namespace incerta::inline uncertainty {

inline constexpr int widest_block = 256;
/// The most bytes that a team combines at once.
inline constexpr int exchange_bytes = 32;

struct PointTeam {
  /// A block holds 2^log_points points, with 2^log_members threads for each.
  int log_points;
  int log_members;
  /// Whether neighbouring lanes take neighbouring points, as suits classes that are far apart, or one point's classes.
  /// In the second case a team of more than a warp has its block to itself.
  bool lanes_along_points;
  /// How many blocks share the same points. With several, the launch is cooperative.
  int blocks;
  /// For teams of several blocks: a zeroed count of arrivals for each, and [2, grid, points of a block] parts.
  unsigned* arrivals;
  std::byte* parts;

  [[nodiscard]] INCERTA_HOST_DEVICE int block_points() const { return 1 << log_points; }
  [[nodiscard]] INCERTA_HOST_DEVICE int block_threads() const { return 1 << (log_points + log_members); }
  [[nodiscard]] INCERTA_HOST_DEVICE int size() const { return blocks << log_members; }
  [[nodiscard]] INCERTA_HOST_DEVICE bool spans_warps() const {
    return lanes_along_points ? log_members > 0 : (1 << log_members) > warp_lanes;
  }
};

/// One thread's part in its team. All threads of a block make the same calls. `T` has no default member values.
class TeamMember {
 public:
  __device__ explicit TeamMember(const PointTeam& team) : team_(team) {}

  /// The number of the team's blocks among those of the launch's slice, and how many such sets there are.
  [[nodiscard]] __device__ unsigned group() const { return blockIdx.x / team_.blocks; }
  [[nodiscard]] __device__ unsigned groups() const { return gridDim.x / team_.blocks; }
  [[nodiscard]] __device__ int point_in_block() const {
    return team_.lanes_along_points ? block_thread() & (team_.block_points() - 1) : block_thread() >> team_.log_members;
  }
  [[nodiscard]] __device__ int number() const {
    return static_cast<int>(blockIdx.x % team_.blocks << team_.log_members) + number_in_block();
  }
  [[nodiscard]] __device__ int team_size() const { return team_.size(); }
  [[nodiscard]] __device__ bool spans_blocks() const { return team_.blocks > 1; }

  /// Whether `holds` for any thread that must take the same branches as this one. In a team of several blocks it must
  /// follow from what the whole team has reduced.
  [[nodiscard]] __device__ bool any(bool holds) const {
    return (team_.spans_warps() ? __syncthreads_or(holds) : __any_sync(whole_warp, holds)) != 0;
  }

  /// As `any`, for more than half of those threads.
  [[nodiscard]] __device__ bool majority(bool holds) const {
    if (team_.spans_warps()) return 2 * __syncthreads_count(holds) > team_.block_threads();
    return 2 * __popc(__ballot_sync(whole_warp, holds)) > warp_lanes;
  }

  template <class T, class Combine = Plus>
  __device__ T reduce_in_block(T value, Combine combine = {}) const {
    const int lanes = team_.lanes_along_points ? warp_lanes : smaller(1 << team_.log_members, warp_lanes);
    value = LaneGroup(lanes).reduce(value, combine, team_.lanes_along_points ? team_.block_points() : 1);
    if (!team_.spans_warps()) return value;
    static_assert(sizeof(T) <= exchange_bytes);
    T* of_warps = reinterpret_cast<T*>(shared_parts());
    const int points = team_.block_points();
    const int rows = team_.block_threads() / larger(points, warp_lanes);
    if (block_thread() % warp_lanes < points)
      of_warps[block_thread() / larger(points, warp_lanes) * points + point_in_block()] = value;
    __syncthreads();
    value = of_warps[point_in_block()];
#pragma unroll 1
    for (int row = 1; row < rows; ++row) value = combine(value, of_warps[row * points + point_in_block()]);
    __syncthreads();
    return value;
  }

  /// Combines the blocks' values, each of which all of a block's members hold. `identity` changes nothing.
  template <class T, class Combine = Plus>
  __device__ T reduce_blocks(T value, T identity, Combine combine = {}) {
    if (!spans_blocks()) return value;
    // A block may be one exchange ahead of another, so two sets of parts take turns.
    turn_ ^= 1;
    const Index first_block = (Index{turn_} * gridDim.y + blockIdx.y) * gridDim.x + group() * team_.blocks;
    const auto part = [&](unsigned block) -> T& {
      return reinterpret_cast<T*>(team_.parts +
                                  ((first_block + block) << team_.log_points) * exchange_bytes)[point_in_block()];
    };
    const unsigned own_block = blockIdx.x % team_.blocks;
    if (number_in_block() == 0) part(own_block) = value;
    wait_for_blocks();
    // Where each thread would read several parts, the first block combines them for all.
    const bool is_relayed = team_.blocks > 1 << team_.log_members;
    if (!is_relayed || own_block == 0) {
#pragma unroll 1
      for (int block = number_in_block(); block < team_.blocks; block += 1 << team_.log_members)
        identity = combine(identity, part(block));
      value = reduce_in_block(identity, combine);
    }
    if (!is_relayed) return value;
    if (own_block == 0 && number_in_block() == 0) part(0) = value;
    wait_for_blocks();
    return part(0);
  }

  template <class T, class Combine = Plus>
  __device__ T reduce(T value, T identity = {}, Combine combine = {}) {
    return reduce_blocks(reduce_in_block(value, combine), identity, combine);
  }

 private:
  static __device__ std::byte* shared_parts() {
    __shared__ __align__(16) std::byte parts[widest_block * exchange_bytes];
    return parts;
  }

  [[nodiscard]] __device__ int number_in_block() const {
    return team_.lanes_along_points ? block_thread() >> team_.log_points
                                    : block_thread() & ((1 << team_.log_members) - 1);
  }

  // A barrier for this team's blocks alone, so that other teams keep the memory busy meanwhile.
  __device__ void wait_for_blocks() {
    ++barriers_;
    __syncthreads();
    if (threadIdx.x == 0) {
      const cuda::atomic_ref<unsigned, cuda::thread_scope_device> arrivals(
          team_.arrivals[blockIdx.y * groups() + group()]);
      arrivals.fetch_add(1, cuda::memory_order_release);
      while (static_cast<int>(arrivals.load(cuda::memory_order_acquire) - barriers_ * team_.blocks) < 0) {
      }
    }
    __syncthreads();
  }

  const PointTeam& team_;
  unsigned barriers_ = 0;
  unsigned turn_ = 0;
};

}  // namespace incerta::inline uncertainty
