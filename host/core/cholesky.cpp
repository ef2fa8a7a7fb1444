#include "host/core/cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace incerta {

bool factor_in_place(double* matrix, Index size, double least_share) {
  for (Index i = 0; i < size; ++i) {
    double* row = matrix + i * size;
    for (Index j = 0; j <= i; ++j) {
      const double rest = row[j] - std::inner_product(row, row + j, matrix + j * size, 0.0);
      if (j == i && !(rest > least_share * row[i] && std::isfinite(rest))) return false;
      row[j] = j == i ? std::sqrt(rest) : rest / matrix[j * size + j];
    }
    std::fill(row + i + 1, row + size, 0);
  }
  return true;
}

void invert_triangle(double* matrix, Index size) {
  for (Index i = 0; i < size; ++i) {
    double* row = matrix + i * size;
    for (Index j = 0; j < i; ++j) {
      double sum = 0;
      for (Index m = j; m < i; ++m) sum += row[m] * matrix[m * size + j];
      row[j] = -sum / row[i];
    }
    row[i] = 1 / row[i];
  }
}

}  // namespace incerta
