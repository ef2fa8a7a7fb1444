#include "host/evolution/evolution.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/core/sort_scan.hpp"
#include "kernels/evolution/permutation.hpp"

namespace incerta::inline evolution {
namespace {

constexpr Index cached_words = Index{16} << 10;
constexpr Index fewest_batches = 32;
constexpr Index largest_default_batch = 512;

// Batches depend on the population alone, so a fitness sees the same ones whatever the thread count.
// Small populations still give many, since their fitness may be costly.
Index batch_size_for(const Context& ctx, const PopulationState& state, std::optional<Index> asked) {
  require_device(ctx, "the population", state.best.device);
  require_between("batch_size", asked.value_or(1), 1, INT32_MAX);
  if (ctx.backend() == Backend::cuda) return state.size;
  return asked.value_or(std::clamp<Index>(std::min(cached_words / state.space.words(), state.size / fewest_batches), 1,
                                          largest_default_batch));
}

}  // namespace

Evolution::Evolution(Context& ctx, PopulationState& state, const EvolveOptions& options, OffspringStep repair,
                     Communicator* communicator)
    : ctx_(ctx),
      state_(state),
      batch_size_(batch_size_for(ctx, state, options.batch_size)),
      options_(state, options),
      survivor_selection_(ctx, state, options_),
      repair_(std::move(repair)),
      communicator_(communicator) {
  require(options.seed.value_or(state.seed) == state.seed, "[[seed]] is not the one that the population was made with");
  if (communicator_ != nullptr && communicator_->size() > 1) exchange_.emplace(*communicator_);
  if (repair_) repair_check_.emplace(ctx, Checks::immediate);
}

Offspring Evolution::next_offspring() const {
  if (state_.evaluations == 0) return {state_.next, {0, state_.size}, 0};
  return {state_.next, options_.children(), state_.generations + 1};
}

// Builds the roulette wheel, and waits for the check of the fitnesses, so that a refused one leaves its generation for
// the caller to inspect.
const Index* Evolution::build_wheel(Scratch::Frame& frame) {
  auto* wheel = frame.take<Index>(state_.size);
  auto* fittest = frame.take<Candidate>(1);
  const FitnessKey* keys = state_.current.keys.data;
  const FaultCheck check(ctx_, Checks::immediate);
  const double widest = std::ldexp(1, 62 - static_cast<int>(std::bit_width(static_cast<Word>(state_.size))));
  dispatch(ctx_, [&](auto backend) {
    reduce_indices(backend, state_.size, ArgMax{keys}, fittest);
    for_each_index(backend, state_.size,
                   RouletteSlot{.islands = options_.variation.islands,
                                .keys = keys,
                                .fittest = fittest,
                                .widest = widest,
                                .slots = wheel,
                                .faults = check.sink()});
    inclusive_sum(backend, wheel, state_.size);
  });
  check.verify();
  return wheel;
}

void Evolution::breed_rows(Context& ctx, const Variation& variation, Range rows) const {
  dispatch(ctx, [&](auto backend) {
    with_gene_type(state_.space.type, [&]<class Gene>(Gene /*type*/) {
      const Breeding<Gene> breeding{variation, state_.current.genes<Gene>().data, state_.next.genes<Gene>().data};
      if constexpr (std::is_same_v<Gene, Item>) {
        permute(backend, {.task = PermutationJob::Task::breed,
                          .breeding = breeding,
                          .rows = rows,
                          .workspace = nullptr,
                          .faults = {}});
      } else {
        breed(backend, breeding, rows);
      }
    });
  });
}

void Evolution::breed_and_evaluate(const OffspringStep& evaluate) {
  const Offspring all{state_.next, exchange_ ? share_of(communicator_->rank()) : next_offspring().rows,
                      next_offspring().number};
  Scratch::Frame frame(ctx_.state().scratch);
  Variation variation = options_.variation;
  variation.generation = static_cast<std::uint32_t>(all.number);
  variation.keys = state_.current.keys.data;
  variation.jde = state_.current.jde.data;
  variation.trial_jde = state_.next.jde.data;
  if (all.number > 0 &&
      (variation.selection == Selection::roulette || variation.selection == Selection::stochastic_universal))
    variation.wheel = build_wheel(frame);

  // Repair works on a copy of the first generation, so that asking twice or failing changes nothing.
  if (all.number == 0) {
    dispatch(ctx_, [&](auto backend) {
      copy_values(backend, state_.current.genomes.data, state_.next.genomes.data, state_.next.genomes.size());
    });
  }
  // A batch is evaluated while it is still in cache. A population that all fits there is bred in one go.
  const bool small = state_.size * state_.space.words() <= cached_words;
  const auto process_batch = [&](Context& worker, Index batch) {
    const Range piece = piece_of(all.rows.count, batch_size_, batch);
    const Offspring offspring{all.generation, {all.rows.first + piece.first, piece.count}, all.number};
    if (all.number > 0 && !small) breed_rows(worker, variation, offspring.rows);
    dispatch(worker, [&](auto backend) {
      if (repair_check_) {
        repair_(worker, offspring);
        state_.check(worker, offspring.generation, offspring.rows, repair_check_->sink(state_.space.genes));
      }
      set_zero(backend, offspring.generation.violations.data + offspring.rows.first, offspring.rows.count);
      const View<double, 2> objectives =
          offspring.generation.objectives.slice(0, offspring.rows.first, offspring.rows.count);
      set_bytes(backend, objectives.data, 0xFF, static_cast<std::size_t>(objectives.size()) * sizeof(double));  // NaN
      evaluate(worker, offspring);
    });
  };
  const Index batches = ceil_div(all.rows.count, batch_size_);
  if (all.number > 0 && small && batches > 0) breed_rows(ctx_, variation, all.rows);
  for_each_batch(ctx_, batches, process_batch, small ? Runs::alike : Runs::unrelated);
  if (repair_check_ && ctx_.backend() == Backend::cpu) repair_check_->verify();
}

Range Evolution::share_of(int rank) const {
  const Range all = next_offspring().rows;
  const Index first = all.count * rank / communicator_->size();
  return {all.first + first, all.count * (rank + 1) / communicator_->size() - first};
}

void Evolution::all_gather() {
  if (!exchange_) return;
  DeviceExchange& exchange = *exchange_;
  const auto gather = [&](auto* values, Index width) {
    const auto bytes_of = [&](Range rows) {
      return std::as_writable_bytes(std::span(values + rows.first * width, rows.count * width));
    };
    for (int rank = 0; rank < communicator_->size(); ++rank) {
      if (rank == communicator_->rank()) continue;
      exchange.sends[rank] = bytes_of(share_of(communicator_->rank()));
      exchange.receives[rank] = bytes_of(share_of(rank));
    }
    dispatch(ctx_, [&](auto backend) { exchange.exchange(backend, ctx_.device()); });
  };
  const Individuals offspring = state_.next.rows();
  gather(offspring.genomes, offspring.words);
  gather(offspring.objectives, offspring.goals);
  gather(offspring.violations, 1);
  gather(offspring.keys, 1);
  if (options_.variation.differential) gather(offspring.jde, 1);
}

void Evolution::compute_keys(Context& ctx, const Offspring& offspring) const {
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, offspring.rows.count,
                   ComputeFitnessKey{options_.encoder(), offspring.generation.rows(), offspring.rows.first});
  });
}

EvolveProgress Evolution::progress(bool with_stats) {
  if (repair_check_) repair_check_->verify();
  BestSoFar best{};
  GenerationStats stats{};
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    if (with_stats) {
      auto* counted = frame.take<GenerationStats>(1);
      reduce_indices(backend, state_.size, IndividualStats{{state_.current.rows(), options_.encoder().sign}}, counted);
      copy_values(backend, counted, &stats, 1);
    }
    best = read_back(backend, state_.best_so_far_at(state_.generations));
  });
  return {.generations = state_.generations,
          .evaluations = state_.evaluations,
          .fitness = best.key > 0 ? best.fitness : not_a_number,
          .violation = best.violation,
          .improved_in = best.generation,
          .current_best = stats.fittest.key > 0 ? stats.best_fitness : not_a_number,
          .mean = stats.sum / static_cast<double>(stats.finite),
          .feasible = stats.feasible};
}

}  // namespace incerta::inline evolution
