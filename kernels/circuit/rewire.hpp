#pragma once

// The repairs of configurations. Blind mutation seldom helps a circuit, so these read from the table what would.

#include "incerta/random.hpp"
#include "kernels/circuit/fabric.hpp"

namespace incerta::inline circuit {

/// Gives one cell in use the inputs and the function that come closest to what the outputs need of it. In a circuit
/// that works, that is one of the many changes that do not show, which is how it drifts toward fewer gates.
template <int Words>
class Rewiring {
 public:
  INCERTA_HOST_DEVICE Rewiring(const Bench<Words>& bench, std::uint32_t* slots, RandomStream& random)
      : bench_(bench),
        plan_(bench.plan),
        slots_(slots),
        random_(random),
        readers_(bench.list(0)),
        used_(bench.list(1)) {}

  INCERTA_HOST_DEVICE void operator()() {
    bench_.count_readers(slots_, readers_);
    for (int s = 0; s < plan_.signals(); ++s) {
      used_[uses_] = s;
      uses_ += s < plan_.inputs || readers_[s] > 0 ? 1 : 0;
    }
    for (int i = plan_.inputs; i < uses_; ++i) bench_.run(plan_.gate(slots_, used_[i] - plan_.inputs), used_[i]);
    const int pick = plan_.inputs + static_cast<int>(random_.below(uses_ - plan_.inputs + (plan_.outputs + 3) / 4));
    pick < uses_ ? rewire_cell(pick) : rewire_output(static_cast<int>(random_.below(plan_.outputs)));
  }

 private:
  static constexpr int drafts = 12;

  [[nodiscard]] INCERTA_HOST_DEVICE Word* wanted(int value) const { return bench_.spare(plan_.signals() + value); }

  // Flipping the cell shows in which rows its value matters, and which value is then the better.
  INCERTA_HOST_DEVICE void find_wants(int place) const {
    const int target = used_[place];
    const auto flipped = [&](int s) { return s < target ? bench_.signal(s) : bench_.spare(s); };
    bench_.apply(3, bench_.signal(target), bench_.signal(target), flipped(target));
    for (int i = place + 1; i < uses_; ++i) {
      const Gate gate = plan_.gate(slots_, used_[i] - plan_.inputs);
      bench_.apply(gate.table, flipped(gate.inputs[0]), flipped(gate.inputs[1]), flipped(used_[i]));
    }
    for (int w = 0; w < bench_.words(); ++w) {
      Word spoilt = 0;
      Word mended = 0;
      for (int output = 0; output < plan_.outputs; ++output) {
        const int s = plan_.output_signal(slots_, output);
        const Word before = bench_.wrong_rows(output, w, bench_.signal(s)[w]);
        const Word after = bench_.wrong_rows(output, w, flipped(s)[w]);
        spoilt |= after & ~before, mended |= before & ~after;
      }
      const Word better = bench_.signal(target)[w] ^ mended;
      wanted(0)[w] = ~better & (spoilt ^ mended), wanted(1)[w] = better & (spoilt ^ mended);
    }
  }

  // Idle cells below `end` become random gates on signals in use. Lists those, with the signals in use, as choices.
  INCERTA_HOST_DEVICE int list_choices(int places, int end, int* choices) const {
    int count = 0;
    for (; count < places; ++count) choices[count] = used_[count];
    for (int draft = 0; draft < drafts && end > plan_.inputs; ++draft) {
      const std::uint32_t bits = random_.bits();
      const int s = end - 1 - static_cast<int>(to_below(bits << 22, end - plan_.inputs));
      if (readers_[s] != 0 || plan_.stuck[s - plan_.inputs] >= 0) continue;
      readers_[s] = -1;
      const auto earlier = static_cast<std::uint32_t>(first_failing(places, [&](Index i) { return used_[i] < s; }));
      constexpr unsigned five_functions = 0x6E248;
      const Gate gate{{used_[to_below(bits << 14, earlier)], used_[to_below(bits << 6, earlier)]},
                      five_functions >> 4 * to_below(bits, 5) & 15};
      slots_[s - plan_.inputs] = plan_.slot_for(gate, s - plan_.inputs);
      bench_.run(gate, s);
      choices[count++] = s;
    }
    return count;
  }

  // The best function of two signals, and the rows that it misses; it gives up once those pass `most`.
  INCERTA_HOST_DEVICE int fit(Gate& gate, int most) const {
    const Word* a = bench_.signal(gate.inputs[0]);
    const Word* b = bench_.signal(gate.inputs[1]);
    int missed = 0;
    for (unsigned entry = 0; entry < 4 && missed <= most; ++entry) {
      int zeros = 0;
      int ones = 0;
      for (int w = 0; w < bench_.words(); ++w) {
        const Word rows = (a[w] ^ all_or_none(~entry >> 1)) & (b[w] ^ all_or_none(~entry));
        zeros += count_ones(rows & wanted(0)[w]), ones += count_ones(rows & wanted(1)[w]);
      }
      missed += smaller(zeros, ones);
      gate.table ^= ones != zeros ? (gate.table ^ (ones > zeros ? 15 : 0)) & 1U << entry : 0;
    }
    return missed;
  }

  INCERTA_HOST_DEVICE void rewire_cell(int place) {
    const int cell = used_[place] - plan_.inputs;
    if (plan_.stuck[cell] >= 0) return;
    find_wants(place);
    int* choices = bench_.list(2);
    const int count = list_choices(place, used_[place], choices);
    const Gate old = plan_.gate(slots_, cell);
    const int firsts[] = {-1, old.inputs[0], old.inputs[1], choices[random_.below(count)],
                          choices[random_.below(count)]};
    Gate best = old;
    int least = INT32_MAX / 2;
    std::uint32_t ties = 0;
    for (const int first : firsts) {
      // Where the rows say nothing, an exclusive or loses the least of what its inputs know.
      const unsigned free_entries = random_.below(2) == 0 ? 6 : random_.below(16);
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
    slots_[cell] = plan_.slot_for(best, cell);
  }

  INCERTA_HOST_DEVICE void rewire_output(int output) {
    int* choices = bench_.list(2);
    const int count = list_choices(uses_, plan_.signals(), choices);
    int least = INT32_MAX;
    for (int i = 0; i < count; ++i) {
      int wrong = 0;
      for (int w = 0; w < bench_.words(); ++w)
        wrong += count_ones(bench_.wrong_rows(output, w, bench_.signal(choices[i])[w]));
      if (wrong < least)
        least = wrong, slots_[plan_.cells + output] = FabricPlan::field_for(choices[i], plan_.signals());
    }
  }

  const Bench<Words>& bench_;
  const FabricPlan& plan_;
  std::uint32_t* slots_;
  RandomStream& random_;
  int* readers_;
  /// The inputs, and then the cells that reach an output.
  int* used_;
  int uses_ = 0;
};

/// Sets a PLA's OR plane: a term feeds an output if it gives no wrong 1, and a needed one that no term before it gave.
/// An idle term then takes one of the rows that are still missing.
template <int Words>
INCERTA_HOST_DEVICE void reconnect_planes(const Bench<Words>& bench, std::uint32_t* slots, RandomStream& random) {
  const FabricPlan& plan = bench.plan;
  int* readers = bench.list(0);
  for (int cell = 0; cell < plan.cells; ++cell) bench.run_term(slots, cell), readers[cell] = 0;
  for (int slot = plan.cells; slot < plan.slots(); ++slot) slots[slot] = 0;
  const auto connect = [&](int cell, int output) {
    slots[plan.first_slot_of(output) + cell / 32] |= 1U << cell % 32, ++readers[cell];
  };
  Word* missing = bench.spare(0);
  int missing_row = -1;
  int missing_output = 0;
  std::uint32_t gaps = 0;
  const auto start = static_cast<int>(random.below(plan.cells));
  for (int output = 0; output < plan.outputs; ++output) {
    for (int w = 0; w < bench.words(); ++w) missing[w] = bench.requires_value(output, w, true);
    for (int i = 0, cell = start; i < plan.cells; ++i, cell = cell + 1 < plan.cells ? cell + 1 : 0) {
      const Word* term = bench.signal(plan.inputs + cell);
      Word harm = 0;
      Word help = 0;
      for (int w = 0; w < bench.words() && harm == 0; ++w)
        harm |= term[w] & bench.requires_value(output, w, false), help |= term[w] & missing[w];
      if (harm != 0 || help == 0) continue;
      connect(cell, output);
      for (int w = 0; w < bench.words(); ++w) missing[w] &= ~term[w];
    }
    for (int w = 0; w < bench.words(); ++w) {
      if (missing[w] != 0 && random.below(++gaps) == 0)
        missing_row = 64 * w + count_ones(~missing[w] & (missing[w] - 1)), missing_output = output;
    }
  }
  for (int cell = 0; cell < plan.cells && missing_row >= 0; ++cell) {
    if (readers[cell] > 0 || plan.stuck[cell] >= 0) continue;
    slots[cell] = (1U << plan.inputs) - 1;
    for (int input = 0; input < plan.inputs; ++input)
      slots[cell] |= (~static_cast<std::uint32_t>(missing_row) >> (plan.inputs - 1 - input) & 1) << (16 + input);
    return connect(cell, missing_output);
  }
}

}  // namespace incerta::inline circuit
