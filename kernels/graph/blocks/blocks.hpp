#pragma once

// A graph with locality, cut into blocks for Gauss-Seidel sweeps on the CPU.
//
// The nodes that link out get places, in the order of their ids. A block is a run of places that fits in a core's
// cache, and ends where few edges cross. Its edges are grouped by slices of eight targets, and those of a slice that
// come from one source are one entry, with a bit for each target. Neighbouring pages of a crawl share most of their
// in-links, so that takes far fewer entries than edges.

#include <cstdint>
#include <vector>

#include "kernels/graph/sweep.hpp"
#include "kernels/graph/tiles.hpp"

namespace incerta::inline graph {

inline constexpr Index slice_rows = 8;
/// Each list of entries is padded to a multiple of this, with entries that have no targets.
inline constexpr Index entries_at_once = 4;

template <class Source>
struct EntryLists {
  /// Where each list starts, and the last one ends.
  Array<Index> starts;
  Array<Source> sources;
  Array<std::uint8_t> targets;
  /// Empty if the graph has no weights.
  Array<double> probabilities;
};

struct RowBlock {
  /// A whole number of slices. Any places that pad it come last.
  Range places;
  /// Two lists for each slice: the edges from the block's other slices, and from itself. Sources count from the block.
  EntryLists<std::uint16_t> inner;
  /// A list for each slice, of the edges from other blocks and from ghosts, which follow the places.
  EntryLists<NodeId> outer;
};

struct Blocks {
  /// The costliest come first, so that threads finish together.
  std::vector<RowBlock> blocks;
  /// [places]: -1 for padding.
  Array<NodeId> row_of_place;
  Array<double> shares;
  /// [places]: the part of a place's outflow that its own block does not read.
  Array<float> leaving;

  [[nodiscard]] Index places() const { return shares.size(); }
};

/// Counts of a sample of a graph's edges.
struct LocalitySample {
  double edges;
  /// Those whose ends are so near that a block would likely hold both.
  double near;

  friend LocalitySample operator+(LocalitySample a, LocalitySample b) { return {a.edges + b.edges, a.near + b.near}; }
  [[nodiscard]] bool suits_blocks() const { return near > edges / 2; }
};

LocalitySample sample_locality(const Graph::Storage& graph);

/// Edges from the row `outer_source`, unless that is -1, count as outer even within its block. Writes each row's place
/// to `place_of_row`; those that dangle all get one that pads.
Blocks build_blocks(Context& ctx, Cpu cpu, const Graph::Storage& graph, const EdgesByRow& edges, Index outer_source,
                    NodeId* place_of_row);
/// The most memory that `build_blocks` holds at once.
double bytes_to_build_blocks(const Graph::Storage& graph);

/// A distribution over the rows, as one over the places. Unless it is uniform, that is written to `placed`.
RowDistribution in_block_order(Cpu cpu, const Blocks& blocks, RowDistribution distribution, double* placed);
/// Writes `scale` times the ranks in `placed` to their rows, and 0 to the rows that dangle.
void write_in_row_order(Cpu cpu, const Graph::Storage& graph, const Blocks& blocks, const double* placed, double scale,
                        double* ranks);

/// A step for x = damping * P'x + teleport_mass * teleport, in the order of the places. A block reads the others'
/// outflows from before the step, so the result does not depend on the threads. The totals' change estimates the
/// residual left.
template <class Real>
struct BlockSweep : StepVectors<Real, 1> {
  double damping;
  double teleport_mass;
  RowDistribution teleport;
};

template <class Real>
void sweep_blocks(Cpu cpu, const Blocks& blocks, const BlockSweep<Real>& step);

}  // namespace incerta::inline graph
