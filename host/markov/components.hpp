#pragma once

#include <vector>

#include "host/markov/sparse_rows.hpp"

namespace incerta::inline markov {

/// The strongly connected components, in reverse topological order: a step out of one leads to an earlier one.
struct Components {
  std::vector<State> component_of;
  std::vector<Index> offsets;
  std::vector<State> members;

  [[nodiscard]] Index count() const { return std::ssize(offsets) - 1; }
  /// A component's states, in rising order.
  [[nodiscard]] std::span<const State> operator[](Index component) const {
    return {members.data() + offsets[component], members.data() + offsets[component + 1]};
  }
};

/// Ignores the steps out of each state that `stops` marks. `stops` may be empty.
Components strong_components(const SparseRows& transitions, const std::vector<bool>& stops);

}  // namespace incerta::inline markov
