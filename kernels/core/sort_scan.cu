// All use of Thrust and CUB is here, because each file that includes them takes 15 s longer to compile.

#include "kernels/core/sort_scan.hpp"

#include <thrust/scan.h>
#include <thrust/sequence.h>

#include <cub/device/device_radix_sort.cuh>

#include "kernels/core/cuda/thrust_policy.cuh"
#include "kernels/core/cuda/warp.cuh"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

// CUB's tunings for plain 64-bit integers spill registers on sm_90 and sm_100. Its general one does not.
struct Addend {
  Index value;
  __device__ Addend operator+(Addend other) const { return {value + other.value}; }
};

// CUB's algorithms are called twice: first without storage, to learn how much they need.
template <class Algorithm>
void with_cub_storage(Scratch::Frame& frame, const Algorithm& algorithm) {
  std::size_t bytes = 0;
  cudaError_t status = algorithm(nullptr, bytes);
  if (status == cudaSuccess) status = algorithm(frame.take<char>(static_cast<Index>(bytes)), bytes);
  if (status != cudaSuccess) throw Error(ErrorCode::device_failure, cudaGetErrorString(status));
}

}  // namespace

void inclusive_sum(Cuda cuda, Index* values, Index count) {
  auto* const addends = reinterpret_cast<Addend*>(values);
  with_thrust(cuda,
              [&](const auto& policy) { thrust::inclusive_scan(policy, addends, addends + count, addends, Plus{}); });
}

void sort(Cuda cuda, std::uint64_t* keys, Index count, int bits) {
  Scratch::Frame frame(cuda.scratch);
  cub::DoubleBuffer key_buffers(keys, frame.take<std::uint64_t>(count));
  with_cub_storage(frame, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(storage, bytes, key_buffers, count, 0, bits, cuda.stream);
  });
  if (key_buffers.Current() != keys) copy_values(cuda, key_buffers.Current(), keys, count);
}

void sort_with_order(Cuda cuda, std::uint64_t* keys, Index* order, Index count, int bits) {
  with_thrust(cuda, [&](const auto& policy) { thrust::sequence(policy, order, order + count); });
  Scratch::Frame frame(cuda.scratch);
  cub::DoubleBuffer key_buffers(keys, frame.take<std::uint64_t>(count));
  cub::DoubleBuffer order_buffers(order, frame.take<Index>(count));
  with_cub_storage(frame, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(storage, bytes, key_buffers, order_buffers, count, 0, bits, cuda.stream);
  });
  if (key_buffers.Current() != keys) copy_values(cuda, key_buffers.Current(), keys, count);
  if (order_buffers.Current() != order) copy_values(cuda, order_buffers.Current(), order, count);
}

}  // namespace incerta
