#pragma once

// The one way that kernels are launched, so that the tests' emulator can stand in for a GPU.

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

#if defined(__CUDACC__) || defined(INCERTA_EMULATED_KERNELS)

struct Grid {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
};

template <class... Parameters>
void launch(Stream stream, const Grid& grid, void (*kernel)(Parameters...),
            std::type_identity_t<Parameters>... arguments) {
#ifdef INCERTA_EMULATED_KERNELS
  check_cuda(emulator::launch(stream, grid.blocks, grid.threads, grid.shared_bytes, kernel, arguments...));
#else
  void* addresses[] = {&arguments...};
  check_cuda(cudaLaunchKernel(kernel, grid.blocks, grid.threads, addresses, grid.shared_bytes, stream));
#endif
}

/// The block's `Grid::shared_bytes`, aligned to 16.
template <class T>
__device__ T* dynamic_shared() {
#ifdef INCERTA_EMULATED_KERNELS
  return static_cast<T*>(emulator::dynamic_shared());
#else
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
#endif
}

#endif

}  // namespace incerta
