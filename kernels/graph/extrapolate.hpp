#pragma once

// The two passes of an extrapolation from a window of successive iterates. Together they move 100 bytes a node.
// The vectors of a pass share one mixture, since they share the graph's slow modes.

#include <cmath>

#include "kernels/graph/sweep.hpp"

namespace incerta::inline graph {

inline constexpr int window_steps = 4;

/// Step i took `iterates[i]` to `iterates[i + 1]`.
struct Window {
  double* iterates[window_steps + 1];

  [[nodiscard]] INCERTA_HOST_DEVICE double move(int step, Index row) const {
    return iterates[step + 1][row] - iterates[step][row];
  }
};

/// The inner products of the window's moves, as a packed lower triangle, and their L1 norms.
struct MoveProducts {
  double packed[window_steps * (window_steps + 1) / 2];
  double lengths[window_steps];

  INCERTA_HOST_DEVICE static constexpr int at(int i, int j) {
    return larger(i, j) * (larger(i, j) + 1) / 2 + smaller(i, j);
  }
  INCERTA_HOST_DEVICE friend MoveProducts operator+(MoveProducts a, const MoveProducts& b) {
    for (int i = 0; i <= at(window_steps - 1, window_steps - 1); ++i) a.packed[i] += b.packed[i];
    for (int i = 0; i < window_steps; ++i) a.lengths[i] += b.lengths[i];
    return a;
  }
};

/// Per element: its term of the inner products.
struct MultiplyMoves {
  Window window;

  INCERTA_HOST_DEVICE MoveProducts operator()(Index row) const {
    MoveProducts products{};
    for (int i = 0; i < window_steps; ++i) {
      products.lengths[i] = std::fabs(window.move(i, row));
      for (int j = 0; j <= i; ++j) products.packed[MoveProducts::at(i, j)] = window.move(i, row) * window.move(j, row);
    }
    return products;
  }
};

struct Mixture {
  double weights[window_steps];
};

/// Per row: writes the mixture of the steps' results over the window's oldest iterate. A step is affine, so that is one
/// step from the same mixture of their starts, and the totals' `change` is how far that step moved.
template <class Real, int Width>
struct MixIterates {
  Window window;
  Mixture mixture;
  const double* shares;
  Real* outflows;

  INCERTA_HOST_DEVICE Each<SweepTotals, Width> operator()(Index row) const {
    Each<SweepTotals, Width> terms{};
    for (int vector = 0; vector < Width; ++vector) {
      const Index at = row * Width + vector;
      double before = 0;
      double after = 0;
      for (int i = 0; i < window_steps; ++i) {
        before += mixture.weights[i] * window.iterates[i][at];
        after += mixture.weights[i] * window.iterates[i + 1][at];
      }
      terms.of[vector] = set_rank(after, before, shares[row], window.iterates[0][at], outflows[at]);
    }
    return terms;
  }
};

}  // namespace incerta::inline graph
