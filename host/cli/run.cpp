#include "host/cli/run.hpp"

#include <unistd.h>

#include <algorithm>

namespace incerta::cli {

Run::Run(const CommonFlags& flags) : flags_(flags), context_(Context::cpu({.threads = flags.threads})) {
  if (flags.backend == "cuda") context_ = Context::cuda();
  if (!flags.output.empty()) table_.emplace(flags.output);
  enter(Phase::read);
}

Run::~Run() { clear_progress(); }

void Run::prefer_gpu() {
  if (flags_.backend != "auto") return;
  if (Context best = Context::automatic(); best.backend() == Backend::cuda) context_ = std::move(best);
}

bool Run::leave_gpu() {
  if (flags_.backend != "auto" || context_.backend() == Backend::cpu) return false;
  context_ = Context::cpu({.threads = flags_.threads});
  return true;
}

void Run::enter(Phase phase) {
  const Clock::time_point now = Clock::now();
  seconds_[static_cast<std::size_t>(phase_)] += std::chrono::duration<double>(now - phase_start_).count();
  phase_ = phase;
  phase_start_ = now;
}

void Run::show_progress(const char* activity, double share) {
  constexpr double bar_width = 30;
  if (Clock::now() < next_progress_ || isatty(STDERR_FILENO) == 0) return;
  next_progress_ = Clock::now() + std::chrono::milliseconds(100);
  share = std::clamp(share, 0.0, 1.0);
  fmt::print(stderr, "\r{:<8} [{:<30}] {:3.0f}%", activity,
             std::string(static_cast<std::size_t>(bar_width * share), '#'), 100 * share);
  progress_shown_ = true;
}

void Run::clear_progress() {
  if (std::exchange(progress_shown_, false)) std::fputs("\r\x1b[K", stderr);
}

void Run::notice(std::string_view message) {
  clear_progress();
  fmt::print(stderr, "incerta: {}\n", message);
}

void Run::finish() {
  clear_progress();
  enter(Phase::write);
  if (table_) table_->commit();
  enter(Phase::write);
  if (flags_.json) {
    nlohmann::ordered_json whole{
        {"backend", context_.backend() == Backend::cuda ? "cuda" : "cpu"},
        {"seconds",
         {{"read", seconds_[0]}, {"prepare", seconds_[1]}, {"compute", seconds_[2]}, {"write", seconds_[3]}}}};
    whole.update(summary);
    fmt::print("{}\n", whole.dump());
  } else {
    fmt::print(flags_.output == "-" ? stderr : stdout, "{}", text_);
  }
}

}  // namespace incerta::cli
