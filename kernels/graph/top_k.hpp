#pragma once

#include <cstdint>

#include "kernels/core/backend.hpp"
#include "kernels/core/element.hpp"

namespace incerta::inline graph {

/// An integer that is smaller for a better score.
INCERTA_HOST_DEVICE inline std::uint64_t best_first_key(double score) {
  return std::isnan(score) ? ~std::uint64_t{0} : ~ordered_bits(score);
}

inline constexpr double bytes_to_sort_a_score = 32;

struct TopKJob {
  Input<1> scores;
  View<std::int32_t> positions;
  Output<1> values;
  /// Whether the CPU should take no more than 4 bytes of scratch a score, however long that takes.
  bool is_lean = false;

  INCERTA_HOST_DEVICE void write(Index place, Index position) const {
    positions(place) = static_cast<std::int32_t>(position);
    if (values.given()) store_real(values, load_real(scores, position), place);
  }
};

void find_top_k(Cpu cpu, const TopKJob& job);
void find_top_k(Cuda cuda, const TopKJob& job);

}  // namespace incerta::inline graph
