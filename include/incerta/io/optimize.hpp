#pragma once

// Optimises formulas of named variables, or what a program prints. docs/evolve-command.md describes the search.
//
//   const auto result = incerta::io::optimize(ctx, {.minimize = {"(x - 1)^2"}, .real = {"x=-5:5"}});

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "incerta/evolution.hpp"

namespace incerta::io {

/// The words for the values of each enumeration, in their order, as commands and checkpoints' labels spell them.
inline const std::vector<std::string> algorithm_words{"auto", "genetic", "differential", "cma-es", "diagonal-cma-es"};
inline const std::vector<std::string> selection_words{"tournament", "roulette", "universal", "rank"};
inline const std::vector<std::string> crossover_words{"auto", "uniform", "one-point", "two-point", "sbx"};
inline const std::vector<std::string> mutation_words{"auto", "flip", "gaussian", "polynomial"};
inline const std::vector<std::string> survival_words{"auto", "children", "best", "pairwise"};
inline const std::vector<std::string> constraint_words{"feasible-first", "penalty", "zero"};

struct Problem {
  /// The objectives are these formulas, the maximised ones first.
  std::vector<std::string> maximize{};
  std::vector<std::string> minimize{};
  /// The constraints and their tolerance, as in `FormulaOptions`.
  std::vector<std::string> subject_to{};
  double tolerance = 1e-6;

  /// The variables, in this order: "x=-5:5", "rate=1e-5:1", "n=1:31" and "act=relu,tanh".
  std::vector<std::string> real{};
  std::vector<std::string> log_real{};
  std::vector<std::string> integer{};
  std::vector<std::string> choice{};

  /// A program and its arguments, run without a shell for each individual, with each {name} replaced by its value. In
  /// formulas, `output` is the last number that it prints.
  std::vector<std::string> program{};
  /// How many runs at once, by default one for each thread, and the seconds after which one counts as failed.
  std::optional<Index> jobs{};
  std::optional<double> timeout{};
};

/// One of a problem's variables. Its gene is its value, or for a choice the index of that from 0.
struct DecisionVariable {
  std::string name;
  GeneKind kind = GeneKind::real;
  double lower = 0;
  double upper = 0;
  std::vector<std::string> choices{};

  /// A gene's value as text, with digits that round-trip, or as many as are asked.
  [[nodiscard]] std::string text(double gene, int digits = 0) const;
};

/// The variables' values as text, such as "x = 3, act = relu".
std::string describe_genes(const std::vector<DecisionVariable>& variables, std::span<const double> genes,
                           int digits = 0);

struct Individual {
  /// A gene for each variable, and a value for each objective.
  std::vector<double> genes;
  std::vector<double> objectives;
  double violation = 0;
  /// The genome in 0s and 1s, if `Mutation::flip` coded it as bits.
  std::string bits{};
};

struct OptimizeOptions {
  /// The number of individuals, by default 100 to 500 an island, or 12 for a program.
  std::optional<Index> population{};
  /// The goals and batch size come from the problem, and the default limits from the `FitnessCost`. Limits on
  /// generations and evaluations count from the search's start, however often it is resumed.
  EvolveOptions evolve{};
  /// A file to save the search in, and to go on from if it exists. A program's search is saved every generation.
  std::string checkpoint{};
  double checkpoint_seconds = 10;
  /// A file for a row of CSV about each generation.
  std::string history{};
  /// A poor value of each of two or three objectives, for the front's hypervolume.
  std::vector<double> reference{};

  /// Gets every individual of every generation.
  std::function<void(const std::vector<DecisionVariable>&, const EvolveProgress&, const std::vector<Individual>&)>
      on_generation{};
  std::function<void(const Message&)> on_notice{};
  /// Asked often during a generation, perhaps from several threads. Once it is true, running programs are killed, and
  /// the search ends as if `progress` had stopped it.
  std::function<bool()> abandon{};
};

struct OptimizeResult : EvolveProgress {
  std::vector<DecisionVariable> variables;
  Index population = 0;
  /// The best individual, or with several objectives the front.
  std::vector<Individual> best;
  std::optional<double> hypervolume;
  /// How often the program was started, and how often it failed.
  Index runs = 0;
  Index failures = 0;
  Stop stopped_by = Stop::finished;

  [[nodiscard]] bool is_feasible() const { return violation == 0 && !best.empty(); }
};

/// Blocks. Formulas run on the context's device, and programs on the host.
OptimizeResult optimize(Context& ctx, const Problem& problem, const OptimizeOptions& options = {});
/// A collective search. Only the first rank writes files and gets generations, and the others get only their own
/// notices.
OptimizeResult optimize(Context& ctx, Communicator& communicator, const Problem& problem,
                        const OptimizeOptions& options = {});

}  // namespace incerta::io
