#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/view.hpp"

namespace incerta {

class Communicator;

struct GraphOptions {
  /// The nodes are 0 .. nodes - 1, at most 2^31 - 1 of them. 0 takes one more than the largest id, or the number of
  /// rows.
  Index nodes = 0;
  /// [edges]: finite and not negative. Without them each edge weighs 1.
  Input<1> weights{};
  /// Adds the reverse of every edge but a self-loop.
  bool undirected = false;
  /// Turns every edge round, as for compressed columns.
  bool reversed = false;
};

/// A built graph, for storing it or moving it to another device. Row r holds the edges into node `node_of_row[r]`.
struct GraphArrays {
  /// A version number, which rises when the meaning or the order of these arrays changes. `Graph::from_arrays` also
  /// takes the arrays of every earlier layout.
  static constexpr int layout = 2;

  View<const Index> offsets;             ///< [nodes + 1]: the number of edges into earlier rows.
  View<const std::int32_t> sources;      ///< [edges]
  View<const double> probabilities;      ///< [edges]: each edge's part of its source's out-weight. Empty if unweighted.
  View<const double> shares;             ///< [nodes]: 1 / out-degree, or 1 with weights; 0 if the row is dangling.
  View<const std::int32_t> node_of_row;  ///< [nodes]
  /// The index of the tiles in which the CPU packs the edges. It is empty on a GPU, where `sources` lists each row's
  /// source rows in turn.
  View<const std::int32_t> segment_ends{};
};

/// A directed graph, arranged for power iteration on one device. It never changes, so copies are cheap and
/// several contexts may use it at once.
class INCERTA_API Graph {
 public:
  /// `sources` and `targets` are [edges] of 32-bit or 64-bit integers. Parallel edges add up and self-loops count.
  /// The graph keeps 4 bytes an edge (12 with weights) and 20 a node, and no reference to the views. Blocks.
  /// If it cannot fit, the `out_of_memory` error says what it needs.
  static Graph from_edges(Context& ctx, const Input<1>& sources, const Input<1>& targets,
                          const GraphOptions& options = {});

  /// `from_edges` for compressed sparse rows: node i links to targets[offsets[i]] .. targets[offsets[i + 1] - 1].
  /// `offsets` is [rows + 1] of integers that rise from 0 to the number of edges.
  static Graph from_csr(Context& ctx, const Input<1>& offsets, const Input<1>& targets,
                        const GraphOptions& options = {});

  /// A graph that ranks share, from any division of its edges among them. These views are on the host, and `when_read`
  /// is called once they may be freed. There may be up to 2^40 nodes. Each rank gets a run of them and an even part of
  /// the edges. The communicator must outlast the graph. This call, and ranking the graph, are collective.
  static Graph from_shares(Context& ctx, Communicator& communicator, const Input<1>& sources, const Input<1>& targets,
                           const GraphOptions& options = {}, const std::function<void()>& when_read = {});

  /// `from_shares` for a graph that every rank has whole on the host, as through one memory map. Each lists a part of
  /// its edges.
  static Graph from_whole(Context& ctx, Communicator& communicator, const Graph& whole);

  /// The graph whose `arrays()` these are. They are on the host or on the context's device. If they are in its back
  /// end's form and place, and have an `owner`, the graph keeps that and uses them in place; otherwise it copies them.
  /// Refuses an index that is out of range. Blocks.
  static Graph from_arrays(Context& ctx, const GraphArrays& arrays, std::shared_ptr<const void> owner = nullptr);

  /// The most memory that `from_edges` holds at once on this back end, the graph included.
  /// `edges` counts an undirected edge in both directions.
  static double bytes_to_build(Backend backend, Index nodes, Index edges, bool weighted);

  /// The number of nodes. In a shared graph it counts this rank's, which may be none, and a vector over the nodes holds
  /// just these.
  [[nodiscard]] Index nodes() const;
  /// The id of this rank's first node in a shared graph, and otherwise 0.
  [[nodiscard]] Index first_node() const;
  /// The number of edges, with an undirected one counted in both directions. In a shared graph it counts this rank's.
  [[nodiscard]] Index edges() const;
  /// Views that last as long as the graph. A shared graph has none.
  [[nodiscard]] GraphArrays arrays() const;

  struct Storage;
  /// For the library's own use.
  [[nodiscard]] const Storage& storage() const { return *storage_; }

 private:
  explicit Graph(std::shared_ptr<const Storage> storage);
  std::shared_ptr<const Storage> storage_;
};

}  // namespace incerta
