#include "host/evolution/cma_es.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/dispatch.hpp"
#include "kernels/core/memory.hpp"

namespace incerta::inline evolution {
namespace {

// The sum of some unscaled weights, and the number of equal ones that would average as well.
struct WeightSum {
  double sum = 0;
  double squares = 0;

  [[nodiscard]] double effective() const { return sum * sum / squares; }
};

// An update learns from `batches` of about `rows` samples.
CmaRates rates_for(const CmaDistribution& distribution, Index rows, Index batches) {
  // On BBOB, these multiples of the published rates took a tenth fewer evaluations with few samples, and found more
  // global optima with many.
  constexpr double rank_one_factor = 1.5;
  constexpr double few_samples = 25;
  constexpr double rank_mu_factor_of_few = 1.2;
  constexpr double rank_mu_factor_of_many = 0.8;
  CmaRates c{};
  c.groups = static_cast<int>(ceil_div(rows + 1, cma_group_rows));
  c.group_size = static_cast<int>(rows / c.groups);
  WeightSum positive;
  WeightSum negative;
  for (int place = 0; place < c.group_size; ++place) {
    const double weight = unscaled_weight(place, c.group_size);
    WeightSum& own = weight > 0 ? positive : negative;
    own.sum += std::fabs(weight);
    own.squares += weight * weight;
  }
  const double n = distribution.genes;
  const double groups = static_cast<double>(batches) * c.groups;
  const double lambda = groups * c.group_size;
  const double mu = groups * positive.effective();
  const double freedom = distribution.is_diagonal ? n : n * (n + 1) / 2;
  c.mu_effective = mu;
  c.c_sigma = (mu + 2) / (n + mu + 3);
  c.d_sigma = 1 + c.c_sigma + 2 * std::max(0.0, std::sqrt((mu - 1) / (n + 1)) - 1);
  c.c_1 = rank_one_factor / (2 * (freedom / n + 1) * std::pow(n + 1, 0.75) + mu / 2);
  const double rank_mu_factor = lambda > few_samples ? rank_mu_factor_of_many : rank_mu_factor_of_few;
  c.c_mu = std::min(rank_mu_factor * (mu + 1 / mu - 2 + lambda / (2 * (lambda + 5))) * c.c_1, 1 - c.c_1);
  c.c_c = std::sqrt(mu * c.c_1) / 2;

  double negative_sum = std::min(1 + c.c_1 / c.c_mu, 1 + 2 * groups * negative.effective() / (mu + 2));
  if (!distribution.is_diagonal) negative_sum = std::min(negative_sum, (1 - c.c_1 - c.c_mu) / (n * c.c_mu));
  c.positive_scale = 1 / (groups * positive.sum);
  c.negative_scale = negative_sum / (groups * negative.sum);
  c.weight_sum = 1 - negative_sum;
  c.updates_per_factor = distribution.is_diagonal ? 1 : static_cast<int>(std::max(1.0, 1 / (2 * n * (c.c_1 + c.c_mu))));
  c.most_settled = static_cast<int>(4 + 5 * n / lambda);
  c.most_stalled = static_cast<int>(20 + 30 * n / lambda);
  c.least_whole_deviation = 0.2;
  return c;
}

}  // namespace

CmaEs::CmaEs(Context& ctx, PopulationState& state, bool is_diagonal) : ctx_(ctx), state_(state) {
  if (state.cma_rows.size() > 0 && state.is_cma_diagonal == is_diagonal) return;
  state.allocate_cma(ctx, is_diagonal);
  if (state.schedule.sampling.runs == 0) return;
  // A run cannot go on with another form of covariance.
  state.schedule.sampling.is_new = 1;
  state.schedule.sampling.run_generations = 0;
}

CmaBatch CmaEs::batch_of(const Generation& generation, Range rows) const {
  return {.distribution = state_.cma_distribution(),
          .status = state_.cma_status.data,
          .bounds = state_.bounds(),
          .seed = state_.seed,
          .generation = static_cast<std::uint32_t>(state_.generations + 1),
          .rows = rows,
          .individuals = generation.rows(),
          .genomes = {.genes = generation.genomes.data,
                      .are_doubles = state_.space.type == GeneType::doubles,
                      .are_integers = state_.space.type == GeneType::integers}};
}

void CmaEs::start_if_new() {
  Schedule::Sampling& run = state_.schedule.sampling;
  if (run.is_new == 0) return;
  CmaStart start{batch_of(state_.current, {0, state_.size}), run.origin, run.deviation};
  if (run.origin == CmaOrigin::best) start.genomes.genes = state_.best.data;
  dispatch(ctx_, [&](auto backend) { run_cma(backend, start); });
  run.is_new = 0;
}

void CmaEs::sample(Range rows) {
  start_if_new();
  if (rows.count > 0) dispatch(ctx_, [&](auto backend) { run_cma(backend, CmaSampling{batch_of(state_.next, rows)}); });
}

void CmaEs::update(Range rows) {
  const Schedule::Sampling& run = state_.schedule.sampling;
  if (rated_run_ != run.runs)
    rates_ = rates_for(state_.cma_distribution(), state_.size / run.steps_per_generation, run.generations_per_step);
  rated_run_ = run.runs;
  const CmaUpdate job{batch_of(state_.next, rows), rates_, (run.run_generations + 1) % run.generations_per_step == 0,
                      state_.schedule.record()};
  dispatch(ctx_, [&](auto backend) { run_cma(backend, job); });
}

CmaStatus CmaEs::status() const {
  return dispatch(ctx_, [&](auto backend) { return read_back(backend, state_.cma_status.data); });
}

}  // namespace incerta::inline evolution
