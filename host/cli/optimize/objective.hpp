#pragma once

// What `evolve` optimises: formulas of the variables, and of the numbers that a program prints. It runs on the host.

#include <list>
#include <map>
#include <mutex>
#include <set>

#include "host/cli/optimize/unknowns.hpp"
#include "host/objective/programs.hpp"
#include "incerta/formula.hpp"
#include "incerta/pareto.hpp"

namespace incerta::cli {

struct ObjectiveFlags {
  std::vector<std::string> maximized, minimized, constraints, program;
  double tolerance = 1e-6;
  std::optional<Index> jobs;
  std::optional<double> timeout;

  std::vector<Flag> table();
};

class Objective {
 public:
  /// `stop` is asked while programs run.
  Objective(Run& run, const ObjectiveFlags& flags, const Unknowns& unknowns, std::function<bool()> stop);

  [[nodiscard]] const std::vector<std::string>& formulas() const { return formulas_; }
  [[nodiscard]] const std::vector<Goal>& goals() const { return goals_; }
  [[nodiscard]] bool runs_a_program() const { return !flags_.program.empty(); }
  [[nodiscard]] Index runs() const { return runs_; }
  [[nodiscard]] Index failures() const { return failures_; }

  /// Makes those the counts of all ranks.
  void pool_counts() { runs_ = run_.communicator().sum(runs_), failures_ = run_.communicator().sum(failures_); }

  /// Says so if the runs of all ranks gave one number.
  void note_constant_output();

  /// From [rows, unknowns] to [rows, goals] and [rows]. Without a program, threads may call it at once.
  /// False if an interruption left some formulas at NaN.
  bool evaluate(const std::vector<double>& genes, double* objectives, double* violations);

 private:
  [[nodiscard]] std::vector<std::string> command_for(const double* genes) const;
  std::vector<io::Outcome> run_program(const std::vector<double>& genes);
  void note_outcome(io::Outcome& outcome, const double* genes);
  void require_each_used();

  Run& run_;
  const ObjectiveFlags& flags_;
  const Unknowns& unknowns_;
  std::function<bool()> stop_;
  std::vector<std::string> formulas_;
  std::vector<Goal> goals_;
  std::vector<std::string> names_;
  /// How many numbers the formulas need a program to print.
  std::size_t outputs_needed_ = 1;
  std::map<std::vector<std::string>, io::Outcome> known_;
  Index runs_ = 0;
  Index failures_ = 0;
  bool has_shown_output_ = false;
  std::optional<Formulas> compiled_;
};

}  // namespace incerta::cli
