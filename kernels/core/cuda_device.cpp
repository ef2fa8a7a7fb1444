#include "kernels/core/cuda_device.hpp"

#include <string>
#include <utility>

#include "incerta/launch.cuh"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

class PinnedAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    return cudaHostAlloc(&memory, bytes, cudaHostAllocPortable) == cudaSuccess ? memory : (cudaGetLastError(), nullptr);
  }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { cudaFreeHost(memory); }
};

class ShareableAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    return cudaMalloc(&memory, bytes) == cudaSuccess ? memory : (cudaGetLastError(), nullptr);
  }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { cudaFree(memory); }
};

class DeviceAllocator final : public Allocator {
 public:
  DeviceAllocator(Device device, Stream stream, std::shared_ptr<Allocator> source)
      : device_(device), stream_(stream), source_(std::move(source)) {}

  void* allocate(std::size_t bytes) override {
    const CurrentDevice current(device_);
    current.require();
    cudaStreamCaptureStatus capture{};
    check_cuda(cudaStreamIsCapturing(stream_, &capture));
    if (capture != cudaStreamCaptureStatusNone) {
      throw Error(ErrorCode::invalid_argument,
                  "a call being captured in a CUDA graph cannot allocate: run it once first, or reserve its scratch");
    }
    if (source_) return source_->allocate(bytes);
    void* memory = nullptr;
    const cudaError_t status = cudaMallocAsync(&memory, bytes, stream_);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check_cuda(status);
    return memory;
  }

  void deallocate(void* memory, std::size_t bytes) noexcept override {
    const CurrentDevice current(device_);
    if (source_) return source_->deallocate(memory, bytes);
    cudaFreeAsync(memory, stream_);
  }

 private:
  Device device_;
  Stream stream_;
  std::shared_ptr<Allocator> source_;
};

cudaError_t count_devices(int& count) {
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) {
    cudaGetLastError();
    count = 0;
  }
  return status;
}

}  // namespace

CurrentDevice::CurrentDevice(Device device) noexcept : wanted_(static_cast<int>(device)) {
  cudaGetDevice(&previous_);
  if (previous_ != wanted_) status_ = cudaSetDevice(wanted_);
}

void CurrentDevice::require() const {
  if (status_ == cudaSuccess) return;
  cudaGetLastError();
  throw Error(ErrorCode::unavailable, "CUDA device " + std::to_string(wanted_) +
                                          " cannot be used: " + cudaGetErrorString(static_cast<cudaError_t>(status_)));
}

CurrentDevice::~CurrentDevice() {
  if (previous_ != wanted_) cudaSetDevice(previous_);
}

std::vector<DeviceInfo> list_devices() {
  int count = 0;
  count_devices(count);
  std::vector<DeviceInfo> devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int device = 0; device < count; ++device) devices.push_back(describe_device(Device{device}));
  return devices;
}

DeviceInfo describe_device(Device device) {
  const int ordinal = static_cast<int>(device);
  int count = 0;
  if (const cudaError_t status = count_devices(count); status != cudaSuccess) {
    throw Error(ErrorCode::unavailable,
                std::string("no CUDA device with a recent enough driver was found: ") + cudaGetErrorString(status));
  }
  if (ordinal < 0 || ordinal >= count) {
    throw Error(ErrorCode::unavailable,
                "there is no CUDA device " + std::to_string(ordinal) + " among " + std::to_string(count));
  }
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, ordinal));
  return {properties.name, 10 * properties.major + properties.minor, properties.multiProcessorCount,
          properties.totalGlobalMem};
}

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

void wait(Cuda cuda) { check_cuda(cudaStreamSynchronize(cuda.stream)); }

}  // namespace incerta
