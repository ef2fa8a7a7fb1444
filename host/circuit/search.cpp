// Independent (1+1) evolution strategies, as islands of one whose child wins a tie: circuits improve by neutral drift,
// and a population of relatives would all be stuck in the same place.

#include <algorithm>

#include "host/circuit/netlist.hpp"
#include "host/core/arguments.hpp"
#include "host/core/budget.hpp"
#include "host/core/dispatch.hpp"
#include "kernels/circuit/circuit.hpp"

namespace incerta {
namespace {

int cells_for(const TruthTable& table, const Configuration& start) {
  if (start.cells != 0) return start.cells;
  require(start.bits.empty(), "a configuration with bits needs its number of cells");
  const Index gates = std::max(Index{4} * table.inputs(), table.rows() / 4) * table.outputs();
  return static_cast<int>(std::clamp<Index>(start.fabric == Fabric::gates ? gates : table.rows(), 16, most_cells));
}

std::vector<std::int8_t> stuck_values(const std::vector<StuckCell>& stuck, int cells) {
  require_between("the number of cells", cells, 1, most_cells);
  std::vector<std::int8_t> values(cells, -1);
  for (const auto [cell, value] : stuck) {
    require_between("a stuck cell", cell, 0, cells - 1);
    require(values[cell] != (value ? 0 : 1), "a cell cannot be stuck at both values");
    values[cell] = value ? 1 : 0;
  }
  return values;
}

// An output that must tell apart n inputs takes n - 1 gates.
int fewest_gates(const TruthTable& table) {
  int most = 0;
  for (int output = 0; output < table.outputs(); ++output) {
    Index needed = 0;
    for (Index row = 0; row < table.rows(); ++row) {
      if (table.at(row, output) != true) continue;
      for (Index bit = 1; bit < table.rows(); bit *= 2)
        needed |= (needed & bit) == 0 && table.at(row ^ bit, output) == false ? bit : 0;
    }
    most = std::max(most, count_ones(needed) - 1);
  }
  return most;
}

Population<Word> first_configurations(Context& ctx, const FabricLayout& layout, Index size,
                                      const CircuitOptions& options) {
  const Bits space{32 * Index{layout.slots()}};
  const std::vector<Word>& start = options.start.bits;
  if (start.empty()) return {ctx, space, size, options.seed};
  require(std::ssize(start) == ceil_div(space.genes, 64),
          "the configuration is for another number of cells or outputs");
  const Array<Word> genome = upload(ctx, view(start));
  return {ctx, space, View<const Word, 2>(genome.data, {size, genome.size()}, {0, 1}, ctx.device()), options.seed};
}

// A long search counts for more than many short ones, so a costly table gets few islands.
Index islands_for(const Context& ctx, const FabricLayout& layout, Index evaluations) {
  constexpr int cpu_signal_words = 8192;
  constexpr Index device_memory_words = Index{1} << 25;
  constexpr Index evaluations_per_island = 50'000;
  const Index most = ctx.backend() == Backend::cpu
                         ? std::clamp(cpu_signal_words / layout.signals() / layout.words(), 4, 64)
                         : std::min<Index>(4096, device_memory_words / Simulator<0>::memory_for(layout));
  return std::clamp<Index>(evaluations / evaluations_per_island, 1, most);
}

Index wrong_bits_at(double fitness) { return static_cast<Index>(fitness / wrong_bit_penalty); }

}  // namespace

CircuitResult evolve_circuit(Context& ctx, const TruthTable& table, const CircuitOptions& options) {
  const int cells = cells_for(table, options.start);
  const std::vector<std::int8_t> stuck = stuck_values(options.stuck, cells);
  const Array<std::int8_t> stuck_on_device = upload(ctx, view(stuck));
  const Array<Word> words = upload(ctx, view(table.words()));
  FabricLayout layout{.fabric = options.start.fabric,
                      .inputs = table.inputs(),
                      .outputs = table.outputs(),
                      .cells = cells,
                      .stuck = stuck_on_device.data};
  const auto run = [](Context& worker, const CircuitJob& job) {
    dispatch(worker, [&](auto backend) { run_circuits(backend, job); });
  };
  const Fitness<Word> fitness = [&](Context& worker, const Batch<Word>& batch) {
    run(worker, {.layout = layout, .table = words.data, .counts_gates = options.shrink, .to_score = batch});
  };
  const Repair<Word> repair = [&](Context& worker, const RepairBatch<Word>& batch) {
    if (batch.generation > 0)
      run(worker, {.layout = layout, .table = words.data, .counts_gates = options.shrink, .to_repair = batch});
  };

  // By default, a table that is not yet met gets up to `unmet_factor` times the evaluations of one that is.
  constexpr Index unmet_factor = 10;
  constexpr int default_signal_words = 300'000'000;
  const Index default_evaluations =
      std::clamp(default_signal_words / layout.signals() / layout.words(), 20'000, 1'000'000);
  const Budget budget(options.seconds, options.evaluations, unmet_factor * default_evaluations);
  const bool has_limit = options.seconds || options.evaluations;
  const Index enough = has_limit ? budget.evaluations() : default_evaluations;
  const Index islands = islands_for(ctx, layout, enough);
  Population<Word> population = first_configurations(ctx, layout, islands, options);
  CircuitResult result;
  bool is_budget_spent = false;
  const auto watch = [&](const EvolveProgress& now) {
    if (now.generations == 0 && !options.start.bits.empty()) result.wrong_at_start = wrong_bits_at(now.fitness);
    const bool is_met = wrong_bits_at(now.fitness) == 0;
    is_budget_spent = is_met && now.evaluations >= enough;
    return !is_budget_spent &&
           options.progress(budget.share_used(is_met && !has_limit ? unmet_factor * now.evaluations : now.evaluations));
  };
  // A PLA's terms grow by mutation alone, and few of their slots' bits are in use.
  const double mutation_rate = layout.fabric == Fabric::gates ? 0.5 / (32.0 * layout.slots())
                                                              : 0.5 / std::min(64.0, 2.0 * layout.inputs) / cells;
  const EvolveResult<Word> found = evolve(ctx, fitness, population,
                                          {.evaluations = budget.evaluations(),
                                           .seconds = options.seconds,
                                           .good_enough = options.shrink ? fewest_gates(table) : 0,
                                           .goal = Goal::minimize,
                                           .tournament_size = 1,
                                           .crossover_rate = 0,
                                           .mutation_rate = mutation_rate,
                                           .survival = Survival::best,
                                           .islands = islands,
                                           .migrants = 0,
                                           .batch_size = ceil_div(islands, 8),
                                           .progress = watch},
                                          repair);
  result.configuration = {layout.fabric, cells, found.best};
  result.wrong_bits = wrong_bits_at(found.fitness);
  result.evaluations = found.evaluations;
  result.stopped_by = is_budget_spent ? Stop::evaluations : found.stopped_by;
  if (result.stopped_by == Stop::good_enough) result.stopped_by = Stop::finished;
  layout.stuck = stuck.data();
  extract_circuit(layout, reinterpret_cast<const std::uint32_t*>(found.best.data()), result);
  return result;
}

}  // namespace incerta
