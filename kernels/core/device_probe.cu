#include "incerta/launch.cuh"
#include "kernels/core/cuda_device.hpp"

namespace incerta {
namespace {

__global__ void nothing() {}

}  // namespace

void require_usable(Device device) {
  cudaFuncAttributes attributes{};
  cudaMemPool_t pool = nullptr;
  cudaError_t status = cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(nothing));
  if (status == cudaSuccess) status = cudaDeviceGetDefaultMemPool(&pool, static_cast<int>(device));
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Error(ErrorCode::unavailable,
              std::string("this build cannot use the CUDA device: ") + cudaGetErrorString(status));
}

}  // namespace incerta
