#pragma once

#include <memory>

#include "incerta/context.hpp"
#include "incerta/view.hpp"
#include "kernels/core/scratch.hpp"

namespace incerta {

/// cuBLAS and the cuBLASLt that it brings, loaded on first use: linking it would cost every program about 180 ms and
/// 210 MB at start.
class Blas {
 public:
  explicit Blas(Stream stream) : stream_(stream) {}

  enum class Result { replaces, adds };
  enum class Factors { float32, tf32, bfloat16 };
  /// c[i] = a[i] * transpose(b[i]), for a [batch, m, k], b [batch, n, k] and c [batch, m, n]. Rows are contiguous, and
  /// aligned to 32 bytes. A batch stride may be 0.
  struct BatchProduct {
    View<const float, 3> a;
    View<const float, 3> b;
    View<float, 3> c;
    Result result;
    /// What tensor cores may round the factors to.
    Factors factors;
    /// If given, [batch, n]: each row of c gets them added, and then goes through relu.
    View<const float, 2> relu_biases;
  };
  void multiply_transposed(Scratch& scratch, const BatchProduct& product);

  /// c = a * b, or c += a * b, for a [m, k], b [k, n] and c [m, n]. Rows are contiguous.
  void multiply(const View<const double, 2>& a, const View<const double, 2>& b, const View<double, 2>& c,
                Result result);

 private:
  class Library;
  Library& library();

  Stream stream_;
  std::shared_ptr<Library> library_;
};

}  // namespace incerta
