#pragma once

// All threads of a cooperative launch as one team, so that a step of several phases takes one launch.

#include <cooperative_groups.h>

#include <algorithm>

#include "incerta/launch.cuh"
#include "kernels/core/cuda/warp.cuh"

namespace incerta {

/// A team, as in team.hpp. Its members must all reach each `sync` and `sum`.
class GridTeam {
 public:
  static constexpr int block_threads = 512;

  /// A team of about so many threads, or as many as a block on each multiprocessor has. `frame` must last the launch.
  GridTeam(Cuda cuda, Scratch::Frame& frame, Index threads)
      : blocks_(static_cast<int>(std::clamp<Index>(ceil_div(threads, block_threads), 1, cuda.multiprocessors))),
        block_sums_(frame.take<BlockSum>(2 * blocks_)) {}

  [[nodiscard]] Grid grid() const {
    return {.blocks = static_cast<unsigned>(blocks_), .threads = block_threads, .is_cooperative = blocks_ > 1};
  }
  [[nodiscard]] __host__ __device__ int blocks() const { return blocks_; }
  [[nodiscard]] __device__ Index size() const { return Index{blocks_} * block_threads; }

  template <class Body>
  __device__ void each(Index count, const Body& body) const {
#pragma unroll 1
    for (Index i = global_thread(); i < count; i += size()) body(i);
  }

  /// Calls `body(i)` on all lanes of one warp, for each i.
  template <class Body>
  __device__ void each_by_warp(Index count, const Body& body) const {
    for (Index i = global_thread() / warp_lanes; i < count; i += size() / warp_lanes) body(i);
  }

  /// Also a `sync`. Terms are combined with `+` in a fixed tree, from their value-initialised state.
  template <class Term>
  __device__ auto sum(Index count, const Term& term) {
    using Sum = decltype(term(0));
    static_assert(sizeof(Sum) <= sizeof(BlockSum));
    Sum total{};
    each(count, [&](Index i) { total = total + term(i); });
    total = reduce_block(total);
    if (blocks_ == 1) return total;
    // Sums take turns with two buffers, since a slow block may still be reading the last one.
    turn_ ^= 1;
    auto* sums = reinterpret_cast<Sum*>(block_sums_ + turn_ * blocks_);
    if (block_thread() == 0) sums[blockIdx.x] = total;
    sync();
    total = {};
#pragma unroll 1
    for (int block = block_thread(); block < blocks_; block += block_threads) total = total + sums[block];
    return reduce_block(total);
  }

  __device__ void sync() const {
    if (blocks_ == 1) {
      __syncthreads();
    } else {
      cooperative_groups::this_grid().sync();
    }
  }
  __device__ static bool leads() { return global_thread() == 0; }

 private:
  struct alignas(16) BlockSum {
    std::byte bytes[64];
  };

  int blocks_;
  int turn_ = 0;
  BlockSum* block_sums_;
};

}  // namespace incerta
