#pragma once

// The two passes of Anderson acceleration over a window of steps, which together move 116 bytes a row. The vectors of a
// pass share one set of weights, since they share the graph's slow modes.

#include "kernels/core/reduce.hpp"
#include "kernels/graph/sweep.hpp"

namespace incerta::inline graph {

inline constexpr int window_steps = 5;

/// Step i took `before[i]` to `after[i]`. The newest is last.
struct StepWindow {
  const double* before[window_steps];
  const double* after[window_steps];
};

/// The Gram matrix of the steps' residuals, after - before, as a packed lower triangle.
struct ResidualGram {
  static constexpr int size = window_steps * (window_steps + 1) / 2;
  double packed[size];

  INCERTA_HOST_DEVICE static constexpr int at(int i, int j) {
    return larger(i, j) * (larger(i, j) + 1) / 2 + smaller(i, j);
  }
  INCERTA_HOST_DEVICE friend ResidualGram operator+(ResidualGram a, const ResidualGram& b) {
    for (int i = 0; i < size; ++i) a.packed[i] += b.packed[i];
    return a;
  }
};

/// Per element: its terms of the Gram matrix.
struct GramTerms {
  StepWindow window;

  INCERTA_HOST_DEVICE ResidualGram operator()(Index at) const {
    double residuals[window_steps];
    ResidualGram gram{};
    for (int i = 0; i < window_steps; ++i) {
      residuals[i] = window.after[i][at] - window.before[i][at];
      for (int j = 0; j <= i; ++j) gram.packed[ResidualGram::at(i, j)] = residuals[i] * residuals[j];
    }
    return gram;
  }
};

/// Sums `GramTerms` over `count` elements.
void find_gram(Cpu cpu, Index count, const StepWindow& window, ResidualGram* gram);
inline void find_gram(Cuda cuda, Index count, const StepWindow& window, ResidualGram* gram) {
  reduce_indices(cuda, count, GramTerms{window}, gram);
}

/// Weights on the window's steps, which sum to 1.
struct Mixing {
  double weights[window_steps];
};

/// Per row: sets its rank to the mixture of the steps' results. `ranks` may be one of the window's arrays.
template <class Real, int Width>
struct MixSteps {
  StepWindow window;
  Mixing mixing;
  const double* shares;
  double* ranks;
  Real* outflows;

  INCERTA_HOST_DEVICE PerVector<SweepTotals, Width> operator()(Index row) const {
    PerVector<SweepTotals, Width> terms{};
    for (int vector = 0; vector < Width; ++vector) {
      const Index at = row * Width + vector;
      double rank = 0;
      for (int i = 0; i < window_steps; ++i) rank += mixing.weights[i] * window.after[i][at];
      terms.of[vector] = set_rank(rank, rank, shares[row], ranks[at], outflows[at]);
    }
    return terms;
  }
};

}  // namespace incerta::inline graph
