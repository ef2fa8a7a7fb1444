#include "host/graph/power_iteration.hpp"

#include <cmath>

namespace incerta::inline graph {

// Solves gram * weights = 1 by Gauss-Jordan elimination. A slight ridge keeps the pivots positive when the differences
// are parallel, as they are where one slow mode is left.
std::optional<RreWeights> solve_rre_weights(const DifferenceGram& gram) {
  constexpr int n = window_steps;
  constexpr double ridge = 1e-12;
  double system[n][n + 1];
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) system[i][j] = gram.packed[DifferenceGram::at(i, j)] * (i == j ? 1 + ridge : 1);
    system[i][n] = 1;
  }
  for (int pivot = 0; pivot < n; ++pivot) {
    if (!(system[pivot][pivot] > 0)) return std::nullopt;
    for (int i = 0; i < n; ++i) {
      const double factor = i == pivot ? 0 : system[i][pivot] / system[pivot][pivot];
      for (int j = pivot; j <= n; ++j) system[i][j] -= factor * system[pivot][j];
    }
  }
  RreWeights rre{};
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    rre.weights[i] = system[i][n] / system[i][i];
    sum += rre.weights[i];
  }
  if (!std::isnormal(sum)) return std::nullopt;
  for (double& weight : rre.weights) weight /= sum;
  return rre;
}

bool has_slow_modes(const DifferenceGram& gram) {
  constexpr double slack = 0.002;  // As a fraction of what a step takes off the difference.
  const double* l1_norms = gram.l1_norms;
  for (int i = 2; i < window_steps; ++i) {
    const double before = l1_norms[i - 1] / l1_norms[i - 2];
    if (l1_norms[i] / l1_norms[i - 1] < before - slack * (1 - before)) return false;
  }
  return true;
}

}  // namespace incerta::inline graph
