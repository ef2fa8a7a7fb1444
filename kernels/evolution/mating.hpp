#pragma once

// The choice of a child's parents from its island, and of how they are to be crossed.

#include "kernels/evolution/genome.hpp"
#include "kernels/evolution/record.hpp"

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

/// Per individual: the width of its slot on the wheel, where each island's slots lie together. They are integers, so
/// their running sum is exact and a fitness of 0 is never drawn.
struct SizeSlot {
  Islands islands;
  const Merit* merits;
  const Candidate* leader;
  /// The leader's slot: so wide that all slots together just fit in 62 bits.
  double widest;
  Index* slots;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index individual) const {
    const double value = score_of(merits[individual]);
    const double best = score_of(leader->merit);
    if (value < 0 || value == infinity) faults.report(Fault::bad_roulette_fitness, individual);
    const double share = best > 0 && best < infinity ? value / best : 1;
    slots[islands.before(islands.of(individual)) + individual / islands.count] =
        value >= 0 ? static_cast<Index>(std::ceil(share * widest)) : 0;
  }
};

struct Matchmaker {
  std::uint64_t seed;
  std::uint32_t generation;
  std::uint32_t genes;
  Islands islands;
  /// Of each island.
  std::uint32_t elites;
  const Merit* merits;
  Selection selection;
  int tournament_size;
  double rank_pressure;
  /// The running sum of the slots.
  const Index* wheel;
  bool differential;
  Crossover crossover;
  /// In differential evolution, a negative value leaves it to each individual's habit.
  double crossover_rate;
  double differential_weight;
  const Habit* habits;
  Habit* trial_habits;

  [[nodiscard]] INCERTA_HOST_DEVICE PhiloxBlock counter(Index child, std::uint32_t tag, Index block = 0) const {
    return {static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(child), generation, tag};
  }

  /// `next()` gives 32 random bits.
  template <class Next>
  INCERTA_HOST_DEVICE Mating mate(Index child, const Next& next) const {
    Mating pair{};
    pair.first = select(child, 0, next);
    if (differential) return with_difference(pair, child, next);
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

  /// Uniform over the rest of [0, count), if there is any.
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
        const Index ball = start + static_cast<Index>(static_cast<__uint128_t>(spin) * length >> 64);
        return islands.member(island, first_failing(size, [&](Index i) { return slots[i] <= ball; }));
      }
    }
    std::uint32_t winner = islands.member(island, to_below(next(), size));
    for (int round = 1; round < (selection == Selection::tournament ? tournament_size : 2); ++round) {
      const std::uint32_t rival = islands.member(island, to_below(next(), size));
      bool wins = merits[rival] > merits[winner];
      // Letting the worse of two win at times makes the chances linear in rank, without a sort.
      if (selection == Selection::rank && 2 * to_uniform(next()) > rank_pressure && merits[rival] > 0 &&
          merits[winner] > 0)
        wins = !wins;
      winner ^= (winner ^ rival) & (0U - static_cast<std::uint32_t>(wins));  // A branch here would be a coin toss.
    }
    return winner;
  }

  // An island's children share one spin for each parent, and take its evenly spaced pointers in a shuffled order.
  [[nodiscard]] INCERTA_HOST_DEVICE Word pointer(Index child, std::uint32_t parent) const {
    const std::uint32_t count = islands.size(islands.of(child)) - elites;
    const PhiloxBlock shared = philox(seed, counter(islands.of(child), pointer_stream, parent));
    int bits = 2;
    while (std::uint32_t{1} << bits < count) ++bits;
    const std::uint32_t mask = (std::uint32_t{1} << bits) - 1;
    auto place = static_cast<std::uint32_t>(child) / islands.count - elites;
    do {  // Each round permutes the numbers of that many bits.
      for (int round = 0; round < 3; ++round) {
        place = (place * (shared.z >> round | 1) + (shared.w >> 5 * round)) & mask;
        place ^= place >> bits / 2;
      }
    } while (place >= count);
    const Word gap = ~Word{0} / count;
    return place * gap + static_cast<Word>(static_cast<__uint128_t>(Word{shared.x} << 32 | shared.y) * gap >> 64);
  }

  // A low rate suits genes that act alone, and a high one genes that must move together. A trial mostly keeps the rate
  // (0.03 or 0.95) and weight (0.25 to 0.9) of the individual that it meets, so those that win spread (Brest et al.
  // 2006).
  template <class Next>
  INCERTA_HOST_DEVICE Mating with_difference(Mating trial, Index child, const Next& next) const {
    const std::uint32_t island = islands.of(child);
    const std::uint32_t one = to_below(next(), islands.size(island));
    trial.second = islands.member(island, one);
    trial.third = islands.member(island, other_than(one, islands.size(island), next()));
    trial.cut = to_below(next(), genes);
    trial.end = trial.cut + 1;
    const std::uint32_t coins = next();
    const std::uint32_t fresh = next();
    Habit habit = habits[child];
    constexpr std::uint32_t tenth = 6554;
    if (habit.weight == 0 || coins % 65536 < tenth) habit.rate = fresh % 2 == 0 ? 2000 : 62'000;
    if (habit.weight == 0 || coins >> 16 < tenth)
      habit.weight = static_cast<std::uint16_t>(16'000 + to_below(fresh, 43'000));
    trial_habits[child] = habit;
    trial.threshold =
        crossover_rate >= 0 ? static_cast<std::uint32_t>(crossover_rate * 4294967295.0) : habit.rate * 65537U;
    trial.weight = static_cast<float>(differential_weight >= 0 ? differential_weight : habit.weight / 65535.0);
    return trial;
  }
};

}  // namespace incerta::inline evolution
