#pragma once

#include <algorithm>
#include <string_view>

#include "incerta/context.hpp"
#include "incerta/error.hpp"

namespace incerta {

/// The working memory that a call may take: what its caller states, or else what the host has free. A GPU's memory is
/// left to its allocator to refuse.
class MemoryBudget {
 public:
  /// `stated` is in bytes, or 0. `output` bytes may not have been touched yet, and so would still count as free.
  MemoryBudget(Context& ctx, double stated, double output = 0);

  /// Whether there is room for bytes that only buy speed. Of what is free they may take half, which leaves the rest to
  /// cache a mapped input.
  [[nodiscard]] bool affords(double bytes) const;
  /// Throws `out_of_memory` unless there is room for bytes that `what` cannot do without.
  void require(std::string_view what, double bytes) const;

 private:
  double stated_;
  bool is_on_host_;
  /// What the context's scratch holds already, less the output.
  double held_;
};

/// All the bytes of the host that a call may take under a stated budget, which may be 0 for none.
inline double host_memory_within(double stated) {
  if (!(stated >= 0)) throw Error(ErrorCode::invalid_argument, mark_settings("[[memory]] cannot be negative"));
  const double free = available_host_memory();
  return stated > 0 ? std::min(stated, free) : free;
}

/// What is left of a stated budget, which may be 0 for none, once these bytes are taken.
inline double memory_besides(double stated, double taken) {
  return stated > 0 ? std::max(1.0, stated - taken) : stated;
}

}  // namespace incerta
