#pragma once

// The order in which to eliminate a block's states, and where that creates entries, found before any arithmetic.

#include <optional>
#include <vector>

#include "host/markov/sparse_rows.hpp"

namespace incerta::inline markov {

/// Rows of positions in the order of elimination.
struct Pattern {
  std::vector<Index> offsets;
  std::vector<State> positions;
};

struct EliminationPlan {
  std::vector<State> state_at;
  std::vector<State> position_of;
  /// The states from this position on are left to `DenseElimination`.
  Index sparse_count = 0;
  /// For each position, the sparse ones that it is linked to by its turn, each after those that it depends on.
  Pattern earlier;
  /// For each sparse position, the later ones that it is linked to by its turn.
  Pattern later;
};

struct EliminationLimits {
  /// In sparse multiply-adds.
  double work;
  bool allows_dense;
};

/// Nothing if it would pass the limits, or the memory that is free.
std::optional<EliminationPlan> plan_elimination(const SparseRows& rates, const EliminationLimits& limits);

/// About how many states elimination will have to keep linked to each other at once. It takes one pass over the rates,
/// whereas a plan can take far longer than iteration would.
Index width_of(const SparseRows& rates);

/// The state at each position, by approximate minimum degree.
std::vector<State> minimum_degree_order(const SparseRows& rates);

}  // namespace incerta::inline markov
