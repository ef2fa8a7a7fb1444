#pragma once

#include "kernels/networks/network.hpp"

namespace incerta::inline networks {

/// How the CPU packs draws to run a net on few points: the grouping that pads the weights least.
struct DrawGroups {
  static constexpr Index pack = 16;

  /// In each group: 16, 4 or 1.
  Index draws = 0;
  Index floats = 0;
  Index count = 0;

  DrawGroups(std::span<const Index> widths, Index all_draws);
};

/// Packs each group as it goes, unless the job's weights are prepared.
void evaluate_few_points(Cpu cpu, const NetworkJob& job, const DrawGroups& groups);

}  // namespace incerta::inline networks
