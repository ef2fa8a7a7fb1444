#pragma once

// The GPU's teams. team.hpp describes their operations.

#include <type_traits>

#include "kernels/core/cuda/warp.cuh"

namespace incerta {

template <class Team, class Real>
__device__ void add_product_by(const Team& team, int size, Real factor, const Real* matrix, const Real* vector,
                               Real* to) {
  team.sync();
  team.each(size, [&](int i) {
    Real total = 0;
    for (int j = 0; j < size; ++j) total += matrix[j * size + i] * vector[j];
    to[i] += factor * total;
  });
  team.sync();
}

/// An aligned group of a warp's lanes. Groups of one warp may take different paths.
class LaneTeam {
 public:
  /// `size` is a power of two.
  __device__ explicit LaneTeam(int size)
      : size_(size),
        member_(block_thread() & (size - 1)),
        mask_(whole_warp >> (warp_lanes - size) << (block_thread() % warp_lanes - member_)) {}

  template <class Body>
  __device__ void each(int count, const Body& body) const {
    for (int i = member_; i < count; i += size_) body(i);
  }

  template <class Term>
  __device__ auto sum(int count, const Term& term) const {
    decltype(term(0)) total = 0;
    each(count, [&](int i) { total += term(i); });
    for (int distance = size_ / 2; distance > 0; distance /= 2) total += __shfl_xor_sync(mask_, total, distance);
    return total;
  }

  template <class Term>
  __device__ double greatest(int count, const Term& term) const {
    double top = -infinity;
    each(count, [&](int i) { top = larger<double>(top, term(i)); });
    for (int distance = size_ / 2; distance > 0; distance /= 2)
      top = larger(top, __shfl_xor_sync(mask_, top, distance));
    return top;
  }

  template <class Predicate>
  __device__ int select(int count, const Predicate& holds, int* to, int room) const {
    const unsigned earlier = (1U << block_thread() % warp_lanes) - 1;
    int found = 0;
    for (int i = member_; i - member_ < count && found < room; i += size_) {
      const bool chosen = i < count && holds(i);
      const unsigned votes = __ballot_sync(mask_, chosen);
      if (const int place = found + __popc(votes & earlier); chosen && place < room) to[place] = i;
      found += __popc(votes);
    }
    return smaller(found, room);
  }

  template <class Real>
  __device__ void add_product(int size, Real factor, const Real* matrix, const Real* vector, Real* to) const {
    add_product_by(*this, size, factor, matrix, vector, to);
  }

  __device__ void sync() const {
    if (size_ > 1) __syncwarp(mask_);
  }
  [[nodiscard]] __device__ bool leads() const { return member_ == 0; }

 private:
  int size_;
  int member_;
  unsigned mask_;
};

struct BlockTeam {
  static constexpr int threads = 128;

  template <class Body>
  __device__ static void each(int count, const Body& body) {
    for (int i = block_thread(); i < count; i += threads) body(i);
  }

  template <class Term>
  __device__ static auto sum(int count, const Term& term) {
    decltype(term(0)) total = 0;
    each(count, [&](int i) { total += term(i); });
    return reduce_block(total);
  }

  template <class Real>
  __device__ static void add_product(int size, Real factor, const Real* matrix, const Real* vector, Real* to) {
    add_product_by(BlockTeam{}, size, factor, matrix, vector, to);
  }

  __device__ static void sync() { __syncthreads(); }
  __device__ static bool leads() { return block_thread() == 0; }
};

}  // namespace incerta
