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
Index default_batch_size(const PopulationState& state, Index rows) {
  const Index evenly = (rows < state.size / 2 ? rows : state.size) / fewest_batches;
  return std::clamp<Index>(std::min(cached_words / state.space.words(), evenly), 1, largest_default_batch);
}

std::optional<Index> stated_batch_size(const Context& ctx, const PopulationState& state, std::optional<Index> asked) {
  require_device(ctx, "the population", state.best.device);
  require_between("batch_size", asked.value_or(1), 1, INT32_MAX);
  return ctx.backend() == Backend::cuda ? state.size : asked;
}

}  // namespace

Evolution::Evolution(Context& ctx, PopulationState& state, const EvolveOptions& options, OffspringStep repair,
                     Communicator* communicator)
    : ctx_(ctx),
      state_(state),
      batch_size_(stated_batch_size(ctx, state, options.batch_size)),
      options_(state, options),
      survivor_selection_(ctx, state, options_),
      repair_(std::move(repair)),
      communicator_(communicator) {
  require(options.seed.value_or(state.seed) == state.seed, "[[seed]] is not the one that the population was made with");
  if (communicator_ != nullptr && communicator_->size() > 1) exchange_.emplace(*communicator_);
  // No repair can leave a space of bits that fill their words.
  const bool is_any_genome_valid = state.space.type == GeneType::bits && state.space.genes % 64 == 0;
  if (repair_ && !is_any_genome_valid) repair_check_.emplace(ctx, Checks::immediate);
  if (options_.methods.samples) cma_es_.emplace(ctx, state, options_.is_cma_diagonal);
  if (options_.methods.are_shared()) state.allocate(ctx, state.breeders, options_.goals());
  follow_options();
}

// A call may name another algorithm than the last. That one goes on from the current generation.
void Evolution::follow_options() {
  Schedule& schedule = state_.schedule;
  const Methods& methods = options_.methods;
  schedule.splits = methods.splits ? 1 : 0;
  const bool changes_breeders = methods.are_shared() != schedule.is_shared();
  if (!methods.are_shared()) schedule.breeding.steps_per_generation = 0;
  if (!methods.restarts) schedule.breeding.has_converged = 0;
  const bool is_allowed = schedule.source == Source::sampling    ? methods.samples
                          : schedule.source == Source::redrawing ? methods.breeds && methods.restarts
                                                                 : methods.breeds;
  if (state_.evaluations > 0 && (!is_allowed || changes_breeders || schedule.turn_left == 0)) begin_turn();
}

Offspring Evolution::next_offspring() const {
  if (state_.evaluations == 0) return {state_.next, {0, state_.size}, 0};
  const Schedule& schedule = state_.schedule;
  const bool is_whole = schedule.source == Source::breeding && !options_.methods.are_shared();
  return {state_.next, is_whole ? options_.children() : schedule.step_rows(state_.size), state_.generations + 1};
}

bool Evolution::advance() {
  const auto [next, rows, number] = next_offspring();
  Schedule& schedule = state_.schedule;
  const bool has_parents = number > 0 && schedule.source == Source::breeding;
  const bool is_step = schedule.source == Source::sampling || (has_parents && options_.methods.are_shared());
  if (schedule.source == Source::sampling) {
    survivor_selection_.record(rows, number);
    cma_es_->update(rows);
  } else if (is_step) {
    survivor_selection_.replace_breeders(rows, number);
  } else {
    survivor_selection_.advance(rows, number, has_parents);
  }
  state_.evaluations += rows.count;
  if (is_step && ++schedule.steps_done < schedule.steps()) return false;
  if (is_step) std::swap(state_.current, state_.next);
  state_.generations = number;
  state_.objective_spec = options_.objective_spec;
  end_generation();
  return true;
}

void Evolution::end_generation() {
  Schedule& schedule = state_.schedule;
  const Methods& methods = options_.methods;
  schedule.end_generation();
  if (methods.are_shared() && (schedule.source == Source::redrawing || state_.generations == 0)) choose_breeders();
  if (--schedule.turn_left > 0) return;
  if (schedule.source == Source::sampling) {
    schedule.review_sampling(cma_es_->status(), methods, state_.space.genes, state_.size, state_.seed);
  } else if (methods.restarts || methods.are_shared()) {
    schedule.review_breeding(summary(larger<FitnessKey>(schedule.record(), 1)), methods);
  }
  begin_turn();
}

void Evolution::choose_breeders() {
  state_.schedule.plan_breeders(state_.space.genes, state_.size);
  survivor_selection_.choose_breeders();
}

void Evolution::begin_turn() {
  if (options_.methods.are_shared() && !state_.schedule.is_shared()) choose_breeders();
  state_.schedule.steps_done = 0;
  state_.schedule.begin_turn(options_.methods, ctx_.backend(), state_.space.genes, state_.size);
}

GenerationSummary Evolution::summary(FitnessKey record) {
  return dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* result = frame.take<GenerationSummary>(1);
    const bool of_breeders = record > 0 && options_.methods.are_shared();
    summarize(backend, {.rows = (of_breeders ? state_.breeders : state_.current).rows(),
                        .individuals = of_breeders ? state_.schedule.breeders(state_.size) : state_.size,
                        .sign = options_.encoder().sign,
                        .record = record,
                        .best_so_far = state_.best_so_far.data,
                        .summary = result});
    return read_back(backend, result);
  });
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

// Breeders that are apart see each step as a generation of their own, with its own seed.
Variation Evolution::variation_for(const Offspring& step) const {
  const bool is_apart = options_.methods.are_shared();
  Variation variation = options_.variation;
  variation.generation = static_cast<std::uint32_t>(step.number);
  variation.keys = parents().keys.data;
  variation.jde = parents().jde.data;
  variation.offspring = state_.next.rows().from(is_apart ? step.rows.first : 0);
  if (!is_apart) return variation;
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  variation.seed += golden_ratio * state_.schedule.steps_done;
  variation.islands.individuals = static_cast<std::uint32_t>(state_.schedule.breeders(state_.size));
  variation.tournament_size = greedy_tournament_size(variation.islands.individuals);
  return variation;
}

void Evolution::breed_rows(Context& ctx, const Variation& variation, Range rows) const {
  rows.first -= variation.offspring.keys - state_.next.keys.data;
  dispatch(ctx, [&](auto backend) {
    with_gene_type(state_.space.type, [&]<class Gene>(Gene /*type*/) {
      const Breeding<Gene> breeding{variation, parents().genes<Gene>().data,
                                    reinterpret_cast<Gene*>(variation.offspring.genomes)};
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

// Repair works on a copy of the first generation, so that asking twice or failing changes nothing.
void Evolution::write_unbred_rows(Range rows) {
  if (state_.schedule.source == Source::sampling) return cma_es_->sample(rows);
  const Individuals next = state_.next.rows();
  if (state_.evaluations > 0) state_.draw(ctx_, state_.next, rows, state_.generations + 1);
  dispatch(ctx_, [&](auto backend) {
    if (state_.evaluations == 0)
      copy_values(backend, state_.current.genomes.data, next.genomes, state_.size * next.words);
    set_zero(backend, next.violations, state_.size);
    set_zero(backend, next.jde, state_.size);
    set_bytes(backend, next.objectives, 0xFF,
              static_cast<std::size_t>(state_.size * next.goals) * sizeof(double));  // NaN
  });
}

void Evolution::breed_and_evaluate(const OffspringStep& evaluate) {
  const Offspring all{state_.next, exchange_ ? share_of(communicator_->rank()) : next_offspring().rows,
                      next_offspring().number};
  const bool breeds = all.number > 0 && state_.schedule.source == Source::breeding;
  Scratch::Frame frame(ctx_.state().scratch);
  Variation variation = variation_for(next_offspring());
  if (breeds && (variation.selection == Selection::roulette || variation.selection == Selection::stochastic_universal))
    variation.wheel = build_wheel(frame);
  if (!breeds) write_unbred_rows(all.rows);

  // A batch is evaluated while it is still in cache. A population that all fits there is bred in one go.
  const bool small = state_.size * state_.space.words() <= cached_words;
  const Index batch_size = batch_size_.value_or(default_batch_size(state_, next_offspring().rows.count));
  const auto process_batch = [&](Context& worker, Index batch) {
    const Range piece = piece_of(all.rows.count, batch_size, batch);
    const Offspring offspring{all.generation, {all.rows.first + piece.first, piece.count}, all.number};
    if (breeds && !small) breed_rows(worker, variation, offspring.rows);
    dispatch(worker, [&](auto /*backend*/) {
      if (repair_) repair_(worker, offspring);
      if (repair_check_)
        state_.check(worker, offspring.generation, offspring.rows, repair_check_->sink(state_.space.genes));
      evaluate(worker, offspring);
    });
  };
  const Index batches = ceil_div(all.rows.count, batch_size);
  if (breeds && small && batches > 0) breed_rows(ctx_, variation, all.rows);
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
  gather(offspring.jde, 1);
}

EvolveProgress Evolution::progress(bool with_stats) {
  if (repair_check_) repair_check_->verify();
  const auto read_best = [&](auto backend) { return read_back(backend, state_.best_so_far.data); };
  const GenerationSummary now = with_stats ? summary(0) : GenerationSummary{dispatch(ctx_, read_best), {}, 0, false};
  const BestSoFar& best = now.best_so_far;
  const GenerationStats& stats = now.stats;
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
