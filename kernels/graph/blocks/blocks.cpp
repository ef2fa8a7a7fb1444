#include "kernels/graph/blocks/blocks.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "kernels/core/memory.hpp"
#include "kernels/core/parallel.hpp"

namespace incerta::inline graph {
namespace {

// Blocks are cut within 7/16 of this from its multiples, so that a source within one fits in 16 bits.
Index typical_block_rows(Index rows) {
  constexpr Index least = 2048;
  constexpr Index most = 32'768;
  constexpr Index blocks_wanted = 16;
  return std::clamp(rows / blocks_wanted, least, most);
}

// Where each block starts among `rows` positions, and the last one ends. Each cut is where the fewest of a sample of
// the short edges cross.
std::vector<Index> find_cuts(Cpu cpu, const Graph::Storage& graph, const NodeId* position_of_row, Index rows) {
  constexpr Index stride = 7;
  const Index blocks = std::max<Index>(1, ceil_div(rows, typical_block_rows(rows)));
  const Index slack = rows / blocks * 7 / 16;
  Scratch::Frame frame(cpu.scratch);
  auto* starting = frame.take<std::uint32_t>(rows);  // The edges that start at a position, less those that end there.
  set_zero(cpu, starting, rows);
  const EdgeTiles tiles(graph_view(graph));
  parallel_for(cpu, tiles.core_count(), [&](Index index, int /*worker*/) {
    const EdgeTile tile = tiles[index];
    const auto count = [&](Index /*edge*/, Index source, Index sum) {
      const Index from = source < graph.nodes() ? position_of_row[source] : -1;
      const Index to = position_of_row[tiles.row_of(tile, sum)];
      if (std::min(from, to) < 0 || std::abs(from - to) > 2 * slack) return;
      std::atomic_ref(starting[std::min(from, to)]).fetch_add(1, std::memory_order_relaxed);
      std::atomic_ref(starting[std::max(from, to)]).fetch_sub(1, std::memory_order_relaxed);
    };
    tiles.for_each_edge(index, count, stride);
  });
  std::partial_sum(starting, starting + rows, starting);
  std::vector<Index> cuts(blocks + 1);
  cuts.back() = rows;
  parallel_for(cpu, blocks - 1, [&](Index i, int /*worker*/) {
    const std::uint32_t* middle = starting + (i + 1) * rows / blocks;
    cuts[i + 1] = std::min_element(middle - slack, middle + slack) - starting + 1;
  });
  return cuts;
}

// An edge into a slice.
struct SliceEdge {
  NodeId source;
  /// The bit of its target.
  std::uint32_t target;
  double probability;
};

// Gathers the lists of entries of one block.
template <class Source>
class EntryListBuilder {
 public:
  explicit EntryListBuilder(bool weighted) : weighted_(weighted) {}

  // Adds a list, whose sources count from `origin`. A list of one length in every slice costs no mispredicted branch,
  // so `least` entries may be cheaper than fewer.
  void add_list(std::span<const SliceEdge> edges, Index origin, Index least = 0) {
    const Index first = starts_.back();
    const auto most = static_cast<std::size_t>(first + std::max(least, std::ssize(edges)) + entries_at_once);
    if (sources_.size() < most) {
      sources_.resize(2 * most);
      targets_.resize(2 * most);
      probabilities_.resize(weighted_ ? 2 * most : 0);
    }
    const Index count = weighted_ ? merge<true>(edges, origin, first) : merge<false>(edges, origin, first);
    starts_.push_back(first + round_up(std::max(least, count), entries_at_once));
    for (Index entry = first + count; entry < starts_.back(); ++entry) {
      sources_[entry] = 0;
      targets_[entry] = 0;
    }
  }

  EntryLists<Source> take(Context& ctx) {
    const Index entries = starts_.back();
    const auto copy_of = [&]<class T>(const std::vector<T>& values, Index count) {
      return upload(ctx, View<const T>(values.data(), {count}));
    };
    EntryLists<Source> lists{copy_of(starts_, std::ssize(starts_)), copy_of(sources_, entries),
                             copy_of(targets_, entries), copy_of(probabilities_, weighted_ ? entries : 0)};
    starts_.resize(1);
    return lists;
  }

 private:
  // An edge joins its source's last entry if that suits. A branch on that would mispredict at every other edge.
  template <bool Weighted>
  Index merge(std::span<const SliceEdge> edges, Index origin, Index first) {
    Source* const sources = sources_.data() + first;
    std::uint8_t* const targets = targets_.data() + first;
    double* const probabilities = Weighted ? probabilities_.data() + first : nullptr;
    std::uint16_t* const last_entries = last_entries_.data();
    Index count = 0;
    for (const SliceEdge& edge : edges) {
      const auto source = static_cast<Source>(edge.source - origin);
      std::uint16_t& last = last_entries[static_cast<std::uint16_t>(source)];
      targets[count] = 0;
      const Index hint = std::min<Index>(last, count);
      Index joins = Index{sources[hint] == source} & Index{(targets[hint] & edge.target) == 0} & Index{hint < count};
      if constexpr (Weighted) joins &= Index{probabilities[hint] == edge.probability};
      const Index entry = count + ((hint - count) & -joins);
      sources[entry] = source;
      targets[entry] |= static_cast<std::uint8_t>(edge.target);
      if constexpr (Weighted) probabilities[entry] = edge.probability;
      last = static_cast<std::uint16_t>(entry);
      count += 1 - joins;
    }
    return count;
  }

  bool weighted_;
  std::vector<Index> starts_{0};
  std::vector<Source> sources_;
  std::vector<std::uint8_t> targets_;
  std::vector<double> probabilities_;
  /// By the low bits of a source, those of its last entry's place in its list.
  std::vector<std::uint16_t> last_entries_ = std::vector<std::uint16_t>(1 << 16);
};

class BlockBuilder {
 public:
  BlockBuilder(const Graph::Storage& graph, const EdgesByRow& edges, const NodeId* place_of_row, Index outer_source)
      : graph_(graph), edges_(edges), place_of_row_(place_of_row), outer_source_(outer_source) {}

  void build(Context& ctx, const Blocks& blocks, RowBlock& block) {
    const Range places = block.places;
    kept_.assign(places.count, 0);
    // A slice is fetched one turn early, so that its sources' places are in cache when it needs them.
    fetch(blocks, places.first, next_);
    for (Index first = places.first; first < places.end(); first += slice_rows) {
      std::swap(current_, next_);
      if (first + slice_rows < places.end()) fetch(blocks, first + slice_rows, next_);
      add_slice(blocks, places, first);
    }
    block.inner = inner_.take(ctx);
    block.outer = outer_.take(ctx);
    for (Index i = 0; i < places.count; ++i) {
      const double share = blocks.shares(places.first + i);
      blocks.leaving(places.first + i) = share == 0 ? 0 : static_cast<float>(std::max(0.0, 1 - kept_[i] * share));
    }
  }

 private:
  struct SliceEdges {
    std::vector<SliceEdge> room;
    Index count = 0;
  };

  // Lists the edges into a slice, with their sources still as rows.
  void fetch(const Blocks& blocks, Index first, SliceEdges& slice) const {
    const NodeId* sources = edges_.sources.data;
    const double* probabilities = graph_.weighted() ? edges_.probabilities.data : nullptr;
    slice.count = 0;
    for (Index lane = 0; lane < slice_rows && blocks.row_of_place(first + lane) >= 0; ++lane) {
      const auto row_ahead = [&](Index slices) {
        return std::max(0, blocks.row_of_place(std::min(first + lane + slices * slice_rows, blocks.places() - 1)));
      };
      __builtin_prefetch(graph_.offsets.data + row_ahead(4));
      __builtin_prefetch(sources + graph_.offsets(row_ahead(2)));
      __builtin_prefetch(sources + graph_.offsets(row_ahead(2) + 1));
      const Index* offsets = graph_.offsets.data + row_ahead(0);
      const Range edges{offsets[0], offsets[1] - offsets[0]};
      if (std::ssize(slice.room) < slice.count + edges.count) slice.room.resize(slice.count + edges.count);
      SliceEdge* to = slice.room.data() + slice.count;
      for (Index edge = edges.first; edge < edges.end(); ++edge) {
        __builtin_prefetch(place_of_row_ + sources[edge]);
        *to++ = {sources[edge], 1U << lane, probabilities != nullptr ? probabilities[edge] : 1};
      }
      slice.count += edges.count;
    }
  }

  void add_slice(const Blocks& blocks, Range places, Index first) {
    const Index count = current_.count;
    if (std::ssize(sorted_) < 2 * count) sorted_.resize(2 * count);
    SliceEdge* inner_end = current_.room.data();
    SliceEdge* outer_end = sorted_.data();
    SliceEdge* own_end = sorted_.data() + count;
    const Index nodes = graph_.nodes();
    const Index ghost_shift = blocks.places() - nodes;
    for (const SliceEdge edge : std::span(current_.room).first(count)) {
      const Index place = edge.source < nodes ? place_of_row_[edge.source] : edge.source + ghost_shift;
      const auto is_within = [&](Index start, Index length) {
        return Index{static_cast<std::uint64_t>(place - start) < static_cast<std::uint64_t>(length)} &
               Index{edge.source != outer_source_};
      };
      const Index in_block = is_within(places.first, places.count);
      const Index in_slice = is_within(first, slice_rows);
      // Each list gets a copy, and only one keeps it, which takes no branch.
      for (SliceEdge* end : {inner_end, outer_end, own_end})
        *end = {static_cast<NodeId>(place), edge.target, edge.probability};
      outer_end += 1 - in_block;
      inner_end += in_block - in_slice;
      own_end += in_slice;
    }
    const std::span inner(current_.room.data(), inner_end);
    const std::span own(sorted_.data() + count, own_end);
    outer_.add_list({sorted_.data(), outer_end}, 0);
    inner_.add_list(inner, places.first);
    inner_.add_list(own, places.first, slice_rows);
    for (const std::span<SliceEdge> edges : {inner, own}) {
      for (const SliceEdge& edge : edges) kept_[edge.source - places.first] += edge.probability;
    }
  }

  const Graph::Storage& graph_;
  const EdgesByRow& edges_;
  const NodeId* place_of_row_;
  Index outer_source_;
  EntryListBuilder<std::uint16_t> inner_{graph_.weighted()};
  EntryListBuilder<NodeId> outer_{graph_.weighted()};
  SliceEdges current_;
  SliceEdges next_;
  /// The current slice's outer edges, and its own.
  std::vector<SliceEdge> sorted_;
  /// For each place, the weight of its edges within the block.
  std::vector<double> kept_;
};

}  // namespace

LocalitySample sample_locality(const Graph::Storage& graph) {
  constexpr Index samples = 4096;
  constexpr Index fewest_rows = 4096;
  constexpr Index most_rows = most_nodes - most_nodes / 64;  // Padding takes places too.
  if (graph.bands.core_rows() < fewest_rows || graph.nodes() + graph.bands.ghosts > most_rows)
    return {static_cast<double>(graph.edges()), 0};
  const EdgeTiles tiles(graph_view(graph));
  const Index reach = typical_block_rows(graph.bands.core_rows()) / 2;
  const Index stride = ceil_div(graph.edges() + 1, samples);
  LocalitySample sample{};
  for (Index index = 0; index < tiles.core_count(); ++index) {
    const EdgeTile tile = tiles[index];
    const auto count = [&](Index /*edge*/, Index source, Index sum) {
      const Index target = tiles.row_of(tile, sum);
      const bool is_own = std::max(source, target) < graph.nodes();
      sample.edges += static_cast<double>(stride);
      if (is_own && std::abs(graph.node_of_row(source) - graph.node_of_row(target)) <= reach)
        sample.near += static_cast<double>(stride);
    };
    tiles.for_each_edge(index, count, stride);
  }
  return sample;
}

double bytes_to_build_blocks(const Graph::Storage& graph) {
  constexpr double per_row = 40;
  // The edges row by row, and an entry each, of which at least half are inner.
  const double per_edge = 2 * sizeof(NodeId) + (graph.weighted() ? 2 * sizeof(double) : 0);
  return per_row * static_cast<double>(graph.nodes()) + per_edge * static_cast<double>(graph.edges());
}

Blocks build_blocks(Context& ctx, Cpu cpu, const Graph::Storage& graph, const EdgesByRow& edges, Index outer_source,
                    NodeId* place_of_row) {
  Scratch::Frame frame(cpu.scratch);
  auto* rows = frame.take<NodeId>(graph.nodes());
  std::fill_n(rows, graph.nodes(), -1);
  for_each_index(cpu, graph.nodes(), [&](Index row) {
    place_of_row[row] = -1;
    if (graph.shares(row) != 0) rows[graph.node_of_row(row)] = static_cast<NodeId>(row);
  });
  const Index linking_rows = std::remove(rows, rows + graph.nodes(), -1) - rows;
  for_each_index(cpu, linking_rows, [&](Index at) { place_of_row[rows[at]] = static_cast<NodeId>(at); });
  const std::vector<Index> cuts = find_cuts(cpu, graph, place_of_row, linking_rows);

  Blocks blocks{std::vector<RowBlock>(cuts.size() - 1), {}, {}, {}};
  Index places = 0;
  for (std::size_t i = 0; i < blocks.blocks.size(); ++i) {
    blocks.blocks[i].places = {places, round_up(cuts[i + 1] - cuts[i] + 1, slice_rows)};
    places = blocks.blocks[i].places.end();
  }
  blocks.row_of_place = Array<NodeId>(ctx, {places});
  blocks.shares = Array<double>(ctx, {places});
  blocks.leaving = Array<float>(ctx, {places});
  std::fill_n(place_of_row, graph.nodes(), static_cast<NodeId>(places - 1));
  parallel_for(cpu, std::ssize(blocks.blocks), [&](Index index, int /*worker*/) {
    const Range range = blocks.blocks[index].places;
    for (Index place = range.first, at = cuts[index]; place < range.end(); ++place, ++at) {
      const bool pads = at >= cuts[index + 1];
      blocks.row_of_place(place) = pads ? -1 : rows[at];
      blocks.shares(place) = pads ? 0 : graph.shares(rows[at]);
      if (!pads) place_of_row[rows[at]] = static_cast<NodeId>(place);
    }
  });

  std::vector<BlockBuilder> builders(workers_for(cpu, std::ssize(blocks.blocks)),
                                     {graph, edges, place_of_row, outer_source});
  parallel_for(cpu, std::ssize(blocks.blocks),
               [&](Index index, int worker) { builders[worker].build(ctx, blocks, blocks.blocks[index]); });
  std::ranges::stable_sort(blocks.blocks, std::greater(), [](const RowBlock& block) {
    return block.inner.sources.size() + block.outer.sources.size();
  });
  return blocks;
}

RowDistribution in_block_order(Cpu cpu, const Blocks& blocks, RowDistribution distribution, double* placed) {
  if (distribution.weights == nullptr) return distribution;
  for_each_index(cpu, blocks.places(), [&](Index place) {
    placed[place] = blocks.row_of_place(place) >= 0 ? distribution(blocks.row_of_place(place)) : 0;
  });
  return {placed, 0};
}

void write_in_row_order(Cpu cpu, const Graph::Storage& graph, const Blocks& blocks, const double* placed, double scale,
                        double* ranks) {
  for_each_index(cpu, graph.nodes(), [=](Index row) { ranks[row] = 0; });
  for_each_index(cpu, blocks.places(), [&](Index place) {
    if (blocks.row_of_place(place) >= 0) ranks[blocks.row_of_place(place)] = scale * placed[place];
  });
}

}  // namespace incerta::inline graph
