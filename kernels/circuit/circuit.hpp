#pragma once

// The fitness and the repair of a batch of configurations.

#include "incerta/evolution.hpp"
#include "kernels/circuit/rewire.hpp"
#include "kernels/core/backend.hpp"

namespace incerta::inline circuit {

/// More than any configuration's gates, so that a wrong bit outweighs them all.
inline constexpr double per_wrong_bit = 1 << 20;

struct Shortfall {
  Index wrong_bits = 0;
  int gates = 0;
  int unread_inputs = 0;
};

template <int Words>
INCERTA_HOST_DEVICE Shortfall try_gates(const Bench<Words>& bench, const std::uint32_t* slots) {
  const FabricPlan& plan = bench.plan;
  Shortfall result;
  int* readers = bench.list(0);
  bench.count_readers(slots, readers);
  for (int input = 0; input < plan.inputs; ++input) result.unread_inputs += readers[input] == 0 ? 1 : 0;
  for (int cell = 0; cell < plan.cells; ++cell) {
    if (readers[plan.inputs + cell] == 0) continue;
    const Gate gate = plan.gate(slots, cell);
    bench.run(gate, plan.inputs + cell);
    result.gates += static_cast<int>(reads_first(gate.table)) & static_cast<int>(reads_second(gate.table));
  }
  for (int output = 0; output < plan.outputs; ++output) {
    const Word* values = bench.signal(plan.output_signal(slots, output));
    for (int w = 0; w < bench.words(); ++w) result.wrong_bits += count_ones(bench.wrong_rows(output, w, values[w]));
  }
  return result;
}

template <int Words>
INCERTA_HOST_DEVICE Shortfall try_planes(const Bench<Words>& bench, const std::uint32_t* slots) {
  const FabricPlan& plan = bench.plan;
  Shortfall result;
  for (int cell = 0; cell < plan.cells; ++cell) {
    int uses = 0;
    for (int output = 0; output < plan.outputs; ++output) uses += plan.feeds(slots, cell, output) ? 1 : 0;
    if (uses == 0) continue;
    bench.run_term(slots, cell);
    result.gates += uses + larger(count_ones(plan.literals(slots, cell)), 1) - 1;
  }
  Word* sum = bench.spare(0);
  for (int output = 0; output < plan.outputs; ++output) {
    for (int w = 0; w < bench.words(); ++w) sum[w] = 0;
    for (int cell = 0; cell < plan.cells; ++cell) {
      for (int w = 0; w < bench.words() && plan.feeds(slots, cell, output); ++w)
        sum[w] |= bench.signal(plan.inputs + cell)[w];
    }
    for (int w = 0; w < bench.words(); ++w) result.wrong_bits += count_ones(bench.wrong_rows(output, w, sum[w]));
  }
  return result;
}

struct CircuitJob {
  FabricPlan plan;
  const Word* table;
  bool counts_gates;
  /// One of these has rows.
  Batch<Word> to_score{};
  RepairBatch<Word> to_repair{};

  [[nodiscard]] INCERTA_HOST_DEVICE Index rows() const {
    return to_score.genomes.shape[0] + to_repair.genomes.shape[0];
  }

  template <int Words>
  INCERTA_HOST_DEVICE void run(Index row, Word* memory) const {
    const Bench<Words> bench(plan, table, memory);
    const bool has_gates = plan.fabric == Fabric::gates;
    if (to_score.genomes.shape[0] == 0) {
      auto* slots = reinterpret_cast<std::uint32_t*>(&to_repair.genomes(row, 0));
      RandomStream random = to_repair.random(row);
      return has_gates ? Rewiring<Words>(bench, slots, random)() : reconnect_planes(bench, slots, random);
    }
    const auto* slots = reinterpret_cast<const std::uint32_t*>(&to_score.genomes(row, 0));
    const auto [wrong_bits, gates, unread_inputs] = has_gates ? try_gates(bench, slots) : try_planes(bench, slots);
    // Size counts only once a circuit works, so that until then it drifts freely. A parity gives no hint
    // to a circuit that lacks any of its inputs, so reading them breaks ties.
    to_score.fitness(row) = wrong_bits > 0 ? per_wrong_bit * static_cast<double>(wrong_bits) + unread_inputs
                            : counts_gates ? gates
                                           : 0;
  }
};

void run_circuits(Cpu cpu, const CircuitJob& job);
void run_circuits(Cuda cuda, const CircuitJob& job);

}  // namespace incerta::inline circuit
