#pragma once

// The repair and the fitness of a knapsack's genomes, whose bits are its items from the most useful. A team works on
// one genome, with its members across the items. Besides what team.hpp lists, it has:
//   mask(holds)                      a word whose bit i is `holds(i)`
//   sum_where(bits, words, amounts)  the sum of the amounts whose bits are set

#include "incerta/evolution.hpp"
#include "kernels/core/backend.hpp"

namespace incerta::inline knapsack {

inline constexpr int most_capacities = 64;
inline constexpr int word_items = 64;

struct PackingJob {
  int items;
  int capacities;
  /// [padded items], [capacities, padded items] and [capacities]. The items are padded to whole words.
  const Index* values;
  const Index* weights;
  const Index* room;
  /// Without a repair, a genome that is overweight has a violation.
  bool repairs;
  RepairBatch<Word> batch;

  /// Chu and Beasley's repair (1998) drops the least useful items until the rest fit, and adds the most useful that do.
  /// `left` is working memory, [capacities].
  template <class Team>
  INCERTA_HOST_DEVICE void operator()(Team team, Index row, Index* left) const {
    Word* genome = &batch.genomes(row, 0);
    if (team.leads()) genome[words() - 1] &= items_in(words() - 1);
    team.sync();
    for (int k = 0; k < capacities; ++k) {
      const Index used = team.sum_where(genome, words(), weights_for(k));
      if (team.leads()) left[k] = room[k] - used;
    }
    team.sync();
    if (repairs) {
      drop_until_it_fits(team, genome, left);
      add_what_fits(team, genome, left);
    }
    const Index value = team.sum_where(genome, words(), values);
    if (!team.leads()) return;
    batch.fitness(row) = static_cast<double>(value);
    batch.violation(row) = repairs || fits(left) ? 0 : 1;
  }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE int words() const { return (items + word_items - 1) / word_items; }
  [[nodiscard]] INCERTA_HOST_DEVICE Word items_in(int word) const {
    return ~Word{0} >> larger(0, word_items * (word + 1) - items);
  }
  [[nodiscard]] INCERTA_HOST_DEVICE const Index* weights_for(int capacity) const {
    return weights + Index{capacity} * words() * word_items;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE bool fits(const Index* left) const {
    Index signs = 0;
    for (int k = 0; k < capacities; ++k) signs |= left[k];
    return signs >= 0;
  }

  // Takes an item for a `count` of 1, or leaves it for -1.
  template <class Team>
  INCERTA_HOST_DEVICE void flip(Team team, Word* genome, int item, Index count, Index* left) const {
    team.sync();
    team.each(capacities, [&](int k) { left[k] -= count * weights_for(k)[item]; });
    if (team.leads()) genome[item / word_items] ^= Word{1} << item % word_items;
    team.sync();
  }

  template <class Team>
  INCERTA_HOST_DEVICE void drop_until_it_fits(Team team, Word* genome, Index* left) const {
    for (int word = words() - 1; !fits(left); --word) {
      for (Word bits = genome[word]; bits != 0 && !fits(left); bits ^= Word{1} << highest_bit(bits))
        flip(team, genome, word * word_items + highest_bit(bits), -1, left);
    }
  }

  template <class Team>
  INCERTA_HOST_DEVICE void add_what_fits(Team team, Word* genome, Index* left) const {
    for (int word = 0; word < words(); ++word) {
      for (Word open = ~genome[word] & items_in(word); open != 0; open &= open - 1) {
        for (int k = 0; k < capacities && open != 0; ++k)
          open &=
              team.mask([own = weights_for(k) + word * word_items, most = left[k]](int i) { return own[i] <= most; });
        if (open == 0) break;
        flip(team, genome, word * word_items + highest_bit(open & (0 - open)), 1, left);
      }
    }
  }
};

/// The CPU works on the calling thread, since its callers run batches side by side.
void pack_genomes(Cpu cpu, const PackingJob& job);
void pack_genomes(Cuda cuda, const PackingJob& job);

}  // namespace incerta::inline knapsack
