#pragma once

#include <vector>

#include "host/markov/sparse_rows.hpp"

namespace incerta::inline markov {

/// The sets of states that reach each other. A step out of one leads to an earlier one.
struct Components {
  std::vector<State> component_of;
  std::vector<Index> offsets;
  std::vector<State> members;

  [[nodiscard]] Index count() const { return std::ssize(offsets) - 1; }
  /// Rising.
  [[nodiscard]] std::span<const State> operator[](Index component) const {
    return {members.data() + offsets[component], members.data() + offsets[component + 1]};
  }
};

/// No step leaves a state that `stops` marks. It may be empty.
Components strong_components(const SparseRows& steps, const std::vector<bool>& stops);

}  // namespace incerta::inline markov
