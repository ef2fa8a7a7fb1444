#pragma once

// The fitness and the repair of a batch of configurations.

#include "incerta/evolution.hpp"
#include "kernels/circuit/rewire.hpp"
#include "kernels/core/backend.hpp"

namespace incerta::inline circuit {

/// More than any configuration's gates, so that a wrong bit outweighs them all.
inline constexpr double wrong_bit_penalty = 1 << 20;

struct CircuitScore {
  int wrong_bits = 0;
  int gates = 0;
  int unread_inputs = 0;

  INCERTA_HOST_DEVICE friend CircuitScore operator+(const CircuitScore& a, const CircuitScore& b) {
    return {a.wrong_bits + b.wrong_bits, a.gates + b.gates, a.unread_inputs + b.unread_inputs};
  }
};

/// Counts the wrong bits, given `value(output, word)`.
template <class Simulator, class Value>
INCERTA_HOST_DEVICE CircuitScore score_outputs(const Simulator& simulator, const Value& value) {
  const int words = simulator.words();
  return {simulator.team.sum(simulator.layout.outputs * words, [&](int at) {
    const int output = at >> highest_bit(words);
    return count_ones(simulator.wrong_rows(output, at & (words - 1), value(output, at & (words - 1))));
  })};
}

template <class Simulator>
INCERTA_HOST_DEVICE CircuitScore score_gates(const Simulator& simulator) {
  const FabricLayout& layout = simulator.layout;
  const CircuitScore size = simulator.team.fold(simulator.run_gates_in_use(), [&](int i) {
    if (i < layout.inputs) return CircuitScore{.unread_inputs = 1 - simulator.in_use()[i]};
    const unsigned table = simulator.gate_at(simulator.used()[i]).table;
    return CircuitScore{.gates = static_cast<int>(reads_first(table)) & static_cast<int>(reads_second(table))};
  });
  return size + score_outputs(simulator, [&](int output, int w) {
           return simulator.signal(layout.output_signal(simulator.slots(), output))[w];
         });
}

template <class Simulator>
INCERTA_HOST_DEVICE CircuitScore score_pla(const Simulator& simulator) {
  const FabricLayout& layout = simulator.layout;
  const std::uint32_t* slots = simulator.slots();
  simulator.run_terms();
  const CircuitScore size = simulator.team.fold(layout.cells, [&](int cell) {
    int uses = 0;
    for (int output = 0; output < layout.outputs; ++output) uses += layout.feeds(slots, cell, output) ? 1 : 0;
    return CircuitScore{.gates = uses > 0 ? uses + larger(count_ones(layout.literals(slots, cell)), 1) - 1 : 0};
  });
  return size + score_outputs(simulator, [&](int output, int w) {
           Word sum = 0;
           for (int first = 0; first < layout.cells; first += 32) {
             for (std::uint32_t left = slots[layout.first_slot_of(output) + first / 32]; left != 0;
                  left ^= 1U << highest_bit(left)) {
               const int cell = first + highest_bit(left);
               if (cell < layout.cells) sum |= simulator.signal(layout.inputs + cell)[w];
             }
           }
           return sum;
         });
}

/// Per configuration: repairs it, unless it is of the first generation, and scores it.
struct CircuitJob {
  FabricLayout layout;
  const Word* table;
  bool counts_gates;
  RepairBatch<Word> batch;

  template <int Words, class Team>
  INCERTA_HOST_DEVICE void run(Team team, Index row, Word* memory) const {
    auto* genome = reinterpret_cast<std::uint32_t*>(&batch.genomes(row, 0));
    const Simulator<Team, Words> simulator(team, layout, table, genome, memory);
    const bool has_gates = layout.fabric == Fabric::gates;
    if (batch.generation > 0) {
      RandomStream random = batch.random(row);
      if (has_gates) {
        Rewiring(simulator, random)();
      } else {
        reconnect_pla(simulator, random);
      }
      team.sync();
      team.each(layout.slots(), [=, slots = simulator.slots()](int slot) { genome[slot] = slots[slot]; });
    }
    const auto [wrong_bits, gates, unread_inputs] = has_gates ? score_gates(simulator) : score_pla(simulator);
    if (!team.leads()) return;
    // Size counts only once a circuit works, so that until then it drifts freely. A parity gives no hint
    // to a circuit that lacks any of its inputs, so reading them breaks ties.
    batch.fitness(row) = wrong_bits > 0 ? wrong_bit_penalty * wrong_bits + unread_inputs : counts_gates ? gates : 0;
  }
};

void run_circuits(Cpu cpu, const CircuitJob& job);
void run_circuits(Cuda cuda, const CircuitJob& job);

}  // namespace incerta::inline circuit
