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

/// 64 rows of a gate's output.
INCERTA_HOST_DEVICE inline Word gate_word(unsigned table, Word a, Word b) {
  return (~a & ((~b & all_or_none(table)) | (b & all_or_none(table >> 1)))) |
         (a & ((~b & all_or_none(table >> 2)) | (b & all_or_none(table >> 3))));
}

/// 64 rows of the input that is this bit of a row's number.
INCERTA_HOST_DEVICE inline Word input_word(int bit, int word) {
  Word rows = 0xFFFFFFFF00000000;
  for (int shift = 16; bit < 5 && shift >= 1 << bit; shift /= 2) rows ^= rows >> shift;
  return bit < 6 ? rows : all_or_none(word >> (bit - 6));
}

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
  /// The working memory of a `Simulator`: two sets of signals and two more, three lists of them, the slots and
  /// `stuck`.
  [[nodiscard]] INCERTA_HOST_DEVICE Index simulator_words() const {
    return (2 * Index{signals()} + 2) * words() + (3 * signals() + slots() + 1) / 2 + (cells + 7) / 8;
  }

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

}  // namespace incerta::inline circuit
