#include "incerta/launch.cuh"
#include "kernels/core/cuda/device.hpp"

namespace incerta {
namespace {

__global__ void nothing() {}

}  // namespace

void require_usable(Device device) {
  cudaFuncAttributes attributes{};
  int has_pools = 0;
  cudaError_t status = cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(nothing));
  if (status == cudaSuccess) {
    status = cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, static_cast<int>(device));
  }
  if (status == cudaSuccess && has_pools != 0) return;
  cudaGetLastError();
  throw Error(ErrorCode::unavailable,
              std::string("this build cannot use the CUDA device: ") +
                  (status != cudaSuccess ? cudaGetErrorString(status) : "it has no memory pools"));
}

}  // namespace incerta
