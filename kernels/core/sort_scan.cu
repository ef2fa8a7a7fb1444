// All use of Thrust is here, because each file that includes it takes 15 s longer to compile.

#include "kernels/core/sort_scan.hpp"

#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include "kernels/core/thrust_policy.cuh"
#include "kernels/core/warp.cuh"

namespace incerta {

// With its own `plus`, Thrust picks a tuning that spills registers on sm_90.
void inclusive_sum(Cuda cuda, Index* values, Index count) {
  with_thrust(cuda,
              [&](const auto& policy) { thrust::inclusive_scan(policy, values, values + count, values, Plus{}); });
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
