#pragma once

// Runs CUDA kernels without a GPU: a fiber per thread, a block at a time. A fault prints its cause and aborts.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

#pragma GCC visibility push(default)

namespace emulator {

[[noreturn]] void fail(const char* cause);

/// Device memory can be touched only while one of these lives. It also keeps other host threads out of the emulator.
class DeviceAccess {
 public:
  DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
  ~DeviceAccess();
};

/// Null past the device's 4 GiB.
void* allocate_device_memory(std::size_t bytes);
void free_device_memory(void* memory);
bool is_device_memory(const void* pointer);
/// Fails unless the bytes lie within one live allocation.
void require_device_bytes(const void* pointer, std::size_t bytes);
/// What fresh memory holds: 0xFF, which is NaN, or the number in INCERTA_EMULATOR_FILL.
int fill_byte();

struct Position {
  uint3 thread;
  uint3 block;
  dim3 block_size;
  dim3 grid_size;
  unsigned lane;
};
extern Position position;

// What kernels call. `line` tells one call site from another.
enum class WarpOperation { shuffle, ballot, barrier };
std::uint64_t meet_warp(WarpOperation operation, unsigned mask, std::uint64_t value, unsigned source_lane, int line);
void meet_block(int line);
void* dynamic_shared();

void run_grid(dim3 blocks, dim3 threads, std::size_t shared_bytes, const std::function<void()>& kernel);

/// Runs `work` now, or records it if the stream is being captured.
void enqueue(cudaStream_t stream, std::function<void()> work);
cudaError_t enqueue_grid(cudaStream_t stream, dim3 blocks, dim3 threads, std::size_t shared_bytes,
                         std::function<void()> kernel);

/// What has happened so far, for tests of how the library uses streams.
struct Counters {
  std::int64_t on_default_stream = 0;
  std::int64_t on_other_streams = 0;
  std::int64_t waits = 0;
};
Counters counters();

template <class Argument>
void require_device_argument(const Argument& argument) {
  if constexpr (std::is_pointer_v<Argument>) {
    if (argument != nullptr && !is_device_memory(argument)) fail("a host pointer was passed to a kernel");
  }
}

template <class... Parameters>
cudaError_t launch(cudaStream_t stream, dim3 blocks, dim3 threads, std::size_t shared_bytes,
                   void (*kernel)(Parameters...), std::type_identity_t<Parameters>... arguments) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer parameter takes the size of a pointer.
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "kernel parameters are limited to 4 KiB");
  static_assert((std::is_trivially_copyable_v<Parameters> && ...), "kernel parameters are copied as bytes");
  (require_device_argument(arguments), ...);
  return enqueue_grid(stream, blocks, threads, shared_bytes, [=] { kernel(arguments...); });
}

}  // namespace emulator

#pragma GCC visibility pop
