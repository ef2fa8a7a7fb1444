#include "host/cli/optimize/operator_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace incerta::cli {
namespace {

// Each is in the order of its enumeration.
const std::vector<std::string> algorithm_words{"auto", "genetic", "differential"};
const std::vector<std::string> selection_words{"tournament", "roulette", "universal", "rank"};
const std::vector<std::string> crossover_words{"auto", "uniform", "one-point", "two-point", "sbx"};
const std::vector<std::string> mutation_words{"auto", "flip", "gaussian", "polynomial"};
const std::vector<std::string> survival_words{"auto", "children", "best"};
const std::vector<std::string> constraint_words{"feasible-first", "penalty", "zero"};

}  // namespace

std::vector<Flag> OperatorFlags::table() {
  return {{"--algorithm", Choice{&algorithm_, algorithm_words},
           "auto is differential for one objective of reals or wide integers, and otherwise genetic"},
          {"--selection", Choice{&selection_, selection_words}, "Of parents (default tournament)"},
          {"--tournament-size", &options_.tournament_size, "Default 2, or up to 8 for differential"},
          {"--crossover", Choice{&crossover_, crossover_words}, "auto is sbx, or uniform for bits"},
          {"--crossover-rate", &options_.crossover_rate, "The chance that a child has two parents"},
          {"--mutation", Choice{&mutation_, mutation_words}, "auto is polynomial; flip codes whole numbers as bits"},
          {"--mutation-rate", &options_.mutation_rate, "The chance for each gene (default: 1 / genes or less)"},
          {"--mutation-scale", &options_.mutation_scale,
           "For --mutation gaussian: its step as a share of the range (default 0.05)"},
          {"--survival", Choice{&survival_, survival_words},
           "The children and elites, or the best of parents and children"},
          {"--elites", &options_.elites, "How many of the best outlive their children (default 1)"},
          {"--constraints", Choice{&constraints_, constraint_words}, "What breaking one does (default feasible-first)"},
          {"--penalty", &penalty_, "The cost of a unit of violation, for --constraints penalty, which it implies"},
          {"--islands", &options_.islands, "Parts of the population that breed apart (default 1)"},
          {"--migration-interval", &options_.migration_interval, "Generations between migrations (default 20)"},
          {"--migrants", &options_.migrants, "How many leave each island (default 1)"}};
}

EvolveOptions OperatorFlags::options() const {
  EvolveOptions options = options_;
  options.algorithm = chosen<Algorithm>(algorithm_, algorithm_words);
  options.selection = chosen<Selection>(selection_, selection_words);
  options.crossover = chosen<Crossover>(crossover_, crossover_words);
  options.mutation = chosen<Mutation>(mutation_, mutation_words);
  options.survival = chosen<Survival>(survival_, survival_words);
  options.constraints =
      chosen<Constraints>(!constraints_.empty() ? constraints_ : constraint_words[penalty_ ? 1 : 0], constraint_words);
  if (penalty_.has_value() != (options.constraints == Constraints::penalty))
    throw UsageError("--constraints penalty and --penalty go together");
  options.penalty = penalty_.value_or(1);
  return options;
}

std::string OperatorFlags::description() const {
  const EvolveOptions all = options();
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", algorithm_, selection_,
                     all.tournament_size.value_or(0), crossover_, all.crossover_rate.value_or(-1), mutation_,
                     all.mutation_rate.value_or(-1), all.mutation_scale, survival_, all.elites.value_or(-1),
                     constraint_words[static_cast<int>(all.constraints)], all.penalty, all.islands,
                     all.migration_interval, all.migrants);
}

}  // namespace incerta::cli
