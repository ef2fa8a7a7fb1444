#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/core/arguments.hpp"
#include "host/core/budget.hpp"
#include "host/networks/candidate_trainer.hpp"
#include "incerta/evolution.hpp"

namespace incerta {
namespace {

// A genetic algorithm, with random search as its baseline: each newly evolved candidate is followed by a random one.
class HyperparameterSearch {
 public:
  HyperparameterSearch(Context& ctx, CandidateTrainer& trainer, const TuneOptions& options)
      : trainer_(trainer),
        options_(options),
        random_genomes_(download(ctx, Population(ctx, space_, 20 * options.candidates, ~options.seed).genomes())) {}

  Stop run(Context& ctx) {
    const Index size = std::clamp<Index>(options_.candidates / 5, 4, 24);
    Population population(ctx, space_, size, options_.seed);
    evolve<double>(ctx, [&](Context& worker, const Batch<double>& batch) { score(worker, batch); }, population,
                   {.generations = 100 * options_.candidates,
                    .goals = std::vector(options_.prefer_small ? 2 : 1, Goal::minimize),
                    .algorithm = Algorithm::genetic,
                    .crossover = Crossover::uniform,
                    .mutation_index = 1,
                    .mutation_rate = 0.2,
                    .survival = Survival::best,
                    .restarts = false,
                    .batch_size = size,
                    .progress = [&](const EvolveProgress& /*now*/) { return has_budget(); }});
    return budget_.stopped_by().value_or(Stop::finished);
  }

 private:
  bool has_budget() { return budget_.allows(evolved_, options_.progress) || evolved_ == 0; }

  void train_random_candidate(Context& ctx) {
    for (; next_random_ < random_genomes_.size(); next_random_ += space_.lower.size()) {
      const Index index = trainer_.train(ctx, &random_genomes_[next_random_]);
      if (trainer_.candidates[index].random) continue;
      trainer_.candidates[index].random = true;
      return;
    }
  }

  // A new genome that comes after the budget is spent keeps NaN objectives.
  void score(Context& ctx, const Batch<double>& batch) {
    const std::vector<double> genomes = download(ctx, batch.genomes);
    std::vector<double> objectives(batch.objectives.size(), not_a_number);
    for (Index row = 0; row < batch.genomes.shape[0]; ++row) {
      const double* genome = &genomes[row * batch.genomes.shape[1]];
      std::optional<Index> index = trainer_.find(genome);
      if (!index || !trainer_.candidates[*index].evolved) {
        if (!has_budget()) continue;
        index = trainer_.train(ctx, genome);
        trainer_.candidates[*index].evolved = true;
        ++evolved_;
        if (options_.random_search) train_random_candidate(ctx);
      }
      const TunedCandidate& candidate = trainer_.candidates[*index];
      objectives[row * batch.objectives.shape[1]] = candidate.validation_nll;
      if (options_.prefer_small) objectives[2 * row + 1] = std::log(static_cast<double>(candidate.parameters));
    }
    copy(ctx, View<const double, 2>(objectives.data(), batch.objectives.shape), batch.objectives);
  }

  CandidateTrainer& trainer_;
  const TuneOptions& options_;
  const Space<double> space_ = CandidateTrainer::space();
  std::vector<double> random_genomes_;
  std::size_t next_random_ = 0;
  Budget budget_{options_.seconds, options_.candidates};
  Index evolved_ = 0;
};

// The Pareto front of size and validation loss, smallest first, among the candidates with `mark`, or all if it is null.
std::vector<Index> pareto_front(const std::vector<TunedCandidate>& candidates, bool TunedCandidate::*mark) {
  std::vector<Index> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](Index i) { return std::pair(candidates[i].parameters, candidates[i].validation_nll); });
  std::vector<Index> front;
  for (const Index i : order) {
    if (mark != nullptr && !(candidates[i].*mark)) continue;
    if (front.empty() || candidates[i].validation_nll < candidates[front.back()].validation_nll) front.push_back(i);
  }
  return front;
}

// The best candidate; or with `prefer_small`, the smallest within one standard error of it.
Index choose_among(const CandidateTrainer& trainer, bool TunedCandidate::*mark, bool prefer_small) {
  const std::vector<Index> front = pareto_front(trainer.candidates, mark);
  const Index best = front.back();
  return *std::find_if(front.begin(), front.end() - 1, [&](Index i) {
    return prefer_small && trainer.candidates[i].validation_nll - trainer.candidates[best].validation_nll <=
                               trainer.standard_error(i, best);
  });
}

}  // namespace

TuneResult tune_network(Context& ctx, const Input<2>& inputs, const Input<1>& targets, const NetworkSpec& base,
                        const TuneOptions& options) {
  require_between("candidates", options.candidates, 1, 10'000);
  CandidateTrainer trainer(ctx, inputs, targets, base, options);

  TuneResult result;
  result.stopped_by = HyperparameterSearch(ctx, trainer, options).run(ctx);
  result.best_evolved = choose_among(trainer, &TunedCandidate::evolved, options.prefer_small);
  if (options.random_search) result.best_random = choose_among(trainer, &TunedCandidate::random, options.prefer_small);
  result.best = choose_among(trainer, nullptr, options.prefer_small);
  result.front = pareto_front(trainer.candidates, nullptr);
  result.candidates = std::move(trainer.candidates);
  const TunedCandidate& best = result.candidates[result.best];
  result.fit = fit_network(ctx, inputs, targets, best.spec, best.fit);
  return result;
}

}  // namespace incerta
