#pragma once

// The two passes of reduced rank extrapolation (RRE) from a window of successive iterates. Together they move 100 bytes
// a node. The vectors of a pass share one set of weights, since they share the graph's slow modes.

#include <cmath>

#include "kernels/graph/sweep.hpp"

namespace incerta::inline graph {

inline constexpr int window_steps = 4;

/// Step i took `iterates[i]` to `iterates[i + 1]`.
struct IterateWindow {
  double* iterates[window_steps + 1];

  [[nodiscard]] INCERTA_HOST_DEVICE double difference(int step, Index row) const {
    return iterates[step + 1][row] - iterates[step][row];
  }
};

/// The Gram matrix of the window's differences, as a packed lower triangle, and their L1 norms.
struct DifferenceGram {
  double packed[window_steps * (window_steps + 1) / 2];
  double l1_norms[window_steps];

  INCERTA_HOST_DEVICE static constexpr int at(int i, int j) {
    return larger(i, j) * (larger(i, j) + 1) / 2 + smaller(i, j);
  }
  INCERTA_HOST_DEVICE friend DifferenceGram operator+(DifferenceGram a, const DifferenceGram& b) {
    for (int i = 0; i <= at(window_steps - 1, window_steps - 1); ++i) a.packed[i] += b.packed[i];
    for (int i = 0; i < window_steps; ++i) a.l1_norms[i] += b.l1_norms[i];
    return a;
  }
};

/// Per element: its terms of the Gram matrix and the norms.
struct GramTerms {
  IterateWindow window;

  INCERTA_HOST_DEVICE DifferenceGram operator()(Index row) const {
    DifferenceGram gram{};
    for (int i = 0; i < window_steps; ++i) {
      gram.l1_norms[i] = std::fabs(window.difference(i, row));
      for (int j = 0; j <= i; ++j)
        gram.packed[DifferenceGram::at(i, j)] = window.difference(i, row) * window.difference(j, row);
    }
    return gram;
  }
};

struct RreWeights {
  double weights[window_steps];
};

/// Per row: writes the weighted sum of the steps' results over the window's oldest iterate. A step is affine, so that
/// is one step from the same weighted sum of their starts, and the totals' `change` is how far that step moved.
template <class Real, int Width>
struct CombineIterates {
  IterateWindow window;
  RreWeights rre;
  const double* shares;
  Real* outflows;

  INCERTA_HOST_DEVICE PerVector<SweepTotals, Width> operator()(Index row) const {
    PerVector<SweepTotals, Width> terms{};
    for (int vector = 0; vector < Width; ++vector) {
      const Index at = row * Width + vector;
      double before = 0;
      double after = 0;
      for (int i = 0; i < window_steps; ++i) {
        before += rre.weights[i] * window.iterates[i][at];
        after += rre.weights[i] * window.iterates[i + 1][at];
      }
      terms.of[vector] = set_rank(after, before, shares[row], window.iterates[0][at], outflows[at]);
    }
    return terms;
  }
};

}  // namespace incerta::inline graph
