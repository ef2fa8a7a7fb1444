#include <algorithm>
#include <array>
#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/budget.hpp"
#include "host/core/callback.hpp"
#include "host/evolution/evolution.hpp"

namespace incerta {
namespace {

class StoppingRule {
 public:
  StoppingRule(const PopulationState& state, const EvolveOptions& options)
      : schedule_(state.schedule),
        options_(options),
        budget_(options.seconds, options.evaluations),
        generations_before_(state.generations),
        evaluations_before_(state.evaluations) {
    require_between("generations", options.generations.value_or(0), 0, INT64_MAX);
    require_between("report_interval", options.report_interval, 1, INT64_MAX);
    require_between("stagnation", options.stagnation.value_or(1), 1, INT64_MAX);
    require_between("good_enough", options.good_enough.value_or(0), -infinity, infinity);
    require(options.goals.size() <= 1 || !(options.stagnation || options.good_enough),
            "[[stagnation]] and [[good_enough]] are for one objective");
  }

  [[nodiscard]] bool needs_best_so_far() const {
    return options_.seconds || options_.stagnation || options_.good_enough;
  }

  /// The limit that has been reached, if any. `now` needs only its counts, unless `needs_best_so_far`.
  [[nodiscard]] std::optional<Stop> reached(const EvolveProgress& now, Goal goal, Index next_evaluations) const {
    const EvolveOptions& most = options_;
    if (most.good_enough && now.violation == 0 &&
        (goal == Goal::maximize ? now.fitness >= *most.good_enough : now.fitness <= *most.good_enough)) {
      return Stop::good_enough;
    }
    if (most.stagnation && now.generations - now.improved_in >= *most.stagnation &&
        !schedule_.is_breeding_gaining(*most.stagnation))
      return Stop::stagnation;
    if (const auto stop = counted_out(now, next_evaluations)) return stop;
    if (budget_.is_out_of_time()) return Stop::seconds;
    return std::nullopt;
  }

  /// The limit on generations or evaluations that has been reached, if any.
  [[nodiscard]] std::optional<Stop> counted_out(const EvolveProgress& now, Index next_evaluations) const {
    if (now.generations - generations_before_ >= options_.generations.value_or(INT64_MAX)) return Stop::generations;
    if (now.evaluations - evaluations_before_ + next_evaluations > budget_.evaluations()) return Stop::evaluations;
    return std::nullopt;
  }

  [[nodiscard]] double share_done(const EvolveProgress& now) const {
    const auto most_generations = static_cast<double>(std::max<Index>(1, options_.generations.value_or(INT64_MAX)));
    return std::max(static_cast<double>(now.generations - generations_before_) / most_generations,
                    budget_.share_used(now.evaluations - evaluations_before_));
  }

 private:
  const Schedule& schedule_;
  const EvolveOptions& options_;
  Budget budget_;
  Index generations_before_;
  Index evaluations_before_;
};

// Clocks and callbacks differ between ranks, so all stop if one would.
std::optional<Stop> agree_on_stop(Communicator& communicator, std::optional<Stop> own) {
  if (communicator.size() == 1) return own;
  const int greatest = std::ranges::max(communicator.gather(own ? static_cast<int>(*own) : -1));
  return greatest < 0 ? std::nullopt : std::optional(static_cast<Stop>(greatest));
}

void require_same_population(const PopulationState& state, Communicator& communicator) {
  require_same_on_all_ranks<Index>(
      communicator, "the population or its seed",
      {state.size, state.space.words(), static_cast<Index>(state.seed), state.generations, state.evaluations});
}

Stop run_to_a_limit(Evolution& evolution, Communicator& communicator, const PopulationState& state,
                    const EvolveOptions& options, const OffspringStep& fitness, std::vector<EvolveProgress>& history) {
  const StoppingRule limits(state, options);
  const bool is_observed = options.history || options.progress;
  const auto counts = [&] {
    return EvolveProgress{.generations = state.generations, .evaluations = state.evaluations};
  };
  const auto read_progress = [&] {
    return is_observed || limits.needs_best_so_far() ? evolution.progress(is_observed) : counts();
  };
  const auto reached = [&](const EvolveProgress& now) {
    return limits.reached(now, state.objective_spec.goals[0], evolution.evaluations_to_go());
  };
  for (EvolveProgress now = state.evaluations > 0 ? read_progress() : EvolveProgress{};;) {
    if (state.evaluations > 0) {
      if (const auto stop = agree_on_stop(communicator, reached(now))) return *stop;
    }
    do {
      do {
        evolution.breed_and_evaluate(fitness);
        evolution.all_gather();
      } while (!evolution.advance());
    } while (state.generations % options.report_interval != 0 &&
             !limits.counted_out(counts(), evolution.evaluations_to_go()));
    now = read_progress();
    if (options.history) history.push_back(now);
    const bool goes_on = !options.progress || options.progress(limits.share_done(now), now);
    if (agree_on_stop(communicator, goes_on ? std::nullopt : std::optional(Stop::progress))) return Stop::progress;
  }
}

template <class Gene>
Batch<Gene> batch_of(const Offspring& offspring, std::uint64_t seed) {
  const auto own = [&](const auto& all) { return all.slice(0, offspring.rows.first, offspring.rows.count); };
  const View<double, 2> objectives = own(offspring.generation.objectives);
  return {.genomes = own(offspring.generation.genes<Gene>()),
          .objectives = objectives,
          .fitness = {objectives.data, {offspring.rows.count}, {objectives.shape[1]}, objectives.device},
          .violation = own(offspring.generation.violations),
          .first = offspring.rows.first,
          .generation = offspring.number,
          .seed = seed};
}

template <class Gene>
OffspringStep step_of(const Repair<Gene>& repair, std::uint64_t seed, bool also_scores = false) {
  if (!repair) return {};
  return [&repair, seed, also_scores](Context& worker, const Offspring& offspring) {
    const Batch<Gene> scores = also_scores ? batch_of<Gene>(offspring, seed) : Batch<Gene>{};
    repair(worker, {.genomes = offspring.generation.genes<Gene>().slice(0, offspring.rows.first, offspring.rows.count),
                    .first = offspring.rows.first,
                    .generation = offspring.number,
                    .seed = seed,
                    .objectives = scores.objectives,
                    .fitness = scores.fitness,
                    .violation = scores.violation});
  };
}

template <class Gene>
void finish_result(Context& ctx, Evolution& evolution, const Population<Gene>& population, EvolveResult<Gene>& result) {
  const PopulationState& state = population.state();
  static_cast<EvolveProgress&>(result) = evolution.progress(true);
  const Index width = state.space.width();
  if (!std::isnan(result.fitness)) result.best = download(ctx, population.best());
  const Index goals = std::ssize(state.objective_spec.goals);
  if (goals == 1) return;
  const std::vector<Gene> genomes = download(ctx, population.genomes());
  const std::vector<double> objectives = download(ctx, population.objectives());
  for (const Index row : evolution.survivor_selection().first_front()) {
    result.front.insert(result.front.end(), genomes.begin() + row * width, genomes.begin() + (row + 1) * width);
    result.front_objectives.insert(result.front_objectives.end(), objectives.begin() + row * goals,
                                   objectives.begin() + (row + 1) * goals);
  }
}

}  // namespace

EvolveOptions with_default_limits(EvolveOptions options, FitnessCost cost, Index individuals) {
  if (options.generations || options.evaluations || options.seconds || options.stagnation) return options;
  if (cost == FitnessCost::unknown) {
    options.generations = 1000;
  } else if (cost == FitnessCost::costly) {
    options.evaluations = std::max<Index>(200, 10 * std::min<Index>(individuals, INT32_MAX));
  } else if (options.goals.size() > 1) {
    options.generations = 500;
  } else {
    options.generations = 10'000;
    options.stagnation = 300;
  }
  return options;
}

template <class Gene>
EvolveResult<Gene> evolve(Context& ctx, const std::type_identity_t<Fitness<Gene>>& fitness,
                          Population<Gene>& population, const EvolveOptions& options,
                          const std::type_identity_t<Repair<Gene>>& repair) {
  Communicator alone;
  return evolve(ctx, alone, fitness, population, options, repair);
}

template <class Gene>
EvolveResult<Gene> evolve(Context& ctx, Communicator& communicator, const std::type_identity_t<Fitness<Gene>>& fitness,
                          Population<Gene>& population, const EvolveOptions& options,
                          const std::type_identity_t<Repair<Gene>>& repair) {
  EvolveResult<Gene> result;
  communicator.together([&] {
    require(fitness || repair, "there is no fitness function");
    PopulationState& state = population.state();
    require_same_population(state, communicator);
    const Fitness<Gene> score = for_host_or_device(ctx, fitness);
    const Repair<Gene> mend = for_host_or_device(ctx, repair);
    Evolution evolution(ctx, state, options, step_of(mend, state.seed, !fitness), &communicator);
    state.asked.reset();
    const auto evaluate = [&](Context& worker, const Offspring& offspring) {
      if (score) score(worker, batch_of<Gene>(offspring, state.seed));
    };
    result.stopped_by = run_to_a_limit(evolution, communicator, state,
                                       with_default_limits(options, FitnessCost::unknown), evaluate, result.history);
    finish_result(ctx, evolution, population, result);
  });
  if (std::isnan(result.fitness))
    throw Error(ErrorCode::invalid_data, "the fitness or the violation of every individual is NaN");
  return result;
}

template <class Gene>
Batch<Gene> ask(Context& ctx, Population<Gene>& population, const EvolveOptions& options,
                const std::type_identity_t<Repair<Gene>>& repair) {
  PopulationState& state = population.state();
  const Repair<Gene> mend = for_host_or_device(ctx, repair);
  Evolution evolution(ctx, state, options, step_of(mend, state.seed));
  state.asked.reset();
  evolution.breed_and_evaluate([](Context& /*worker*/, const Offspring& /*offspring*/) {});
  evolution.progress(false);
  state.asked = options;
  return batch_of<Gene>(evolution.next_offspring(), state.seed);
}

template <class Gene>
EvolveResult<Gene> tell(Context& ctx, Population<Gene>& population) {
  PopulationState& state = population.state();
  if (!state.asked) throw Error(ErrorCode::invalid_argument, "there is nothing to tell: ask first");
  Evolution evolution(ctx, state, *state.asked, {});
  evolution.advance();
  state.asked.reset();
  EvolveResult<Gene> result;
  finish_result(ctx, evolution, population, result);
  return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define INCERTA_EVOLVES(Gene)                                                                                       \
  template EvolveResult<Gene> evolve<Gene>(Context&, const Fitness<Gene>&, Population<Gene>&, const EvolveOptions&, \
                                           const Repair<Gene>&);                                                    \
  template EvolveResult<Gene> evolve<Gene>(Context&, Communicator&, const Fitness<Gene>&, Population<Gene>&,        \
                                           const EvolveOptions&, const Repair<Gene>&);                              \
  template Batch<Gene> ask<Gene>(Context&, Population<Gene>&, const EvolveOptions&, const Repair<Gene>&);           \
  template EvolveResult<Gene> tell<Gene>(Context&, Population<Gene>&)
// NOLINTEND(bugprone-macro-parentheses)
INCERTA_EVOLVES(Word);
INCERTA_EVOLVES(float);
INCERTA_EVOLVES(double);
INCERTA_EVOLVES(std::int32_t);
INCERTA_EVOLVES(Item);

}  // namespace incerta
