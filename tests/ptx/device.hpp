#pragma once

// The one device that the interpreter offers: an H100 in its limits, on which work runs as soon as it is enqueued.

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>
#include <set>

#include "tests/ptx/counters.hpp"
#include "tests/ptx/fault.hpp"
#include "tests/ptx/memory.hpp"
#include "tests/ptx/races.hpp"

namespace ptx {

struct Device {
  static constexpr int max_threads_per_block = 1024;
  static constexpr int max_threads_per_multiprocessor = 2048;
  static constexpr int max_blocks_per_multiprocessor = 32;
  static constexpr int shared_bytes_per_block = 48 << 10;
  static constexpr int shared_bytes_per_block_on_request = 227 << 10;
  static constexpr int shared_bytes_per_multiprocessor = 228 << 10;
  static constexpr int reserved_shared_bytes_per_block = 1 << 10;

  /// 132, or the number in INCERTA_PTX_MULTIPROCESSORS. With few, small tests reach the paths for a full device.
  static int multiprocessors();

  GlobalMemory memory;
  GridClock clock;
  Counts counts;
  std::set<cudaStream_t> capturing_streams;
  std::recursive_mutex mutex;
};

/// It is never destroyed, since static objects may free memory as they end.
Device& the_device();

/// Calls `use(device)` with other host threads locked out. A fault ends the process.
template <class Use>
auto with_device(const Use& use) {
  const std::scoped_lock lock(the_device().mutex);
  try {
    return use(the_device());
  } catch (const Fault& fault) {
    abort_with(fault);
  }
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// Sets what cudaGetLastError returns, and returns it.
cudaError_t failed(cudaError_t error);

/// Runs `work` now, or records it if the stream is being captured.
void enqueue(cudaStream_t stream, const char* call, std::function<void(Device&)> work);
/// Fails if `call`, which no graph can hold, is made on a stream that is being captured or that one depends on.
void require_not_captured(cudaStream_t stream, const char* call);
/// Fails if a capture, on any stream, forbids this thread the calls that CUDA names potentially unsafe.
void require_safe_during_capture(const char* call);

}  // namespace ptx
