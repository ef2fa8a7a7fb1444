#include "host/cli/framework/run.hpp"
#include "host/cli/framework/interruption.hpp"

#include <unistd.h>

#include <algorithm>

namespace incerta::cli {

Run::Run(const CommonFlags& flags) : flags_(flags), context_(cpu_context()) {
  if (flags.backend == "cuda") context_ = Context::cuda(cuda_options());
  if (!flags.output.empty() && is_root())
    table_.emplace(flags.output, io::WriteOptions{context_.host_threads(), flags.verbatim});
  enter(Phase::read);
}

Run::~Run() { clear_progress(); }

Context Run::cpu_context() const { return Context::cpu({.threads = flags_.stated_threads()}); }

CudaOptions Run::cuda_options() const {
  return {.device = flags_.process.device(), .make_current = true, .host_threads = flags_.stated_threads()};
}

void Run::prefer_gpu() {
  if (flags_.backend != "auto" || context_.backend() == Backend::cuda) return;
  Context best = Context::automatic(cuda_options());
  if (best.backend() == Backend::cuda) context_ = std::move(best);
}

void Run::move_to_backend_for(Job job) {
  if (communicator().any(suited_backend(job) == Backend::cuda)) return prefer_gpu();
  if (context_.backend() == Backend::cuda) context_ = cpu_context();
}

void Run::with_cpu_fallback(std::string_view what, Job job, const std::function<void()>& work) {
  std::string reason;
  enter(Phase::prepare);
  try {
    if (flags_.backend == "auto") move_to_backend_for(job);
    return work();
  } catch (const Error& error) {
    const bool may_move = flags_.backend == "auto" && context_.backend() == Backend::cuda && communicator().size() == 1;
    if (!may_move || (error.code() != ErrorCode::out_of_memory && error.code() != ErrorCode::unavailable)) throw;
    reason =
        error.code() == ErrorCode::out_of_memory ? fmt::format("the {} does not fit on the GPU", what) : error.what();
  }
  context_ = cpu_context();
  notice(reason + ", so it runs on the CPU");
  enter(Phase::prepare);
  work();
}

io::ReadOptions Run::reading() {
  return {.format = flags_.format,
          .threads = context_.host_threads(),
          .progress = progress("reading"),
          .on_notice = [this](const Message& message) { notice(message); },
          .on_phase = [this](Phase phase) { enter(phase); }};
}

void Run::enter(Phase phase) {
  const Clock::time_point now = Clock::now();
  seconds_[static_cast<std::size_t>(phase_)] += std::chrono::duration<double>(now - phase_start_).count();
  phase_ = phase;
  phase_start_ = now;
}

std::function<bool(double)> Run::progress(std::string activity) {
  return [this, activity = std::move(activity)](double share) {
    show_progress(activity, share);
    return !Interruption::is_requested();
  };
}

io::RowSink Run::table_sink() {
  if (!table_) return {};
  return [this](const io::ResultRows& rows) { table_->add(rows); };
}

void Run::show_progress(std::string_view activity, double share) {
  constexpr double bar_width = 30;
  if (Clock::now() < next_progress_ || !is_root() || isatty(STDERR_FILENO) == 0) return;
  next_progress_ = Clock::now() + std::chrono::milliseconds(100);
  fmt::print(stderr, "\r{:<8} [{:<30}] {:3.0f}%", activity,
             std::string(static_cast<std::size_t>(bar_width * share), '#'), 100 * share);
  progress_shown_ = true;
}

void Run::clear_progress() {
  if (progress_shown_) std::fputs("\r\x1b[K", stderr);
  progress_shown_ = false;
}

void Run::notice(const Message& message) {
  if (is_root()) own_notice(message);
}

void Run::own_notice(const Message& message) {
  clear_progress();
  fmt::print(stderr, "incerta: {}\n", message.text(flags_.spelling));
}

void Run::finish() {
  clear_progress();
  enter(Phase::write);
  communicator().together([] {});  // Nothing appears if any rank has failed.
  if (!is_root()) return;
  if (table_) table_->commit();
  if (table_ && table_->guarded() > 0) {
    notice(
        fmt::format("{} cell(s) got an apostrophe, so that a spreadsheet will not run them; --verbatim leaves it off",
                    table_->guarded()));
  }
  enter(Phase::write);
  if (flags_.json) {
    Json whole{{"backend", context_.backend() == Backend::cuda ? "cuda" : "cpu"},
               {"seconds",
                {{"read", seconds_[0]}, {"prepare", seconds_[1]}, {"compute", seconds_[2]}, {"write", seconds_[3]}}}};
    if (communicator().size() > 1) whole["ranks"] = communicator().size();
    for (auto& [key, value] : summary.get_ref<Json::object_t&>()) whole[key] = std::move(value);
    fmt::print("{}\n", whole.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  } else {
    fmt::print(flags_.takes_stdout ? stderr : stdout, "{}", text_);
  }
}

}  // namespace incerta::cli
