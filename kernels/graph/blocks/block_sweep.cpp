// A task is a block. It gathers its outer edges once, and then takes Gauss-Seidel passes over its slices, in cache. An
// entry is a broadcast and a multiply-add with a row of a table of 0 and 1; the vector loads bound it.

#include <algorithm>
#include <array>
#include <variant>

#include "kernels/core/reduce.hpp"
#include "kernels/graph/blocks/blocks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/graph/blocks/block_sweep.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline graph {
namespace {

using SlicePart = Vector<double>;
constexpr Index part_rows = lanes<double>;
constexpr Index slice_parts = slice_rows / part_rows;
static_assert(slice_parts * part_rows == slice_rows);

// For each set of targets, 1 in their lanes and 0 in the rest.
alignas(64) constexpr auto target_lanes = [] {
  std::array<double, (1 << slice_rows) * slice_rows> table{};
  for (std::size_t at = 0; at < table.size(); ++at)
    table[at] = static_cast<double>(at / slice_rows >> at % slice_rows & 1);
  return table;
}();

struct Slice {
  SlicePart part[slice_parts];
};

// Lists of entries, as plain pointers that stores cannot alias.
template <class Source, bool Weighted>
struct ListReader {
  const Index* starts;
  const Source* sources;
  const std::uint8_t* targets;
  const double* probabilities;

  explicit ListReader(const EntryLists<Source>& lists)
      : starts(lists.starts.data),
        sources(lists.sources.data),
        targets(lists.targets.data),
        probabilities(lists.probabilities.data) {}

  // What a list's edges bring to each target.
  template <class Real>
  HWY_INLINE Slice inflow(Index list, const Real* outflows) const {
    constexpr Index ways = std::max<Index>(1, entries_at_once / slice_parts);
    SlicePart sums[ways][slice_parts];
    for (auto& way : sums) {
      for (SlicePart& sum : way) sum = splat(0.0);
    }
    for (Index first = starts[list]; first < starts[list + 1]; first += entries_at_once) {
#pragma GCC unroll 4
      for (Index i = 0; i < entries_at_once; ++i) {
        const double outflow = outflows[sources[first + i]];
        const SlicePart term = splat(Weighted ? outflow * probabilities[first + i] : outflow);
        const double* mask = target_lanes.data() + targets[first + i] * slice_rows;
#pragma GCC unroll 8
        for (Index p = 0; p < slice_parts; ++p)
          sums[i % ways][p] = hn::MulAdd(term, load(mask + p * part_rows), sums[i % ways][p]);
      }
    }
    Slice total;
    for (Index p = 0; p < slice_parts; ++p) {
      if constexpr (ways == 4) {
        total.part[p] = (sums[0][p] + sums[1][p]) + (sums[2][p] + sums[3][p]);
      } else {
        total.part[p] = ways == 2 ? sums[0][p] + sums[ways - 1][p] : sums[0][p];
      }
    }
    return total;
  }
};

// A block's own arrays, which count from its first place.
struct BlockVectors {
  const double* shares;
  /// The teleports and what the outer edges bring.
  double* constants;
  double* outflows;
  double* ranks;
};

template <bool Weighted, class Real>
void start_block(const BlockSweep<Real> step, const RowBlock& block, const BlockVectors own) {
  constexpr Index entries_ahead = 64;
  const ListReader<NodeId, Weighted> outer(block.outer);
  Index prefetched = 0;
  for (Index first = 0; first < block.places.count; first += slice_rows) {
    const Index list = first / slice_rows;
    for (const Index end = std::min(outer.starts[list + 1] + entries_ahead, block.outer.sources.size());
         prefetched < end; ++prefetched)
      __builtin_prefetch(step.outflows + outer.sources[prefetched]);
    const Slice inflow = outer.inflow(list, step.outflows);
    for (Index p = 0; p < slice_parts; ++p) {
      const Index at = first + p * part_rows;
      const Index place = block.places.first + at;
      const SlicePart teleport =
          step.teleport.weights != nullptr ? load(step.teleport.weights + place) : splat(step.teleport.uniform);
      store(hn::MulAdd(splat(step.damping), inflow.part[p], splat(step.teleport_mass) * teleport), own.constants + at);
      store(load(step.ranks + place) * load(own.shares + at), own.outflows + at);
    }
  }
}

// One Gauss-Seidel pass, which returns how far it moved `own.ranks`. A slice's own edges are the likeliest to form
// short cycles, and taking them twice halves the passes that a crawl needs.
template <bool Weighted>
double pass_over(const RowBlock& block, double damping, const BlockVectors own, const double* before) {
  const ListReader<std::uint16_t, Weighted> inner(block.inner);
  SlicePart change = splat(0.0);
  for (Index first = 0; first < block.places.count; first += slice_rows) {
    const Index list = 2 * (first / slice_rows);
    Slice base = inner.inflow(list, own.outflows);
    for (Index p = 0; p < slice_parts; ++p)
      base.part[p] = hn::MulAdd(splat(damping), base.part[p], load(own.constants + first + p * part_rows));
    Slice ranks;
#pragma GCC unroll 2
    for (int repeat = 0; repeat < 2; ++repeat) {
      ranks = inner.inflow(list + 1, own.outflows);
      for (Index p = 0; p < slice_parts; ++p) {
        ranks.part[p] = hn::MulAdd(splat(damping), ranks.part[p], base.part[p]);
        store(ranks.part[p] * load(own.shares + first + p * part_rows), own.outflows + first + p * part_rows);
      }
    }
    for (Index p = 0; p < slice_parts; ++p) {
      change += hn::Abs(ranks.part[p] - load(before + first + p * part_rows));
      store(ranks.part[p], own.ranks + first + p * part_rows);
    }
  }
  return sum_of_lanes(change);
}

template <bool Weighted, class Real>
SweepTotals sweep_block(const BlockSweep<Real> step, const Blocks& blocks, const RowBlock& block, double* room) {
  // The higher the damping, the more of the error is left within blocks.
  constexpr double high_damping = 0.95;
  const int passes = step.damping < high_damping ? 2 : 3;
  const Range places = block.places;
  const BlockVectors own{.shares = blocks.shares.data + places.first,
                         .constants = room,
                         .outflows = room + places.count,
                         .ranks = step.next_ranks + places.first};
  const double* before = step.ranks + places.first;
  start_block<Weighted>(step, block, own);
  double last_change = 0;
  for (int pass = 0; pass < passes; ++pass)
    last_change = pass_over<Weighted>(block, step.damping, own, pass == 0 ? before : own.ranks);

  SlicePart unseen = splat(0.0);
  SlicePart linking = splat(0.0);
  for (Index at = 0; at < places.count; at += part_rows) {
    const SlicePart rank = load(own.ranks + at);
    unseen =
        hn::MulAdd(hn::Abs(rank - load(before + at)), load_as<double>(blocks.leaving.data + places.first + at), unseen);
    linking += hn::IfThenZeroElse(load(own.shares + at) == splat(0.0), rank);
    store_from_double(load(own.outflows + at), step.next_outflows + places.first + at);
  }
  // Later slices have already read part of the last change, and changes of both signs cancel.
  constexpr double share_left = 0.7;
  return {.change = share_left * (last_change + sum_of_lanes(unseen)), .linking = sum_of_lanes(linking), .dangling = 0};
}

template <class Real>
void sweep_all(Cpu cpu, const Blocks& blocks, const BlockSweep<Real>& step) {
  const Index count = std::ssize(blocks.blocks);
  Index room_each = 0;
  for (const RowBlock& block : blocks.blocks) room_each = std::max(room_each, 2 * block.places.count);
  Scratch::Frame frame(cpu.scratch);
  auto* room = frame.take<double>(workers_for(cpu, count) * room_each);
  auto* totals = frame.take<SweepTotals>(count);
  parallel_for(cpu, count, [&](Index index, int worker) {
    const RowBlock& block = blocks.blocks[index];
    const auto sweep_one = block.inner.probabilities.size() > 0 ? sweep_block<true, Real> : sweep_block<false, Real>;
    totals[index] = sweep_one(step, blocks, block, room + worker * room_each);
  });
  step.next_totals->of[0] = pairwise_sum({0, count}, ReadElement<SweepTotals>{totals});
}

}  // namespace

// Highway 1.0 cannot export a template.
void sweep_any_blocks(Cpu cpu, const Blocks& blocks, const std::variant<BlockSweep<float>, BlockSweep<double>>& any) {
  std::visit([&](const auto& step) { sweep_all(cpu, blocks, step); }, any);
}

}  // namespace incerta::HWY_NAMESPACE::inline graph
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline graph {

HWY_EXPORT(sweep_any_blocks);

template <class Real>
void sweep_blocks(Cpu cpu, const Blocks& blocks, const BlockSweep<Real>& step) {
  HWY_DYNAMIC_DISPATCH(sweep_any_blocks)(cpu, blocks, step);
}

template void sweep_blocks(Cpu, const Blocks&, const BlockSweep<float>&);
template void sweep_blocks(Cpu, const Blocks&, const BlockSweep<double>&);

}  // namespace incerta::inline graph
#endif
