#pragma once

// Who lives on, and where. A pool is one generation, or two with the second's rows numbered after the first's.

#include "kernels/core/backend.hpp"
#include "kernels/evolution/record.hpp"

namespace incerta::inline evolution {

struct Pool {
  Islands islands;
  Individuals first;
  /// Its merits are null if there is only one.
  Individuals second;

  [[nodiscard]] INCERTA_HOST_DEVICE Index generations() const { return second.merits != nullptr ? 2 : 1; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index row_of(Index at) const {
    return at < islands.individuals ? at : at - islands.individuals;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Individuals rows_of(Index at) const {
    return at < islands.individuals ? first : second;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Merit merit(Index at) const { return rows_of(at).merits[row_of(at)]; }
};

/// Writes `best` [count]: element i is the one of rank i / islands on island i % islands. A tie goes to the earlier.
void rank_islands(Cpu cpu, const Pool& pool, Index count, Index* best);
void rank_islands(Cuda cuda, const Pool& pool, Index count, Index* best);

/// Row `targets[i]`, or else row i, becomes a copy of `sources[i]` in the pool, unless that is negative.
struct RowCopy {
  Pool from;
  Individuals to;
  Index count;
  const Index* sources;
  const Index* targets;

  INCERTA_HOST_DEVICE void copy_scores(const Individuals& rows, Index source, Index target) const {
    for (Index goal = 0; goal < to.goals; ++goal)
      to.objectives[target * to.goals + goal] = rows.objectives[source * to.goals + goal];
    to.violations[target] = rows.violations[source];
    to.merits[target] = rows.merits[source];
    to.habits[target] = rows.habits[source];
  }
};

void copy_rows(Cpu cpu, const RowCopy& job);
void copy_rows(Cuda cuda, const RowCopy& job);

/// Per individual: its own number if its trial is no worse, and otherwise -1.
struct Duel {
  const Merit* trials;
  const Merit* holders;
  Index* winners;

  INCERTA_HOST_DEVICE void operator()(Index i) const { winners[i] = trials[i] >= holders[i] ? i : -1; }
};

/// Per migrant: whom it replaces, given the whole ranking.
struct Displace {
  Islands islands;
  const Index* ranking;
  Index* targets;

  INCERTA_HOST_DEVICE void operator()(Index migrant) const {
    const std::uint32_t next = islands.of(migrant + 1);
    targets[migrant] = ranking[islands.member(next, islands.size(next) - 1 - migrant / islands.count)];
  }
};

}  // namespace incerta::inline evolution
