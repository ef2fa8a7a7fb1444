#pragma once

// Graphs whose nodes have ids: reading, saving and ranking them. docs/graph-files.md has the formats. Every call
// blocks.
//
//   const auto graph = incerta::io::read_graph(ctx, "links.txt.gz");
//   const incerta::io::Ranking best = incerta::io::rank_nodes(ctx, graph, {.top = 10});

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "incerta/backend_choice.hpp"
#include "incerta/graph_stream.hpp"
#include "incerta/io/node_ids.hpp"
#include "incerta/output_file.hpp"
#include "incerta/pagerank.hpp"

namespace incerta::io {

/// A `Graph`, for any call that takes one, with its nodes' ids.
struct LabelledGraph : Graph {
  NodeIds ids;
  bool undirected = false;
};

/// What the user says about a graph's files.
struct EdgeOptions {
  /// Whether a further column is a weight. Where a file leaves that in doubt, it is asked for.
  std::optional<bool> weighted{};
  /// The columns to read. Each is a heading, a number from 1, or empty.
  std::string source{};
  std::string target{};
  std::string weight{};
  /// Reads ids as text, even if the first ones are numbers.
  bool text_ids = false;
  /// Whether each edge also stands for its reverse. By default, what the file says of itself.
  std::optional<bool> undirected{};
};

/// Reads an edge list, a folder of its parts, a Matrix Market or WebGraph file, or what `save_graph` wrote. Text may be
/// gzip or zstd, and "-" is standard input.
LabelledGraph read_graph(Context& ctx, const std::string& path, const EdgeOptions& options = {},
                         const ReadOptions& reading = {});

/// A graph's files, read but not yet on a device, so that its size can choose the back end.
class GraphFiles {
 public:
  explicit GraphFiles(const std::vector<std::string>& paths, const EdgeOptions& options = {},
                      const ReadOptions& reading = {});
  /// Each rank reads a share of the edges. This and `build` are then collective, and the communicator must outlast the
  /// graph.
  GraphFiles(Communicator& communicator, const std::vector<std::string>& paths, const EdgeOptions& options = {},
             const ReadOptions& reading = {});
  GraphFiles(GraphFiles&& other) noexcept;
  ~GraphFiles();

  [[nodiscard]] Job job() const;
  /// Builds the graph and frees the edges, after which another call throws. Building for one process on a GPU keeps the
  /// edges, in case the GPU's memory proves too small.
  LabelledGraph build(Context& ctx);

  /// For the library's own use.
  struct Parts;

 private:
  std::unique_ptr<Parts> parts_;
};

/// Builds a graph from ids on the host, which may be any 64-bit numbers or any text. The options' weights are on the
/// host too, and its `nodes` is not used.
LabelledGraph graph_from_ids(Context& ctx, std::span<const std::uint64_t> sources,
                             std::span<const std::uint64_t> targets, const GraphOptions& options = {});
/// If any id is negative, all become text ids.
LabelledGraph graph_from_ids(Context& ctx, std::span<const std::int64_t> sources, std::span<const std::int64_t> targets,
                             const GraphOptions& options = {});
LabelledGraph graph_from_ids(Context& ctx, std::span<const std::string> sources, std::span<const std::string> targets,
                             const GraphOptions& options = {});

/// Saves a built graph in a form that opens at once, through a memory map. docs/formats.md has the layout.
void save_graph(Context& ctx, const LabelledGraph& graph, OutputFile& file);
void save_graph(Context& ctx, const LabelledGraph& graph, const std::string& path);

struct GraphSize {
  Index nodes;
  Index edges;
};

/// Reads a graph's files and saves it, within the memory that `spilling` allows; the result does not depend on that. By
/// default it spills beside `output`. Only the ids, and then 24 bytes a node (32 with weights), must fit.
GraphSize convert_graph(Context& ctx, const std::vector<std::string>& paths, const std::string& output,
                        const EdgeOptions& options = {}, SpillOptions spilling = {}, const ReadOptions& reading = {});

/// NAME, if the path is NAME, NAME.graph or NAME.properties of a graph in WebGraph's format.
std::optional<std::string> webgraph_basename(const std::string& path);

struct RankOptions {
  /// How many of the best nodes to give. By default, all.
  std::optional<Index> top{};
  /// [nodes], on the host: a guess at the ranks, such as `read_scores` gives.
  std::span<const double> start{};
  /// `pagerank.personalization` and `pagerank.start` must be left out. `pagerank.memory` covers the whole call.
  PageRankOptions pagerank{};
  /// Has `rank_nodes_each` call `pagerank_top_each`, which suits a tolerance of about 1e-4, and leaves out nodes that
  /// score 0. It needs `top`, and takes no start and no limit on iterations.
  bool local = false;
};

/// The best nodes, best first. On a shared graph they count over all ranks, and only the first rank gets them.
struct Ranking {
  std::vector<std::int32_t> nodes;
  std::vector<double> scores;
  PageRankResult result;
};

/// Does now what the first ranking or query with these options would do; see `incerta::prepare_ranking`.
void prepare_ranking(Context& ctx, const LabelledGraph& graph, const RankOptions& options);

/// PageRank, with a uniform teleport vector.
Ranking rank_nodes(Context& ctx, const LabelledGraph& graph, const RankOptions& options = {});

/// Personalised PageRank, with each set of `seeds` as the teleport vector. `sink` gets each set's ranking in turn, with
/// the result of the pass that made it. Returns the worst of those results.
PageRankResult rank_nodes_each(Context& ctx, const LabelledGraph& graph, std::span<const NodeWeights> seeds,
                               const std::function<void(const NodeWeights&, const Ranking&)>& sink,
                               const RankOptions& options = {});

}  // namespace incerta::io
