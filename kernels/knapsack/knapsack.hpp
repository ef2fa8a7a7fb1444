#pragma once

// The repair and the fitness of a knapsack's genomes, whose bits are its items from the most useful. Both work on
// one genome at a time.

#include <bit>

#include "incerta/evolution.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::inline knapsack {

inline constexpr int most_capacities = 64;

struct PackingTable {
  int items;
  int capacities;
  /// [items], [items, capacities] and [capacities]
  const Index* values;
  const Index* weights;
  const Index* room;

  /// Calls `body` with each item that the genome takes, or if `in` is false, with each that it leaves.
  template <class Body>
  INCERTA_HOST_DEVICE void for_each_item(const Word* genome, bool in, const Body& body) const {
    for (int first = 0; first < items; first += 64) {
      for (Word bits = in ? genome[first / 64] : ~genome[first / 64]; bits != 0; bits &= bits - 1) {
#ifdef __CUDA_ARCH__
        const int item = first + __ffsll(static_cast<long long>(bits)) - 1;
#else
        const int item = first + std::countr_zero(bits);
#endif
        if (item < items) body(item, weights + Index{item} * capacities);
      }
    }
  }

  INCERTA_HOST_DEVICE void room_left(const Word* genome, Index* left) const {
    for (int k = 0; k < capacities; ++k) left[k] = room[k];
    for_each_item(genome, true, [&](int /*item*/, const Index* weight) { take(weight, 1, left); });
  }

  /// Takes a weight from `left` for a `count` of 1, or gives it back for -1. Says whether nothing left is negative.
  INCERTA_HOST_DEVICE bool take(const Index* __restrict__ weight, Index count, Index* __restrict__ left) const {
    Index signs = 0;
    for (int k = 0; k < capacities; ++k) {
      left[k] -= count > 0 ? weight[k] : count < 0 ? -weight[k] : 0;
      signs |= left[k];
    }
    return signs >= 0;
  }
};

/// Chu and Beasley's repair (1998): drops the least useful items until the rest fit, and adds the most useful that do.
struct RepairPacking {
  PackingTable table;
  View<Word, 2> genomes;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    Word* genome = &genomes(row, 0);
    Index left[most_capacities];
    table.room_left(genome, left);
    bool fits = table.take(table.weights, 0, left);
    for (int item = table.items - 1; !fits; --item) {
      if ((genome[item / 64] >> item % 64 & 1) == 0) continue;
      genome[item / 64] ^= Word{1} << item % 64;
      fits = table.take(table.weights + Index{item} * table.capacities, -1, left);
    }
    // The tightest capacity turns most items away by itself.
    int tightest = 0;
    for (int k = 1; k < table.capacities; ++k) tightest = left[k] < left[tightest] ? k : tightest;
    table.for_each_item(genome, false, [&](int item, const Index* weight) {
      if (weight[tightest] > left[tightest]) return;
      if (table.take(weight, 1, left)) {
        genome[item / 64] |= Word{1} << item % 64;
      } else {
        table.take(weight, -1, left);
      }
    });
  }
};

struct ScorePacking {
  PackingTable table;
  Batch<Word> batch;
  bool may_be_overweight;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    const Word* genome = &batch.genomes(row, 0);
    Index value = 0;
    table.for_each_item(genome, true, [&](int item, const Index* /*weight*/) { value += table.values[item]; });
    batch.fitness(row) = static_cast<double>(value);
    if (!may_be_overweight) return;
    Index left[most_capacities];
    table.room_left(genome, left);
    batch.violation(row) = table.take(table.weights, 0, left) ? 0 : 1;
  }
};

}  // namespace incerta::inline knapsack
