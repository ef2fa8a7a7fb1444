#include "host/evolution/recipe.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/arguments.hpp"

namespace incerta::inline evolution {
namespace {

Aims aims_of(const EvolveOptions& options) {
  Aims aims{options.goals.empty() ? std::vector{options.goal} : options.goals, options.constraints,
            options.constraints == Constraints::penalty ? options.penalty : 0};
  require_between("the number of objectives", std::ssize(aims.goals), 1, 64);
  require_between("penalty", options.penalty, 1e-100, 1e100);
  const bool one_maximum = aims.goals == std::vector{Goal::maximize};
  require(options.constraints != Constraints::zero || one_maximum,
          "a score of zero is a penalty only for one objective that is maximised");
  require(
      options.selection == Selection::tournament || options.selection == Selection::rank || one_maximum,
      "roulette selection maximises one objective: use a tournament or rank, or a fitness that is larger when better");
  return aims;
}

bool is_differential(const AnySpace& space, const EvolveOptions& options, Index smallest_island) {
  const bool genetic_choices =
      options.crossover != Crossover::automatic || options.elites || options.survival == Survival::children;
  if (options.algorithm == Algorithm::differential) {
    require(space.has_numbers(), "differential evolution is for numbers");
    require(!genetic_choices, "differential evolution has its own crossover and survival, and no elites");
    require(smallest_island >= 4, "differential evolution needs four individuals on each island");
    return true;
  }
  // A mutation's step follows the range, so only differences get fine enough for a long run of integers.
  bool has_fine_genes = space.kinds.empty();
  for (std::size_t gene = 0; gene < space.kinds.size(); ++gene) {
    const bool long_run = space.kinds[gene] == GeneKind::integer && space.upper[gene] - space.lower[gene] >= 16;
    has_fine_genes = has_fine_genes || space.kinds[gene] < GeneKind::integer || long_run;
  }
  return options.algorithm == Algorithm::automatic && space.has_numbers() && has_fine_genes &&
         options.goals.size() <= 1 && !genetic_choices && options.mutation == Mutation::automatic &&
         options.survival == Survival::automatic && options.selection == Selection::tournament && smallest_island >= 8;
}

Crossover crossover_for(const AnySpace& space, Crossover asked) {
  const bool items = space.type == GeneType::items;
  if (asked == Crossover::automatic)
    return items ? Crossover::order : space.has_numbers() ? Crossover::sbx : Crossover::uniform;
  require((asked == Crossover::order) == items, "order crossover is for permutations, which take no other");
  require(asked != Crossover::sbx || space.has_numbers(), "SBX is for numbers");
  return asked;
}

Mutation mutation_for(const AnySpace& space, Mutation asked) {
  const bool items = space.type == GeneType::items;
  if (asked == Mutation::automatic)
    return items ? Mutation::inversion : space.has_numbers() ? Mutation::polynomial : Mutation::flip;
  require((asked == Mutation::flip) == (space.type == GeneType::bits),
          "flips are for bits, which take no other mutation");
  require((asked == Mutation::swap || asked == Mutation::inversion) == items,
          "swaps and inversions are for permutations, which take no other mutation");
  return asked;
}

bool has_whole_numbers(const AnySpace& space) {
  return !space.kinds.empty() && std::ranges::max(space.kinds) >= GeneKind::integer;
}

// Differences alone cannot bring back a whole number that the population has lost.
double usual_mutations(const AnySpace& space, bool differential, Mutation kind) {
  if (differential) return has_whole_numbers(space) ? 0.2 : 0;
  return kind == Mutation::polynomial && !has_whole_numbers(space) ? 0.4 : 1;
}

void require_rates(const EvolveOptions& options) {
  require_between("tournament_size", options.tournament_size.value_or(1), 1, 4096);
  require_between("rank_pressure", options.rank_pressure, 1, 2);
  require_between("crossover_rate", options.crossover_rate.value_or(0), 0, 1);
  require_between("crossover_index", options.crossover_index.value_or(0), 0, 1e6);
  require_between("differential_weight", options.differential_weight.value_or(0), 0, 2);
  require_between("mutation_rate", options.mutation_rate.value_or(0), 0, 1);
  require_between("mutation_scale", options.mutation_scale, 0, 1e6);
  require_between("mutation_index", options.mutation_index.value_or(0), 0, 1e6);
}

}  // namespace

Recipe::Recipe(const PopulationState& state, const EvolveOptions& options)
    : aims(aims_of(options)),
      survival(options.survival),
      migration_interval(options.migration_interval),
      migrants(options.migrants) {
  const AnySpace& space = state.space;
  require(state.evaluations == 0 || state.aims == aims,
          "a population keeps the goals and the constraints of its first evolve");
  require_rates(options);
  require_between("islands", options.islands, 1, state.size);
  const Index smallest_island = state.size / options.islands;
  require_between("migration_interval", migration_interval, 1, INT32_MAX);
  if (options.islands > 1) require_between("migrants", migrants, 0, smallest_island / 2);

  const bool differential = is_differential(space, options, smallest_island);
  // With few values to a gene, the best of parents and children are soon all copies of one.
  const bool coarse = space.type == GeneType::bits ||
                      (!differential && !space.kinds.empty() && std::ranges::min(space.kinds) >= GeneKind::integer);
  if (survival == Survival::automatic)
    survival = options.elites || (coarse && goals() == 1) ? Survival::children : Survival::best;
  require(survival == Survival::children || !options.elites, "elites are for Survival::children");
  require(survival == Survival::best || goals() == 1,
          "with several objectives the best survive, and there are no elites");
  const Index elites = survival == Survival::children ? options.elites.value_or(smallest_island > 1 ? 1 : 0) : 0;
  require_between("elites", elites, 0, smallest_island - 1);

  // A wide SBX shrinks with the population and so does the fine work, which leaves mutation to make rare, long jumps.
  // A front never shrinks, and whole numbers stop doing so, so those need short steps from mutation.
  const Mutation mutation_kind = mutation_for(space, options.mutation);
  const bool bold = goals() == 1 && !has_whole_numbers(space) && mutation_kind == Mutation::polynomial;
  const double mutation_rate = options.mutation_rate.value_or(
      std::min(0.5, usual_mutations(space, differential, mutation_kind) / static_cast<double>(space.genes)));
  const bool greedy = goals() == 1 && (differential || space.type == GeneType::items);
  const Index tournament_size =
      options.tournament_size.value_or(greedy ? std::clamp<Index>(smallest_island / 12, 2, 8) : 2);
  variation = {{.seed = state.seed,
                .generation = 0,
                .genes = static_cast<std::uint32_t>(space.genes),
                .islands = {static_cast<std::uint32_t>(state.size), static_cast<std::uint32_t>(options.islands)},
                .elites = static_cast<std::uint32_t>(elites),
                .merits = nullptr,
                .selection = options.selection,
                .tournament_size = static_cast<int>(tournament_size),
                .rank_pressure = options.rank_pressure,
                .wheel = nullptr,
                .differential = differential,
                .crossover = crossover_for(space, options.crossover),
                .crossover_rate = options.crossover_rate.value_or(differential  ? -1
                                                                  : goals() > 1 ? 0.9
                                                                                : 1),
                .differential_weight = options.differential_weight.value_or(-1),
                .habits = nullptr,
                .trial_habits = nullptr},
               state.bounds(),
               mutation_kind,
               -1 / std::fabs(std::log1p(-mutation_rate)),
               static_cast<float>(options.mutation_scale),
               static_cast<float>(1 / (options.crossover_index.value_or(bold ? 1 : 15) + 1)),
               static_cast<float>(1 / (options.mutation_index.value_or(bold ? 1 : 20) + 1))};
}

}  // namespace incerta::inline evolution
