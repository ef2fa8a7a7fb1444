// Tasks hold equal numbers of edges: runs of chunks of the long rows, then runs of whole rows.
// The gathers bound it, since the outflows of a large graph exceed the second-level cache.

#include "kernels/markov/sweep.hpp"

#include <algorithm>
#include <variant>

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
constexpr Index prefetch_edges = 64;  // Further than the core looks ahead by itself.
constexpr Index row_cost = 4;         // In edges.

using V = Vector<double>;
constexpr Index n = lanes<double>;

// The sums of `count` edges from `first`, for each vector. Four running sums keep the additions from waiting.
template <bool Weighted, class Real, int Width>
HWY_INLINE void sum_inflows(const Sweep<Real, Width>& step, Index first, Index count, double* inflows) {
  const NodeId* sources = step.sources + first;
  const NodeId* coming = sources + std::min(prefetch_edges, step.edges - first - count);
  if constexpr (Width == 1) {
    const auto term = [&](Index i) {
      __builtin_prefetch(step.outflows + coming[i]);
      const double outflow = step.outflows[sources[i]];
      return Weighted ? outflow * step.probabilities[first + i] : outflow;
    };
    double sums[4] = {};
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      __builtin_prefetch(coming + i + 8 * prefetch_edges, 0, 0);
      for (Index k = 0; k < 4; ++k) sums[k] += term(i + k);
    }
    for (; i < count; ++i) sums[0] += term(i);
    *inflows = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  } else {
    constexpr Index parts = Width / n;
    V sums[4][parts];
    for (auto& sum : sums) std::fill_n(sum, parts, splat(0.0));
    const auto add = [&](V(&sum)[parts], Index i) HWY_ATTR {
      __builtin_prefetch(step.outflows + Index{coming[i]} * Width);
      for (Index part = 0; part < parts; ++part) {
        const V outflows = load_as_double(step.outflows + Index{sources[i]} * Width + part * n);
        sum[part] =
            Weighted ? hn::MulAdd(outflows, splat(step.probabilities[first + i]), sum[part]) : sum[part] + outflows;
      }
    };
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      for (Index k = 0; k < 4; ++k) add(sums[k], i + k);
    }
    for (; i < count; ++i) add(sums[0], i);
    for (Index part = 0; part < parts; ++part) {
      store((sums[0][part] + sums[1][part]) + (sums[2][part] + sums[3][part]), inflows + part * n);
    }
  }
}

template <bool Weighted, class Real, int Width>
void sum_chunks(const Sweep<Real, Width> step, Range chunks, ChunkSums* sums) {
  for (Index chunk = chunks.first; chunk < chunks.end(); ++chunk) {
    const Range edges = piece_of(step.bands.long_edges, chunk_edges, chunk);
    const Index split = std::min(edges.count, step.offsets[step.row_of_chunk[chunk] + 1] - edges.first);
    double first[Width];
    double next[Width];
    sum_inflows<Weighted>(step, edges.first, split, first);
    sum_inflows<Weighted>(step, edges.first + split, edges.count - split, next);
    for (int vector = 0; vector < Width; ++vector) sums[chunk * Width + vector] = {first[vector], next[vector]};
  }
}

// `Sweep::update` of a run of rows. A register holds several rows of one vector, or several vectors of one row.
template <class Real, int Width>
HWY_INLINE Each<SweepTotals, Width> update_run(const Sweep<Real, Width>& step, Range rows, const double* inflows) {
  constexpr Index rows_at_once = Width == 1 ? n : 1;
  const Index whole_rows = rows.count / rows_at_once * rows_at_once;
  Each<SweepTotals, Width> totals{};
  for (int first = 0; first < Width; first += n) {
    double jumping[n];
    for (int lane = 0; lane < n; ++lane) jumping[lane] = step.jumping_mass((first + lane) % Width);
    V change = splat(0.0);
    V dangling = splat(0.0);
    for (Index i = 0; i < whole_rows; i += rows_at_once) {
      const Index at = (rows.first + i) * Width + first;
      const V teleport =
          step.teleport.weights != nullptr ? load(step.teleport.weights + at) : splat(step.teleport.each);
      const V rank = hn::MulAdd(splat(step.damping), load(inflows + i * Width + first), teleport * load(jumping));
      const V share = Width == 1 ? load(step.shares + at) : splat(step.shares[rows.first + i]);
      change += hn::Abs(rank - load(step.ranks + at));
      dangling += hn::IfThenElseZero(share == splat(0.0), rank);
      store(rank, step.next_ranks + at);
      store_from_double(rank * share, step.next_outflows + at);
    }
    double sums[2][n];
    store(change, sums[0]);
    store(dangling, sums[1]);
    for (int lane = 0; lane < n; ++lane) {
      SweepTotals& total = totals.of[(first + lane) % Width];
      total = total + SweepTotals{sums[0][lane], sums[1][lane]};
    }
  }
  for (Index i = whole_rows; i < rows.count; ++i)
    totals.of[0] = totals.of[0] + step.update(rows.first + i, 0, inflows[i]);
  return totals;
}

template <bool Weighted, class Real, int Width>
Each<SweepTotals, Width> update_rows(const Sweep<Real, Width> step, Range rows) {
  constexpr Index longest_run = 128;
  double inflows[longest_run * Width] = {};
  Each<SweepTotals, Width> totals{};
  for (Range run{rows.first, 0}; run.first < rows.end(); run.first += run.count) {
    const Index* offsets = step.offsets + run.first;
    run.count = std::min(longest_run, rows.end() - run.first);
    for (Index i = 0; i < run.count; ++i) {
      sum_inflows<Weighted>(step, offsets[i], offsets[i + 1] - offsets[i], inflows + i * Width);
    }
    totals = totals + update_run(step, run, inflows);
  }
  return totals;
}

template <bool Weighted, class Real, int Width>
void sweep_rows(Cpu cpu, const Sweep<Real, Width>& step) {
  using Totals = Each<SweepTotals, Width>;
  const Index long_rows = step.bands.long_rows();
  const Index short_rows = step.nodes() - long_rows;
  const auto cost_before = [&](Index i) { return step.offsets[long_rows + i] - step.bands.long_edges + row_cost * i; };
  const auto first_row = [&](Index task) {
    return long_rows + first_failing(short_rows, [&](Index i) { return cost_before(i) < task * task_edges; });
  };
  const Index chunk_tasks = ceil_div(step.bands.long_edges, task_edges);
  const Index row_tasks = ceil_div(cost_before(short_rows), task_edges);

  Scratch::Frame frame(cpu.scratch);
  auto* chunks = frame.take<ChunkSums>(step.bands.chunks() * Width);
  auto* totals = frame.take<Totals>(row_tasks);
  parallel_for(cpu, chunk_tasks + row_tasks, [&](Index task, int /*worker*/) {
    if (task < chunk_tasks) {
      return sum_chunks<Weighted>(step, piece_of(step.bands.chunks(), task_edges / chunk_edges, task), chunks);
    }
    task -= chunk_tasks;
    totals[task] = update_rows<Weighted>(step, {first_row(task), first_row(task + 1) - first_row(task)});
  });
  const auto finish_row_or_task = [&](Index i) {
    if (i >= long_rows) return totals[i - long_rows];
    Totals terms{};
    for (int vector = 0; vector < Width; ++vector) {
      terms.of[vector] = step.update(i, vector, step.long_row_inflow(chunks, i, vector, 0, 1));
    }
    return terms;
  };
  reduce_indices(cpu, long_rows + row_tasks, finish_row_or_task, step.totals);
}

}  // namespace

// Highway 1.0 cannot export a template.
using AnySweep =
    std::variant<Sweep<float, 1>, Sweep<double, 1>, Sweep<float, vectors_per_pass>, Sweep<double, vectors_per_pass>>;

void sweep_any(Cpu cpu, const AnySweep& any) {
  std::visit(
      [&](const auto& step) {
        step.probabilities != nullptr ? sweep_rows<true>(cpu, step) : sweep_rows<false>(cpu, step);
      },
      any);
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta {

HWY_EXPORT(sweep_any);

template <class Real, int Width>
void sweep(Cpu cpu, const Sweep<Real, Width>& step) {
  HWY_DYNAMIC_DISPATCH(sweep_any)(cpu, step);
}

template void sweep(Cpu, const Sweep<float, 1>&);
template void sweep(Cpu, const Sweep<double, 1>&);
template void sweep(Cpu, const Sweep<float, vectors_per_pass>&);
template void sweep(Cpu, const Sweep<double, vectors_per_pass>&);

}  // namespace incerta
#endif
