#pragma once

// What the bits of a configuration mean, and the signals that they give, 64 rows of the truth table to a word.

#include "incerta/circuit.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::inline circuit {

inline constexpr int most_cells = 1024;
inline constexpr int most_circuit_inputs = 16;

/// Tables of two-input gates, as in `Gate::table`.
inline constexpr unsigned not_first_table = 3;
inline constexpr unsigned xor_table = 6;
inline constexpr unsigned and_table = 8;
inline constexpr unsigned or_table = 14;
inline constexpr unsigned always_one_table = 15;

INCERTA_HOST_DEVICE inline bool reads_first(unsigned table) { return ((table ^ table >> 2) & 3) != 0; }
INCERTA_HOST_DEVICE inline bool reads_second(unsigned table) { return ((table ^ table >> 1) & 5) != 0; }
INCERTA_HOST_DEVICE inline Word all_or_none(std::uint64_t bit) { return Word{0} - (bit & 1); }

/// A configuration is a run of 32-bit slots: one for each cell, and then those of the outputs.
struct FabricLayout {
  Fabric fabric;
  int inputs;
  int outputs;
  int cells;
  /// [cells]: the value that a cell is stuck at, or -1 if it works.
  const std::int8_t* stuck;

  /// A gate's slot holds its table in the lowest 4 bits, and then a field for each input.
  static constexpr int field_bits = 14;
  static constexpr int first_field = 4;
  static constexpr int second_field = first_field + field_bits;
  /// A product term's slot holds a bit for each input that it takes, and from this bit, for each that it inverts.
  static constexpr int first_complement_bit = 16;

  [[nodiscard]] INCERTA_HOST_DEVICE int signals() const { return inputs + cells; }
  [[nodiscard]] INCERTA_HOST_DEVICE int words() const { return inputs > 6 ? 1 << (inputs - 6) : 1; }
  [[nodiscard]] INCERTA_HOST_DEVICE int first_slot_of(int output) const {
    return cells + output * (fabric == Fabric::gates ? 1 : (cells + 31) / 32);
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int slots() const { return first_slot_of(outputs); }

  /// A field is a fraction of the signals that it may choose from.
  INCERTA_HOST_DEVICE static int signal_in(std::uint32_t field, int choices) {
    return static_cast<int>(field & ((1U << field_bits) - 1)) * choices >> field_bits;
  }
  INCERTA_HOST_DEVICE static std::uint32_t field_for(int signal, int choices) {
    return ((signal << field_bits) + choices - 1) / choices;
  }

  /// An input that the gate does not read is given as signal 0.
  [[nodiscard]] INCERTA_HOST_DEVICE Gate gate(const std::uint32_t* slots, int cell) const {
    const std::uint32_t own = slots[cell];
    const unsigned table = stuck[cell] < 0 ? own & 15 : always_one_table * stuck[cell];
    return {{signal_in(own >> first_field, inputs + cell) * static_cast<int>(reads_first(table)),
             signal_in(own >> second_field, inputs + cell) * static_cast<int>(reads_second(table))},
            table};
  }
  [[nodiscard]] INCERTA_HOST_DEVICE std::uint32_t slot_for(const Gate& gate, int cell) const {
    return gate.table | field_for(gate.inputs[0], inputs + cell) << first_field |
           field_for(gate.inputs[1], inputs + cell) << second_field;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int output_signal(const std::uint32_t* slots, int output) const {
    return signal_in(slots[cells + output], signals());
  }

  /// The inputs that a product term takes.
  [[nodiscard]] INCERTA_HOST_DEVICE std::uint32_t literals(const std::uint32_t* slots, int cell) const {
    return stuck[cell] < 0 ? slots[cell] & ((1U << inputs) - 1) : 0;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE bool feeds(const std::uint32_t* slots, int cell, int output) const {
    return stuck[cell] != 0 && (slots[first_slot_of(output) + cell / 32] >> cell % 32 & 1) != 0;
  }
};

/// Bit-parallel simulation of one configuration. `Words` is the words of a signal, or 0 if the layout gives it.
template <int Words>
class Simulator {
 public:
  /// The working memory of one simulator, in words.
  INCERTA_HOST_DEVICE static Index memory_for(const FabricLayout& layout) {
    return (2 * Index{layout.signals()} + 2) * layout.words() + 2 * Index{layout.signals()};
  }

  INCERTA_HOST_DEVICE Simulator(const FabricLayout& fabric, const Word* table, Word* memory)
      : layout(fabric), table_(table), memory_(memory) {
    for (int input = 0; input < layout.inputs; ++input) {
      const int bit = layout.inputs - 1 - input;
      for (int w = 0; w < words(); ++w)
        signal(input)[w] = bit < 6 ? ~(~Word{0} / ((Word{1} << (1 << bit)) + 1)) : all_or_none(w >> (bit - 6));
    }
  }

  const FabricLayout layout;

  [[nodiscard]] INCERTA_HOST_DEVICE int words() const { return Words > 0 ? Words : layout.words(); }
  [[nodiscard]] INCERTA_HOST_DEVICE Word* signal(int index) const { return memory_ + index * words(); }
  /// Scratch signals: a second set, and two more.
  [[nodiscard]] INCERTA_HOST_DEVICE Word* spare(int index) const { return signal(layout.signals() + index); }
  /// One of four scratch lists, each as long as the signals.
  [[nodiscard]] INCERTA_HOST_DEVICE int* list(int index) const {
    return reinterpret_cast<int*>(spare(layout.signals() + 2)) + index * layout.signals();
  }

  /// The rows in which the table requires this value.
  [[nodiscard]] INCERTA_HOST_DEVICE Word requires_value(int output, int word, bool value) const {
    const Word* pair = table_ + 2 * (Index{word} * layout.outputs + output);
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

  /// Sets `fan_out` [signals] to how often the outputs, and the gates that they depend on, read each.
  INCERTA_HOST_DEVICE void count_fan_out(const std::uint32_t* slots, int* fan_out) const {
    for (int s = 0; s < layout.signals(); ++s) fan_out[s] = 0;
    for (int output = 0; output < layout.outputs; ++output) ++fan_out[layout.output_signal(slots, output)];
    for (int cell = layout.cells - 1; cell >= 0; --cell) {
      if (fan_out[layout.inputs + cell] == 0) continue;
      const Gate gate = layout.gate(slots, cell);
      fan_out[gate.inputs[0]] += static_cast<int>(reads_first(gate.table));
      fan_out[gate.inputs[1]] += static_cast<int>(reads_second(gate.table));
    }
  }

  INCERTA_HOST_DEVICE void run_term(const std::uint32_t* slots, int cell) const {
    Word* term = signal(layout.inputs + cell);
    for (int w = 0; w < words(); ++w) term[w] = all_or_none(layout.stuck[cell] != 0 ? 1 : 0);
    for (int input = 0; input < layout.inputs; ++input) {
      const Word ignored = all_or_none(~layout.literals(slots, cell) >> input);
      const Word complement = all_or_none(slots[cell] >> (FabricLayout::first_complement_bit + input));
      for (int w = 0; w < words(); ++w) term[w] &= (signal(input)[w] ^ complement) | ignored;
    }
  }

 private:
  const Word* table_;
  Word* memory_;
};

}  // namespace incerta::inline circuit
