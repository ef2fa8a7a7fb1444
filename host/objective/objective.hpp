#pragma once

#include "host/objective/program_runs.hpp"
#include "incerta/formula.hpp"

namespace incerta::io {

/// A problem's formulas of its variables, and of the numbers that its program prints.
class Objective {
 public:
  /// `stop` is polled while programs run. Each reference must outlast the objective.
  Objective(Context& ctx, Communicator& communicator, const Problem& problem, const Variables& variables,
            std::function<bool()> stop, const NoticeSink& notice);

  [[nodiscard]] const std::vector<Goal>& goals() const { return goals_; }
  /// Null without a program.
  [[nodiscard]] ProgramRuns* program() { return program_ ? &*program_ : nullptr; }

  /// The whole fitness, if there is no program and the genomes are the genes.
  [[nodiscard]] const Formulas& formulas() const { return formulas_; }
  /// Scores a batch for `genes` [rows, variables] on the host, in place of its genomes. A failed run gives NaN. Without
  /// a program, threads may call it at once.
  void evaluate(Context& ctx, const std::vector<double>& genes, Batch<double> batch);

 private:
  const Variables& variables_;
  std::vector<Goal> goals_;
  /// The variables' names, and then those of a program's outputs.
  std::vector<std::string> names_;
  Formulas formulas_;
  std::optional<ProgramRuns> program_;
};

}  // namespace incerta::io
