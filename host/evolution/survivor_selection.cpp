#include "host/evolution/survivor_selection.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/dispatch.hpp"
#include "kernels/core/memory.hpp"

namespace incerta::inline evolution {

SurvivorSelection::SurvivorSelection(Context& ctx, PopulationState& state, const ResolvedOptions& options)
    : ctx_(ctx), state_(state), options_(options), ranker_(options.goals()) {
  state.allocate(ctx, state.current, options.goals());
  state.allocate(ctx, state.next, options.goals());
  if (options.survival == Survival::best && (!options.variation.differential || options.goals() > 1))
    state.allocate(ctx, state.spare, options.goals());
}

SurvivalJob SurvivorSelection::job_for(Range rows, Index number) const {
  std::uint64_t maximized = 0;
  for (Index k = 0; k < options_.goals(); ++k)
    maximized |= options_.objective_spec.goals[k] == Goal::maximize ? std::uint64_t{1} << k : 0;
  return {.rule = SurvivalRule::offspring,
          .pool = {options_.variation.islands, state_.next.rows(), {}},
          .survivors = state_.next.rows(),
          .count = 0,
          .evaluated = rows,
          .generation = number,
          .encoder = options_.encoder(),
          .maximized = maximized,
          .best_so_far = state_.best_so_far.data,
          .best_genome = state_.best.data,
          .migrants = 0,
          .sources = nullptr};
}

void SurvivorSelection::run(SurvivalJob job) {
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    job.sources = frame.take<Index>(state_.size);
    survive(backend, job);
  });
}

void SurvivorSelection::record(Range rows, Index number) { run(job_for(rows, number)); }

void SurvivorSelection::choose_breeders() {
  SurvivalJob job = job_for({}, 0);
  job.rule = SurvivalRule::best;
  job.pool.first = state_.current.rows();
  job.survivors = state_.breeders.rows();
  job.count = state_.schedule.breeders(state_.size);
  run(job);
}

void SurvivorSelection::replace_breeders(Range rows, Index number) {
  SurvivalJob job = job_for({0, rows.count}, number);
  job.rule = SurvivalRule::winning_trials;
  job.pool = {{static_cast<std::uint32_t>(rows.count), 1}, state_.next.rows().from(rows.first), state_.breeders.rows()};
  job.survivors = job.pool.second;
  job.count = rows.count;
  run(job);
}

// The host sorts two objectives in n log n time, which past this size should beat the device's n^2.
bool SurvivorSelection::ranks_fronts_on_host() const {
  constexpr Index largest_device_island = 16'384;
  return ctx_.backend() == Backend::cpu ||
         (options_.goals() == 2 && options_.variation.islands.size(0) > largest_device_island);
}

void SurvivorSelection::advance(Range rows, Index number, bool has_parents) {
  SurvivalJob job = job_for(rows, number);
  Generation* survivors = &state_.next;
  if (has_parents) {
    job.pool.second = state_.current.rows();
    if (job.pool.islands.count > 1 && number % options_.migration_interval == 0) job.migrants = options_.migrants;
  }
  if (options_.goals() > 1) {
    job.rule = SurvivalRule::best_fronts;
    survivors = &state_.spare;
  } else if (has_parents && options_.survival == Survival::children) {
    job.rule = SurvivalRule::offspring_and_elites;
  } else if (has_parents) {
    const bool is_pairwise = options_.variation.differential || options_.survival == Survival::pairwise;
    job.rule = is_pairwise ? SurvivalRule::winning_trials : SurvivalRule::best;
    survivors = is_pairwise ? &state_.current : &state_.spare;
  }
  job.survivors = survivors->rows();
  job.count = survivors == &state_.next ? rows.first : state_.size;
  if (job.rule == SurvivalRule::best_fronts && ranks_fronts_on_host()) {
    keep_best_fronts(job);
  } else {
    run(job);
  }
  if (survivors != &state_.current) std::swap(state_.current, *survivors);
}

void SurvivorSelection::download_objectives(const Pool& pool) {
  const Index size = state_.size;
  objectives_.resize(pool.generations() * size * options_.goals());
  violations_.resize(pool.generations() * size);
  dispatch(ctx_, [&](auto backend) {
    const auto take = [&](const Individuals& rows, Index at) {
      copy_values(backend, rows.objectives, &objectives_[at * options_.goals()], size * options_.goals());
      copy_values(backend, rows.violations, &violations_[at], size);
    };
    take(pool.first, 0);
    if (pool.generations() > 1) take(pool.second, size);
    wait(backend);
  });
}

// Turns a downloaded individual's objectives into costs, and gives it to the ranker.
void SurvivorSelection::add_to_ranker(Index at) {
  double* costs = &objectives_[at * options_.goals()];
  const bool penalised = options_.objective_spec.constraints == Constraints::penalty && violations_[at] > 0;
  for (const Goal goal : options_.objective_spec.goals) {
    *costs = (goal == Goal::minimize ? *costs : -*costs) +
             (penalised ? options_.objective_spec.penalty * violations_[at] : 0);
    ++costs;
  }
  ranker_.add(static_cast<std::uint32_t>(at), costs - options_.goals(), penalised ? 0 : violations_[at]);
}

// NSGA-II's survival (Deb et al. 2002). A survivor's key orders it by front, and within that by crowding distance.
void SurvivorSelection::keep_best_fronts(SurvivalJob job) {
  const Pool& pool = job.pool;
  const Index size = state_.size;
  download_objectives(pool);
  std::vector<Index> best(size);
  std::vector<FitnessKey> keys(size);
  for (std::uint32_t island = 0; island < pool.islands.count; ++island) {
    ranker_.start(pool.generations() * pool.islands.size(island));
    for (Index offset = 0; offset < std::ssize(violations_); offset += size) {
      for (Index at = offset + island; at < offset + size; at += pool.islands.count) add_to_ranker(at);
    }
    Index row = island;
    for (const auto& [individual, front, crowding] : ranker_.best(ctx_, pool.islands.size(island))) {
      const double* costs = &objectives_[individual * options_.goals()];
      const bool unknown = std::any_of(costs, costs + options_.goals(), [](double cost) { return std::isnan(cost); });
      best[row] = individual;
      keys[row] = unknown ? 0
                          : FitnessKey{~static_cast<std::uint32_t>(front)} << 32 |
                                bits_as<std::uint32_t>(static_cast<float>(crowding));
      row += pool.islands.count;
    }
  }
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    const Index migrants = std::exchange(job.migrants, 0);
    job.rule = SurvivalRule::listed;
    job.sources = frame.take<Index>(size);
    copy_values(backend, best.data(), job.sources, size);
    survive(backend, job);
    copy_values(backend, keys.data(), job.survivors.keys, size);
    job.rule = SurvivalRule::offspring;
    job.evaluated = {};
    job.migrants = migrants;
    if (migrants > 0) survive(backend, job);
    wait(backend);
  });
}

std::vector<Index> SurvivorSelection::first_front() {
  const Index goals = options_.goals();
  download_objectives(current_pool());
  ranker_.start(state_.size);
  for (Index at = 0; at < state_.size; ++at) {
    double* costs = &objectives_[at * goals];
    for (Index k = 0; k < goals; ++k) costs[k] *= options_.objective_spec.goals[k] == Goal::minimize ? 1 : -1;
    if (violations_[at] <= 0 && std::none_of(costs, costs + goals, [](double cost) { return std::isnan(cost); }))
      ranker_.add(static_cast<std::uint32_t>(at), costs, 0);
  }
  std::vector<Index> rows;
  for (const RankedIndividual& ranked : ranker_.best(ctx_, state_.size)) {
    if (ranked.front > 0) break;
    const double* costs = &objectives_[ranked.individual * goals];
    if (rows.empty() || !std::equal(costs, costs + goals, &objectives_[rows.back() * goals]))
      rows.push_back(ranked.individual);
  }
  return rows;
}

}  // namespace incerta::inline evolution
