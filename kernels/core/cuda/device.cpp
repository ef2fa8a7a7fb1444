#include "kernels/core/cuda/device.hpp"

#include <string>

#include "incerta/launch.cuh"

namespace incerta {
namespace {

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
  return {.name = properties.name,
          .compute_capability = 10 * properties.major + properties.minor,
          .multiprocessors = properties.multiProcessorCount,
          .memory_bytes = properties.totalGlobalMem};
}

}  // namespace incerta
