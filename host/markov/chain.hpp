#pragma once

#include "host/core/on_first_use.hpp"
#include "host/markov/components.hpp"
#include "incerta/long_run.hpp"
#include "kernels/markov/walk.hpp"

namespace incerta::inline markov {

struct AliasTable {
  Array<Index> offsets;
  Array<AliasSlot> slots;
};

}  // namespace incerta::inline markov

namespace incerta {

struct Chain::Storage {
  SparseRows transitions;
  Device device = host;

  OnFirstUse<Components> components;
  OnFirstUse<ClosedClasses> classes;
  OnFirstUse<Graph::Storage> sparse;
  OnFirstUse<Array<double, 2>> dense;
  OnFirstUse<AliasTable> aliases;

  [[nodiscard]] const Components& all_components() const {
    return components.get([&] { return strong_components(transitions, {}); });
  }
};

}  // namespace incerta
