#pragma once

// Which chains may pool their adaptation, and what becomes of the stragglers, which may not.

#include <span>
#include <vector>

#include "kernels/sampling/chains.hpp"

namespace incerta::inline sampling {

struct WindowEnd {
  int draw;
  int warmup;
  /// The number of draws in each chain's `log_density_sum`.
  int averaged;
  int dimensions;
};

/// Marks the chains that the next mass matrix would not suit, and gives the others among the first `recording_chains`.
std::vector<Index> choose_pool(const WindowEnd& end, Index recording_chains, std::span<ChainState> states);

/// Makes some stragglers fresh chains with the donor's step size, and gives their number.
Index restart_stragglers(const WindowEnd& end, Index donor, std::span<ChainState> states);

/// The pool takes its median, but a chain that needs a far smaller step keeps nearly its own.
void share_step_size(std::span<ChainState> states);

}  // namespace incerta::inline sampling
