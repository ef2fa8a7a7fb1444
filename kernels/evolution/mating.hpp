#pragma once

// The choice of a child's parents from its island, and of how they are to be crossed.

#include "kernels/evolution/genome.hpp"
#include "kernels/evolution/statistics.hpp"

namespace incerta::inline evolution {

struct Mating {
  std::uint32_t first;
  std::uint32_t second;
  /// The genes in [cut, end) come from the second parent; or in a trial, surely from the difference.
  std::uint32_t cut;
  std::uint32_t end;
  /// A trial takes first + weight * (second - third) at each gene whose random bits are at most `threshold`.
  std::uint32_t third;
  std::uint32_t threshold;
  float weight;
};

/// Per individual: the width of its slot on the roulette wheel, where each island's slots lie together. Widths are
/// integers, so their running sum is exact and a fitness of 0 is never drawn.
struct RouletteSlot {
  Islands islands;
  const FitnessKey* keys;
  const Candidate* fittest;
  /// The fittest individual's slot: so wide that all slots together just fit in 62 bits.
  double widest;
  Index* slots;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index individual) const {
    const double value = score_of(keys[individual]);
    const double best = score_of(fittest->key);
    if (value < 0 || value == infinity) faults.report(Fault::bad_roulette_fitness, individual);
    const double share = best > 0 && best < infinity ? value / best : 1;
    slots[islands.before(islands.of(individual)) + individual / islands.count] =
        value >= 0 ? static_cast<Index>(std::ceil(share * widest)) : 0;
  }
};

struct ParentSelector {
  std::uint64_t seed;
  std::uint32_t generation;
  std::uint32_t genes;
  Islands islands;
  /// The number of elites on each island.
  std::uint32_t elites;
  const FitnessKey* keys;
  Selection selection;
  int tournament_size;
  double rank_pressure;
  /// The running sum of the roulette slots, or null for a selection that has no wheel.
  const Index* wheel;
  bool differential;
  /// Whether a child's first parent is the individual in its own row.
  bool is_pairwise;
  Crossover crossover;
  /// In differential evolution, a negative rate or weight leaves it to each individual's jDE parameters.
  double crossover_rate;
  double differential_weight;
  const JdeParameters* jde;
  /// The rows of the children.
  Individuals offspring;

  [[nodiscard]] INCERTA_HOST_DEVICE PhiloxBlock counter(Index child, std::uint32_t tag, Index block = 0) const {
    return {static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(child), generation, tag};
  }

  /// Selects a child's parents and cut points. `next()` gives 32 random bits.
  template <class Next>
  INCERTA_HOST_DEVICE Mating mate(Index child, const Next& next) const {
    Mating pair{};
    pair.first = is_pairwise ? static_cast<std::uint32_t>(child) : select(child, 0, next);
    if (differential) return plan_trial(pair, child, next);
    pair.second = crossover_rate == 1 || to_uniform(next()) < crossover_rate ? select(child, 1, next) : pair.first;
    if (crossover == Crossover::one_point) {
      pair.cut = 1 + to_below(next(), genes - 1);
      pair.end = genes;
    } else if (crossover == Crossover::two_point || crossover == Crossover::order) {
      // The genome is a ring, whose start is one of the places to cut.
      const std::uint32_t one = to_below(next(), genes);
      const std::uint32_t other = other_than(one, genes, next());
      pair.cut = 1 + smaller(one, other);
      pair.end = 1 + larger(one, other);
    }
    return pair;
  }

  /// The most Philox blocks that `mate` uses.
  [[nodiscard]] Index blocks() const {
    const int each = selection == Selection::tournament ? tournament_size : selection == Selection::rank ? 3 : 2;
    if (differential) return ceil_div(each + 5, 4);
    const int cuts = crossover == Crossover::uniform || crossover == Crossover::sbx ? 0 : 2;
    return ceil_div(2 * each + (crossover_rate < 1 ? 1 : 0) + cuts, 4);
  }

  /// A uniform draw from [0, count) without `taken`, or 0 if `count` is 1.
  INCERTA_HOST_DEVICE static std::uint32_t other_than(std::uint32_t taken, std::uint32_t count, std::uint32_t bits) {
    const std::uint32_t other = to_below(bits, count - 1);
    return other + (other >= taken && count > 1 ? 1 : 0);
  }

 private:
  template <class Next>
  INCERTA_HOST_DEVICE std::uint32_t select(Index child, std::uint32_t parent, const Next& next) const {
    const std::uint32_t island = islands.of(child);
    const std::uint32_t size = islands.size(island);
    if (wheel != nullptr) {
      const Index* slots = wheel + islands.before(island);
      const Index start = island > 0 ? slots[-1] : 0;
      // An island without a slot holds a tournament instead.
      if (const auto length = static_cast<Word>(slots[size - 1] - start); length > 0) {
        const Word low = next();
        const Word spin = selection == Selection::roulette ? Word{next()} << 32 | low : pointer(child, parent);
        const Index position = start + static_cast<Index>(static_cast<__uint128_t>(spin) * length >> 64);
        return islands.member(island, first_failing(size, [&](Index i) { return slots[i] <= position; }));
      }
    }
    std::uint32_t winner = islands.member(island, to_below(next(), size));
    for (int round = 1; round < (selection == Selection::tournament ? tournament_size : 2); ++round) {
      const std::uint32_t rival = islands.member(island, to_below(next(), size));
      bool wins = keys[rival] > keys[winner];
      // Letting the worse of two win at times makes the chances linear in rank, without a sort.
      if (selection == Selection::rank && 2 * to_uniform(next()) > rank_pressure && keys[rival] > 0 && keys[winner] > 0)
        wins = !wins;
      winner ^= (winner ^ rival) & (0U - static_cast<std::uint32_t>(wins));  // A branch would be unpredictable.
    }
    return winner;
  }

  // Stochastic universal sampling (Baker 1987): an island's children share one spin for each parent, and take its
  // evenly spaced pointers in a shuffled order.
  [[nodiscard]] INCERTA_HOST_DEVICE Word pointer(Index child, std::uint32_t parent) const {
    const std::uint32_t count = islands.size(islands.of(child)) - elites;
    const PhiloxBlock shared = philox(seed, counter(islands.of(child), pointer_stream, parent));
    int bits = 2;
    while (std::uint32_t{1} << bits < count) ++bits;
    const std::uint32_t mask = (std::uint32_t{1} << bits) - 1;
    auto place = static_cast<std::uint32_t>(child) / islands.count - elites;
    do {  // Cycle walking: each round permutes the numbers of `bits` bits.
      for (int round = 0; round < 3; ++round) {
        place = (place * (shared.z >> round | 1) + (shared.w >> 5 * round)) & mask;
        place ^= place >> bits / 2;
      }
    } while (place >= count);
    const Word gap = ~Word{0} / count;
    return place * gap + static_cast<Word>(static_cast<__uint128_t>(Word{shared.x} << 32 | shared.y) * gap >> 64);
  }

  // A low rate suits genes that act alone, and a high one genes that must move together. As in jDE, a trial mostly
  // keeps the rate (0.03 or 0.95) and weight (0.25 to 0.9) of its target, so the parameters that win spread.
  template <class Next>
  INCERTA_HOST_DEVICE Mating plan_trial(Mating trial, Index child, const Next& next) const {
    const std::uint32_t island = islands.of(child);
    const std::uint32_t one = to_below(next(), islands.size(island));
    trial.second = islands.member(island, one);
    trial.third = islands.member(island, other_than(one, islands.size(island), next()));
    trial.cut = to_below(next(), genes);
    trial.end = trial.cut + 1;
    const std::uint32_t coins = next();
    const std::uint32_t fresh = next();
    JdeParameters parameters = jde[child];
    constexpr std::uint32_t redraw_chance = 6554;  // A tenth of 2^16.
    constexpr int low_rate = 2000;
    constexpr int high_rate = 62'000;
    constexpr std::uint32_t least_weight = 16'000;
    constexpr std::uint32_t weight_range = 43'000;
    constexpr std::uint32_t widen_to_32_bits = 65537;  // (2^32 - 1) / (2^16 - 1)
    if (parameters.weight == 0 || coins % 65536 < redraw_chance)
      parameters.rate = fresh % 2 == 0 ? low_rate : high_rate;
    if (parameters.weight == 0 || coins >> 16 < redraw_chance)
      parameters.weight = static_cast<std::uint16_t>(least_weight + to_below(fresh, weight_range));
    offspring.jde[child] = parameters;
    trial.threshold = crossover_rate >= 0 ? static_cast<std::uint32_t>(crossover_rate * double{UINT32_MAX})
                                          : parameters.rate * widen_to_32_bits;
    trial.weight =
        static_cast<float>(differential_weight >= 0 ? differential_weight : parameters.weight / double{UINT16_MAX});
    return trial;
  }
};

}  // namespace incerta::inline evolution
