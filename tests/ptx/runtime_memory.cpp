// The CUDA runtime's allocations and copies.

#include <cstring>

#include "tests/ptx/device.hpp"

namespace ptx {
namespace {

cudaError_t allocate(Device& device, void** memory, std::size_t bytes) {
  ++device.counts.allocations;
  *memory = reinterpret_cast<void*>(device.memory.allocate(bytes));  // NOLINT(performance-no-int-to-ptr)
  return *memory != nullptr ? cudaSuccess : failed(cudaErrorMemoryAllocation);
}

void copy(Device& device, void* to, const void* from, std::size_t bytes) {
  try {
    if (GlobalMemory::is_device_address(address_of(from))) from = device.memory.for_reading(address_of(from), bytes);
    if (GlobalMemory::is_device_address(address_of(to))) to = device.memory.for_writing(address_of(to), bytes);
  } catch (const Fault& fault) {
    fail(fault.what(), "\n  in cudaMemcpyAsync");
  }
  std::memmove(to, from, bytes);
}

cudaMemcpyKind kind_of_copy(const void* to, const void* from) {
  const bool to_device = GlobalMemory::is_device_address(address_of(to));
  if (GlobalMemory::is_device_address(address_of(from))) {
    return to_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
  }
  return to_device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
}

}  // namespace
}  // namespace ptx

using ptx::Device;
using ptx::with_device;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): CUDA's names.

struct CUmemPoolHandle_st {
  std::uint64_t release_threshold = 0;
};

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  static CUmemPoolHandle_st only_pool;
  *pool = &only_pool;
  return cudaSetDevice(device);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  if (attribute != cudaMemPoolAttrReleaseThreshold) return ptx::failed(cudaErrorInvalidValue);
  with_device([&](Device&) { *static_cast<std::uint64_t*>(value) = pool->release_threshold; });
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  if (attribute != cudaMemPoolAttrReleaseThreshold) return ptx::failed(cudaErrorInvalidValue);
  with_device([&](Device&) { pool->release_threshold = *static_cast<std::uint64_t*>(value); });
  return cudaSuccess;
}

// A graph could own an allocation that is made within it, but incerta has no use for that.
cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream) {
  return with_device([&](Device& device) {
    ptx::require_not_captured(stream, "cudaMallocAsync");
    return ptx::allocate(device, memory, bytes);
  });
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  with_device([&](Device& device) {
    ptx::require_not_captured(stream, "cudaFreeAsync");
    if (memory != nullptr) device.memory.free(ptx::address_of(memory));
  });
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return with_device([&](Device& device) {
    ptx::require_safe_during_capture("cudaMalloc");
    return ptx::allocate(device, memory, bytes);
  });
}

cudaError_t cudaFree(void* memory) {
  with_device([&](Device& device) {
    ptx::require_safe_during_capture("cudaFree");
    if (memory != nullptr) device.memory.free(ptx::address_of(memory));
  });
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  with_device([&](Device& device) {
    ptx::require_safe_during_capture("cudaHostAlloc");
    ++device.counts.allocations;
    *memory = device.memory.allocate_pinned(bytes);
  });
  return *memory != nullptr ? cudaSuccess : ptx::failed(cudaErrorMemoryAllocation);
}

cudaError_t cudaFreeHost(void* memory) {
  with_device([&](Device& device) {
    ptx::require_safe_during_capture("cudaFreeHost");
    device.memory.free_pinned(memory);
  });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  ptx::enqueue(stream, "cudaMemcpyAsync", [=](Device& device) {
    if (kind != cudaMemcpyDefault && kind != ptx::kind_of_copy(to, from)) {
      ptx::fail("a copy's kind does not match its pointers");
    }
    if (bytes > 0) ptx::copy(device, to, from, bytes);
  });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int byte, std::size_t bytes, cudaStream_t stream) {
  ptx::enqueue(stream, "cudaMemsetAsync", [=](Device& device) {
    if (bytes > 0) std::memset(device.memory.for_writing(ptx::address_of(memory), bytes), byte, bytes);
  });
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
