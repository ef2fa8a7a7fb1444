#pragma once

#include <mutex>
#include <optional>

#include "host/markov/components.hpp"
#include "incerta/long_run.hpp"
#include "kernels/markov/walk.hpp"

namespace incerta::inline markov {

/// A value that is made by the first thread that needs it.
template <class T>
class OnFirstUse {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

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
