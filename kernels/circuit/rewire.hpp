#pragma once

// The repairs of configurations. Blind mutation seldom helps a circuit, so a repair reads from the table what would.

#include "kernels/circuit/simulator.hpp"
#include "kernels/core/random_streams.hpp"

namespace incerta::inline circuit {

/// Resubstitution: gives one cell in use the inputs and the function that come closest to what the outputs need of it.
/// In a circuit that works, that is one of many neutral changes, by which it drifts toward fewer gates.
template <class Simulator>
class Rewiring {
 public:
  INCERTA_HOST_DEVICE Rewiring(const Simulator& simulator, RandomStream& random)
      : simulator_(simulator),
        layout_(simulator.layout),
        random_(random),
        used_(simulator.used()),
        used_count_(simulator.run_gates_in_use()) {}

  INCERTA_HOST_DEVICE void operator()() const {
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

  /// A way to rewire. The sum of two is the one with the greater merit, whose low half is random.
  struct Option {
    std::uint64_t merit;
    std::int16_t inputs[2];
    unsigned table;

    INCERTA_HOST_DEVICE friend Option operator+(const Option& a, const Option& b) { return b.merit > a.merit ? b : a; }
  };

  INCERTA_HOST_DEVICE static std::uint64_t merit_of(int cost, std::uint32_t tie) {
    return std::uint64_t{~static_cast<std::uint32_t>(cost)} << 32 | tie;
  }

  // The rows in which the cell being rewired should have `value`.
  [[nodiscard]] INCERTA_HOST_DEVICE Word* care_set(int value) const {
    return simulator_.spare(layout_.signals() + value);
  }

  // Flipping the cell shows in which rows its value matters, and which value is then the better.
  INCERTA_HOST_DEVICE void find_care_set(int place) const {
    const int target = used_[place];
    const auto flipped = [&](int s) { return s < target ? simulator_.signal(s) : simulator_.spare(s); };
    simulator_.team.each(simulator_.words(), [&](int w) { flipped(target)[w] = ~simulator_.signal(target)[w]; });
    simulator_.run_gates(used_ + place + 1, used_count_ - place - 1, flipped);
    simulator_.team.each(simulator_.words(), [&](int w) {
      Word broken = 0;
      Word fixed = 0;
      for (int output = 0; output < layout_.outputs; ++output) {
        const int s = layout_.output_signal(simulator_.slots(), output);
        const Word before = simulator_.wrong_rows(output, w, simulator_.signal(s)[w]);
        const Word after = simulator_.wrong_rows(output, w, flipped(s)[w]);
        broken |= after & ~before;
        fixed |= before & ~after;
      }
      const Word better = simulator_.signal(target)[w] ^ fixed;
      care_set(0)[w] = ~better & (broken ^ fixed);
      care_set(1)[w] = better & (broken ^ fixed);
    });
  }

  // Some idle cells below `end` become random gates on signals in use. Lists the signals in use, and those, as choices.
  [[nodiscard]] INCERTA_HOST_DEVICE int list_choices(int places, int end) const {
    const auto& team = simulator_.team;
    int* choices = simulator_.choices();
    team.each(places, [=, used = used_](int i) { choices[i] = used[i]; });
    const int span = end - layout_.inputs;
    const std::uint32_t salt = random_.bits();
    const int attempts = smaller(+random_gates, span);
    // Each attempt has its own stretch of the cells, so that none meets another.
    const auto signal_of = [=, this](int attempt) {
      const int first = span * attempt / attempts;
      const int length = span * (attempt + 1) / attempts - first;
      return layout_.inputs + first + static_cast<int>(to_below(mix_bits(salt + attempt), length));
    };
    const auto is_idle = [&](int attempt) {
      const int s = signal_of(attempt);
      return simulator_.in_use()[s] == 0 && layout_.stuck[s - layout_.inputs] < 0;
    };
    int* fresh = choices + places;
    const int count = team.select(attempts, is_idle, fresh, layout_.signals() - places);
    team.sync();
    team.each(count, [&](int i) {
      const int s = signal_of(fresh[i]);
      const std::uint32_t bits = mix_bits(~salt + s);
      const auto earlier = static_cast<std::uint32_t>(first_failing(places, [&](Index at) { return used_[at] < s; }));
      constexpr unsigned five_functions = 0x6E248;  // AND, its two forms with one input inverted, OR and XOR.
      const Gate gate{{used_[to_below(bits << 20, earlier)], used_[to_below(bits << 8, earlier)]},
                      five_functions >> 4 * to_below(bits, 5) & 15};
      simulator_.slots()[s - layout_.inputs] = layout_.slot_for(gate, s - layout_.inputs);
      fresh[i] = s;
    });
    simulator_.run_gates(fresh, count, [this](int s) { return simulator_.signal(s); });
    return places + count;
  }

  // Sets the gate's table to the best function of its inputs, and returns the rows missed. Gives up past `most`.
  INCERTA_HOST_DEVICE int fit(Gate& gate, int most) const {
    const Word* a = simulator_.signal(gate.inputs[0]);
    const Word* b = simulator_.signal(gate.inputs[1]);
    // Members start at different words, and so at different banks of memory.
    const int turn = simulator_.team.member() & (simulator_.words() - 1);
    int missed = 0;
    for (unsigned entry = 0; entry < 4 && (missed <= most || simulator_.team.size() > 1); ++entry) {
      int zeros = 0;
      int ones = 0;
      for (int at = 0; at < simulator_.words(); ++at) {
        const int w = at ^ turn;
        const Word rows = (a[w] ^ all_or_none(~entry >> 1)) & (b[w] ^ all_or_none(~entry));
        zeros += count_ones(rows & care_set(0)[w]);
        ones += count_ones(rows & care_set(1)[w]);
      }
      missed += smaller(zeros, ones);
      gate.table ^= ones != zeros ? (gate.table ^ (ones > zeros ? 15 : 0)) & 1U << entry : 0;
    }
    return missed;
  }

  // Tries each choice alone, and with each of four others: the cell's own inputs, and two at random.
  INCERTA_HOST_DEVICE void rewire_cell(int place) const {
    constexpr int partners = 5;
    const int cell = used_[place] - layout_.inputs;
    if (layout_.stuck[cell] >= 0) return;
    find_care_set(place);
    const int count = list_choices(place, used_[place]);
    const int* choices = simulator_.choices();
    const Gate old = simulator_.gate_at(used_[place]);
    const int one = choices[random_.below(count)];
    const int another = choices[random_.below(count)];
    const std::uint32_t salt = random_.bits();
    int least = INT32_MAX / 2;
    const Option best = simulator_.team.fold(partners * count, [&](int at) {
      int partner = 0;
      for (int earlier = 1; earlier < partners; ++earlier) partner += at >= earlier * count ? 1 : 0;
      const int choice = choices[at - partner * count];
      const int first = partner == 0   ? choice
                        : partner == 1 ? old.inputs[0]
                        : partner == 2 ? old.inputs[1]
                        : partner == 3 ? one
                                       : another;
      // Where the rows say nothing, an exclusive or loses the least of what its inputs know.
      const unsigned coins = salt >> 5 * partner;
      Gate gate{{first, choice}, (coins & 16) != 0 ? xor_table : coins & 15};
      const bool is_wire = first == choice;
      // A wire that will do saves a gate. One that will not would only shrink a circuit that has yet to work.
      const int missed = fit(gate, least / 2);
      const int cost = 2 * missed + (is_wire == (missed == 0) ? 0 : 1);
      if (cost > least) return Option{};
      least = cost;
      if (is_wire) gate.table = 3 * (gate.table & 1) + 12 * (gate.table >> 3);
      return Option{merit_of(cost, mix_bits(salt + at)),
                    {static_cast<std::int16_t>(first), static_cast<std::int16_t>(choice)},
                    gate.table};
    });
    const Gate gate{{best.inputs[0], best.inputs[1]}, best.table};
    simulator_.set_slot(cell, layout_.slot_for(gate, cell));
  }

  INCERTA_HOST_DEVICE void rewire_output(int output) const {
    const int count = list_choices(used_count_, layout_.signals());
    const Option best = simulator_.team.fold(count, [&](int i) {
      const int choice = simulator_.choices()[i];
      int wrong = 0;
      for (int w = 0; w < simulator_.words(); ++w)
        wrong += count_ones(simulator_.wrong_rows(output, w, simulator_.signal(choice)[w]));
      return Option{merit_of(wrong, count - i), {static_cast<std::int16_t>(choice), 0}, 0};
    });
    simulator_.set_slot(layout_.cells + output, FabricLayout::field_for(best.inputs[0], layout_.signals()));
  }

  const Simulator& simulator_;
  const FabricLayout& layout_;
  RandomStream& random_;
  /// The inputs, and then the cells that reach an output.
  const int* used_;
  int used_count_;
};

/// Sets a PLA's OR plane: a term feeds an output if it gives no wrong 1, and a needed one that no term before it gave.
/// An idle term then takes one of the rows that are still missing.
template <class Simulator>
INCERTA_HOST_DEVICE void reconnect_pla(const Simulator& simulator, RandomStream& random) {
  const FabricLayout& layout = simulator.layout;
  const auto& team = simulator.team;
  std::uint32_t* slots = simulator.slots();
  int* is_connected = simulator.in_use();
  int* found = simulator.choices();
  simulator.run_terms();
  team.each(layout.cells, [=](int cell) { is_connected[cell] = 0; });
  team.each(layout.slots() - layout.cells, [&](int slot) { slots[layout.cells + slot] = 0; });
  const auto connect = [&](int cell, int output) {
    if (!team.leads()) return;
    slots[layout.first_slot_of(output) + cell / 32] |= 1U << cell % 32;
    is_connected[cell] = 1;
  };
  // The first i below `count` for which `holds`, or `count`.
  const auto first_of = [&](int count, const auto& holds) {
    team.sync();
    const bool is_found = team.select(count, holds, found, 1) > 0;
    team.sync();
    return is_found ? *found : count;
  };
  Word* missing = simulator.spare(0);
  int missing_row = -1;
  int missing_output = 0;
  std::uint32_t gaps = 0;
  const auto start = static_cast<int>(random.below(layout.cells));
  const auto cell_at = [&](int i) { return start + i < layout.cells ? start + i : start + i - layout.cells; };
  for (int output = 0; output < layout.outputs; ++output) {
    team.sync();
    team.each(simulator.words(), [&](int w) { missing[w] = simulator.requires_value(output, w, true); });
    const auto helps = [&](int cell) {
      const Word* term = simulator.signal(layout.inputs + cell);
      Word wrong_ones = 0;
      Word needed_ones = 0;
      for (int w = 0; w < simulator.words() && wrong_ones == 0; ++w) {
        wrong_ones |= term[w] & simulator.requires_value(output, w, false);
        needed_ones |= term[w] & missing[w];
      }
      return wrong_ones == 0 && needed_ones != 0;
    };
    for (int i = 0;; ++i) {
      i += first_of(layout.cells - i, [&](int ahead) { return helps(cell_at(i + ahead)); });
      if (i == layout.cells) break;
      connect(cell_at(i), output);
      team.each(simulator.words(), [&](int w) { missing[w] &= ~simulator.signal(layout.inputs + cell_at(i))[w]; });
    }
    for (int w = 0; w < simulator.words(); ++w) {
      if (missing[w] == 0) continue;
      ++gaps;
      if (random.below(gaps) != 0) continue;
      missing_row = 64 * w + count_ones(~missing[w] & (missing[w] - 1));
      missing_output = output;
    }
  }
  const int idle = first_of(layout.cells, [&](int cell) { return is_connected[cell] == 0 && layout.stuck[cell] < 0; });
  if (missing_row < 0 || idle == layout.cells) return;
  std::uint32_t term = (1U << layout.inputs) - 1;
  for (int input = 0; input < layout.inputs; ++input) {
    const std::uint32_t complement = ~static_cast<std::uint32_t>(missing_row) >> (layout.inputs - 1 - input) & 1;
    term |= complement << (FabricLayout::first_complement_bit + input);
  }
  connect(idle, missing_output);
  simulator.set_slot(idle, term);
}

}  // namespace incerta::inline circuit
