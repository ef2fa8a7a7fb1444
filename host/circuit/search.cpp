// Independent (1+1) evolution strategies, in which a child wins a tie: circuits improve by neutral drift,
// and a population of relatives would all be stuck in the same place.

#include <algorithm>

#include "host/circuit/netlist.hpp"
#include "host/circuit/synthesis.hpp"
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

// Genomes fill their words, which spares `evolve` a check of each repair.
Population<Word> first_configurations(Context& ctx, const FabricLayout& layout, Index size,
                                      const std::vector<Word>& start, std::uint64_t seed) {
  const Bits space{round_up(32 * Index{layout.slots()}, 64)};
  if (start.empty()) return {ctx, space, size, seed};
  require(std::ssize(start) == ceil_div(space.genes, 64),
          "the configuration is for another number of cells or outputs");
  const Array<Word> genome = upload(ctx, view(start));
  return {ctx, space, View<const Word, 2>(genome.data, {size, genome.size()}, {0, 1}, ctx.device()), seed};
}

// A long search counts for more than many short ones, so a costly table gets few of them.
Index population_for(const Context& ctx, const FabricLayout& layout, Index evaluations) {
  constexpr int cpu_signal_words = 8192;
  constexpr Index device_memory_words = Index{1} << 25;
  constexpr Index evaluations_per_individual = 50'000;
  const Index most = ctx.backend() == Backend::cpu
                         ? std::clamp(cpu_signal_words / layout.signals() / layout.words(), 4, 64)
                         : std::min<Index>(4096, device_memory_words / layout.simulator_words());
  return std::clamp<Index>(evaluations / evaluations_per_individual, 1, most);
}

Index wrong_bits_at(double fitness) { return static_cast<Index>(fitness / wrong_bit_penalty); }

Index default_evaluations(const FabricLayout& layout) {
  constexpr int default_signal_words = 300'000'000;
  return std::clamp(default_signal_words / layout.signals() / layout.words(), 20'000, 1'000'000);
}

// A population of configurations of one fabric.
class FabricSearch {
 public:
  /// `evaluations` says how long the search may be.
  FabricSearch(Context& ctx, const TruthTable& table, const CircuitOptions& options, const FabricLayout& layout,
               const std::vector<Word>& start, Index evaluations)
      : ctx_(ctx),
        options_(options),
        layout_(layout),
        stuck_(upload(ctx, View<const std::int8_t>(layout.stuck, {layout.cells}))),
        table_(upload(ctx, view(table.words()))),
        good_enough_(options.shrink ? fewest_gates(table) : 0),
        size_(population_for(ctx, layout, evaluations)),
        population_(first_configurations(ctx, layout, size_, start, options.seed)) {}

  /// The fitness of a circuit that plainly cannot be bettered.
  [[nodiscard]] double good_enough() const { return good_enough_; }

  /// Goes on from where it last stopped, for up to so many more evaluations.
  EvolveResult<Word> run(Index evaluations, const Progress<EvolveProgress>& watch) {
    FabricLayout on_device = layout_;
    on_device.stuck = stuck_.data;
    const Repair<Word> rewire = [&](Context& worker, const RepairBatch<Word>& batch) {
      dispatch(worker, [&](auto backend) { run_circuits(backend, {on_device, table_.data, options_.shrink, batch}); });
    };
    // A PLA's terms grow by mutation alone, and few of their slots' bits are in use.
    const double mutation_rate = layout_.fabric == Fabric::gates
                                     ? 0.5 / (32.0 * layout_.slots())
                                     : 0.5 / std::min(64.0, 2.0 * layout_.inputs) / layout_.cells;
    return evolve(ctx_, nullptr, population_,
                  {.evaluations = evaluations,
                   .good_enough = good_enough_,
                   .goal = Goal::minimize,
                   .tournament_size = 1,
                   .crossover_rate = 0,
                   .mutation_rate = mutation_rate,
                   .survival = Survival::pairwise,
                   .restarts = false,
                   .batch_size = ceil_div(size_, 8),
                   .progress = watch,
                   .report_interval = report_interval_on(ctx_.backend())},
                  rewire);
  }

 private:
  Context& ctx_;
  const CircuitOptions& options_;
  FabricLayout layout_;
  Array<std::int8_t> stuck_;
  Array<Word> table_;
  double good_enough_;
  Index size_;
  Population<Word> population_;
};

}  // namespace

CircuitResult evolve_circuit(Context& ctx, const TruthTable& table, const CircuitOptions& options) {
  std::vector<std::int8_t> stuck = stuck_values(options.stuck, cells_for(table, options.start));
  FabricLayout layout{.fabric = options.start.fabric,
                      .inputs = table.inputs(),
                      .outputs = table.outputs(),
                      .cells = static_cast<int>(stuck.size()),
                      .stuck = stuck.data()};
  // By default, a table that is not yet met gets up to `unmet_factor` times the evaluations of one that is.
  constexpr Index unmet_factor = 10;
  // Search alone gets this share of the budget to meet the table, since it then tends to end with fewer gates.
  constexpr double unaided_share = 0.25;
  Budget budget(options.seconds, options.evaluations, unmet_factor * default_evaluations(layout));
  const bool has_limit = options.seconds || options.evaluations;
  Index enough = has_limit ? budget.evaluations() : default_evaluations(layout);

  CircuitResult result;
  Index spent_before = 0;
  bool may_synthesize = layout.fabric == Fabric::gates;
  bool is_budget_spent = false;
  const auto watch = [&](const EvolveProgress& now) {
    if (now.generations == 0 && spent_before == 0 && !options.start.bits.empty())
      result.wrong_at_start = wrong_bits_at(now.fitness);
    const bool is_met = wrong_bits_at(now.fitness) == 0;
    const Index spent = spent_before + now.evaluations;
    is_budget_spent = is_met && now.evaluations >= enough;
    if (is_budget_spent || !budget.allows(spent, options.progress)) return false;
    return is_met || !may_synthesize || budget.share_used(spent) < unaided_share;
  };
  std::optional<FabricSearch> search(std::in_place, ctx, table, options, layout, options.start.bits, enough);
  EvolveResult<Word> found = search->run(budget.evaluations(), watch);

  const bool is_cut_short = budget.stopped_by() == Stop::progress || found.evaluations >= budget.evaluations();
  if (wrong_bits_at(found.fitness) > 0 && std::exchange(may_synthesize, false) && !is_cut_short) {
    const bool may_resize = options.start.cells == 0 && options.stuck.empty();
    const auto working = static_cast<int>(may_resize ? most_cells : std::ranges::count(stuck, -1));
    const Index left = budget.evaluations() - found.evaluations;
    if (const std::optional<Circuit> circuit = synthesize(table, working, options.seed)) {
      if (may_resize) {
        stuck.assign(std::clamp<Index>(2 * std::ssize(circuit->gates), 16, most_cells), -1);
        layout.cells = static_cast<int>(stuck.size());
        layout.stuck = stuck.data();
      }
      spent_before = found.evaluations;
      enough = has_limit ? left : std::min(left, unmet_factor / 2 * default_evaluations(layout));
      search.emplace(ctx, table, options, layout, configuration_of(layout, *circuit), enough);
    }
    found = search->run(left, watch);
  }

  if (layout.slots() % 2 != 0) found.best.back() &= UINT32_MAX;
  result.configuration = {layout.fabric, layout.cells, found.best};
  result.wrong_bits = wrong_bits_at(found.fitness);
  result.evaluations = spent_before + found.evaluations;
  result.stopped_by = is_budget_spent ? Stop::evaluations : budget.stopped_by().value_or(found.stopped_by);
  if (found.fitness <= search->good_enough()) result.stopped_by = Stop::finished;
  extract_circuit(layout, reinterpret_cast<const std::uint32_t*>(found.best.data()), result);
  return result;
}

}  // namespace incerta
