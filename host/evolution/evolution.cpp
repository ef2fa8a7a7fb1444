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

// Batches depend on the population alone, so a fitness sees the same ones whatever the thread count.
// Small populations still give many, since their fitness may be costly.
Index batch_size_for(const Context& ctx, const PopulationState& state, std::optional<Index> asked) {
  require_device(ctx, "the population", state.best.device);
  require_between("batch_size", asked.value_or(1), 1, INT32_MAX);
  if (ctx.backend() == Backend::cuda) return state.size;
  return asked.value_or(std::clamp<Index>(std::min(cached_words / state.space.words(), state.size / 32), 1, 512));
}

}  // namespace

Evolution::Evolution(Context& ctx, PopulationState& state, const EvolveOptions& options, BroodStep repair,
                     Communicator* communicator)
    : ctx_(ctx),
      state_(state),
      batch_size_(batch_size_for(ctx, state, options.batch_size)),
      recipe_(state, options),
      succession_(ctx, state, recipe_),
      repair_(std::move(repair)),
      communicator_(communicator) {
  require(options.seed.value_or(state.seed) == state.seed, "[[seed]] is not the one that the population was made with");
  if (communicator_ != nullptr && communicator_->size() > 1) exchange_.emplace(*communicator_);
  if (repair_) repairs_.emplace(ctx, Checks::immediate);
}

Brood Evolution::unborn() const {
  if (state_.evaluations == 0) return {state_.next, {0, state_.size}, 0};
  return {state_.next, recipe_.children(), state_.generations + 1};
}

// Waits for its check, so that a refused fitness leaves the generation that caused it for the caller to inspect.
const Index* Evolution::build_wheel(Scratch::Frame& frame) {
  auto* wheel = frame.take<Index>(state_.size);
  auto* leader = frame.take<Candidate>(1);
  const Merit* merits = state_.current.merits.data;
  const FaultCheck check(ctx_, Checks::immediate);
  const double widest = std::ldexp(1, 62 - static_cast<int>(std::bit_width(static_cast<Word>(state_.size))));
  dispatch(ctx_, [&](auto backend) {
    reduce_indices(backend, state_.size, Nominate{merits}, leader);
    for_each_index(backend, state_.size,
                   SizeSlot{recipe_.variation.islands, merits, leader, widest, wheel, check.sink()});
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
        permute(backend, {PermutationJob::Task::breed, breeding, rows, nullptr, {}});
      } else {
        breed(backend, breeding, rows);
      }
    });
  });
}

void Evolution::bear(const BroodStep& evaluate) {
  const Brood all{state_.next, exchange_ ? share_of(communicator_->rank()) : unborn().rows, unborn().number};
  Scratch::Frame frame(ctx_.state().scratch);
  Variation variation = recipe_.variation;
  variation.generation = static_cast<std::uint32_t>(all.number);
  variation.merits = state_.current.merits.data;
  variation.habits = state_.current.habits.data;
  variation.trial_habits = state_.next.habits.data;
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
  const auto deliver = [&](Context& worker, Index batch) {
    const Range piece = piece_of(all.rows.count, batch_size_, batch);
    const Brood brood{all.generation, {all.rows.first + piece.first, piece.count}, all.number};
    if (all.number > 0 && !small) breed_rows(worker, variation, brood.rows);
    dispatch(worker, [&](auto backend) {
      if (repairs_) {
        repair_(worker, brood);
        state_.check(worker, brood.generation, brood.rows, repairs_->sink(state_.space.genes));
      }
      set_zero(backend, brood.generation.violations.data + brood.rows.first, brood.rows.count);
      const View<double, 2> objectives = brood.generation.objectives.slice(0, brood.rows.first, brood.rows.count);
      set_bytes(backend, objectives.data, 0xFF, static_cast<std::size_t>(objectives.size()) * sizeof(double));  // NaN
      evaluate(worker, brood);
    });
  };
  const Index batches = ceil_div(all.rows.count, batch_size_);
  if (all.number > 0 && small && batches > 0) breed_rows(ctx_, variation, all.rows);
  for_each_batch(ctx_, batches, deliver, small ? Runs::alike : Runs::unrelated);
  if (repairs_ && ctx_.backend() == Backend::cpu) repairs_->verify();
}

Range Evolution::share_of(int rank) const {
  const Range all = unborn().rows;
  const Index first = all.count * rank / communicator_->size();
  return {all.first + first, all.count * (rank + 1) / communicator_->size() - first};
}

void Evolution::pool_shares() {
  if (!exchange_) return;
  DeviceExchange& exchange = *exchange_;
  const auto pool = [&](auto* values, Index width) {
    const auto bytes_of = [&](Range rows) {
      return std::as_writable_bytes(std::span(values + rows.first * width, rows.count * width));
    };
    for (int rank = 0; rank < communicator_->size(); ++rank) {
      if (rank != communicator_->rank())
        exchange.sends[rank] = bytes_of(share_of(communicator_->rank())),
        exchange.receives[rank] = bytes_of(share_of(rank));
    }
    dispatch(ctx_, [&](auto backend) { exchange.exchange(backend, ctx_.device()); });
  };
  const Individuals born = state_.next.rows();
  pool(born.genomes, born.words), pool(born.objectives, born.goals), pool(born.violations, 1), pool(born.merits, 1);
  if (recipe_.variation.differential) pool(born.habits, 1);
}

void Evolution::appraise(Context& ctx, const Brood& brood) const {
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, brood.rows.count, Appraise{recipe_.judge(), brood.generation.rows(), brood.rows.first});
  });
}

EvolveProgress Evolution::progress(bool with_census) {
  if (repairs_) repairs_->verify();
  Record record{};
  Census census{};
  dispatch(ctx_, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    if (with_census) {
      auto* counted = frame.take<Census>(1);
      reduce_indices(backend, state_.size, CountIndividual{{state_.current.rows(), recipe_.judge().sign}}, counted);
      copy_values(backend, counted, &census, 1);
    }
    record = read_back(backend, state_.record(state_.generations));
  });
  return {state_.generations,
          state_.evaluations,
          record.merit > 0 ? record.fitness : not_a_number,
          record.violation,
          record.generation,
          census.leader.merit > 0 ? census.leader_fitness : not_a_number,
          census.sum / static_cast<double>(census.finite),
          census.feasible};
}

}  // namespace incerta::inline evolution
