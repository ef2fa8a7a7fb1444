#pragma once

// The repairs of configurations. Blind mutation seldom helps a circuit, so a repair reads from the table what would.

#include "incerta/random.hpp"
#include "kernels/circuit/fabric.hpp"

namespace incerta::inline circuit {

/// Resubstitution: gives one cell in use the inputs and the function that come closest to what the outputs need of it.
/// In a circuit that works, that is one of many neutral changes, by which it drifts toward fewer gates.
template <int Words>
class Rewiring {
 public:
  INCERTA_HOST_DEVICE Rewiring(const Simulator<Words>& simulator, std::uint32_t* slots, RandomStream& random)
      : simulator_(simulator),
        layout_(simulator.layout),
        slots_(slots),
        random_(random),
        fan_out_(simulator.list(0)),
        used_(simulator.list(1)) {}

  INCERTA_HOST_DEVICE void operator()() {
    simulator_.count_fan_out(slots_, fan_out_);
    for (int s = 0; s < layout_.signals(); ++s) {
      used_[used_count_] = s;
      used_count_ += s < layout_.inputs || fan_out_[s] > 0 ? 1 : 0;
    }
    for (int i = layout_.inputs; i < used_count_; ++i)
      simulator_.run(layout_.gate(slots_, used_[i] - layout_.inputs), used_[i]);
    const int pick =
        layout_.inputs + static_cast<int>(random_.below(used_count_ - layout_.inputs + (layout_.outputs + 3) / 4));
    if (pick < used_count_) {
      rewire_cell(pick);
    } else {
      rewire_output(static_cast<int>(random_.below(layout_.outputs)));
    }
  }

 private:
  static constexpr int random_gates = 12;

  // The rows in which the cell being rewired should have `value`.
  [[nodiscard]] INCERTA_HOST_DEVICE Word* care_set(int value) const {
    return simulator_.spare(layout_.signals() + value);
  }

  // Flipping the cell shows in which rows its value matters, and which value is then the better.
  INCERTA_HOST_DEVICE void find_care_set(int place) const {
    const int target = used_[place];
    const auto flipped = [&](int s) { return s < target ? simulator_.signal(s) : simulator_.spare(s); };
    simulator_.apply(not_first_table, simulator_.signal(target), simulator_.signal(target), flipped(target));
    for (int i = place + 1; i < used_count_; ++i) {
      const Gate gate = layout_.gate(slots_, used_[i] - layout_.inputs);
      simulator_.apply(gate.table, flipped(gate.inputs[0]), flipped(gate.inputs[1]), flipped(used_[i]));
    }
    for (int w = 0; w < simulator_.words(); ++w) {
      Word broken = 0;
      Word fixed = 0;
      for (int output = 0; output < layout_.outputs; ++output) {
        const int s = layout_.output_signal(slots_, output);
        const Word before = simulator_.wrong_rows(output, w, simulator_.signal(s)[w]);
        const Word after = simulator_.wrong_rows(output, w, flipped(s)[w]);
        broken |= after & ~before;
        fixed |= before & ~after;
      }
      const Word better = simulator_.signal(target)[w] ^ fixed;
      care_set(0)[w] = ~better & (broken ^ fixed);
      care_set(1)[w] = better & (broken ^ fixed);
    }
  }

  // Idle cells below `end` become random gates on signals in use. Lists those, with the signals in use, as choices.
  INCERTA_HOST_DEVICE int list_choices(int places, int end, int* choices) const {
    int count = 0;
    for (; count < places; ++count) choices[count] = used_[count];
    for (int attempt = 0; attempt < random_gates && end > layout_.inputs; ++attempt) {
      const std::uint32_t bits = random_.bits();
      const int s = end - 1 - static_cast<int>(to_below(bits << 22, end - layout_.inputs));
      if (fan_out_[s] != 0 || layout_.stuck[s - layout_.inputs] >= 0) continue;
      fan_out_[s] = -1;
      const auto earlier = static_cast<std::uint32_t>(first_failing(places, [&](Index i) { return used_[i] < s; }));
      constexpr unsigned five_functions = 0x6E248;  // AND, its two forms with one input inverted, OR and XOR.
      const Gate gate{{used_[to_below(bits << 14, earlier)], used_[to_below(bits << 6, earlier)]},
                      five_functions >> 4 * to_below(bits, 5) & 15};
      slots_[s - layout_.inputs] = layout_.slot_for(gate, s - layout_.inputs);
      simulator_.run(gate, s);
      choices[count++] = s;
    }
    return count;
  }

  // Sets the gate's table to the best function of its inputs, and returns the rows missed. Gives up past `most`.
  INCERTA_HOST_DEVICE int fit(Gate& gate, int most) const {
    const Word* a = simulator_.signal(gate.inputs[0]);
    const Word* b = simulator_.signal(gate.inputs[1]);
    int missed = 0;
    for (unsigned entry = 0; entry < 4 && missed <= most; ++entry) {
      int zeros = 0;
      int ones = 0;
      for (int w = 0; w < simulator_.words(); ++w) {
        const Word rows = (a[w] ^ all_or_none(~entry >> 1)) & (b[w] ^ all_or_none(~entry));
        zeros += count_ones(rows & care_set(0)[w]);
        ones += count_ones(rows & care_set(1)[w]);
      }
      missed += smaller(zeros, ones);
      gate.table ^= ones != zeros ? (gate.table ^ (ones > zeros ? 15 : 0)) & 1U << entry : 0;
    }
    return missed;
  }

  INCERTA_HOST_DEVICE void rewire_cell(int place) {
    const int cell = used_[place] - layout_.inputs;
    if (layout_.stuck[cell] >= 0) return;
    find_care_set(place);
    int* choices = simulator_.list(2);
    const int count = list_choices(place, used_[place], choices);
    const Gate old = layout_.gate(slots_, cell);
    const int firsts[] = {-1, old.inputs[0], old.inputs[1], choices[random_.below(count)],
                          choices[random_.below(count)]};
    Gate best = old;
    int least = INT32_MAX / 2;
    std::uint32_t ties = 0;
    for (const int first : firsts) {
      // Where the rows say nothing, an exclusive or loses the least of what its inputs know.
      const unsigned free_entries = random_.below(2) == 0 ? xor_table : random_.below(16);
      for (int i = 0; i < count; ++i) {
        Gate gate{{first < 0 ? choices[i] : first, choices[i]}, free_entries};
        const bool is_wire = gate.inputs[0] == gate.inputs[1];
        // A wire that will do saves a gate. One that will not would only shrink a circuit that has yet to work.
        const int missed = fit(gate, least / 2);
        const int cost = 2 * missed + (is_wire == (missed == 0) ? 0 : 1);
        if (cost > least) continue;
        if (is_wire) gate.table = 3 * (gate.table & 1) + 12 * (gate.table >> 3);
        ties = cost < least ? 1 : ties + 1;
        least = cost;
        if (random_.below(ties) == 0) best = gate;
      }
    }
    slots_[cell] = layout_.slot_for(best, cell);
  }

  INCERTA_HOST_DEVICE void rewire_output(int output) {
    int* choices = simulator_.list(2);
    const int count = list_choices(used_count_, layout_.signals(), choices);
    int least = INT32_MAX;
    for (int i = 0; i < count; ++i) {
      int wrong = 0;
      for (int w = 0; w < simulator_.words(); ++w)
        wrong += count_ones(simulator_.wrong_rows(output, w, simulator_.signal(choices[i])[w]));
      if (wrong < least) {
        least = wrong;
        slots_[layout_.cells + output] = FabricLayout::field_for(choices[i], layout_.signals());
      }
    }
  }

  const Simulator<Words>& simulator_;
  const FabricLayout& layout_;
  std::uint32_t* slots_;
  RandomStream& random_;
  int* fan_out_;
  /// The inputs, and then the cells that reach an output.
  int* used_;
  int used_count_ = 0;
};

/// Sets a PLA's OR plane: a term feeds an output if it gives no wrong 1, and a needed one that no term before it gave.
/// An idle term then takes one of the rows that are still missing.
template <int Words>
INCERTA_HOST_DEVICE void reconnect_pla(const Simulator<Words>& simulator, std::uint32_t* slots, RandomStream& random) {
  const FabricLayout& layout = simulator.layout;
  int* fan_out = simulator.list(0);
  for (int cell = 0; cell < layout.cells; ++cell) {
    simulator.run_term(slots, cell);
    fan_out[cell] = 0;
  }
  for (int slot = layout.cells; slot < layout.slots(); ++slot) slots[slot] = 0;
  const auto connect = [&](int cell, int output) {
    slots[layout.first_slot_of(output) + cell / 32] |= 1U << cell % 32;
    ++fan_out[cell];
  };
  Word* missing = simulator.spare(0);
  int missing_row = -1;
  int missing_output = 0;
  std::uint32_t gaps = 0;
  const auto start = static_cast<int>(random.below(layout.cells));
  for (int output = 0; output < layout.outputs; ++output) {
    for (int w = 0; w < simulator.words(); ++w) missing[w] = simulator.requires_value(output, w, true);
    for (int i = 0, cell = start; i < layout.cells; ++i, cell = cell + 1 < layout.cells ? cell + 1 : 0) {
      const Word* term = simulator.signal(layout.inputs + cell);
      Word wrong_ones = 0;
      Word needed_ones = 0;
      for (int w = 0; w < simulator.words() && wrong_ones == 0; ++w) {
        wrong_ones |= term[w] & simulator.requires_value(output, w, false);
        needed_ones |= term[w] & missing[w];
      }
      if (wrong_ones != 0 || needed_ones == 0) continue;
      connect(cell, output);
      for (int w = 0; w < simulator.words(); ++w) missing[w] &= ~term[w];
    }
    for (int w = 0; w < simulator.words(); ++w) {
      if (missing[w] == 0) continue;
      ++gaps;
      if (random.below(gaps) != 0) continue;
      missing_row = 64 * w + count_ones(~missing[w] & (missing[w] - 1));
      missing_output = output;
    }
  }
  for (int cell = 0; cell < layout.cells && missing_row >= 0; ++cell) {
    if (fan_out[cell] > 0 || layout.stuck[cell] >= 0) continue;
    slots[cell] = (1U << layout.inputs) - 1;
    for (int input = 0; input < layout.inputs; ++input) {
      const std::uint32_t complement = ~static_cast<std::uint32_t>(missing_row) >> (layout.inputs - 1 - input) & 1;
      slots[cell] |= complement << (FabricLayout::first_complement_bit + input);
    }
    return connect(cell, missing_output);
  }
}

}  // namespace incerta::inline circuit
