#pragma once

// The fitness and the repair of a batch of configurations.

#include "incerta/evolution.hpp"
#include "kernels/circuit/rewire.hpp"
#include "kernels/core/backend.hpp"

namespace incerta::inline circuit {

/// More than any configuration's gates, so that a wrong bit outweighs them all.
inline constexpr double wrong_bit_penalty = 1 << 20;

struct CircuitScore {
  Index wrong_bits = 0;
  int gates = 0;
  int unread_inputs = 0;
};

template <int Words>
INCERTA_HOST_DEVICE CircuitScore score_gates(const Simulator<Words>& simulator, const std::uint32_t* slots) {
  const FabricLayout& layout = simulator.layout;
  CircuitScore result;
  int* fan_out = simulator.list(0);
  simulator.count_fan_out(slots, fan_out);
  for (int input = 0; input < layout.inputs; ++input) result.unread_inputs += fan_out[input] == 0 ? 1 : 0;
  for (int cell = 0; cell < layout.cells; ++cell) {
    if (fan_out[layout.inputs + cell] == 0) continue;
    const Gate gate = layout.gate(slots, cell);
    simulator.run(gate, layout.inputs + cell);
    result.gates += static_cast<int>(reads_first(gate.table)) & static_cast<int>(reads_second(gate.table));
  }
  for (int output = 0; output < layout.outputs; ++output) {
    const Word* values = simulator.signal(layout.output_signal(slots, output));
    for (int w = 0; w < simulator.words(); ++w)
      result.wrong_bits += count_ones(simulator.wrong_rows(output, w, values[w]));
  }
  return result;
}

template <int Words>
INCERTA_HOST_DEVICE CircuitScore score_pla(const Simulator<Words>& simulator, const std::uint32_t* slots) {
  const FabricLayout& layout = simulator.layout;
  CircuitScore result;
  for (int cell = 0; cell < layout.cells; ++cell) {
    int uses = 0;
    for (int output = 0; output < layout.outputs; ++output) uses += layout.feeds(slots, cell, output) ? 1 : 0;
    if (uses == 0) continue;
    simulator.run_term(slots, cell);
    result.gates += uses + larger(count_ones(layout.literals(slots, cell)), 1) - 1;
  }
  Word* sum = simulator.spare(0);
  for (int output = 0; output < layout.outputs; ++output) {
    for (int w = 0; w < simulator.words(); ++w) sum[w] = 0;
    for (int cell = 0; cell < layout.cells; ++cell) {
      for (int w = 0; w < simulator.words() && layout.feeds(slots, cell, output); ++w)
        sum[w] |= simulator.signal(layout.inputs + cell)[w];
    }
    for (int w = 0; w < simulator.words(); ++w)
      result.wrong_bits += count_ones(simulator.wrong_rows(output, w, sum[w]));
  }
  return result;
}

struct CircuitJob {
  FabricLayout layout;
  const Word* table;
  bool counts_gates;
  /// A job either scores or repairs: the other batch has no rows.
  Batch<Word> to_score{};
  RepairBatch<Word> to_repair{};

  [[nodiscard]] INCERTA_HOST_DEVICE Index rows() const {
    return to_score.genomes.shape[0] + to_repair.genomes.shape[0];
  }

  template <int Words>
  INCERTA_HOST_DEVICE void run(Index row, Word* memory) const {
    const Simulator<Words> simulator(layout, table, memory);
    const bool has_gates = layout.fabric == Fabric::gates;
    if (to_score.genomes.shape[0] == 0) {
      auto* slots = reinterpret_cast<std::uint32_t*>(&to_repair.genomes(row, 0));
      RandomStream random = to_repair.random(row);
      if (has_gates) {
        Rewiring<Words>(simulator, slots, random)();
      } else {
        reconnect_pla(simulator, slots, random);
      }
      return;
    }
    const auto* slots = reinterpret_cast<const std::uint32_t*>(&to_score.genomes(row, 0));
    const auto [wrong_bits, gates, unread_inputs] =
        has_gates ? score_gates(simulator, slots) : score_pla(simulator, slots);
    // Size counts only once a circuit works, so that until then it drifts freely. A parity gives no hint
    // to a circuit that lacks any of its inputs, so reading them breaks ties.
    to_score.fitness(row) = wrong_bits > 0 ? wrong_bit_penalty * static_cast<double>(wrong_bits) + unread_inputs
                            : counts_gates ? gates
                                           : 0;
  }
};

void run_circuits(Cpu cpu, const CircuitJob& job);
void run_circuits(Cuda cuda, const CircuitJob& job);

}  // namespace incerta::inline circuit
