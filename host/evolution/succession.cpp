#include "host/evolution/succession.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/dispatch.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"

namespace incerta::inline evolution {

Succession::Succession(Context& ctx, PopulationState& state, const Recipe& recipe)
    : ctx_(ctx), state_(state), recipe_(recipe), ranker_(recipe.goals()) {
  state.allocate(ctx, state.current, recipe.goals());
  state.allocate(ctx, state.next, recipe.goals());
  if (recipe.survival == Survival::best && (!recipe.variation.differential || recipe.goals() > 1))
    state.allocate(ctx, state.spare, recipe.goals());
}

void Succession::advance() {
  const bool several = recipe_.goals() > 1;
  if (state_.evaluations == 0) {
    std::swap(state_.current, state_.next);
    update_record(state_.current, 0);
    if (several) keep_best_fronts(living());
    state_.evaluations = state_.size;
    state_.aims = recipe_.aims;
    return;
  }
  // Children come first in a pool, and so win ties, which lets a population drift across a plateau.
  const Pool both{recipe_.variation.islands, state_.next.rows(), state_.current.rows()};
  if (recipe_.survival == Survival::children) keep_elites();
  update_record(state_.next, state_.generations + 1);
  if (recipe_.survival == Survival::children) {
    std::swap(state_.current, state_.next);
  } else if (several) {
    keep_best_fronts(both);
  } else {
    recipe_.variation.differential ? keep_winners() : keep_best(both);
  }
  ++state_.generations;
  state_.evaluations += recipe_.children().count;
  if (both.islands.count > 1 && recipe_.migrants > 0 && state_.generations % recipe_.migration_interval == 0) migrate();
}

void Succession::update_record(const Generation& born, Index number) {
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* leader = frame.take<Candidate>(1);
    if (recipe_.goals() == 1 && recipe_.aims.constraints == Constraints::feasible_first) {
      reduce_indices(backend, state_.size, Nominate{born.merits.data}, leader);
    } else {
      reduce_indices(backend, state_.size, NominateFeasible{born.rows(), recipe_.judge().sign}, leader);
    }
    for_each_index(
        backend, state_.best.size(),
        UpdateRecord{leader, born.rows(), number, state_.record(number + 1), state_.record(number), state_.best.data});
  });
}

void Succession::keep_elites() {
  const Index count = recipe_.children().first;
  if (count == 0) return;
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* leader = frame.take<Candidate>(1);
    Index* elites = count == 1 ? &leader->individual : frame.take<Index>(count);
    count == 1 ? reduce_indices(backend, state_.size, Nominate{state_.current.merits.data}, leader)
               : rank_islands(backend, living(), count, elites);
    copy_rows(backend, {living(), state_.next.rows(), count, elites, nullptr});
  });
}

void Succession::keep_winners() {
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* winners = frame.take<Index>(state_.size);
    for_each_index(backend, state_.size, Duel{state_.next.merits.data, state_.current.merits.data, winners});
    copy_rows(
        backend,
        {{recipe_.variation.islands, state_.next.rows(), {}}, state_.current.rows(), state_.size, winners, nullptr});
  });
}

void Succession::keep_best(const Pool& pool) {
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* best = frame.take<Index>(state_.size);
    rank_islands(backend, pool, state_.size, best);
    copy_rows(backend, {pool, state_.spare.rows(), state_.size, best, nullptr});
  });
  std::swap(state_.current, state_.spare);
}

void Succession::fetch(const Pool& pool) {
  const Index size = state_.size;
  objectives_.resize(pool.generations() * size * recipe_.goals());
  violations_.resize(pool.generations() * size);
  dispatch(ctx_, [&](auto backend) {
    const auto take = [&](const Individuals& rows, Index at) {
      copy_values(backend, rows.objectives, &objectives_[at * recipe_.goals()], size * recipe_.goals());
      copy_values(backend, rows.violations, &violations_[at], size);
    };
    take(pool.first, 0);
    if (pool.generations() > 1) take(pool.second, size);
    wait(backend);
  });
}

// Turns a fetched individual's objectives into costs, and gives it to the ranker.
void Succession::enter(Index at) {
  double* costs = &objectives_[at * recipe_.goals()];
  const bool penalised = recipe_.aims.constraints == Constraints::penalty && violations_[at] > 0;
  for (const Goal goal : recipe_.aims.goals) {
    *costs = (goal == Goal::minimize ? *costs : -*costs) + (penalised ? recipe_.aims.penalty * violations_[at] : 0);
    ++costs;
  }
  ranker_.add(static_cast<std::uint32_t>(at), costs - recipe_.goals(), penalised ? 0 : violations_[at]);
}

// A merit is then the front, and within it the crowding distance.
void Succession::keep_best_fronts(const Pool& pool) {
  const Index size = state_.size;
  fetch(pool);
  std::vector<Index> best(size);
  std::vector<Merit> merits(size);
  for (std::uint32_t island = 0; island < pool.islands.count; ++island) {
    ranker_.start(pool.generations() * pool.islands.size(island));
    for (Index offset = 0; offset < std::ssize(violations_); offset += size) {
      for (Index at = offset + island; at < offset + size; at += pool.islands.count) enter(at);
    }
    Index row = island;
    for (const auto& [individual, front, crowding] : ranker_.best(ctx_, pool.islands.size(island))) {
      const double* costs = &objectives_[individual * recipe_.goals()];
      const bool unknown = std::any_of(costs, costs + recipe_.goals(), [](double cost) { return std::isnan(cost); });
      best[row] = individual;
      merits[row] = unknown ? 0
                            : Merit{~static_cast<std::uint32_t>(front)} << 32 |
                                  bits_as<std::uint32_t>(static_cast<float>(crowding));
      row += pool.islands.count;
    }
  }
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* sources = frame.take<Index>(size);
    copy_values(backend, best.data(), sources, size);
    copy_rows(backend, {pool, state_.spare.rows(), size, sources, nullptr});
    copy_values(backend, merits.data(), state_.spare.merits.data, size);
    wait(backend);
  });
  std::swap(state_.current, state_.spare);
}

// No island sends more than half its members, so none is both a source and a target.
void Succession::migrate() {
  const Pool pool = living();
  const Index count = recipe_.migrants * pool.islands.count;
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* ranking = frame.take<Index>(state_.size);
    auto* targets = frame.take<Index>(count);
    rank_islands(backend, pool, state_.size, ranking);
    for_each_index(backend, count, Displace{pool.islands, ranking, targets});
    copy_rows(backend, {pool, pool.first, count, ranking, targets});
  });
}

std::vector<Index> Succession::first_front() {
  const Index goals = recipe_.goals();
  fetch(living());
  ranker_.start(state_.size);
  for (Index at = 0; at < state_.size; ++at) {
    double* costs = &objectives_[at * goals];
    for (Index k = 0; k < goals; ++k) costs[k] *= recipe_.aims.goals[k] == Goal::minimize ? 1 : -1;
    if (violations_[at] <= 0 && std::none_of(costs, costs + goals, [](double cost) { return std::isnan(cost); }))
      ranker_.add(static_cast<std::uint32_t>(at), costs, 0);
  }
  std::vector<Index> rows;
  for (const Placing& placing : ranker_.best(ctx_, state_.size)) {
    if (placing.front > 0) break;
    const double* costs = &objectives_[placing.individual * goals];
    if (rows.empty() || !std::equal(costs, costs + goals, &objectives_[rows.back() * goals]))
      rows.push_back(placing.individual);
  }
  return rows;
}

}  // namespace incerta::inline evolution
