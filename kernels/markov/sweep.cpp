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

// Separate loads are as fast as a gather instruction where that is fast, and several times faster where it is not.
template <bool Weighted, class Real>
HWY_INLINE double inflow_of(const Sweep<Real>& step, Index first, Index end) {
  const auto term = [&](Index edge) {
    const double outflow = step.outflows[step.sources[edge]];
    return Weighted ? outflow * step.probabilities[edge] : outflow;
  };
  double sums[4] = {};
  Index edge = first;
  for (; edge + 4 <= end; edge += 4) {
    for (Index i = 0; i < 4; ++i) sums[i] += term(edge + i);
  }
  for (; edge < end; ++edge) sums[0] += term(edge);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <bool Weighted, class Real>
void sum_chunks(const Sweep<Real> step, Range chunks, ChunkSums* sums) {
  for (Index chunk = chunks.first; chunk < chunks.end(); ++chunk) {
    const Range edges = piece_of(step.bands.long_edges, chunk_edges, chunk);
    const Index split = std::min(edges.end(), step.offsets[step.row_of_chunk[chunk] + 1]);
    sums[chunk] = {inflow_of<Weighted>(step, edges.first, split), inflow_of<Weighted>(step, split, edges.end())};
  }
}

template <bool Weighted, class Real>
SweepTotals update_rows(const Sweep<Real> step, Range rows, double jumping) {
  constexpr Index run = 64;
  SweepTotals totals{};
  for (Index first = rows.first; first < rows.end(); first += run) {
    SweepTotals part{};
    for (Index row = first; row < std::min(first + run, rows.end()); ++row) {
      part = part + step.update(row, inflow_of<Weighted>(step, step.offsets[row], step.offsets[row + 1]), jumping);
    }
    totals = totals + part;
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
