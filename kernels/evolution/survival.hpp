#pragma once

// The steps of survivor selection and migration. A pool is one generation, or two with the second's rows numbered after
// the first's.

#include "kernels/core/backend.hpp"
#include "kernels/evolution/statistics.hpp"

namespace incerta::inline evolution {

struct Pool {
  Islands islands;
  Individuals first;
  /// `second.keys` is null in a pool of one generation.
  Individuals second;

  [[nodiscard]] INCERTA_HOST_DEVICE Index generations() const { return second.keys != nullptr ? 2 : 1; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index row_of(Index at) const {
    return at < islands.individuals ? at : at - islands.individuals;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Individuals rows_of(Index at) const {
    return at < islands.individuals ? first : second;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE FitnessKey key(Index at) const { return rows_of(at).keys[row_of(at)]; }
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
    to.keys[target] = rows.keys[source];
    to.jde[target] = rows.jde[source];
  }
};

void copy_rows(Cpu cpu, const RowCopy& job);
void copy_rows(Cuda cuda, const RowCopy& job);

/// Differential evolution's selection, per individual: its own number if its trial is no worse, and otherwise -1.
struct DeSelection {
  const FitnessKey* trials;
  const FitnessKey* targets;
  Index* winners;

  INCERTA_HOST_DEVICE void operator()(Index i) const { winners[i] = trials[i] >= targets[i] ? i : -1; }
};

/// Per migrant: the row that it replaces, among the worst of the next island, given the whole ranking.
struct FindMigrationTarget {
  Islands islands;
  const Index* ranking;
  Index* targets;

  INCERTA_HOST_DEVICE void operator()(Index migrant) const {
    const std::uint32_t next = islands.of(migrant + 1);
    targets[migrant] = ranking[islands.member(next, islands.size(next) - 1 - migrant / islands.count)];
  }
};

}  // namespace incerta::inline evolution
