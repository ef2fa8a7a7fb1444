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

 private:
  class Library;
  Stream stream_;
  std::shared_ptr<Library> library_;
};

}  // namespace incerta
