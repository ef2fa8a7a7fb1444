#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

#include "incerta/context.hpp"
#include "incerta/progress.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// The generations between a search's reports. On a GPU, each report waits for the device.
constexpr Index report_interval_on(Backend backend) { return backend == Backend::cuda ? 16 : 1; }

/// What a search may spend from now: some time, some evaluations, or whichever runs out first.
class Budget {
 public:
  /// With neither limit, the budget is `default_evaluations`.
  Budget(std::optional<double> seconds, std::optional<Index> evaluations, Index default_evaluations = INT64_MAX)
      : seconds_(seconds), evaluations_(evaluations.value_or(seconds ? INT64_MAX : default_evaluations)) {
    if (!(seconds.value_or(0) >= 0)) refuse_negative("seconds");
    if (evaluations_ < 0) refuse_negative("evaluations");
  }

  [[nodiscard]] Index evaluations() const { return evaluations_; }
  [[nodiscard]] double seconds_spent() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  [[nodiscard]] bool is_out_of_time() const { return seconds_ && seconds_spent() >= *seconds_; }

  [[nodiscard]] double share_used(Index evaluated = 0) const {
    return std::max(static_cast<double>(evaluated) / static_cast<double>(evaluations_),
                    seconds_ ? seconds_spent() / *seconds_ : 0);
  }

  /// Reports to `progress`, and says whether the search may go on. Once it may not, it never may again.
  template <class State>
  bool allows(Index evaluated, const Progress<State>& progress, const State& state = {}) {
    if (stopped_by_) return false;
    if (evaluated >= evaluations_) {
      stopped_by_ = Stop::evaluations;
    } else if (is_out_of_time()) {
      stopped_by_ = Stop::seconds;
    } else if (!progress(share_used(evaluated), state)) {
      stopped_by_ = Stop::progress;
    }
    return !stopped_by_;
  }

  /// What made `allows` refuse, if it has.
  [[nodiscard]] std::optional<Stop> stopped_by() const { return stopped_by_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[noreturn]] static void refuse_negative(const std::string& option) {
    throw Error(ErrorCode::invalid_argument, mark_settings("[[" + option + "]] cannot be negative"), {},
                {Reason::out_of_range, option});
  }

  std::optional<double> seconds_;
  Index evaluations_;
  Clock::time_point start_ = Clock::now();
  std::optional<Stop> stopped_by_;
};

}  // namespace incerta
