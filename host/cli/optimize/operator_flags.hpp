#pragma once

#include "host/cli/framework/command.hpp"
#include "incerta/io/optimize.hpp"

namespace incerta::cli {

/// The flags that choose how a population is bred.
struct OperatorFlags {
  std::string algorithm = "auto";
  std::string selection = "tournament";
  std::string crossover = "auto";
  std::string mutation = "auto";
  std::string survival = "auto";
  std::string constraints;
  std::optional<double> penalty;
  bool no_restarts = false;

  /// The flags that take numbers write them to `options`.
  std::vector<Flag> table(EvolveOptions& options) {
    return {
        {"--algorithm", Choice{&algorithm, io::algorithm_words},
         "auto shares one objective of reals or wide integers between cma-es and differential, and is otherwise "
         "genetic"},
        {"--no-restarts", &no_restarts, "Go on with a search that has converged, instead of starting it afresh"},
        {"--selection", Choice{&selection, io::selection_words}, "Of parents (default tournament)"},
        {"--tournament-size", &options.tournament_size, "Default 2, or up to 8 for differential"},
        {"--crossover", Choice{&crossover, io::crossover_words}, "auto is sbx, or uniform for bits"},
        {"--crossover-rate", &options.crossover_rate, "The chance that a child has two parents"},
        {"--mutation", Choice{&mutation, io::mutation_words}, "auto is polynomial; flip codes whole numbers as bits"},
        {"--mutation-rate", &options.mutation_rate, "The chance for each gene (default: 1 / genes or less)"},
        {"--mutation-scale", &options.mutation_scale,
         "For --mutation gaussian: its step as a share of the range (default 0.05)"},
        {"--survival", Choice{&survival, io::survival_words},
         "The children and elites, the best of parents and children, or the better of each child and its parent"},
        {"--elites", &options.elites, "How many of the best outlive their children (default 1)"},
        {"--constraints", Choice{&constraints, io::constraint_words},
         "What breaking one does (default feasible-first)"},
        {"--penalty", &penalty, "The cost of a unit of violation, for --constraints penalty, which it implies"},
        {"--islands", &options.islands, "Parts of the population that breed apart (default 1)"},
        {"--migration-interval", &options.migration_interval, "Generations between migrations (default 20)"},
        {"--migrants", &options.migrants, "How many leave each island (default 1)"}};
  }

  /// Sets what the flags that take words say.
  void apply(EvolveOptions& options) const {
    options.algorithm = chosen<Algorithm>(algorithm, io::algorithm_words);
    options.selection = chosen<Selection>(selection, io::selection_words);
    options.crossover = chosen<Crossover>(crossover, io::crossover_words);
    options.mutation = chosen<Mutation>(mutation, io::mutation_words);
    options.survival = chosen<Survival>(survival, io::survival_words);
    options.restarts = !no_restarts;
    if (penalty) options.constraints = Constraints::penalty;
    if (!constraints.empty()) options.constraints = chosen<Constraints>(constraints, io::constraint_words);
    if (penalty.has_value() != (options.constraints == Constraints::penalty))
      refuse_usage("--constraints penalty and --penalty go together");
    options.penalty = penalty.value_or(1);
  }
};

}  // namespace incerta::cli
