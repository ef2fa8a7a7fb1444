#pragma once

#include <algorithm>
#include <chrono>
#include <unordered_map>

namespace incerta {

/// Decides whether one parallel loop should run on its caller's thread alone. Where other programs hold the cores,
/// OpenMP's threads spin through whole time slices for one another, and a run of short loops takes many times as long
/// as on one thread. No result depends on it.
class ThreadGovernor {
 public:
  using Clock = std::chrono::steady_clock;

  /// Whether the next task of a run that began at `start` should be serial.
  [[nodiscard]] bool is_serial(Clock::time_point start, Clock::time_point now) const {
    return now < serial_until_ || (expects_brief_run_ && now - start < 2 * brief_work);
  }

  /// Records that threads ran from `start` to `end`, and together spent `work` on tasks.
  void record_parallel(Clock::time_point start, Clock::time_point end, Clock::duration work) {
    credit_ = std::min(most_credit, credit_ + work - (end - start));
    if (credit_ > -least_loss) return;
    serial_until_ = end + std::min(longest_serial, -credit_ * serial_time_per_loss);
    credit_ = Clock::duration::zero();
  }

  /// Records the work of a whole run, for a loop whose next run will be like it.
  void expect_work(Clock::duration work) { expects_brief_run_ = work < brief_work; }

 private:
  /// The gain that is remembered, which rides out the stalls of a quiet machine.
  static constexpr Clock::duration most_credit = std::chrono::milliseconds(16);
  /// Waking the threads after a serial time costs less than this.
  static constexpr Clock::duration least_loss = std::chrono::milliseconds(1);
  /// Staying serial this many times as long as the loss keeps retrying the threads to a small share of the time.
  static constexpr int serial_time_per_loss = 16;
  static constexpr Clock::duration longest_serial = std::chrono::milliseconds(500);
  /// Sharing less work than this costs more, in moving its data between cores, than it gains.
  static constexpr Clock::duration brief_work = std::chrono::microseconds(90);

  Clock::duration credit_ = most_credit;
  Clock::time_point serial_until_;
  bool expects_brief_run_ = false;
};

/// A context's governors: one for each loop in the source, so that a short loop cannot hold back a long one.
class ThreadGovernors {
 public:
  ThreadGovernor& of_loop(const void* loop) { return governors_[loop]; }

 private:
  std::unordered_map<const void*, ThreadGovernor> governors_;
};

}  // namespace incerta
