#pragma once

// A team is whatever works on one chain, net or run of points: a CPU thread, some lanes of a warp, or a block
// (team.cuh). A step that is written against these few operations serves both back ends.

#include <cmath>
#include <type_traits>

#include "kernels/core/indexing.hpp"

/// Marks a CPU entry point: the team's step is then compiled into it, and so for its vector target.
#define INCERTA_FLATTEN __attribute__((flatten))

namespace incerta {

/// The most points in a point tile (point_tile-inl.hpp) on either back end.
inline constexpr Index most_tile_points = 240;

/// One thread, whose loops the compiler vectorises.
struct SingleThread {
  /// Calls `body(i)` for each i in [0, count), in any order. An index always goes to the same member, which therefore
  /// sees its own earlier writes; others see them after `sync`.
  template <class Body>
  static void each(int count, const Body& body) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int i = 0; i < count; ++i) body(i);
  }

  /// Gives every member the same sum. `term(i)` is called once, and writes at most element i of anything.
  template <class Term>
  static auto sum(int count, const Term& term) {
    using Number = std::invoke_result_t<Term, int>;
    constexpr int ways = 8;
    Number partial[ways] = {};
    int i = 0;
    for (; i + ways <= count; i += ways) {
#pragma omp simd
      for (int way = 0; way < ways; ++way) partial[way] += term(i + way);
    }
    Number rest = 0;
    for (; i < count; ++i) rest += term(i);
    for (int way = 0; way < ways / 2; ++way) partial[way] += partial[way + ways / 2];
    return (partial[0] + partial[2]) + (partial[1] + partial[3]) + rest;
  }

  /// As `sum`, for terms of any type whose `+` does not depend on their order. A value-initialised one is the identity.
  template <class Term>
  static auto fold(int count, const Term& term) {
    std::invoke_result_t<Term, int> total{};
    for (int i = 0; i < count; ++i) total = total + term(i);
    return total;
  }

  /// As `sum`, but gives the greatest term, or -infinity if there is none.
  template <class Term>
  static double greatest(int count, const Term& term) {
    constexpr int ways = 8;
    double partial[ways];
    for (double& value : partial) value = -HUGE_VAL;
    int i = 0;
    for (; i + ways <= count; i += ways) {
#pragma omp simd
      for (int way = 0; way < ways; ++way) partial[way] = larger<double>(partial[way], term(i + way));
    }
    double top = -HUGE_VAL;
    for (; i < count; ++i) top = larger<double>(top, term(i));
    for (const double value : partial) top = larger(top, value);
    return top;
  }

  /// Writes in order the first `room` indices for which `holds`, and gives every member their number.
  template <class Predicate>
  static int select(int count, const Predicate& holds, int* to, int room) {
    int found = 0;
    for (int i = 0; i < count && found < room; ++i) {
      to[found] = i;
      found += holds(i) ? 1 : 0;
    }
    return found;
  }

  static constexpr int size() { return 1; }
  static constexpr int member() { return 0; }
  static void sync() {}
  /// True for one member, which writes what all of them know.
  static bool leads() { return true; }
};

}  // namespace incerta
