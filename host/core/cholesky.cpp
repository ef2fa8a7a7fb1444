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

void solve_factored(const double* factor, Index size, double* values) {
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) values[i] -= factor[i * size + j] * values[j];
    values[i] /= factor[i * size + i];
  }
  for (Index i = size - 1; i >= 0; --i) {
    values[i] /= factor[i * size + i];
    for (Index j = 0; j < i; ++j) values[j] -= factor[i * size + j] * values[i];
  }
}

void rotate_in(double* triangle, Index size, double* row) {
  for (Index j = 0; j < size; ++j, triangle += size) {
    const double length = std::sqrt(triangle[j] * triangle[j] + row[j] * row[j]);
    if (length == 0) continue;
    const double cosine = triangle[j] / length;
    const double sine = row[j] / length;
    for (Index i = j; i < size; ++i) {
      const double kept = triangle[i];
      triangle[i] = cosine * kept + sine * row[i];
      row[i] = cosine * row[i] - sine * kept;
    }
  }
}

std::vector<double> regress_column(const double* triangle, Index size, Index column) {
  std::vector<double> coefficients(column);
  for (Index j = column - 1; j >= 0; --j) {
    double rest = triangle[j * size + column];
    for (Index i = j + 1; i < column; ++i) rest -= triangle[j * size + i] * coefficients[i];
    coefficients[j] = rest / triangle[j * size + j];
  }
  return coefficients;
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
