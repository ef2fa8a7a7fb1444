// A counting sort by target, out of core. A first pass counts degrees, which fixes each edge's slot. A second spills
// each edge, with its slot, to a bucket of neighbouring slots. Each bucket is then put in order and in tiles.

#include "incerta/graph_stream.hpp"

#include <bit>
#include <numeric>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/memory/memory_budget.hpp"
#include "host/core/memory/spill_file.hpp"
#include "host/core/tiles.hpp"
#include "host/graph/graph.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/graph/edge_batches.hpp"
#include "kernels/graph/row_order.hpp"

namespace incerta {
namespace {

struct PlainRecord {
  /// Within its bucket.
  std::uint32_t slot;
  NodeId source;
};

struct WeightedRecord : PlainRecord {
  double probability;
};

// Records in buckets of 2^`bits` slots, each of which has its own part of one file.
template <class Record>
class Buckets {
 public:
  Buckets(const std::string& folder, Index slots, int bits, Index buffered_each)
      : file_(folder),
        bits_(bits),
        buffered_each_(buffered_each),
        added_(ceil_div(slots, Index{1} << bits)),
        buffers_(added_.size() * buffered_each) {}

  /// `buffered_each` is a power of two.
  void add(Index slot, Record record) {
    const Index bucket = slot >> bits_;
    record.slot = static_cast<std::uint32_t>(slot - (bucket << bits_));
    const Index waiting = added_[bucket]++ & (buffered_each_ - 1);
    buffers_[bucket * buffered_each_ + waiting] = record;
    if (waiting + 1 == buffered_each_) flush(bucket, buffered_each_);
  }

  void end_adding() {
    for (Index bucket = 0; bucket < count(); ++bucket) flush(bucket, added_[bucket] % buffered_each_);
    buffers_ = std::vector<Record>(records_at_once);
  }

  [[nodiscard]] Index count() const { return std::ssize(added_); }

  /// Calls `visit(records)` on a bucket's records, and returns their number.
  template <class Visit>
  Index read(Index bucket, const Visit& visit) {
    for (Index done = 0; done < added_[bucket]; done += records_at_once) {
      const auto records = std::span(buffers_).first(std::min(records_at_once, added_[bucket] - done));
      file_.read((bucket << bits_) + done, records);
      visit(records);
    }
    return added_[bucket];
  }

 private:
  static constexpr Index records_at_once = 1 << 15;

  void flush(Index bucket, Index waiting) {
    file_.write((bucket << bits_) + added_[bucket] - waiting,
                std::span(buffers_).subspan(bucket * buffered_each_, waiting));
  }

  SpillFile file_;
  int bits_;
  Index buffered_each_;
  std::vector<Index> added_;
  std::vector<Record> buffers_;
};

template <class Record>
class StreamBuilder {
 public:
  StreamBuilder(Context& ctx, const EdgeStream& stream, const ArraySink& sink, const SpillOptions& options)
      : ctx_(ctx), stream_(stream), sink_(sink), options_(options) {}

  Index build() {
    budget_.require(description(), node_bytes());
    count_degrees();
    order_rows();
    const EdgeTiles tiles(graph_view(graph_));
    const Plan plan = make_plan();
    Buckets<Record> buckets(options_.spill_folder, edges_, plan.bucket_bits, plan.buffered_each);
    distribute(buckets);
    if (stream_.when_read) stream_.when_read();

    emit(offsets, std::span(offsets_));
    std::vector<std::int32_t> ends(1 + tiles.count() * tiles.segments());
    place_and_tile(buckets, tiles, plan, ends.data());
    for (const Member member : {probabilities, shares, node_of_row})
      waiting(member).for_each_piece([&](std::span<const std::byte> piece) { sink_(member, piece); });
    emit(segment_ends, std::span(ends));
    return edges_;
  }

 private:
  static constexpr bool weighted = std::is_same_v<Record, WeightedRecord>;
  enum Member { offsets, sources, probabilities, shares, node_of_row, segment_ends };
  enum Pass { counting, distributing, placing, passes };

  struct Plan {
    int bucket_bits;
    Index buffered_each;
    int threads;
  };

  [[nodiscard]] std::string description() const { return "building a graph of " + std::to_string(nodes_) + " nodes"; }
  [[nodiscard]] double node_bytes() const { return (weighted ? 32 : 24) * static_cast<double>(nodes_); }

  // Placing holds the offsets, a bucket, the rest of a tile, and each thread's room to sort a tile.
  [[nodiscard]] Plan make_plan() const {
    constexpr double least_bucket = 1 << 16;
    constexpr double most_bucket = 1 << 26;  // Larger ones save nothing, and scatter more slowly.
    constexpr double least_buffered = 512;
    constexpr double most_buffered = 1 << 17;
    constexpr double per_slot = sizeof(NodeId) + (weighted ? sizeof(double) : 0);
    const auto power_of_two = [](double count, double least, double most) {
      return std::bit_floor(static_cast<std::uint64_t>(std::clamp(count, least, most)));
    };
    const auto edges = static_cast<double>(edges_);
    const double sorting = bytes_to_tile(edges_, weighted);
    const double fixed =
        sizeof(Index) * static_cast<double>(nodes_) + per_slot * std::min(edges, static_cast<double>(tile_edges));
    if (memory_ < fixed + sorting) budget_.require(description(), fixed + sorting);
    const double spare = std::max(0.0, memory_ - fixed - sorting) / 3;
    const std::uint64_t bucket = power_of_two(spare / per_slot, least_bucket, most_bucket);
    const double buckets = std::ceil((edges + 1) / static_cast<double>(bucket));
    const double buffered = (memory_ - node_bytes()) / 2 / buckets / sizeof(Record);
    return {.bucket_bits = std::countr_zero(bucket),
            .buffered_each = static_cast<Index>(power_of_two(buffered, least_buffered, most_buffered)),
            .threads = static_cast<int>(std::min<double>(cpu_.threads, 1 + spare / (sorting + 1)))};
  }

  void report(Pass pass, Index done) const {
    const double share = pass == counting ? 0 : static_cast<double>(done) / static_cast<double>(edges_ + 1);
    report_progress(options_.progress, (static_cast<double>(pass) + share) / static_cast<double>(passes));
  }

  template <class T>
  void emit(Member member, std::span<T> values) const {
    sink_(member, std::as_bytes(values));
  }
  // The file in which a member waits for its turn.
  SpillFile& waiting(Member member) { return waiting_[member - probabilities]; }

  // Calls `visit(edges)` on each part of the stream, once that is checked.
  template <class Visit>
  void read(const Visit& visit) {
    Index before = 0;
    stream_.read([&](const Input<1>& from, const Input<1>& to, const Input<1>& weights) {
      require_input(ctx_, "sources", from, from.shape, Holds::integers);
      require_input(ctx_, "targets", to, from.shape, Holds::integers);
      if (weighted) require_input(ctx_, "weights", weights, from.shape);
      const EdgeList edges{
          .sources = from, .targets = to, .weights = weighted ? weights : Input<1>(), .undirected = stream_.undirected};
      const FaultCheck check(ctx_, Checks::immediate);
      EdgeStats stats{};
      reduce_indices(cpu_, edges.size(), CheckEdge{edges, nodes_, check.sink().shifted(before, 0)}, &stats);
      check.verify();
      visit(edges, edges.undirected ? 2 * edges.size() - stats.self_loops : edges.size());
      before += edges.size();
    });
  }

  // Two threads share a part: one takes what depends on its sources, and one on its targets.
  template <class OfSources, class OfTargets>
  void visit_both_ends(const EdgeList& edges, const OfSources& of_sources, const OfTargets& of_targets) const {
    parallel_for(cpu_, 2, [&](Index task, int /*worker*/) {
      if (task == 0) return for_each_batch(edges, {0, edges.size()}, of_sources);
      for_each_batch(edges, {0, edges.size()}, of_targets);
    });
  }

  void count_degrees() {
    next_slots_ = zeros<Index>();
    Array<std::conditional_t<weighted, CompensatedSum, double>> sums =
        zeros<std::conditional_t<weighted, CompensatedSum, double>>();
    read([&](const EdgeList& edges, Index directed) {
      const auto add_out_weights = [&](EdgeBatch batch) {
        for (const DirectedEdge& edge : batch) __builtin_prefetch(sums.data + edge.source, 1);
        for (const DirectedEdge& edge : batch) {
          if constexpr (weighted) {
            sums.data[edge.source].add(load_real(edges.weights, edge.index));
          } else {
            ++sums.data[edge.source];
          }
        }
      };
      visit_both_ends(edges, add_out_weights, [&](EdgeBatch batch) {
        for (const DirectedEdge& edge : batch) __builtin_prefetch(next_slots_.data + edge.target, 1);
        for (const DirectedEdge& edge : batch) ++next_slots_.data[edge.target];
      });
      edges_ += directed;
      report(counting, edges_);
    });
    if constexpr (weighted) {
      out_weights_ = Array<double>(ctx_, {nodes_});
      for_each_index(cpu_, nodes_, [&](Index node) { out_weights_(node) = sums(node).value; });
    } else {
      out_weights_ = std::move(sums);
    }
  }

  // Turns the in-degrees in `next_slots_` into each node's first slot.
  void order_rows() {
    const Array<NodeId> nodes(ctx_, {nodes_});
    const auto in_degree = [&](Index node) { return next_slots_(node); };
    const auto dangles = [&](Index node) { return out_weights_(node) == 0; };
    order_nodes(cpu_, nodes_, in_degree, dangles, nodes.data);
    const Index core_rows = first_failing(
        nodes_, [&](Index row) { return band_of(in_degree(nodes(row)), dangles(nodes(row))) < core_bands; });
    waiting(node_of_row).append(std::span(nodes.data, nodes_));
    spill_shares(nodes);
    if (!weighted) out_weights_ = {};

    offsets_.resize(nodes_ + 1);
    row_of_node_ = Array<NodeId>(ctx_, {nodes_});
    for_each_index(cpu_, nodes_, [&](Index row) { offsets_[row + 1] = in_degree(nodes(row)); });
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    for_each_index(cpu_, nodes_, [&](Index row) {
      row_of_node_(nodes(row)) = static_cast<NodeId>(row);
      next_slots_(nodes(row)) = offsets_[row];
    });
    graph_.offsets = view(offsets_);
    find_bands(ctx_, graph_, core_rows, 0);
  }

  void spill_shares(const Array<NodeId>& nodes) {
    constexpr Index rows_at_once = 1 << 16;
    const FaultCheck check(ctx_, Checks::immediate);
    std::vector<double> piece;
    for (Index first = 0; first < nodes_; first += rows_at_once) {
      piece.resize(std::min(rows_at_once, nodes_ - first));
      std::transform(nodes.data + first, nodes.data + first + piece.size(), piece.begin(),
                     [&](NodeId node) { return share_of(out_weights_(node), weighted, node, check.sink()); });
      waiting(shares).append(std::span(piece));
    }
    check.verify();
  }

  void distribute(Buckets<Record>& buckets) {
    constexpr std::string_view changed = "the stream gave other edges the second time";
    std::vector<Record> records;
    std::vector<Index> slots;
    Index done = 0;
    read([&](const EdgeList& edges, Index directed) {
      records.resize(directed);
      slots.clear();
      Record* record = records.data();
      const auto describe = [&](EdgeBatch batch) {
        for (const DirectedEdge& edge : batch) __builtin_prefetch(row_of_node_.data + edge.source);
        for (const DirectedEdge& edge : batch) {
          record->source = row_of_node_.data[edge.source];
          if constexpr (weighted)
            record->probability = edges.probability_of(edge.index, out_weights_.data, edge.source);
          ++record;
        }
      };
      visit_both_ends(edges, describe, [&](EdgeBatch batch) {
        for (const DirectedEdge& edge : batch) __builtin_prefetch(next_slots_.data + edge.target, 1);
        for (const DirectedEdge& edge : batch) slots.push_back(next_slots_.data[edge.target]++);
      });
      require(std::ranges::all_of(slots, [&](Index slot) { return slot < edges_; }), changed);
      for (Index i = 0; i < directed; ++i) buckets.add(slots[i], records[i]);
      done += directed;
      report(distributing, done);
    });
    for (Index node = 0; node < nodes_; ++node) {
      if (next_slots_(node) != offsets_[row_of_node_(node) + 1]) require(false, changed);
    }
    next_slots_ = {};
    row_of_node_ = {};
    out_weights_ = {};
    buckets.end_adding();
  }

  // A window of slots takes in each bucket, gives out the tiles that it then holds whole, and keeps the rest.
  void place_and_tile(Buckets<Record>& buckets, const EdgeTiles& tiles, const Plan& plan, std::int32_t* ends) {
    const Index room = std::min(edges_, (Index{1} << plan.bucket_bits) + tile_edges);
    const Array<NodeId> words(ctx_, {room});
    const Array<double> parts(ctx_, {weighted ? room : 0});
    const Cpu team{temporary_, plan.threads, cpu_.governors};
    Range held{0, 0};
    for (Index bucket = 0, first_tile = 0; first_tile < tiles.count(); ++bucket) {
      const auto scatter = [&, origin = held.count](std::span<const Record> records) {
        for_each_index(cpu_, std::ssize(records), [&](Index i) {
          words.data[origin + records[i].slot] = records[i].source;
          if constexpr (weighted) parts.data[origin + records[i].slot] = records[i].probability;
        });
      };
      if (bucket < buckets.count()) held.count += buckets.read(bucket, scatter);
      const Index end_tile =
          first_failing(tiles.count(), [&](Index tile) { return tiles[tile].edges.end() <= held.end(); });
      if (end_tile == first_tile) continue;
      tile_edges_of(team, tiles, {{first_tile, end_tile - first_tile}, words.data, weighted ? parts.data : nullptr},
                    ends);
      const Index whole = tiles[end_tile - 1].edges.end() - held.first;
      emit(sources, std::span(words.data, whole));
      std::shift_left(words.data, words.data + held.count, whole);
      if (weighted) {
        waiting(probabilities).append(std::span(parts.data, whole));
        std::shift_left(parts.data, parts.data + held.count, whole);
      }
      held = {held.first + whole, held.count - whole};
      first_tile = end_tile;
      report(placing, held.first);
    }
  }

  template <class T>
  Array<T> zeros() const {
    Array<T> values(ctx_, {nodes_});
    std::fill_n(values.data, nodes_, T{});
    return values;
  }

  Context& ctx_;
  const EdgeStream& stream_;
  const ArraySink& sink_;
  const SpillOptions& options_;
  Index nodes_ = stream_.nodes;
  Index edges_ = 0;
  MemoryBudget budget_{ctx_, options_.memory};
  double memory_ = host_memory_within(options_.memory);
  Scratch temporary_{ctx_.allocator(), Scratch::Growth::none};
  Cpu cpu_ = with_scratch(host_backend(ctx_), temporary_);
  SpillFile waiting_[3]{SpillFile(options_.spill_folder), SpillFile(options_.spill_folder),
                        SpillFile(options_.spill_folder)};
  Array<Index> next_slots_;
  Array<double> out_weights_;
  Array<NodeId> row_of_node_;
  std::vector<Index> offsets_;
  /// Only its offsets and bands.
  Graph::Storage graph_{};
};

}  // namespace

Index stream_graph_arrays(Context& ctx, const EdgeStream& edges, const ArraySink& sink, const SpillOptions& options) {
  require_between("nodes", edges.nodes, 1, most_nodes);
  require(edges.read && sink, "the stream's read and the sink must be given");
  Context& cpu = host_context(ctx);
  if (edges.weighted) return StreamBuilder<WeightedRecord>(cpu, edges, sink, options).build();
  return StreamBuilder<PlainRecord>(cpu, edges, sink, options).build();
}

}  // namespace incerta
