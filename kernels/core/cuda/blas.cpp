#include "kernels/core/cuda/blas.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <string>

#include "kernels/core/cuda/capture.hpp"
#include "kernels/core/cuda/libraries.hpp"

namespace incerta {
namespace {

void check_cublas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::out_of_memory : ErrorCode::device_failure,
              "cuBLAS failed with status " + std::to_string(status));
}

void* open_cublas() {
  // The library is never closed, because it registers handlers that run at exit.
  constexpr int flags = RTLD_NOW | RTLD_LOCAL;
  if (void* library = dlopen(INCERTA_CUBLAS_NAME, flags)) return library;
  for (const std::string& file : find_cuda_library(INCERTA_CUBLAS_NAME, cuda_library_prefixes())) {
    if (void* library = dlopen(file.c_str(), flags)) return library;
  }
  throw Error(ErrorCode::unavailable,
              "this call needs " INCERTA_CUBLAS_NAME ", which could not be loaded: add its folder to LD_LIBRARY_PATH");
}

template <class Function>
Function* find(void* library, const char* name) {
  if (void* symbol = dlsym(library, name)) return reinterpret_cast<Function*>(symbol);
  throw Error(ErrorCode::unavailable, std::string(INCERTA_CUBLAS_NAME " has no ") + name);
}

int narrow(Index extent) { return static_cast<int>(extent); }

}  // namespace

class Blas::Library {
 public:
  explicit Library(Stream stream) : library_(open_cublas()) {
    cublasHandle_t created = nullptr;
    const auto destroy = find<decltype(cublasDestroy_v2)>(library_, "cublasDestroy_v2");
    check_cublas(find<decltype(cublasCreate_v2)>(library_, "cublasCreate_v2")(&created));
    handle_ = {created, destroy};
    check_cublas(find<decltype(cublasSetStream_v2)>(library_, "cublasSetStream_v2")(created, stream));
  }

  template <class... Arguments>
  void float_products(Arguments... arguments) {
    check_cublas(float_products_(handle_.get(), arguments...));
  }
  template <class... Arguments>
  void double_product(Arguments... arguments) {
    check_cublas(double_product_(handle_.get(), arguments...));
  }

 private:
  void* library_;
  std::shared_ptr<cublasContext> handle_;
  decltype(cublasSgemmStridedBatched)* float_products_ =
      find<decltype(cublasSgemmStridedBatched)>(library_, "cublasSgemmStridedBatched");
  decltype(cublasDgemm_v2)* double_product_ = find<decltype(cublasDgemm_v2)>(library_, "cublasDgemm_v2");
};

Blas::Library& Blas::library() {
  if (library_) return *library_;
  require_no_capture(stream_, "load cuBLAS: run it once first");
  const RelaxedCaptureMode relaxed;
  library_ = std::make_shared<Library>(stream_);
  return *library_;
}

void Blas::multiply(const View<const double, 2>& a, const View<const double, 2>& b, const View<double, 2>& c,
                    Result result) {
  const double one = 1;
  const double kept = result == Result::adds ? 1 : 0;
  // cuBLAS is column-major, so it sees each matrix transposed: c' = b' * a'.
  library().double_product(CUBLAS_OP_N, CUBLAS_OP_N, narrow(c.shape[1]), narrow(c.shape[0]), narrow(a.shape[1]), &one,
                           b.data, narrow(b.strides[0]), a.data, narrow(a.strides[0]), &kept, c.data,
                           narrow(c.strides[0]));
}

void Blas::multiply_transposed(const View<const float, 3>& a, const View<const float, 3>& b, const View<float, 3>& c) {
  const float one = 1;
  const float zero = 0;
  // cuBLAS is column-major, so it sees each matrix transposed: c' = b * a'.
  library().float_products(CUBLAS_OP_T, CUBLAS_OP_N, narrow(c.shape[2]), narrow(c.shape[1]), narrow(a.shape[2]),
                           &one,  //
                           b.data, narrow(b.strides[1]), b.strides[0], a.data, narrow(a.strides[1]), a.strides[0],
                           &zero, c.data, narrow(c.strides[1]), c.strides[0], narrow(c.shape[0]));
}

}  // namespace incerta
