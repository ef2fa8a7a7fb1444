#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

#include "incerta/view.hpp"

namespace incerta {

/// What a search may spend from now: some time, some evaluations, or whichever runs out first.
struct Allowance {
  std::optional<double> seconds;
  Index evaluations = INT64_MAX;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  /// With neither limit, it is the `usual` evaluations.
  template <class Options>
  static Allowance of(const Options& options, Index usual) {
    return {options.seconds, options.evaluations.value_or(options.seconds ? INT64_MAX : usual)};
  }

  [[nodiscard]] double share_used(Index evaluated = 0) const {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    return std::max(static_cast<double>(evaluated) / static_cast<double>(evaluations),
                    spent.count() / seconds.value_or(HUGE_VAL));
  }
};

}  // namespace incerta
