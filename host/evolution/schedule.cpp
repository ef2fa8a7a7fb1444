// The constants here were chosen on BBOB's functions of ten variables.

#include "host/evolution/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace incerta::inline evolution {
namespace {

constexpr double usual_deviation = 0.1;
constexpr Index greatest_count = Index{1} << 40;

Index usual_samples(Index genes) { return 4 + static_cast<Index>(3 * std::log(static_cast<double>(genes))); }

// Whoever asks for a large population wants large batches, so its generations are never split.
Index steps_of(Index rows, Index individuals) {
  constexpr Index largest_split_population = 1000;
  return individuals > largest_split_population ? 1 : larger<Index>(1, individuals / rows);
}

}  // namespace

bool Schedule::fits(Index individuals) const {
  const auto is_count = [](Index value) { return value >= 0 && value <= greatest_count; };
  const Index counts[] = {turn_left,
                          steps_done,
                          breeding.generations,
                          breeding.drawn_at,
                          sampling.runs,
                          sampling.generations,
                          sampling.run_generations,
                          breeding.improved_at,
                          sampling.large_samples,
                          sampling.generations_per_step,
                          breeding.steps_per_generation};
  const Index most_steps = larger<Index>(1, individuals / 4);
  return std::ranges::all_of(counts, is_count) && std::ranges::all_of(sampling.regime_generations, is_count) &&
         source >= Source::breeding && source <= Source::sampling && sampling.regime >= Regime::large &&
         sampling.regime <= Regime::local && sampling.origin >= CmaOrigin::population &&
         sampling.origin <= CmaOrigin::best && sampling.steps_per_generation >= 1 &&
         sampling.steps_per_generation <= most_steps && breeding.steps_per_generation <= most_steps &&
         sampling.generations_per_step >= 1 && steps_done < steps() && sampling.deviation >= 0 &&
         sampling.deviation <= 1 && (source != Source::sampling || sampling.runs > 0);
}

// A population that has settled may yet drift off a plateau, and mutation may yet find a rare gain. Waiting as long
// again as its gains took wastes at most half of a run.
void Schedule::review_breeding(const GenerationSummary& summary, const Methods& methods) {
  constexpr Index least_patience = 20;
  breeding.record = larger(breeding.record, summary.best_key);
  if (!has_settled(breeding.best, summary.best_key, record())) breeding.improved_at = breeding.generations;
  breeding.best = larger(breeding.best, summary.best_key);
  const Index stalled = breeding.generations - breeding.improved_at;
  const Index gaining = breeding.improved_at - breeding.drawn_at;
  const Index patience = larger(least_patience, methods.mutates ? gaining : 0);
  breeding.has_converged = methods.restarts && summary.is_settled && stalled * steps() >= patience ? 1 : 0;
}

void Schedule::review_sampling(const CmaStatus& status, const Methods& methods, Index genes, Index individuals,
                               std::uint64_t seed) {
  // To polish breeding's best does not put sampling ahead.
  FitnessKey& credited = sampling.is_polishing != 0 ? breeding.record : sampling.record;
  credited = larger(credited, status.best);
  if (status.has_ended == 0 || !methods.restarts) return;

  // The regime that is furthest behind its share of the generations goes next.
  constexpr double shares[] = {1, 0.5, 0.2};
  Index* spent = sampling.regime_generations;
  spent[static_cast<int>(sampling.regime)] += sampling.run_generations;
  const auto load = [&](Regime regime) {
    return static_cast<double>(spent[static_cast<int>(regime)]) / shares[static_cast<int>(regime)];
  };
  sampling.regime = std::ranges::min({Regime::small, Regime::local, Regime::large}, {}, load);
  sampling.is_polishing = sampling.regime == Regime::local && breeding.record > sampling.record ? 1 : 0;

  constexpr Index growth = 3;
  const CmaOrigin best = record() > 0 ? CmaOrigin::best : CmaOrigin::anywhere;
  RandomStream random(seed, 0, static_cast<std::uint32_t>(sampling.runs), restart_stream);
  const double narrowing = std::pow(10, -random.uniform());
  if (sampling.regime == Regime::large) {
    // More samples than this were seldom a gain, and a run of them must not take all of a long search.
    constexpr Index greatest_growth = 1000;
    const Index least = larger(usual_samples(genes), individuals / steps_of(usual_samples(genes), individuals));
    const Index grown = growth * larger(least, sampling.large_samples);
    sampling.large_samples = grown <= greatest_growth * usual_samples(genes) ? grown : least;
    plan_run(sampling.large_samples, usual_deviation, best, individuals);
  } else if (sampling.regime == Regime::small) {
    plan_run(usual_samples(genes), usual_deviation * narrowing, CmaOrigin::anywhere, individuals);
  } else {
    plan_run(growth * usual_samples(genes), usual_deviation * narrowing * narrowing, best, individuals);
  }
}

void Schedule::plan_run(Index samples, double deviation, CmaOrigin origin, Index individuals) {
  ++sampling.runs;
  sampling.is_new = 1;
  sampling.run_generations = 0;
  sampling.deviation = deviation;
  sampling.origin = origin;
  sampling.steps_per_generation = steps_of(samples, individuals);
  sampling.generations_per_step = larger<Index>(1, (samples + individuals / 2) / individuals);
}

void Schedule::plan_breeders(Index genes, Index individuals) {
  constexpr Index fewest_breeders = 20;
  Index& steps = breeding.steps_per_generation;
  steps = steps == 0 ? steps_of(larger(fewest_breeders, 5 * genes / 2), individuals) : larger<Index>(1, steps - 1);
}

// CMA-ES goes first, since it is several times faster wherever it succeeds. If it stops or is slow, breeding gets long
// enough to show its worth, and from then on whichever has found the best gets four fifths of the generations.
bool Schedule::is_breeding_due(Index genes, Index individuals) const {
  constexpr Index head_start_runs = 2;
  constexpr Index head_start_per_gene = 1500;
  constexpr Index trial_per_gene = 500;
  constexpr Index lead = 4;
  if (sampling.runs <= head_start_runs && sampling.generations < head_start_per_gene * genes / individuals)
    return false;
  if (breeding.generations < trial_per_gene * genes / individuals)
    return breeding.generations < lead * sampling.generations;
  return breeding.record > sampling.record ? breeding.generations < lead * sampling.generations
                                           : lead * breeding.generations < sampling.generations;
}

void Schedule::begin_turn(const Methods& methods, Backend backend, Index genes, Index individuals) {
  if (methods.samples && sampling.runs == 0)
    plan_run(usual_samples(genes), usual_deviation, CmaOrigin::population, individuals);
  const bool breeds = methods.are_shared() ? is_breeding_due(genes, individuals) : methods.breeds;
  source = !breeds ? Source::sampling : breeding.has_converged != 0 ? Source::redrawing : Source::breeding;
  // The end of a turn reads every key, and waits for a device.
  constexpr Index long_turn = 4;
  turn_left = (methods.samples ? 1 : long_turn) * (backend == Backend::cuda ? long_turn : 1);
  if (source != Source::redrawing) return;
  turn_left = 1;
  breeding = {.generations = breeding.generations,
              .drawn_at = breeding.generations,
              .improved_at = breeding.generations,
              .record = breeding.record,
              .steps_per_generation = breeding.steps_per_generation};
}

}  // namespace incerta::inline evolution
