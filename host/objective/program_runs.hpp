#pragma once

#include <map>

#include "host/objective/programs.hpp"
#include "host/objective/variables.hpp"
#include "incerta/communicator.hpp"

namespace incerta::io {

using NoticeSink = std::function<void(const Message&)>;

/// Runs a problem's program for individuals. A run may take hours, so no command is run twice.
class ProgramRuns {
 public:
  /// A run fails unless it prints `outputs_needed` numbers. Each reference must outlast this object.
  ProgramRuns(Communicator& communicator, const Problem& problem, const Variables& variables, ProgramLimits limits,
              std::size_t outputs_needed, NoticeSink notice);

  /// The outcome for each row of `genes` [rows, variables].
  std::vector<const RunOutcome*> run(const std::vector<double>& genes);

  /// Whether all ranks' runs, of which there are over two, gave the same number. The call is collective.
  bool is_output_constant();

  /// This rank's counts.
  [[nodiscard]] Index runs() const { return runs_; }
  [[nodiscard]] Index failures() const { return failures_; }

 private:
  [[nodiscard]] std::vector<std::string> command_for(const double* genes) const;
  void record(RunOutcome& outcome, const double* genes);

  Communicator& communicator_;
  const Problem& problem_;
  const Variables& variables_;
  ProgramLimits limits_;
  std::size_t outputs_needed_;
  NoticeSink notice_;
  std::map<std::vector<std::string>, RunOutcome> outcomes_;
  Index runs_ = 0;
  Index failures_ = 0;
  bool has_shown_output_ = false;
};

}  // namespace incerta::io
