#include "host/core/memory/memory_budget.hpp"

#include "host/core/arguments.hpp"
#include "host/core/memory/machine_limits.hpp"

namespace incerta {

MemoryBudget::MemoryBudget(Context& ctx, double stated, double output)
    : stated_(stated),
      is_on_host_(ctx.backend() == Backend::cpu),
      held_(static_cast<double>(ctx.scratch_size().shared) - output) {
  incerta::require(stated >= 0, "[[memory]] cannot be negative");
}

bool MemoryBudget::affords(double bytes) const {
  if (stated_ > 0 && bytes > stated_) return false;
  return !is_on_host_ || has_host_memory((stated_ > 0 ? 1 : 2) * (bytes - held_));
}

void MemoryBudget::require(std::string_view what, double bytes) const {
  if (stated_ > 0 && bytes > stated_)
    throw Error(ErrorCode::out_of_memory,
                needs_memory(what, bytes) + mark_settings(", which is more than [[memory]] allows"));
  if (is_on_host_) require_host_memory(what, bytes - held_);
}

}  // namespace incerta
