#pragma once

#include <algorithm>
#include <chrono>

namespace incerta {

/// Whether extra threads are paying their way. Where other programs hold the cores, OpenMP's threads spin through whole
/// time slices for one another, and a run of short loops takes many times as long as on one thread.
class ThreadLedger {
 public:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool works_alone(Clock::time_point now) const { return now < alone_until_; }

  /// Enters a loop that ran from `start` to `end`, and whose threads together spent `work` on its tasks.
  void enter(Clock::time_point start, Clock::time_point end, Clock::duration work) {
    credit_ = std::min(most_credit, credit_ + work - (end - start));
    if (credit_ > -least_loss) return;
    alone_until_ = end + std::min(longest_alone, -credit_ * alone_per_loss);
    credit_ = Clock::duration::zero();
  }

 private:
  /// Rides out the stalls of a quiet machine.
  static constexpr Clock::duration most_credit = std::chrono::milliseconds(16);
  /// Waking the threads after a time alone costs less than this.
  static constexpr Clock::duration least_loss = std::chrono::milliseconds(1);
  /// Trying the threads again then costs a small share of the time.
  static constexpr int alone_per_loss = 16;
  static constexpr Clock::duration longest_alone = std::chrono::milliseconds(500);

  Clock::duration credit_ = most_credit;
  Clock::time_point alone_until_;
};

}  // namespace incerta
