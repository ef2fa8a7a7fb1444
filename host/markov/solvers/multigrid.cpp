#include "host/markov/solvers/multigrid.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace incerta::inline markov {
namespace {

constexpr State unassigned = -1;

double sum_over(const SparseRows& matrix, Index first, Index end, const double* x) {
  double sum = 0;
  for (Index at = first; at < end; ++at) sum += matrix.values[at] * x[matrix.columns[at]];
  return sum;
}

// A state whose strong neighbours are all free starts an aggregate of them, and each other state joins its strongest
// neighbour's. Returns the number of aggregates.
State aggregate(const SparseRows& jumps, std::vector<State>& aggregate_of) {
  constexpr double strong_share = 0.25;
  aggregate_of.assign(jumps.rows(), unassigned);
  State count = 0;
  for (Index state = 0; state < jumps.rows(); ++state) {
    if (aggregate_of[state] != unassigned) continue;
    double strong = 0;
    for_each_entry(jumps, state,
                   [&](State /*other*/, double value) { strong = std::max(strong, strong_share * value); });
    bool are_free = true;
    for_each_entry(jumps, state, [&](State other, double value) {
      are_free = are_free && (value < strong || aggregate_of[other] == unassigned);
    });
    if (!are_free) continue;
    aggregate_of[state] = count;
    for_each_entry(jumps, state, [&](State other, double value) {
      if (value >= strong) aggregate_of[other] = count;
    });
    ++count;
  }
  const std::vector<State> started = aggregate_of;
  for (Index state = 0; state < jumps.rows(); ++state) {
    double strongest = -1;
    for_each_entry(jumps, state, [&](State other, double value) {
      if (started[state] != unassigned || started[other] == unassigned || value <= strongest) return;
      strongest = value;
      aggregate_of[state] = started[other];
    });
  }
  return count;
}

struct CoarseSystem {
  SparseRows jumps;
  std::vector<double> inverse_diagonal;
};

// The Galerkin product: adds up the equations, and the unknowns, of each aggregate.
CoarseSystem coarsen(const SparseRows& jumps, const std::vector<double>& inverse_diagonal,
                     const std::vector<State>& aggregate_of, State count) {
  std::vector<Index> ends(count + 1);
  for (const State own : aggregate_of) ++ends[own];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<State> members(aggregate_of.size());
  for (State state = 0; state < std::ssize(members); ++state) members[--ends[aggregate_of[state]]] = state;

  CoarseSystem coarse;
  std::vector<double> sums(count);
  std::vector<State> seen_by(count, unassigned);
  std::vector<State> others;
  for (State own = 0; own < count; ++own) {
    double whole = 0;
    for (Index at = ends[own]; at < ends[own + 1]; ++at) {
      const double diagonal = 1 / inverse_diagonal[members[at]];
      whole += diagonal;
      for_each_entry(jumps, members[at], [&](State state, double value) {
        const State other = aggregate_of[state];
        if (std::exchange(seen_by[other], own) != own && other != own) others.push_back(other);
        sums[other] += diagonal * value;
      });
    }
    constexpr double least_share = 1e-14;  // The difference may have cancelled.
    const double inverse = 1 / std::max(whole - std::exchange(sums[own], 0), least_share * whole);
    std::ranges::sort(others);
    for (const State other : others) add_entry(coarse.jumps, other, std::exchange(sums[other], 0) * inverse);
    others.clear();
    end_row(coarse.jumps);
    coarse.inverse_diagonal.push_back(inverse);
  }
  return coarse;
}

}  // namespace

Multigrid::Multigrid(SparseRows jumps) {
  const Index states = jumps.rows();
  add_level(std::move(jumps), std::vector<double>(states, 1));
  for (;;) {
    Level& last = levels_.back();
    const State count = aggregate(last.jumps, last.aggregate_of);
    // Coarsening ends where it stalls, which bounds a cycle's cost.
    if (4 * Index{count} > 3 * last.jumps.rows()) {
      last.aggregate_of.clear();
      return;
    }
    CoarseSystem coarse = coarsen(last.jumps, last.inverse_diagonal, last.aggregate_of, count);
    add_level(std::move(coarse.jumps), std::move(coarse.inverse_diagonal));
  }
}

void Multigrid::add_level(SparseRows jumps, std::vector<double> inverse_diagonal) {
  Level& level = levels_.emplace_back(Level{std::move(jumps), std::move(inverse_diagonal)});
  for (Index state = 0; state < level.jumps.rows(); ++state) {
    const auto columns = columns_of(level.jumps, state);
    level.upper.push_back(level.jumps.offsets[state] + (std::ranges::lower_bound(columns, state) - columns.begin()));
  }
  level.b.resize(levels_.size() > 1 ? level.jumps.rows() : 0);
  level.x.resize(level.b.size());
}

void Multigrid::multiply(const double* from, double* to) const {
  const SparseRows& jumps = levels_[0].jumps;
  for (Index state = 0; state < jumps.rows(); ++state)
    to[state] = from[state] - sum_over(jumps, jumps.offsets[state], jumps.offsets[state + 1], from);
}

// A V-cycle: a forward Gauss-Seidel sweep from 0, a correction from the next level, and a backward sweep.
void Multigrid::cycle(std::size_t depth, const double* b, double* x) {
  // A correction that is constant on each aggregate has more energy than the smooth error, and so falls short.
  constexpr double overcorrection = 1.9;
  const Level& level = levels_[depth];
  const SparseRows& jumps = level.jumps;
  const Index states = jumps.rows();
  for (Index state = 0; state < states; ++state)
    x[state] = b[state] * level.inverse_diagonal[state] + sum_over(jumps, jumps.offsets[state], level.upper[state], x);
  if (!level.aggregate_of.empty()) {
    Level& next = levels_[depth + 1];
    std::ranges::fill(next.b, 0);
    for (Index state = 0; state < states; ++state)
      next.b[level.aggregate_of[state]] +=
          sum_over(jumps, level.upper[state], jumps.offsets[state + 1], x) / level.inverse_diagonal[state];
    cycle(depth + 1, next.b.data(), next.x.data());
    for (Index state = 0; state < states; ++state) x[state] += overcorrection * next.x[level.aggregate_of[state]];
  }
  for (Index state = states; state-- > 0;) {
    // The state that was updated last is added last, so that the rest need not wait for it.
    double sum =
        b[state] * level.inverse_diagonal[state] + sum_over(jumps, jumps.offsets[state], level.upper[state], x);
    for (Index at = jumps.offsets[state + 1]; at-- > level.upper[state];)
      sum += jumps.values[at] * x[jumps.columns[at]];
    x[state] = sum;
  }
}

}  // namespace incerta::inline markov
