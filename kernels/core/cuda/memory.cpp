// Allocations, copies and waits on CUDA.

#include <bit>
#include <mutex>
#include <utility>
#include <vector>

#include "kernels/core/cuda/capture.hpp"
#include "kernels/core/cuda/device.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

// An allocation's result: null where memory has run out. Any other failure throws.
void* memory_or_null(cudaError_t status, void* memory) {
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check_cuda(status);
  return memory;
}

class PinnedAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status = cudaHostAlloc(&memory, bytes, cudaHostAllocPortable);
    return memory_or_null(status, memory);
  }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { cudaFreeHost(memory); }
};

class ShareableAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, bytes);
    return memory_or_null(status, memory);
  }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { cudaFree(memory); }
};

// Allocates in stream order from the device's current pool. By default a pool gives all that is free back to the driver
// at each wait, so one that the program has not set up is allowed to keep a share of the device's memory.
class PoolAllocator final : public Allocator {
 public:
  PoolAllocator(Device device, Stream stream) : stream_(stream) {
    cudaMemPool_t pool = nullptr;
    std::uint64_t kept_bytes = 0;
    check_cuda(cudaDeviceGetMemPool(&pool, static_cast<int>(device)));
    check_cuda(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
    if (kept_bytes != 0) return;
    constexpr std::size_t kept_divisor = 16;
    kept_bytes = describe_device(device).memory_bytes / kept_divisor;
    check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
  }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status = cudaMallocAsync(&memory, bytes, stream_);
    return memory_or_null(status, memory);
  }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { cudaFreeAsync(memory, stream_); }

 private:
  Stream stream_;
};

// Calls its source with the right device current, and never during a capture of the stream. What is freed during one
// is kept until the next call after it.
class DeviceAllocator final : public Allocator {
 public:
  DeviceAllocator(Device device, Stream stream, std::shared_ptr<Allocator> source)
      : device_(device), stream_(stream), source_(std::move(source)) {}
  DeviceAllocator(const DeviceAllocator&) = delete;
  DeviceAllocator& operator=(const DeviceAllocator&) = delete;

  ~DeviceAllocator() override {
    if (postponed_.empty()) return;
    const CurrentDevice current(device_);
    const RelaxedCaptureMode relaxed;
    if (!is_under_capture(stream_)) free_postponed();
  }

  void* allocate(std::size_t bytes) override {
    const CurrentDevice current(device_);
    current.require();
    require_no_capture(stream_, "allocate: run it once first, or reserve its scratch");
    const RelaxedCaptureMode relaxed;
    const std::scoped_lock lock(mutex_);
    if (!source_) source_ = std::make_shared<PoolAllocator>(device_, stream_);
    free_postponed();
    postponed_.reserve(std::bit_ceil(live_ + 1));
    void* memory = source_->allocate(bytes);
    if (memory != nullptr) ++live_;
    return memory;
  }

  void deallocate(void* memory, std::size_t bytes) noexcept override {
    const CurrentDevice current(device_);
    const RelaxedCaptureMode relaxed;
    const std::scoped_lock lock(mutex_);
    postponed_.emplace_back(memory, bytes);
    if (!is_under_capture(stream_)) free_postponed();
  }

 private:
  void free_postponed() noexcept {
    for (const auto& [memory, bytes] : postponed_) source_->deallocate(memory, bytes);
    live_ -= postponed_.size();
    postponed_.clear();
  }

  Device device_;
  Stream stream_;
  std::shared_ptr<Allocator> source_;
  /// An array may end on any thread.
  std::mutex mutex_;
  std::size_t live_ = 0;
  /// Frees that wait for a capture to end. There is room for every live allocation, since `deallocate` cannot throw.
  std::vector<std::pair<void*, std::size_t>> postponed_;
};

}  // namespace

std::shared_ptr<Allocator> make_pinned_allocator() { return std::make_shared<PinnedAllocator>(); }
std::shared_ptr<Allocator> make_shareable_allocator() { return std::make_shared<ShareableAllocator>(); }

std::shared_ptr<Allocator> make_device_allocator(Device device, Stream stream, std::shared_ptr<Allocator> source) {
  return std::make_shared<DeviceAllocator>(device, stream, std::move(source));
}

void set_bytes(Cuda cuda, void* memory, int byte, std::size_t count) {
  if (count > 0) check_cuda(cudaMemsetAsync(memory, byte, count, cuda.stream));
}

void copy_bytes(Cuda cuda, const void* from, void* to, std::size_t count) {
  if (count > 0) check_cuda(cudaMemcpyAsync(to, from, count, cudaMemcpyDefault, cuda.stream));
}

void wait(Cuda cuda) {
  require_no_capture(cuda.stream, "wait: only reductions and predictions with deferred checks can be captured");
  const RelaxedCaptureMode relaxed;
  check_cuda(cudaStreamSynchronize(cuda.stream));
}

}  // namespace incerta
