#include "host/graph/power_iteration.hpp"

#include <cmath>

namespace incerta::inline graph {

// Solves products * weights = 1 by elimination. A slight ridge keeps the pivots positive when the moves are parallel,
// as they are where one slow mode is left.
std::optional<Mixture> shortest_mixture(const MoveProducts& products) {
  constexpr int n = window_steps;
  constexpr double ridge = 1e-12;
  double system[n][n + 1];
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) system[i][j] = products.packed[MoveProducts::at(i, j)] * (i == j ? 1 + ridge : 1);
    system[i][n] = 1;
  }
  for (int pivot = 0; pivot < n; ++pivot) {
    if (!(system[pivot][pivot] > 0)) return std::nullopt;
    for (int i = 0; i < n; ++i) {
      const double factor = i == pivot ? 0 : system[i][pivot] / system[pivot][pivot];
      for (int j = pivot; j <= n; ++j) system[i][j] -= factor * system[pivot][j];
    }
  }
  Mixture mixture{};
  double sum = 0;
  for (int i = 0; i < n; ++i) sum += mixture.weights[i] = system[i][n] / system[i][i];
  if (!std::isnormal(sum)) return std::nullopt;
  for (double& weight : mixture.weights) weight /= sum;
  return mixture;
}

bool has_slow_modes(const MoveProducts& products) {
  constexpr double slack = 0.002;  // Of what a step takes off the move.
  const double* lengths = products.lengths;
  for (int i = 2; i < window_steps; ++i) {
    const double before = lengths[i - 1] / lengths[i - 2];
    if (lengths[i] / lengths[i - 1] < before - slack * (1 - before)) return false;
  }
  return true;
}

}  // namespace incerta::inline graph
