// All use of Thrust is here, because each file that includes it takes 15 s longer to compile.

#include "kernels/core/sort_scan.hpp"

#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include "kernels/core/cuda/thrust_policy.cuh"
#include "kernels/core/cuda/warp.cuh"

namespace incerta {
namespace {

// CUB's tunings for plain 64-bit integers spill registers on sm_90 and sm_100. Its general one does not.
struct Addend {
  Index value;
  __device__ Addend operator+(Addend other) const { return {value + other.value}; }
};

}  // namespace

void inclusive_sum(Cuda cuda, Index* values, Index count) {
  auto* const addends = reinterpret_cast<Addend*>(values);
  with_thrust(cuda,
              [&](const auto& policy) { thrust::inclusive_scan(policy, addends, addends + count, addends, Plus{}); });
}

void sort(Cuda cuda, std::uint64_t* keys, Index count) {
  with_thrust(cuda, [&](const auto& policy) { thrust::sort(policy, keys, keys + count); });
}

void sort_with_order(Cuda cuda, std::uint64_t* keys, Index* order, Index count) {
  with_thrust(cuda, [&](const auto& policy) {
    thrust::sequence(policy, order, order + count);
    thrust::stable_sort_by_key(policy, keys, keys + count, order);
  });
}

}  // namespace incerta
