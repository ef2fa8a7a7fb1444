#pragma once

#include <thrust/execution_policy.h>
#include <thrust/system_error.h>

#include <cstddef>

#include "incerta/launch.cuh"
#include "kernels/core/backend.hpp"

namespace incerta {

/// Thrust's temporary storage. It is given back when the algorithm ends.
class ThrustStorage {
 public:
  using value_type = char;

  explicit ThrustStorage(Scratch& scratch) : frame_(scratch) {}
  char* allocate(std::ptrdiff_t bytes) { return frame_.take<char>(bytes); }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}

 private:
  Scratch::Frame frame_;
};

/// Calls `algorithm(policy)` with a policy that runs on the context's stream and scratch.
template <class Algorithm>
auto with_thrust(Cuda cuda, const Algorithm& algorithm) {
  ThrustStorage storage(cuda.scratch);
  try {
    return algorithm(thrust::cuda::par_nosync(storage).on(cuda.stream));
  } catch (const thrust::system_error& failure) {
    throw Error(ErrorCode::device_failure, failure.what());
  }
}

}  // namespace incerta
