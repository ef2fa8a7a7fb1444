#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/evolution/population.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/core/sort_scan.hpp"
#include "kernels/evolution/breed.hpp"

namespace incerta {
namespace {

// Batches depend on the population alone, so a fitness sees the same ones whatever the thread count.
// Small populations still give many, since their fitness may be costly.
Index batch_size(Cpu /*cpu*/, Index size, Index genome_bytes) {
  return std::clamp<Index>(std::min((Index{64} << 10) / genome_bytes, size / 32), 1, 512);
}
[[maybe_unused]] Index batch_size(Cuda /*cuda*/, Index size, Index /*genome_bytes*/) { return size; }

template <class Gene, class Backend>
class Evolution {
 public:
  using State = typename Population<Gene>::State;

  Evolution(Context& ctx, Backend backend, const Fitness<Gene>& fitness, State& state, const EvolveOptions& options)
      : ctx_(ctx),
        backend_(backend),
        fitness_(fitness),
        state_(state),
        options_(options),
        width_(state.bounds().width()) {}

  EvolveResult<Gene> run() {
    if (!state_.goal) evaluate_first_generation();
    for (Index bred = 0; bred < options_.generations; ++bred) {
      next_generation();
      if (options_.progress && !options_.progress(progress())) break;
    }
    const EvolveProgress last = progress();
    if (std::isnan(last.fitness)) throw Error(ErrorCode::invalid_data, "the fitness of every individual is NaN");
    return {last, download(ctx_, state_.best)};
  }

 private:
  void evaluate_first_generation() {
    for_each_run({0, state_.size}, [&](Context& worker, Range rows) { evaluate(worker, state_.current, rows, 0); });
    update_record(state_.next, state_.current);
    state_.evaluations = state_.size;
    state_.goal = options_.goal;
  }

  void next_generation() {
    Scratch::Frame frame(backend_.scratch);
    const Breeding<Gene> breeding = plan(options_.selection == Selection::roulette ? build_wheel(frame) : nullptr);
    keep_elites(frame);
    // On the CPU a batch is evaluated while it is still in cache.
    const Range children{options_.elites, state_.size - options_.elites};
    for_each_run(children, [&](Context& worker, Range rows) {
      breed(with_scratch(backend_, worker.state().scratch), breeding, rows);
      evaluate(worker, state_.next, rows, state_.generations + 1);
    });
    update_record(state_.current, state_.next);
    std::swap(state_.current, state_.next);
    ++state_.generations;
    state_.evaluations += children.count;
  }

  template <class Body>
  void for_each_run(Range rows, const Body& body) {
    const Index length = batch_size(backend_, state_.size, width_ * Index{sizeof(Gene)});
    for_each_batch(ctx_, ceil_div(rows.count, length), [&](Context& worker, Index batch) {
      const Range piece = piece_of(rows.count, length, batch);
      body(worker, {rows.first + piece.first, piece.count});
    });
  }

  void evaluate(Context& worker, const Generation<Gene>& generation, Range rows, Index number) const {
    fitness_(worker, {generation.genomes.slice(0, rows.first, rows.count),
                      generation.fitness.slice(0, rows.first, rows.count), rows.first, number, state_.seed});
  }

  [[nodiscard]] Merits merits_of(const Generation<Gene>& generation) const {
    return {generation.fitness.data, options_.goal == Goal::maximize ? 1.0 : -1.0};
  }

  void update_record(const Generation<Gene>& before, const Generation<Gene>& after) {
    reduce_indices(backend_, state_.size, Nominate{merits_of(after)}, after.leader.data);
    for_each_index(backend_, width_,
                   UpdateRecord<Gene>{after.leader.data, width_, after.genomes.data, after.fitness.data,
                                      before.record.data, after.record.data, state_.best.data});
  }

  void keep_elites(Scratch::Frame& frame) {
    const Generation<Gene>& parents = state_.current;
    Candidate* elites = parents.leader.data;
    if (options_.elites > 1) {
      elites = frame.take<Candidate>(options_.elites);
      rank_best(backend_, merits_of(parents), state_.size, options_.elites, elites);
    }
    for_each_index(backend_, options_.elites * width_,
                   CopyElites<Gene>{elites, width_, parents.genomes.data, parents.fitness.data,
                                    state_.next.genomes.data, state_.next.fitness.data});
  }

  // Waits for its check, so that a refused fitness leaves the generation that caused it for the caller to inspect.
  const Index* build_wheel(Scratch::Frame& frame) {
    auto* wheel = frame.take<Index>(state_.size);
    const FaultCheck check(ctx_, Checks::immediate);
    const double widest = std::ldexp(1, 62 - static_cast<int>(std::bit_width(static_cast<Word>(state_.size))));
    for_each_index(backend_, state_.size,
                   SizeSlot{state_.current.fitness.data, state_.current.leader.data, widest, wheel, check.sink()});
    inclusive_sum(backend_, wheel, state_.size);
    check.verify();
    return wheel;
  }

  [[nodiscard]] Breeding<Gene> plan(const Index* wheel) const {
    const double log_keep = std::log1p(-options_.mutation_rate.value_or(1 / static_cast<double>(state_.genes)));
    return {.bounds = state_.bounds(),
            .size = state_.size,
            .parents = state_.current.genomes.data,
            .children = state_.next.genomes.data,
            .seed = state_.seed,
            .generation = static_cast<std::uint32_t>(state_.generations + 1),
            .merits = merits_of(state_.current),
            .tournament_size = options_.tournament_size,
            .wheel = wheel,
            .crossover = options_.crossover,
            .crossover_rate = options_.crossover_rate,
            .gap_scale = -1 / std::fabs(log_keep),

            .mutation_scale = options_.mutation_scale};
  }

  [[nodiscard]] EvolveProgress progress() const {
    const Record record = read_back(backend_, state_.current.record.data);
    return {state_.generations, state_.evaluations, record.merit > 0 ? record.fitness : not_a_number};
  }

  Context& ctx_;
  Backend backend_;
  const Fitness<Gene>& fitness_;
  State& state_;
  const EvolveOptions& options_;
  Index width_;
};

}  // namespace

template <class Gene>
EvolveResult<Gene> evolve(Context& ctx, const std::type_identity_t<Fitness<Gene>>& fitness,
                          Population<Gene>& population, const EvolveOptions& options) {
  auto& state = population.state();
  require_device(ctx, "the population", state.best.device);
  require(static_cast<bool>(fitness), "there is no fitness function");
  require(state.goal.value_or(options.goal) == options.goal, "a population keeps the goal of its first evolve");
  require(options.selection != Selection::roulette || options.goal == Goal::maximize,
          "roulette selection maximises: use a tournament, or a fitness that is larger when better");
  require(options.generations >= 0, "generations cannot be negative");
  require_between("tournament_size", options.tournament_size, 1, 4096);
  require_between("crossover_rate", options.crossover_rate, 0, 1);
  require_between("mutation_rate", options.mutation_rate.value_or(0), 0, 1);
  require_between("mutation_scale", options.mutation_scale, 0, 1e6);
  require_between("elites", options.elites, 0, state.size - 1);
  return dispatch(ctx, [&](auto backend) {
    return Evolution<Gene, decltype(backend)>(ctx, backend, fitness, state, options).run();
  });
}

template EvolveResult<Word> evolve<Word>(Context&, const Fitness<Word>&, Population<Word>&, const EvolveOptions&);
template EvolveResult<float> evolve<float>(Context&, const Fitness<float>&, Population<float>&, const EvolveOptions&);
template EvolveResult<double> evolve<double>(Context&, const Fitness<double>&, Population<double>&,
                                             const EvolveOptions&);

}  // namespace incerta
