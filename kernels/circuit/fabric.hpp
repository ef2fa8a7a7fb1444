#pragma once

// What the bits of a configuration mean, and the signals that they give, 64 rows of the truth table to a word.

#include "incerta/circuit.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::inline circuit {

inline constexpr int most_cells = 1024;
inline constexpr int most_circuit_inputs = 16;

INCERTA_HOST_DEVICE inline bool reads_first(unsigned table) { return ((table ^ table >> 2) & 3) != 0; }
INCERTA_HOST_DEVICE inline bool reads_second(unsigned table) { return ((table ^ table >> 1) & 5) != 0; }
INCERTA_HOST_DEVICE inline Word all_or_none(std::uint64_t bit) { return Word{0} - (bit & 1); }

/// A configuration is a run of 32-bit slots: one for each cell, and then those of the outputs.
struct FabricPlan {
  Fabric fabric;
  int inputs;
  int outputs;
  int cells;
  /// [cells]: -1, or the value that it is stuck at.
  const std::int8_t* stuck;

  [[nodiscard]] INCERTA_HOST_DEVICE int signals() const { return inputs + cells; }
  [[nodiscard]] INCERTA_HOST_DEVICE int words() const { return inputs > 6 ? 1 << (inputs - 6) : 1; }
  [[nodiscard]] INCERTA_HOST_DEVICE int first_slot_of(int output) const {
    return cells + output * (fabric == Fabric::gates ? 1 : (cells + 31) / 32);
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int slots() const { return first_slot_of(outputs); }

  /// A field of 14 bits is a fraction of the signals that it may choose from.
  INCERTA_HOST_DEVICE static int signal_in(std::uint32_t field, int choices) {
    return static_cast<int>(field & 0x3FFF) * choices >> 14;
  }
  INCERTA_HOST_DEVICE static std::uint32_t field_for(int signal, int choices) {
    return ((signal << 14) + choices - 1) / choices;
  }

  /// An input that the gate does not read is given as signal 0.
  [[nodiscard]] INCERTA_HOST_DEVICE Gate gate(const std::uint32_t* slots, int cell) const {
    const std::uint32_t own = slots[cell];
    const unsigned table = stuck[cell] < 0 ? own & 15 : 15U * stuck[cell];
    return {{signal_in(own >> 4, inputs + cell) * static_cast<int>(reads_first(table)),
             signal_in(own >> 18, inputs + cell) * static_cast<int>(reads_second(table))},
            table};
  }
  [[nodiscard]] INCERTA_HOST_DEVICE std::uint32_t slot_for(const Gate& gate, int cell) const {
    return gate.table | field_for(gate.inputs[0], inputs + cell) << 4 | field_for(gate.inputs[1], inputs + cell) << 18;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int output_signal(const std::uint32_t* slots, int output) const {
    return signal_in(slots[cells + output], signals());
  }

  /// The inputs that a product term takes. The high half of its slot says which it complements.
  [[nodiscard]] INCERTA_HOST_DEVICE std::uint32_t literals(const std::uint32_t* slots, int cell) const {
    return stuck[cell] < 0 ? slots[cell] & ((1U << inputs) - 1) : 0;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE bool feeds(const std::uint32_t* slots, int cell, int output) const {
    return stuck[cell] != 0 && (slots[first_slot_of(output) + cell / 32] >> cell % 32 & 1) != 0;
  }
};

/// One configuration on the bench. `Words` is the words of a signal, or 0 if the plan gives it.
template <int Words>
class Bench {
 public:
  /// In words.
  INCERTA_HOST_DEVICE static Index memory_for(const FabricPlan& plan) {
    return (2 * Index{plan.signals()} + 2) * plan.words() + 2 * Index{plan.signals()};
  }

  INCERTA_HOST_DEVICE Bench(const FabricPlan& fabric, const Word* table, Word* memory)
      : plan(fabric), table_(table), memory_(memory) {
    for (int input = 0; input < plan.inputs; ++input) {
      const int bit = plan.inputs - 1 - input;
      for (int w = 0; w < words(); ++w)
        signal(input)[w] = bit < 6 ? ~(~Word{0} / ((Word{1} << (1 << bit)) + 1)) : all_or_none(w >> (bit - 6));
    }
  }

  const FabricPlan plan;

  [[nodiscard]] INCERTA_HOST_DEVICE int words() const { return Words > 0 ? Words : plan.words(); }
  [[nodiscard]] INCERTA_HOST_DEVICE Word* signal(int index) const { return memory_ + index * words(); }
  /// A second set of signals, and two more.
  [[nodiscard]] INCERTA_HOST_DEVICE Word* spare(int index) const { return signal(plan.signals() + index); }
  /// Four lists, each as long as the signals.
  [[nodiscard]] INCERTA_HOST_DEVICE int* list(int index) const {
    return reinterpret_cast<int*>(spare(plan.signals() + 2)) + index * plan.signals();
  }

  /// The rows in which the table requires this value.
  [[nodiscard]] INCERTA_HOST_DEVICE Word requires_value(int output, int word, bool value) const {
    const Word* pair = table_ + 2 * (Index{word} * plan.outputs + output);
    return (value ? pair[0] : ~pair[0]) & pair[1];
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Word wrong_rows(int output, int word, Word value) const {
    return (requires_value(output, word, true) & ~value) | (requires_value(output, word, false) & value);
  }

  INCERTA_HOST_DEVICE void apply(unsigned table, const Word* a, const Word* b, Word* to) const {
    const Word entry[] = {all_or_none(table), all_or_none(table >> 1), all_or_none(table >> 2),
                          all_or_none(table >> 3)};
    for (int w = 0; w < words(); ++w)
      to[w] = (~a[w] & ((~b[w] & entry[0]) | (b[w] & entry[1]))) | (a[w] & ((~b[w] & entry[2]) | (b[w] & entry[3])));
  }
  INCERTA_HOST_DEVICE void run(const Gate& gate, int to) const {
    apply(gate.table, signal(gate.inputs[0]), signal(gate.inputs[1]), signal(to));
  }

  /// Sets `readers` [signals] to how often the outputs, and the gates that they depend on, read each.
  INCERTA_HOST_DEVICE void count_readers(const std::uint32_t* slots, int* readers) const {
    for (int s = 0; s < plan.signals(); ++s) readers[s] = 0;
    for (int output = 0; output < plan.outputs; ++output) ++readers[plan.output_signal(slots, output)];
    for (int cell = plan.cells - 1; cell >= 0; --cell) {
      if (readers[plan.inputs + cell] == 0) continue;
      const Gate gate = plan.gate(slots, cell);
      readers[gate.inputs[0]] += static_cast<int>(reads_first(gate.table));
      readers[gate.inputs[1]] += static_cast<int>(reads_second(gate.table));
    }
  }

  INCERTA_HOST_DEVICE void run_term(const std::uint32_t* slots, int cell) const {
    Word* term = signal(plan.inputs + cell);
    for (int w = 0; w < words(); ++w) term[w] = all_or_none(plan.stuck[cell] != 0 ? 1 : 0);
    for (int input = 0; input < plan.inputs; ++input) {
      const Word ignored = all_or_none(~plan.literals(slots, cell) >> input);
      const Word complement = all_or_none(slots[cell] >> (16 + input));
      for (int w = 0; w < words(); ++w) term[w] &= (signal(input)[w] ^ complement) | ignored;
    }
  }

 private:
  const Word* table_;
  Word* memory_;
};

}  // namespace incerta::inline circuit
