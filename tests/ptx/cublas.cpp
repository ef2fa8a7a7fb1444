// Stands in for the part of cuBLAS that the library loads, and refuses the arguments that the real one refuses.

#include <cublas_v2.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "tests/ptx/device.hpp"

namespace ptx {
namespace {

// A batch of column-major matrices, as a product sees them after its operation.
template <class T>
struct Matrices {
  const T* data;
  bool transposed;
  int rows;
  int columns;
  long long leading;
  long long stride;

  [[nodiscard]] int stored_rows() const { return transposed ? columns : rows; }
  [[nodiscard]] bool has_valid_leading() const { return leading >= std::max(1, stored_rows()); }
  [[nodiscard]] Address address_of_stored_column(int batch, int column) const {
    return address_of(data) + (batch * stride + column * leading) * sizeof(T);
  }

  /// A dense column-major copy, after the operation.
  [[nodiscard]] std::vector<T> read(const GlobalMemory& memory, int batch) const {
    std::vector<T> values(static_cast<std::size_t>(rows) * columns);
    if (values.empty()) return values;
    for (int j = 0; j < (transposed ? rows : columns); ++j) {
      const auto* stored =
          reinterpret_cast<const T*>(memory.for_reading(address_of_stored_column(batch, j), stored_rows() * sizeof(T)));
      for (int i = 0; i < stored_rows(); ++i) values[transposed ? i * rows + j : j * rows + i] = stored[i];
    }
    return values;
  }
};

// c = scale * a * b + keep * c. As in BLAS, c is not read if `keep` is 0.
template <class T>
void multiply_one(GlobalMemory& memory, T scale, Matrices<T> a, Matrices<T> b, T keep, Matrices<T> c, int batch) {
  const std::size_t m = c.rows;
  const std::size_t k = a.columns;
  const std::vector<T> left = a.read(memory, batch);
  const std::vector<T> right = b.read(memory, batch);
  const std::vector<T> kept = keep != 0 ? c.read(memory, batch) : std::vector<T>(m * c.columns);
  for (int column = 0; column < c.columns; ++column) {
    std::vector<T> sums(m);
    for (std::size_t i = 0; i < k; ++i) {
      for (std::size_t row = 0; row < m; ++row)
        sums[row] = std::fma(left[i * m + row], right[column * k + i], sums[row]);
    }
    for (std::size_t row = 0; row < m; ++row) sums[row] = scale * sums[row] + keep * kept[column * m + row];
    std::memcpy(memory.for_writing(c.address_of_stored_column(batch, column), m * sizeof(T)), sums.data(),
                m * sizeof(T));
  }
}

template <class T>
cublasStatus_t multiply(cudaStream_t stream, T scale, Matrices<T> a, Matrices<T> b, T keep, Matrices<T> c,
                        int batches) {
  const bool leadings_are_valid = a.has_valid_leading() && b.has_valid_leading() && c.has_valid_leading();
  if (std::min({c.rows, c.columns, a.columns, batches}) < 0 || !leadings_are_valid) return CUBLAS_STATUS_INVALID_VALUE;
  if (std::min({c.rows, c.columns, batches}) == 0) return CUBLAS_STATUS_SUCCESS;
  enqueue(stream, "a cuBLAS product", [=](Device& device) {
    device.counts.add("cuBLAS", {.launches = 1});
    try {
      for (int batch = 0; batch < batches; ++batch) multiply_one(device.memory, scale, a, b, keep, c, batch);
    } catch (const Fault& fault) {
      fail(fault.what(), "\n  in a cuBLAS product");
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace
}  // namespace ptx

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): cuBLAS's names.

struct cublasContext {
  cudaStream_t stream = nullptr;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  ptx::with_device([](ptx::Device&) { ptx::require_safe_during_capture("cublasCreate, which allocates,"); });
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  ptx::with_device([](ptx::Device&) { ptx::require_safe_during_capture("cublasDestroy, which frees,"); });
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
  const ptx::Matrices<float> a{.data = a_data,
                               .transposed = operation_a != CUBLAS_OP_N,
                               .rows = m,
                               .columns = k,
                               .leading = lda,
                               .stride = stride_a};
  const ptx::Matrices<float> b{.data = b_data,
                               .transposed = operation_b != CUBLAS_OP_N,
                               .rows = k,
                               .columns = n,
                               .leading = ldb,
                               .stride = stride_b};
  const ptx::Matrices<float> c{
      .data = c_data, .transposed = false, .rows = m, .columns = n, .leading = ldc, .stride = stride_c};
  return ptx::multiply(handle->stream, *alpha, a, b, *beta, c, batches);
}

cublasStatus_t cublasDgemm_v2(cublasHandle_t handle, cublasOperation_t operation_a, cublasOperation_t operation_b,
                              int m, int n, int k, const double* alpha, const double* a_data, int lda,
                              const double* b_data, int ldb, const double* beta, double* c_data, int ldc) {
  const ptx::Matrices<double> a{
      .data = a_data, .transposed = operation_a != CUBLAS_OP_N, .rows = m, .columns = k, .leading = lda, .stride = 0};
  const ptx::Matrices<double> b{
      .data = b_data, .transposed = operation_b != CUBLAS_OP_N, .rows = k, .columns = n, .leading = ldb, .stride = 0};
  const ptx::Matrices<double> c{
      .data = c_data, .transposed = false, .rows = m, .columns = n, .leading = ldc, .stride = 0};
  return ptx::multiply(handle->stream, *alpha, a, b, *beta, c, 1);
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
