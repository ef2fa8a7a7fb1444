// Tasks hold equal numbers of edges: runs of chunks of the long rows, then runs of whole rows.
// The gathers bound it, since the outflows of a large graph exceed the second-level cache.

#include "kernels/markov/sweep.hpp"

#include <algorithm>

#include "kernels/core/parallel.hpp"
#include "kernels/core/reduce.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/markov/sweep.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {
namespace {

constexpr Index task_edges = 32 * chunk_edges;
constexpr Index row_cost = 4;  // In edges.

using V = Vector<double>;
constexpr Index n = lanes<double>;

// The loop is this short so that the core keeps many cache misses in flight. On Zen 3, gather instructions and
// prefetching are both slower.
template <class Real>
HWY_INLINE void gather(const Sweep<Real>& step, Range edges, Real* HWY_RESTRICT terms) {
  const NodeId* sources = step.sources + edges.first;
  const Real* outflows = step.outflows;
  HWY_UNROLL(8)
  for (Index i = 0; i < edges.count; ++i) terms[i] = outflows[sources[i]];
}

// The sum of `count` gathered terms, the first of which is `edge`'s.
template <bool Weighted, class Real>
HWY_INLINE double inflow_of(const Sweep<Real>& step, const Real* terms, Index edge, Index count) {
  const auto add = [&](V sum, Index i) HWY_ATTR {
    return Weighted ? hn::MulAdd(load_as_double(terms + i), load(step.probabilities + edge + i), sum)
                    : sum + load_as_double(terms + i);
  };
  double inflow = 0;
  Index i = 0;
  if (count >= 2 * n) {
    V sums[4] = {splat(0.0), splat(0.0), splat(0.0), splat(0.0)};
    for (; i + 4 * n <= count; i += 4 * n) {
      for (Index k = 0; k < 4; ++k) sums[k] = add(sums[k], i + k * n);
    }
    for (; i + n <= count; i += n) sums[0] = add(sums[0], i);
    inflow = sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  for (; i < count; ++i) inflow += Weighted ? terms[i] * step.probabilities[edge + i] : terms[i];
  return inflow;
}

template <bool Weighted, class Real>
void sum_chunks(const Sweep<Real> step, Range chunks, ChunkSums* sums) {
  Real terms[chunk_edges];
  for (Index chunk = chunks.first; chunk < chunks.end(); ++chunk) {
    const Range edges = piece_of(step.bands.long_edges, chunk_edges, chunk);
    const Index split = std::min(edges.count, step.offsets[step.row_of_chunk[chunk] + 1] - edges.first);
    gather(step, edges, terms);
    sums[chunk] = {inflow_of<Weighted>(step, terms, edges.first, split),
                   inflow_of<Weighted>(step, terms + split, edges.first + split, edges.count - split)};
  }
}

// `Sweep::update` of a run of rows, a vector at a time.
template <class Real>
HWY_INLINE SweepTotals update_run(const Sweep<Real>& step, Range rows, const double* inflows, double jumping) {
  V change = splat(0.0);
  V dangling = splat(0.0);
  Index row = rows.first;
  for (; row + n <= rows.end(); row += n, inflows += n) {
    const V teleport = step.teleport.weights != nullptr ? load(step.teleport.weights + row) : splat(1.0);
    const V rank = hn::MulAdd(splat(step.damping), load(inflows), teleport * splat(step.teleport.scale * jumping));
    const V share = load(step.shares + row);
    change += hn::Abs(rank - load(step.ranks + row));
    dangling += hn::IfThenElseZero(share == splat(0.0), rank);
    store(rank, step.next_ranks + row);
    store_from_double(rank * share, step.next_outflows + row);
  }
  SweepTotals totals{sum_of_lanes(change), sum_of_lanes(dangling)};
  for (; row < rows.end(); ++row) totals = totals + step.update(row, *inflows++, jumping);
  return totals;
}

template <bool Weighted, class Real>
SweepTotals update_rows(const Sweep<Real> step, Range rows, double jumping) {
  constexpr Index longest_run = 128;
  Real terms[2 * chunk_edges];
  double inflows[longest_run] = {};
  SweepTotals totals{};
  for (Range run{rows.first, 0}; run.first < rows.end(); run.first += run.count) {
    const Index* offsets = step.offsets + run.first;
    // No later row is longer than the run's first.
    run.count = std::min(
        {longest_run, rows.end() - run.first, std::ssize(terms) / std::max<Index>(1, offsets[1] - offsets[0])});
    gather(step, {offsets[0], offsets[run.count] - offsets[0]}, terms);
    for (Index i = 0; i < run.count; ++i) {
      inflows[i] =
          inflow_of<Weighted>(step, terms + (offsets[i] - offsets[0]), offsets[i], offsets[i + 1] - offsets[i]);
    }
    totals = totals + update_run(step, run, inflows, jumping);
  }
  return totals;
}

template <bool Weighted, class Real>
void sweep_rows(Cpu cpu, const Sweep<Real>& step) {
  const Index long_rows = step.bands.long_rows();
  const Index short_rows = step.nodes() - long_rows;
  const auto cost_before = [&](Index i) { return step.offsets[long_rows + i] - step.bands.long_edges + row_cost * i; };
  const auto first_row = [&](Index task) {
    return long_rows + first_failing(short_rows, [&](Index i) { return cost_before(i) < task * task_edges; });
  };
  const Index chunk_tasks = ceil_div(step.bands.long_edges, task_edges);
  const Index row_tasks = ceil_div(cost_before(short_rows), task_edges);
  const double jumping = step.jumping_mass();

  Scratch::Frame frame(cpu.scratch);
  auto* chunks = frame.take<ChunkSums>(step.bands.chunks());
  auto* totals = frame.take<SweepTotals>(row_tasks);
  parallel_for(cpu, chunk_tasks + row_tasks, [&](Index task, int /*worker*/) {
    if (task < chunk_tasks) {
      return sum_chunks<Weighted>(step, piece_of(step.bands.chunks(), task_edges / chunk_edges, task), chunks);
    }
    task -= chunk_tasks;
    totals[task] = update_rows<Weighted>(step, {first_row(task), first_row(task + 1) - first_row(task)}, jumping);
  });
  const auto finish_row_or_task = [&](Index i) {
    return i < long_rows ? step.update(i, step.long_row_inflow(chunks, i, 0, 1), jumping) : totals[i - long_rows];
  };
  reduce_indices(cpu, long_rows + row_tasks, finish_row_or_task, step.totals);
}

}  // namespace

void sweep_float(Cpu cpu, const Sweep<float>& step) {
  step.probabilities != nullptr ? sweep_rows<true>(cpu, step) : sweep_rows<false>(cpu, step);
}

void sweep_double(Cpu cpu, const Sweep<double>& step) {
  step.probabilities != nullptr ? sweep_rows<true>(cpu, step) : sweep_rows<false>(cpu, step);
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta {

HWY_EXPORT(sweep_float);
HWY_EXPORT(sweep_double);
void sweep(Cpu cpu, const Sweep<float>& step) { HWY_DYNAMIC_DISPATCH(sweep_float)(cpu, step); }
void sweep(Cpu cpu, const Sweep<double>& step) { HWY_DYNAMIC_DISPATCH(sweep_double)(cpu, step); }

}  // namespace incerta
#endif
