#pragma once

// Edge assembly crossover (EAX, Nagata and Kobayashi 1997) with a single cycle. The child is the first parent, but for
// one closed walk whose edges are in turn the first's alone, which go, and the second's alone, which come. If that
// leaves several rings, each is joined to another by an edge of the second parent and one new edge beside it. So no
// distances are needed.

#include "kernels/evolution/genome.hpp"

namespace incerta::inline evolution {

class EdgeAssembly {
 public:
  /// The working memory, in ints an item.
  static constexpr int memory_per_item = 11;

  INCERTA_HOST_DEVICE EdgeAssembly(int items, int* memory) : items_(items), memory_(memory) {}

  /// The team prepares the links, and its leader follows them.
  template <class Team>
  INCERTA_HOST_DEVICE void operator()(Team team, const Item* first, const Item* second, RandomStream& random,
                                      Item* child) const {
    team.each(items_, [=, this](int place) {
      const int before = place > 0 ? place - 1 : items_ - 1;
      const int after = place + 1 < items_ ? place + 1 : 0;
      links(own)[first[place]] = {static_cast<int>(first[before]), static_cast<int>(first[after])};
      links(other)[second[place]] = {static_cast<int>(second[before]), static_cast<int>(second[after])};
      links(steps)[place] = {none, none};
    });
    team.sync();
    team.each(items_, [this](int item) {
      links(own_alone)[item] = links(own)[item].without(links(other)[item]);
      links(other_alone)[item] = links(other)[item].without(links(own)[item]);
    });
    team.sync();
    int* differing = memory_ + 2 * Index{tables} * items_;
    const int count = team.select(
        items_, [this](int item) { return links(own_alone)[item].any(); }, differing, items_);
    team.sync();
    if (count == 0) return team.each(items_, [=](int place) { child[place] = first[place]; });
    if (!team.leads()) return;
    exchange_cycle(differing[random.below(count)], random);
    join_rings(differing, random);
    follow_ring(static_cast<int>(first[0]), [&](int item) { *child++ = static_cast<Item>(item); });
  }

 private:
  static constexpr int none = -1;

  struct Links {
    int left;
    int right;

    [[nodiscard]] INCERTA_HOST_DEVICE bool has(int item) const { return left == item || right == item; }
    [[nodiscard]] INCERTA_HOST_DEVICE bool any() const { return left != none || right != none; }
    [[nodiscard]] INCERTA_HOST_DEVICE Links without(const Links& others) const {
      return {others.has(left) ? none : left, others.has(right) ? none : right};
    }
    [[nodiscard]] INCERTA_HOST_DEVICE int pick(RandomStream& random) const {
      return left == none || (right != none && random.below(2) == 0) ? right : left;
    }
    INCERTA_HOST_DEVICE void replace(int old, int item) { (left == old ? left : right) = item; }
  };

  /// `own` starts as the first parent's links and ends as the child's. `steps` says where the walk went from an item by
  /// the first parent's edge, on the left, and by the second's.
  enum Table { own, other, own_alone, other_alone, steps, tables };

  [[nodiscard]] INCERTA_HOST_DEVICE Links* links(Table table) const {
    return reinterpret_cast<Links*>(memory_) + Index{table} * items_;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int& step(int item, bool is_own) const {
    return is_own ? links(steps)[item].left : links(steps)[item].right;
  }
  INCERTA_HOST_DEVICE void relink(Table table, int a, int b, bool joins) const {
    links(table)[a].replace(joins ? none : b, joins ? b : none);
    links(table)[b].replace(joins ? none : a, joins ? a : none);
  }

  // Each item has as many edges of one parent alone as of the other, so the walk goes on until it meets itself.
  INCERTA_HOST_DEVICE void exchange_cycle(int item, RandomStream& random) const {
    bool is_own = true;
    for (; step(item, is_own) == none; is_own = !is_own) {
      const Table table = is_own ? own_alone : other_alone;
      const int next = links(table)[item].pick(random);
      relink(table, item, next, false);
      step(item, is_own) = next;
      item = next;
    }
    for (const bool joins : {false, true}) {
      int at = item;
      bool own_turn = is_own;
      do {
        if (own_turn != joins) relink(own, at, step(at, own_turn), joins);
        at = step(at, own_turn);
        own_turn = !own_turn;
      } while (at != item || own_turn != is_own);
    }
  }

  template <class Visit>
  INCERTA_HOST_DEVICE void follow_ring(int start, const Visit& visit) const {
    int before = links(own)[start].left;
    int item = start;
    do {
      visit(item);
      const int next = links(own)[item].left + links(own)[item].right - before;
      before = item;
      item = next;
    } while (item != start);
  }

  // Names each item's ring, and keeps the rings that are joined as a union-find forest.
  INCERTA_HOST_DEVICE void join_rings(int* ring_of, RandomStream& random) const {
    for (int item = 0; item < items_; ++item) ring_of[item] = none;
    int rings = 0;
    for (int start = 0; start < items_; ++start) {
      if (ring_of[start] != none) continue;
      follow_ring(start, [=](int item) { ring_of[item] = start; });
      ++rings;
    }
    const auto root = [=](int item) {
      for (; ring_of[item] != item; item = ring_of[item]) ring_of[item] = ring_of[ring_of[item]];
      return item;
    };
    for (auto a = static_cast<int>(random.below(items_)); rings > 1; a = a + 1 < items_ ? a + 1 : 0) {
      const int b = links(other)[a].right;
      if (root(a) == root(b)) continue;
      ring_of[root(a)] = root(b);
      const int beside_a = links(own)[a].pick(random);
      const int beside_b = links(own)[b].pick(random);
      relink(own, a, beside_a, false);
      relink(own, b, beside_b, false);
      relink(own, a, b, true);
      relink(own, beside_a, beside_b, true);
      --rings;
    }
  }

  int items_;
  int* memory_;
};

}  // namespace incerta::inline evolution
