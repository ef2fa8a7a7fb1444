#include "host/evolution/survivor_selection.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/dispatch.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"

namespace incerta::inline evolution {

SurvivorSelection::SurvivorSelection(Context& ctx, PopulationState& state, const ResolvedOptions& options)
    : ctx_(ctx), state_(state), options_(options), ranker_(options.goals()) {
  state.allocate(ctx, state.current, options.goals());
  state.allocate(ctx, state.next, options.goals());
  if (options.survival == Survival::best && (!options.variation.differential || options.goals() > 1))
    state.allocate(ctx, state.spare, options.goals());
}

void SurvivorSelection::advance() {
  const bool several = options_.goals() > 1;
  if (state_.evaluations == 0) {
    std::swap(state_.current, state_.next);
    update_best_so_far(state_.current, 0);
    if (several) keep_best_fronts(current_pool());
    state_.evaluations = state_.size;
    state_.objective_spec = options_.objective_spec;
    return;
  }
  // Children come first in a pool, and so win ties, which lets a population drift across a plateau.
  const Pool both{options_.variation.islands, state_.next.rows(), state_.current.rows()};
  if (options_.survival == Survival::children) keep_elites();
  update_best_so_far(state_.next, state_.generations + 1);
  if (options_.survival == Survival::children) {
    std::swap(state_.current, state_.next);
  } else if (several) {
    keep_best_fronts(both);
  } else if (options_.variation.differential) {
    keep_winning_trials();
  } else {
    keep_best(both);
  }
  ++state_.generations;
  state_.evaluations += options_.children().count;
  if (both.islands.count > 1 && options_.migrants > 0 && state_.generations % options_.migration_interval == 0)
    migrate();
}

void SurvivorSelection::update_best_so_far(const Generation& evaluated, Index number) {
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* fittest = frame.take<Candidate>(1);
    if (options_.goals() == 1 && options_.objective_spec.constraints == Constraints::feasible_first) {
      reduce_indices(backend, state_.size, ArgMax{evaluated.keys.data}, fittest);
    } else {
      reduce_indices(backend, state_.size, ArgMaxFeasible{evaluated.rows(), options_.encoder().sign}, fittest);
    }
    for_each_index(backend, state_.best.size(),
                   UpdateBestSoFar{.fittest = fittest,
                                   .rows = evaluated.rows(),
                                   .generation = number,
                                   .before = state_.best_so_far_at(number + 1),
                                   .after = state_.best_so_far_at(number),
                                   .best = state_.best.data});
  });
}

void SurvivorSelection::keep_elites() {
  const Index count = options_.children().first;
  if (count == 0) return;
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* fittest = frame.take<Candidate>(1);
    Index* elites = count == 1 ? &fittest->individual : frame.take<Index>(count);
    if (count == 1) {
      reduce_indices(backend, state_.size, ArgMax{state_.current.keys.data}, fittest);
    } else {
      rank_islands(backend, current_pool(), count, elites);
    }
    copy_rows(
        backend,
        {.from = current_pool(), .to = state_.next.rows(), .count = count, .sources = elites, .targets = nullptr});
  });
}

void SurvivorSelection::keep_winning_trials() {
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* winners = frame.take<Index>(state_.size);
    for_each_index(backend, state_.size, DeSelection{state_.next.keys.data, state_.current.keys.data, winners});
    const Pool trials{options_.variation.islands, state_.next.rows(), {}};
    copy_rows(
        backend,
        {.from = trials, .to = state_.current.rows(), .count = state_.size, .sources = winners, .targets = nullptr});
  });
}

void SurvivorSelection::keep_best(const Pool& pool) {
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* best = frame.take<Index>(state_.size);
    rank_islands(backend, pool, state_.size, best);
    copy_rows(backend,
              {.from = pool, .to = state_.spare.rows(), .count = state_.size, .sources = best, .targets = nullptr});
  });
  std::swap(state_.current, state_.spare);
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
void SurvivorSelection::keep_best_fronts(const Pool& pool) {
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
    auto* sources = frame.take<Index>(size);
    copy_values(backend, best.data(), sources, size);
    copy_rows(backend,
              {.from = pool, .to = state_.spare.rows(), .count = size, .sources = sources, .targets = nullptr});
    copy_values(backend, keys.data(), state_.spare.keys.data, size);
    wait(backend);
  });
  std::swap(state_.current, state_.spare);
}

// No island sends more than half its members, so none is both a source and a target.
void SurvivorSelection::migrate() {
  const Pool pool = current_pool();
  const Index count = options_.migrants * pool.islands.count;
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* ranking = frame.take<Index>(state_.size);
    auto* targets = frame.take<Index>(count);
    rank_islands(backend, pool, state_.size, ranking);
    for_each_index(backend, count, FindMigrationTarget{pool.islands, ranking, targets});
    copy_rows(backend, {.from = pool, .to = pool.first, .count = count, .sources = ranking, .targets = targets});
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
