#pragma once

#include <memory>

#include "incerta/context.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// cuBLAS, loaded on first use: linking it would cost every program about 180 ms and 210 MB at start.
class Blas {
 public:
  explicit Blas(Stream stream) : stream_(stream) {}

  /// c[i] = a[i] * transpose(b[i]) in full float precision, for a [batch, m, k], b [batch, n, k] and c [batch, m, n].
  /// Rows are contiguous. A batch stride may be 0.
  void multiply_transposed(const View<const float, 3>& a, const View<const float, 3>& b, const View<float, 3>& c);

  enum class Result { replaces, adds };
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
