#pragma once

// Symbolic factorisation: the order in which to eliminate a block's states, and the fill-in that this creates.

#include <optional>
#include <vector>

#include "host/markov/sparse_rows.hpp"

namespace incerta::inline markov {

/// Rows of positions in the order of elimination.
struct SparsityPattern {
  std::vector<Index> offsets;
  std::vector<State> positions;
};

struct EliminationPlan {
  std::vector<State> state_at;
  std::vector<State> position_of;
  /// The states from this position on are left to `DenseElimination`.
  Index sparse_count = 0;
  /// The pattern of L: for each position, the earlier sparse ones in its row, each after those that it depends on.
  SparsityPattern lower;
  /// The pattern of U: for each sparse position, the later ones in its row.
  SparsityPattern upper;
};

struct EliminationLimits {
  /// The most work allowed, in sparse multiply-adds.
  double work;
  bool allows_dense;
};

/// Returns nothing if the elimination would pass the limits, or the memory that is free.
std::optional<EliminationPlan> plan_elimination(const SparseRows& rates, const EliminationLimits& limits);

/// What a breadth-first search tells of a block's shape. It takes one pass over the rates, whereas a plan can take far
/// longer than iteration would.
struct SearchProfile {
  /// About how many states elimination will have to keep linked to each other at once.
  Index front_width;
  /// The most levels, each of which takes iteration at least one product to cross.
  Index depth;
};
SearchProfile profile_of(const SparseRows& rates);

/// The state at each position, by approximate minimum degree (AMD; Amestoy, Davis and Duff, 1996).
std::vector<State> minimum_degree_order(const SparseRows& rates);

}  // namespace incerta::inline markov
