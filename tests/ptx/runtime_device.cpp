// The CUDA runtime's errors, and its queries about the device.

#include <cstdlib>
#include <cstring>
#include <utility>

#include "tests/ptx/device.hpp"

namespace ptx {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

bool is_hidden() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && visible[0] != '0';
}

}  // namespace

int Device::multiprocessors() {
  const char* chosen = std::getenv("INCERTA_PTX_MULTIPROCESSORS");
  return chosen != nullptr ? std::stoi(chosen) : 132;
}

Device& the_device() {
  static auto* const device = new Device;
  return *device;
}

cudaError_t failed(cudaError_t error) { return last_error = error; }

}  // namespace ptx

using ptx::Device;
using ptx::failed;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): CUDA's names.

cudaError_t cudaGetLastError() { return std::exchange(ptx::last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return ptx::last_error; }
const char* cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorNoKernelImageForDevice: return "no kernel image is available for execution on the device";
    case cudaErrorCooperativeLaunchTooLarge: return "too many blocks in cooperative launch";
    case cudaErrorStreamCaptureImplicit: return "operation would make the legacy stream depend on a capturing stream";
    default: return "unknown error";
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = ptx::is_hidden() ? 0 : 1;
  return *count > 0 ? cudaSuccess : failed(cudaErrorNoDevice);
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : failed(cudaErrorInvalidDevice); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  std::strncpy(properties->name, "PTX interpreter", sizeof properties->name);
  properties->major = 9;
  properties->multiProcessorCount = Device::multiprocessors();
  properties->totalGlobalMem = ptx::GlobalMemory::capacity;
  properties->warpSize = ptx::warp_size;
  properties->maxThreadsPerBlock = Device::max_threads_per_block;
  properties->maxThreadsPerMultiProcessor = Device::max_threads_per_multiprocessor;
  properties->sharedMemPerBlock = Device::shared_bytes_per_block;
  properties->sharedMemPerBlockOptin = Device::shared_bytes_per_block_on_request;
  properties->sharedMemPerMultiprocessor = Device::shared_bytes_per_multiprocessor;
  properties->cooperativeLaunch = 1;
  return cudaSetDevice(device);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: *value = 9; break;
    case cudaDevAttrComputeCapabilityMinor: *value = 0; break;
    case cudaDevAttrMultiProcessorCount: *value = Device::multiprocessors(); break;
    case cudaDevAttrMaxGridDimX: *value = INT32_MAX; break;
    case cudaDevAttrMaxSharedMemoryPerBlock: *value = Device::shared_bytes_per_block; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = Device::shared_bytes_per_block_on_request; break;
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrMemoryPoolsSupported: *value = 1; break;
    default: ptx::abort_with(ptx::Fault(ptx::concatenate("unknown device attribute ", attribute)));
  }
  return cudaSetDevice(device);
}

cudaError_t cudaDeviceSynchronize() {
  ptx::abort_with(ptx::Fault("cudaDeviceSynchronize would stall the other streams of a program that links incerta"));
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
