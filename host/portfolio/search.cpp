#include <algorithm>
#include <cstdio>

#include "host/core/arguments.hpp"
#include "host/core/budget.hpp"
#include "host/core/dispatch.hpp"
#include "host/portfolio/universe.hpp"
#include "kernels/core/matrix_product.hpp"
#include "kernels/core/random_streams.hpp"

namespace incerta {
namespace {

// A few assets each, since most of a random genome's would only have to be dropped.
Population<double> first_portfolios(Context& ctx, const Mandate& mandate, Index size, std::uint64_t seed) {
  std::vector<double> genomes(size * mandate.assets);
  RandomStream random(seed, 0, 0, first_portfolio_stream);
  for (Index row = 0; row < size; ++row) {
    for (Index held = 1 + random.below(std::min(mandate.most, 20)); held > 0; --held)
      genomes[row * mandate.assets + random.below(mandate.assets)] = random.uniform();
  }
  return {ctx, Reals<double>(mandate.assets, 0, 1), upload(ctx, view(genomes, {size, mandate.assets})), seed};
}

void score_portfolios(Context& ctx, const Mandate& mandate, const Batch<double>& batch) {
  dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    const View<double, 2> products(frame.take<double>(batch.genomes.size()), batch.genomes.shape, ctx.device());
    multiply(backend, batch.genomes, {mandate.covariance, {mandate.assets, mandate.assets}, ctx.device()}, products,
             Blas::Result::replaces);
    for_each_index(backend, batch.genomes.shape[0], ScoreHoldings{mandate, batch, products.data});
  });
}

void repair_portfolios(Context& ctx, const Mandate& mandate, const RepairBatch<double>& batch) {
  dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    for_each_index(backend, batch.genomes.shape[0],
                   RepairHoldings{mandate, batch, frame.take<double>(batch.genomes.size())});
  });
}

EvolveResult<double> evolve_portfolios(Context& ctx, const Universe& universe, const PortfolioOptions& options,
                                       Index size, EvolveOptions search) {
  const Mandate& mandate = universe.mandate();
  const Index usual = std::clamp<Index>(8'000'000'000 / mandate.assets / mandate.assets, 5000, 50'000);
  search.evaluations = Budget(options.seconds, options.evaluations, usual).evaluations();
  search.seconds = options.seconds;
  search.crossover = Crossover::uniform;
  search.crossover_rate = 0.3;
  search.mutation_index = 1;
  // Half of the mutations of a weight of 0 leave it there.
  search.mutation_rate = std::min(0.5, 2.0 / mandate.assets);
  search.batch_size = 16;
  search.progress = options.progress;
  Population<double> population = first_portfolios(ctx, mandate, size, options.seed);
  EvolveResult<double> result = evolve<double>(
      ctx, [&](Context& worker, const Batch<double>& batch) { score_portfolios(worker, mandate, batch); }, population,
      search, [&](Context& worker, const RepairBatch<double>& batch) { repair_portfolios(worker, mandate, batch); });
  if (result.violation > 0) {
    char cause[200];
    std::snprintf(cause, sizeof cause,
                  "no fully invested portfolio was found within [[max_risk]]; the least risk found within the other "
                  "limits is %.6g",
                  universe.portfolio_of(result.best.data()).risk);
    throw Error(ErrorCode::invalid_argument, mark_settings(cause), {}, {Reason::out_of_range, "max_risk"});
  }
  return result;
}

}  // namespace

Portfolio choose_portfolio(Context& ctx, const Market& market, const PortfolioOptions& options) {
  const Universe universe(ctx, market, options, options.max_risk ? Aim::capped_risk : Aim::objective);
  constexpr Index per_island = 16;
  const Index islands = std::clamp<Index>(options.evaluations.value_or(INT64_MAX) / (20 * per_island), 1,
                                          ctx.backend() == Backend::cpu || !options.seconds ? 8 : 256);
  const EvolveResult<double> result = evolve_portfolios(
      ctx, universe, options, islands * per_island, {.stagnation = 500, .islands = islands, .migration_interval = 100});
  Portfolio best = universe.portfolio_of(result.best.data());
  best.stopped_by = result.stopped_by;
  return best;
}

std::vector<Portfolio> efficient_front(Context& ctx, const Market& market, const PortfolioOptions& options,
                                       Index points) {
  require_between("the number of points", points, 2, 10'000);
  const Universe universe(ctx, market, options, Aim::front);
  const EvolveResult<double> result =
      evolve_portfolios(ctx, universe, options, points, {.goals = {Goal::maximize, Goal::minimize}});
  std::vector<Portfolio> front;
  for (std::size_t at = 0; at < result.front.size(); at += universe.mandate().assets)
    front.push_back(universe.portfolio_of(&result.front[at]));
  for (Portfolio& portfolio : front) portfolio.stopped_by = result.stopped_by;
  std::ranges::sort(front, {}, &Portfolio::risk);
  return front;
}

}  // namespace incerta
