#pragma once

// Bit-parallel simulation of one configuration by a team. Besides what team.hpp lists, the team has two steps that
// follow the gates' dependencies, where `gate_at(s)` is the gate that gives signal s:
//   simulate(targets, count, words, gate_at, signal)          compute these signals, each at `signal(s)`, in order
//   mark_inputs_in_use(first_cell, signals, gate_at, in_use)  mark what the marked signals depend on

#include "kernels/circuit/fabric.hpp"

namespace incerta::inline circuit {

/// `Words` is the words of a signal, or 0 if the layout gives it.
template <class Team, int Words>
class Simulator {
 public:
  /// Works on a copy of the slots and the stuck values, in `layout.simulator_words()` of memory.
  INCERTA_HOST_DEVICE Simulator(Team own, const FabricLayout& fabric, const Word* table, const std::uint32_t* genome,
                                Word* memory)
      : team(own), layout(fabric), table_(table), memory_(memory) {
    each_word(layout.inputs, [this](int input, int w) { signal(input)[w] = input_word(layout.inputs - 1 - input, w); });
    auto* stuck = reinterpret_cast<std::int8_t*>(slots() + layout.slots());
    team.each(layout.cells, [=, given = fabric.stuck](int cell) { stuck[cell] = given[cell]; });
    layout.stuck = stuck;
    team.each(layout.slots(), [=, to = slots()](int slot) { to[slot] = genome[slot]; });
    team.sync();
  }

  const Team team;
  FabricLayout layout;

  [[nodiscard]] INCERTA_HOST_DEVICE int words() const { return Words > 0 ? Words : layout.words(); }
  [[nodiscard]] INCERTA_HOST_DEVICE Word* signal(int index) const { return memory_ + index * words(); }
  /// Scratch signals: a second set, and two more.
  [[nodiscard]] INCERTA_HOST_DEVICE Word* spare(int index) const { return signal(layout.signals() + index); }
  /// Three lists, each as long as the signals. `run_gates_in_use` fills the first two.
  [[nodiscard]] INCERTA_HOST_DEVICE int* in_use() const { return reinterpret_cast<int*>(spare(layout.signals() + 2)); }
  [[nodiscard]] INCERTA_HOST_DEVICE int* used() const { return in_use() + layout.signals(); }
  [[nodiscard]] INCERTA_HOST_DEVICE int* choices() const { return used() + layout.signals(); }
  [[nodiscard]] INCERTA_HOST_DEVICE std::uint32_t* slots() const {
    return reinterpret_cast<std::uint32_t*>(choices() + layout.signals());
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Gate gate_at(int index) const {
    return layout.gate(slots(), index - layout.inputs);
  }

  /// Calls `body(i, word)` for each word of so many signals.
  template <class Body>
  INCERTA_HOST_DEVICE void each_word(int count, const Body& body) const {
    team.each(count * words(), [&](int at) { body(at >> highest_bit(words()), at & (words() - 1)); });
  }

  INCERTA_HOST_DEVICE void set_slot(int slot, std::uint32_t value) const {
    team.sync();
    if (team.leads()) slots()[slot] = value;
    team.sync();
  }

  /// The rows in which the table requires this value.
  [[nodiscard]] INCERTA_HOST_DEVICE Word requires_value(int output, int word, bool value) const {
    const TableWord own = table_word(output, word);
    return (value ? own.values : ~own.values) & own.cares;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Word wrong_rows(int output, int word, Word value) const {
    const TableWord own = table_word(output, word);
    return (own.values ^ value) & own.cares;
  }

  /// Computes these signals, each of which is kept at `place(s)`.
  template <class Place>
  INCERTA_HOST_DEVICE void run_gates(const int* targets, int count, const Place& place) const {
    team.simulate(
        targets, count, words(), [this](int s) { return gate_at(s); }, place);
  }

  /// Marks the signals that an output depends on, and computes them. Lists all inputs and then those cells, and returns
  /// their number.
  [[nodiscard]] INCERTA_HOST_DEVICE int run_gates_in_use() const {
    int* marks = in_use();
    team.each(layout.signals(), [=](int s) { marks[s] = 0; });
    team.sync();
    for (int output = 0; output < layout.outputs && team.leads(); ++output)
      marks[layout.output_signal(slots(), output)] = 1;
    team.mark_inputs_in_use(
        layout.inputs, layout.signals(), [this](int s) { return gate_at(s); }, marks);
    const int count = team.select(
        layout.signals(), [=, inputs = layout.inputs](int s) { return (s < inputs) | (marks[s] != 0); }, used(),
        layout.signals());
    run_gates(used() + layout.inputs, count - layout.inputs, [this](int s) { return signal(s); });
    return count;
  }

  INCERTA_HOST_DEVICE void run_terms() const {
    each_word(layout.cells, [this](int cell, int w) {
      const std::uint32_t complements = slots()[cell] >> FabricLayout::first_complement_bit;
      Word term = all_or_none(layout.stuck[cell] != 0 ? 1 : 0);
      for (std::uint32_t left = layout.literals(slots(), cell); left != 0; left ^= 1U << highest_bit(left))
        term &= signal(highest_bit(left))[w] ^ all_or_none(complements >> highest_bit(left));
      signal(layout.inputs + cell)[w] = term;
    });
    team.sync();
  }

 private:
  struct alignas(16) TableWord {
    Word values;
    Word cares;
  };

  [[nodiscard]] INCERTA_HOST_DEVICE TableWord table_word(int output, int word) const {
    return reinterpret_cast<const TableWord*>(table_)[word * layout.outputs + output];
  }

  const Word* table_;
  Word* memory_;
};

}  // namespace incerta::inline circuit
