// Stands in for the part of cuBLAS that the library loads, and refuses the arguments that the real one refuses.

#include <cublas_v2.h>

#include <algorithm>

#include "emulator.hpp"

namespace {

// A batch of column-major matrices, as a product sees them after its operation.
template <class T>
struct Operand {
  T* data;
  bool transposed;
  int rows;
  int columns;
  long long leading;
  long long stride;

  [[nodiscard]] bool has_valid_leading() const { return leading >= std::max(1, transposed ? columns : rows); }
  T& operator()(int batch, int row, int column) const {
    return data[batch * stride + (transposed ? row * leading + column : column * leading + row)];
  }
  void require_on_device(int batches) const {
    const auto count = static_cast<std::size_t>(&(*this)(batches - 1, rows - 1, columns - 1) - data) + 1;
    emulator::require_device_bytes(data, count * sizeof(T));
  }
};

template <class T>
cublasStatus_t multiply(cudaStream_t stream, T scale, Operand<const T> a, Operand<const T> b, T keep, Operand<T> c,
                        int batches) {
  const int m = c.rows;
  const int n = c.columns;
  const int k = a.columns;
  if (std::min({m, n, k, batches}) < 0 || !a.has_valid_leading() || !b.has_valid_leading() || !c.has_valid_leading()) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (std::min({m, n, batches}) == 0) return CUBLAS_STATUS_SUCCESS;
  if (k > 0) {
    a.require_on_device(batches);
    b.require_on_device(batches);
  }
  c.require_on_device(batches);
  emulator::enqueue(stream, [=] {
    for (int batch = 0; batch < batches; ++batch) {
      for (int column = 0; column < n; ++column) {
        for (int row = 0; row < m; ++row) {
          T sum = 0;
          for (int i = 0; i < k; ++i) sum += a(batch, row, i) * b(batch, i, column);
          c(batch, row, column) = scale * sum + (keep == 0 ? 0 : keep * c(batch, row, column));
        }
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): cuBLAS's names.

struct cublasContext {
  cudaStream_t stream = nullptr;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t operation_a,
                                         cublasOperation_t operation_b, int m, int n, int k, const float* alpha,
                                         const float* a_data, int lda, long long stride_a, const float* b_data, int ldb,
                                         long long stride_b, const float* beta, float* c_data, int ldc,
                                         long long stride_c, int batches) {
  const Operand<const float> a{a_data, operation_a != CUBLAS_OP_N, m, k, lda, stride_a};
  const Operand<const float> b{b_data, operation_b != CUBLAS_OP_N, k, n, ldb, stride_b};
  const Operand<float> c{c_data, false, m, n, ldc, stride_c};
  return multiply(handle->stream, *alpha, a, b, *beta, c, batches);
}

cublasStatus_t cublasDgemm_v2(cublasHandle_t handle, cublasOperation_t operation_a, cublasOperation_t operation_b,
                              int m, int n, int k, const double* alpha, const double* a_data, int lda,
                              const double* b_data, int ldb, const double* beta, double* c_data, int ldc) {
  const Operand<const double> a{a_data, operation_a != CUBLAS_OP_N, m, k, lda, 0};
  const Operand<const double> b{b_data, operation_b != CUBLAS_OP_N, k, n, ldb, 0};
  const Operand<double> c{c_data, false, m, n, ldc, 0};
  return multiply(handle->stream, *alpha, a, b, *beta, c, 1);
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
