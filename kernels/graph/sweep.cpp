// A task is a tile. Each edge is a load of its word, a load of an outflow that moves one way through memory, and an
// update of a sum in cache; the core's load and store ports bound it.

#include "kernels/graph/sweep.hpp"

#include <algorithm>
#include <variant>

#include "kernels/core/parallel.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/graph/tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/graph/sweep.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline graph {
namespace {

using V = Vector<double>;
constexpr Index n = lanes<double>;

// Adds each edge of a segment to its sums. `outflows` starts at the segment's first source.
template <bool Weighted, int Width, int EdgesPerPrefetch, class Real>
HWY_INLINE void add_edges(const NodeId* words, const double* probabilities, Range edges, const Real* outflows,
                          double* sums) {
  const auto add = [&](Index edge) HWY_ATTR {
    const NodeId word = words[edge];
    const Real* from = outflows + source_in(word) * Width;
    double* to = sums + sum_in(word) * Width;
    if constexpr (Width == 1) {
      *to += Weighted ? *from * probabilities[edge] : *from;
    } else {
      for (Index part = 0; part < Width; part += n) {
        const V terms = load_as<double>(from + part);
        store(Weighted ? hn::MulAdd(terms, splat(probabilities[edge]), load(to + part)) : load(to + part) + terms,
              to + part);
      }
    }
  };
  constexpr Index group = Width == 1 ? 16 : 4;
  constexpr Index words_ahead = 512;  // The core's own prefetcher loses this stream among the outflows' misses.
  constexpr Index ahead = Width > 1 ? 64 : EdgesPerPrefetch > 1 ? 128 : 192;
  Index edge = edges.first;
  if constexpr (EdgesPerPrefetch == 1) {
    for (Index i = 0; i < std::min(ahead, edges.count); ++i)
      __builtin_prefetch(outflows + source_in(words[edge + i]) * Width);
  }
  for (; edge + ahead + group <= edges.end(); edge += group) {
    __builtin_prefetch(words + edge + words_ahead);
#pragma GCC unroll 16
    for (Index i = 0; i < group; ++i) {
      if (i % EdgesPerPrefetch == 0) __builtin_prefetch(outflows + source_in(words[edge + i + ahead]) * Width);
      add(edge + i);
    }
  }
  for (; edge < edges.end(); ++edge) add(edge);
}

// A tile's rows are too few for the core to learn their four streams.
template <class Real, int Width>
HWY_INLINE void prefetch_row(const Sweep<Real, Width>& step, Index row) {
  __builtin_prefetch(step.shares + row);
  __builtin_prefetch(step.ranks + row * Width);
  __builtin_prefetch(step.next_ranks + row * Width, 1);
  __builtin_prefetch(step.next_outflows + row * Width, 1);
}

// `Sweep::update` of a run of rows. A register holds several rows of one vector, or several vectors of one row.
template <class Real, int Width>
HWY_INLINE PerVector<SweepTotals, Width> update_run(const Sweep<Real, Width>& step, Range rows, const double* inflows) {
  constexpr Index rows_at_once = Width == 1 ? n : 1;
  constexpr Index rows_ahead = 256 / Width;
  const Index whole_rows = rows.count / rows_at_once * rows_at_once;
  PerVector<SweepTotals, Width> totals{};
  for (int first = 0; first < Width; first += n) {
    double teleport_masses[n];
    for (int lane = 0; lane < n; ++lane) teleport_masses[lane] = step.teleport_mass((first + lane) % Width);
    V change = splat(0.0);
    V linking = splat(0.0);
    V dangling = splat(0.0);
    for (Index i = 0; i < whole_rows; i += rows_at_once) {
      const Index at = (rows.first + i) * Width + first;
      prefetch_row(step, rows.first + i + rows_ahead);
      const V teleport =
          step.teleport.weights != nullptr ? load(step.teleport.weights + at) : splat(step.teleport.uniform);
      const V rank =
          hn::MulAdd(splat(step.damping), load(inflows + i * Width + first), teleport * load(teleport_masses));
      const V share = Width == 1 ? load(step.shares + at) : splat(step.shares[rows.first + i]);
      const auto dangles = share == splat(0.0);
      change += hn::IfThenZeroElse(dangles, hn::Abs(rank - load(step.ranks + at)));
      linking += hn::IfThenZeroElse(dangles, rank);
      dangling += hn::IfThenElseZero(dangles, rank);
      store(rank, step.next_ranks + at);
      store_from_double(rank * share, step.next_outflows + at);
    }
    double sums[3][n];
    store(change, sums[0]);
    store(linking, sums[1]);
    store(dangling, sums[2]);
    for (int lane = 0; lane < n; ++lane) {
      SweepTotals& total = totals.of[(first + lane) % Width];
      total = total + SweepTotals{sums[0][lane], sums[1][lane], sums[2][lane]};
    }
  }
  for (Index i = whole_rows; i < rows.count; ++i)
    totals.of[0] = totals.of[0] + step.update(rows.first + i, 0, inflows[i]);
  return totals;
}

template <bool Weighted, class Real, int Width>
PerVector<SweepTotals, Width> sweep_tile(const Sweep<Real, Width> step, const EdgeTiles& tiles, Index index,
                                         double* sums, ChunkSums* chunks) {
  const EdgeTile tile = tiles[index];
  std::fill_n(sums, tile.sums() * Width, 0.0);
  tiles.for_each_segment(index, [&](Index first_source, Range edges) HWY_ATTR {
    const Real* outflows = step.outflows + first_source * Width;
    // The first sources, which are read most, stay in cache, and neighbouring edges share their lines. The edges from
    // the rest of a large graph each miss.
    constexpr Index cached_sources = 1 << 18;
    const auto is_cached = [&](Index i) {
      return first_source + source_in(step.sources[edges.first + i]) < cached_sources;
    };
    const Index cached = Width > 1 ? 0 : tiles.segments() == 1 ? edges.count : first_failing(edges.count, is_cached);
    add_edges<Weighted, Width, 4>(step.sources, step.probabilities, {edges.first, cached}, outflows, sums);
    add_edges<Weighted, Width, 1>(step.sources, step.probabilities, {edges.first + cached, edges.count - cached},
                                  outflows, sums);
  });

  PerVector<SweepTotals, Width> totals{};
  if (tile.of_chunks) {
    for (Index chunk = tile.members.first; chunk < tile.members.end(); ++chunk) {
      for (int vector = 0; vector < Width; ++vector)
        chunks[chunk * Width + vector] = {sums[vector], sums[Width + vector]};
      sums += 2 * Width;
    }
    return totals;
  }
  constexpr Index run = 256;  // Short runs keep the sums of the totals shallow.
  for (Index done = 0; done < tile.members.count; done += run) {
    const Range rows{tile.members.first + done, std::min(run, tile.members.count - done)};
    totals = totals + update_run(step, rows, sums + done * Width);
  }
  return totals;
}

template <bool Weighted, class Real, int Width>
void sweep_rows(Cpu cpu, const Sweep<Real, Width>& step) {
  using Totals = PerVector<SweepTotals, Width>;
  constexpr Index fewest_edges_worth_a_thread = 1 << 14;
  const EdgeTiles tiles(step);
  const bool of_core = step.swept == SweptRows::core;
  const Range swept =
      of_core ? Range{0, tiles.core_count()} : Range{tiles.core_count(), tiles.count() - tiles.core_count()};
  const Index long_rows = of_core ? step.bands.long_rows() : 0;
  const Index rows = step.bands.rows();
  const Cpu team{cpu.scratch, workers_for(cpu, (step.offsets[rows] + rows) / fewest_edges_worth_a_thread),
                 cpu.governors};

  Scratch::Frame frame(cpu.scratch);
  const Index sums_each = tile_sums * Width;
  auto* sums = frame.take<double>(team.threads * sums_each);
  auto* chunks = frame.take<ChunkSums>(step.bands.chunks() * Width);
  auto* totals = frame.take<Totals>(swept.count);
  parallel_for(team, swept.count, [&](Index task, int worker) {
    totals[task] = sweep_tile<Weighted>(step, tiles, swept.first + task, sums + worker * sums_each, chunks);
  });
  const auto finish_row_or_tile = [&](Index i) {
    if (i >= long_rows) return totals[i - long_rows];
    Totals terms{};
    for (int vector = 0; vector < Width; ++vector) {
      terms.of[vector] = step.update(i, vector, step.long_row_inflow(chunks, i, vector, 0, 1));
    }
    return terms;
  };
  reduce_indices(cpu, long_rows + swept.count, finish_row_or_tile, step.next_totals);
}

}  // namespace

// Highway 1.0 cannot export a template.
using AnySweep =
    std::variant<Sweep<float, 1>, Sweep<double, 1>, Sweep<float, vectors_per_pass>, Sweep<double, vectors_per_pass>>;

void sweep_any(Cpu cpu, const AnySweep& any) {
  std::visit(
      [&](const auto& step) {
        if (step.probabilities != nullptr) {
          sweep_rows<true>(cpu, step);
        } else {
          sweep_rows<false>(cpu, step);
        }
      },
      any);
}

}  // namespace incerta::HWY_NAMESPACE::inline graph
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline graph {

HWY_EXPORT(sweep_any);

template <class Real, int Width>
void sweep(Cpu cpu, const Sweep<Real, Width>& step) {
  HWY_DYNAMIC_DISPATCH(sweep_any)(cpu, step);
}

template void sweep(Cpu, const Sweep<float, 1>&);
template void sweep(Cpu, const Sweep<double, 1>&);
template void sweep(Cpu, const Sweep<float, vectors_per_pass>&);
template void sweep(Cpu, const Sweep<double, vectors_per_pass>&);

}  // namespace incerta::inline graph
#endif
