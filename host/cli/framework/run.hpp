#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "host/cli/framework/command.hpp"
#include "incerta/array.hpp"
#include "incerta/backend_choice.hpp"
#include "incerta/context.hpp"
#include "incerta/io/table.hpp"
#include "incerta/io/text.hpp"

namespace incerta::cli {

using Json = nlohmann::ordered_json;
using io::Phase;

/// What all commands share: the choice of back end, the clock, the progress bar, the output file and the summary.
class Run {
 public:
  explicit Run(const CommonFlags& flags);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  /// Under `--backend auto`, moves to a GPU if there is one.
  void prefer_gpu();
  /// Runs `work`, under `--backend auto` on the back end that suits `job`; and again on the CPU if a GPU lacked
  /// memory for `what`, or cuBLAS.
  void with_cpu_fallback(std::string_view what, Job job, const std::function<void()>& work);
  Context& context() { return context_; }
  [[nodiscard]] Communicator& communicator() const { return *flags_.process.communicator; }
  [[nodiscard]] bool is_root() const { return flags_.process.is_root(); }
  /// Options that give a reader this run's threads, the clock, the progress bar and notices.
  io::ReadOptions reading();

  /// Time counts toward `phase` until the next call.
  void enter(Phase phase);
  /// A progress callback that shows a bar on a terminal, once the run has lasted a second. It stops the call if an
  /// `Interruption` has come.
  std::function<bool(double share)> progress(std::string activity);
  /// Prints a notice that every rank would give, once; or one about what this rank alone has met.
  void notice(const Message& message);
  void own_notice(const Message& message);

  /// The output table, or null without `-o`.
  io::TableWriter* table() { return table_ ? &*table_ : nullptr; }
  /// Writes rows of reals to the output table. Empty without `-o`.
  io::RowSink table_sink();

  /// The summary for `--json`, and the one for people.
  Json summary = Json::object();
  template <class... Arguments>
  void say(fmt::format_string<Arguments...> line, Arguments&&... arguments) {
    text_ += fmt::format(line, std::forward<Arguments>(arguments)...) + '\n';
  }

  /// Commits the table, and prints the summary.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;
  [[nodiscard]] CudaOptions cuda_options() const;
  void move_to_backend_for(Job job);
  [[nodiscard]] Context cpu_context() const;
  void show_progress(std::string_view activity, double share);
  void clear_progress();

  const CommonFlags& flags_;
  Clock::time_point phase_start_ = Clock::now();
  Clock::time_point next_progress_ = phase_start_ + std::chrono::seconds(1);
  Phase phase_ = Phase::prepare;
  std::array<double, 4> seconds_{};
  bool progress_shown_ = false;
  Context context_;
  std::optional<io::TableWriter> table_;
  std::string text_;
};

/// A further output that was perhaps not asked for. It opens at once, so that a bad path is refused before any work.
class OptionalOutput {
 public:
  explicit OptionalOutput(const std::string& path) {
    if (!path.empty()) file_.emplace(path);
  }

  /// The file, or null if it was not asked for.
  OutputFile* file() { return file_ ? &*file_ : nullptr; }
  void commit() {
    if (file_) file_->commit();
  }
  /// Writes what `make_text` returns, and commits it.
  void save(const std::function<std::string()>& make_text) {
    if (file_) file_->write(make_text());
    commit();
  }

 private:
  std::optional<OutputFile> file_;
};

}  // namespace incerta::cli
