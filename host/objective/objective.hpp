#pragma once

#include "host/objective/program_runs.hpp"
#include "incerta/formula.hpp"

namespace incerta::io {

/// A problem's formulas of its variables, and of the numbers that its program prints. It runs on the host.
class Objective {
 public:
  /// `stop` is polled while programs run. Each reference must outlast the objective.
  Objective(Context& ctx, Communicator& communicator, const Problem& problem, const Variables& variables,
            std::function<bool()> stop, const NoticeSink& notice);

  [[nodiscard]] const std::vector<Goal>& goals() const { return goals_; }
  /// Null without a program.
  [[nodiscard]] ProgramRuns* program() { return program_ ? &*program_ : nullptr; }

  /// Maps `genes` [rows, variables] to [rows, goals + 1], whose last column is the violation. A failed run gives NaN.
  /// Without a program, threads may call it at once, each with a CPU context of its own.
  std::vector<double> evaluate(Context& cpu, const std::vector<double>& genes);

 private:
  const Variables& variables_;
  std::vector<Goal> goals_;
  /// The variables' names, and then those of a program's outputs.
  std::vector<std::string> names_;
  Formulas formulas_;
  std::optional<ProgramRuns> program_;
};

}  // namespace incerta::io
