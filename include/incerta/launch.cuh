#pragma once

// Launches kernels with their arguments' types checked, and turns CUDA's failures into errors.

#include <cuda_runtime.h>

#include <cstddef>
#include <string>
#include <type_traits>

#include "incerta/context.hpp"
#include "incerta/error.hpp"

namespace incerta {

/// Turns a failed CUDA call into an `Error`.
inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, or the next launch would be blamed.
  throw Error(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::device_failure,
              std::string("CUDA: ") + cudaGetErrorString(status));
}

#ifdef __CUDACC__

struct Grid {
  dim3 blocks;
  dim3 threads;
  /// Past 48 KB, as much as the device has.
  std::size_t shared_bytes = 0;
  /// All blocks run at once, so they may wait for one another. The launch fails if the device cannot hold them.
  bool is_cooperative = false;
};

namespace detail {
// A kernel must ask for more than 48 KB, its static shared memory included. The limit belongs to the kernel, so this
// asks for all there is: threads that each set what they need would undo one another's.
inline void allow_shared_memory(const void* kernel, std::size_t dynamic_bytes) {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel));
  if (dynamic_bytes <= static_cast<std::size_t>(attributes.maxDynamicSharedSizeBytes)) return;
  int device = 0;
  int available = 0;
  check_cuda(cudaGetDevice(&device));
  check_cuda(cudaDeviceGetAttribute(&available, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  available - static_cast<int>(attributes.sharedSizeBytes)));
}
}  // namespace detail

template <class... Parameters>
void launch(Stream stream, const Grid& grid, void (*kernel)(Parameters...),
            std::type_identity_t<Parameters>... arguments) {
  if (grid.shared_bytes > 0) detail::allow_shared_memory(reinterpret_cast<void*>(kernel), grid.shared_bytes);
  void* addresses[] = {&arguments...};
  if (grid.is_cooperative) {
    check_cuda(cudaLaunchCooperativeKernel(kernel, grid.blocks, grid.threads, addresses, grid.shared_bytes, stream));
  } else {
    check_cuda(cudaLaunchKernel(kernel, grid.blocks, grid.threads, addresses, grid.shared_bytes, stream));
  }
}

/// The block's `Grid::shared_bytes`, aligned to 16.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}

#endif

}  // namespace incerta
