#pragma once

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "host/cli/framework/command.hpp"
#include "host/io/file/reading.hpp"
#include "host/io/table/table_writer.hpp"
#include "incerta/array.hpp"
#include "incerta/backend_choice.hpp"
#include "incerta/context.hpp"

namespace incerta::cli {

enum class Phase { read, prepare, compute, write };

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
  void where_it_fits(std::string_view what, Job job, const std::function<void()>& work);
  Context& context() { return context_; }
  /// Those of the CPU, whatever the back end.
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] Communicator& communicator() const { return *flags_.place.communicator; }
  [[nodiscard]] bool leads() const { return flags_.place.leads(); }
  /// For a reader to use those threads, the progress bar and notices.
  io::Reading reading();

  /// Time counts toward `phase` until the next call.
  void enter(Phase phase);
  /// Shows a bar on a terminal, once the run has lasted a second.
  void show_progress(const char* activity, double share);
  /// What every rank would say is said once. The second is for what this rank alone has met.
  void notice(std::string_view message);
  void own_notice(std::string_view message);

  /// Null without `-o`.
  io::TableWriter* table() { return table_ ? &*table_ : nullptr; }

  /// The summary for `--json`, and the one for people.
  nlohmann::ordered_json summary;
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
  void clear_progress();

  const CommonFlags& flags_;
  Clock::time_point phase_start_ = Clock::now();
  Clock::time_point next_progress_ = phase_start_ + std::chrono::seconds(1);
  Phase phase_ = Phase::prepare;
  std::array<double, 4> seconds_{};
  bool progress_shown_ = false;
  Context context_;
  int threads_;
  std::optional<io::TableWriter> table_;
  std::string text_;
};

inline View<double> column_of(const View<double, 2>& table, Index column) {
  return {table.data + column, {table.shape[0]}, {table.strides[0]}, table.device};
}

}  // namespace incerta::cli
