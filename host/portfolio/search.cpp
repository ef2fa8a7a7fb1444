#include <algorithm>

#include "host/core/arguments.hpp"
#include "host/core/budget.hpp"
#include "host/core/dispatch.hpp"
#include "host/portfolio/exact.hpp"
#include "kernels/core/random_streams.hpp"

namespace incerta {
namespace {

// The first portfolios hold a few assets each, since most of a random genome's would only have to be dropped.
Population<double> first_portfolios(Context& ctx, const PortfolioConstraints& constraints, Index size,
                                    std::uint64_t seed) {
  constexpr int most_first_assets = 20;
  std::vector<double> genomes(size * constraints.assets);
  RandomStream random(seed, 0, 0, first_portfolio_stream);
  for (Index row = 0; row < size; ++row) {
    for (Index held = 1 + random.below(std::min(constraints.most, most_first_assets)); held > 0; --held)
      genomes[row * constraints.assets + random.below(constraints.assets)] = random.uniform();
  }
  return {ctx, Reals<double>(constraints.assets, 0, 1), upload(ctx, view(genomes, {size, constraints.assets})), seed};
}

EvolveResult<double> evolve_portfolios(Context& ctx, EligibleAssets& eligible, const PortfolioOptions& options,
                                       Index size, EvolveOptions search) {
  const PortfolioConstraints& constraints = eligible.upload_constraints(ctx);
  constexpr Index default_multiply_adds = 8'000'000'000;
  const Index default_evaluations =
      std::clamp<Index>(default_multiply_adds / constraints.assets / constraints.assets, 5000, 50'000);
  search.evaluations = Budget(options.seconds, options.evaluations, default_evaluations).evaluations();
  search.seconds = options.seconds;
  search.crossover = Crossover::uniform;
  search.crossover_rate = 0.3;
  search.mutation_index = 1;
  // Half of the mutations of a weight of 0 leave it there.
  search.mutation_rate = std::min(0.5, 2.0 / constraints.assets);
  search.restarts = false;
  search.batch_size = 16;
  search.progress = options.progress;
  search.report_interval = report_interval_on(ctx.backend());
  Population<double> population = first_portfolios(ctx, constraints, size, options.seed);
  const Repair<double> fit = [&](Context& worker, const RepairBatch<double>& batch) {
    dispatch(worker, [&](auto backend) { fit_portfolios(backend, {constraints, batch}); });
  };
  EvolveResult<double> result = evolve(ctx, nullptr, population, search, fit);
  if (result.violation > 0) EligibleAssets::refuse_cap(eligible.portfolio_of(result.best.data()).risk);
  return result;
}

}  // namespace

Portfolio choose_portfolio(Context& ctx, const Market& market, const PortfolioOptions& options) {
  EligibleAssets eligible(market, options, options.max_risk ? PortfolioGoal::capped_risk : PortfolioGoal::objective);
  if (std::optional<Portfolio> exact = exact_portfolio(ctx, eligible)) return *std::move(exact);
  constexpr Index per_island = 16;
  constexpr Index fewest_generations = 20;
  const Index most_islands = ctx.backend() == Backend::cpu || !options.seconds ? 8 : 256;
  const Index islands =
      std::clamp<Index>(options.evaluations.value_or(INT64_MAX) / (fewest_generations * per_island), 1, most_islands);
  const EvolveResult<double> result = evolve_portfolios(
      ctx, eligible, options, islands * per_island, {.stagnation = 500, .islands = islands, .migration_interval = 100});
  Portfolio best = eligible.portfolio_of(result.best.data());
  best.stopped_by = result.stopped_by;
  return best;
}

std::vector<Portfolio> efficient_front(Context& ctx, const Market& market, const PortfolioOptions& options,
                                       Index points) {
  require_between("the number of points", points, 2, 10'000);
  EligibleAssets eligible(market, options, PortfolioGoal::front);
  if (auto exact = exact_front(ctx, eligible, points)) return *std::move(exact);
  const EvolveResult<double> result =
      evolve_portfolios(ctx, eligible, options, points, {.goals = {Goal::maximize, Goal::minimize}});
  std::vector<Portfolio> front;
  for (std::size_t at = 0; at < result.front.size(); at += result.best.size())
    front.push_back(eligible.portfolio_of(&result.front[at]));
  for (Portfolio& portfolio : front) portfolio.stopped_by = result.stopped_by;
  std::ranges::sort(front, {}, &Portfolio::risk);
  return front;
}

}  // namespace incerta
