#pragma once

// The ids of a graph's nodes or a chain's states, and files that say something about them by id.

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "incerta/io/reading.hpp"

namespace incerta {
class Communicator;
}

namespace incerta::io {

/// Each node's id: all 64-bit numbers, or all text. Nodes are numbered in the order of their ids, which keeps a crawl's
/// locality and does not depend on the order of the edges. Copies share their data.
struct NodeIds {
  /// The ids, or for text ids where each one ends in `text`.
  std::span<const std::uint64_t> numbers;
  std::string_view text;
  std::shared_ptr<const void> owner;
  /// Whether the ids are sorted. Only the states of a dense chain, which are few, keep another order.
  bool sorted = true;
  /// If ranks share a graph, each has only the ids of its own nodes, which count from 0 here. Calls that take such ids
  /// are collective.
  Communicator* communicator = nullptr;

  static NodeIds owning(std::vector<std::uint64_t> numbers, std::string text = {});
  static NodeIds counting(Index first, Index nodes);

  [[nodiscard]] Index size() const { return std::ssize(numbers); }
  [[nodiscard]] bool are_text() const { return !text.empty(); }
  /// A text id, without a copy.
  [[nodiscard]] std::string_view text_of(Index node) const;
  /// An id of either kind, as text.
  [[nodiscard]] std::string spelled(Index node) const;
  [[nodiscard]] std::optional<std::int32_t> find(std::string_view id) const;
  [[nodiscard]] std::optional<std::int32_t> find(std::integral auto id) const { return find(std::to_string(id)); }
};

/// The ids of these nodes, in their order. Where ranks share the ids, `nodes` count over the whole graph, and each rank
/// may ask for its own list.
NodeIds ids_of(const NodeIds& ids, std::span<const std::int32_t> nodes);

/// Weights on some nodes. A node may repeat, and its weights then add up.
struct NodeWeights {
  std::string name;
  std::vector<std::pair<std::int32_t, double>> entries{};
};

struct NodeWeightOptions {
  /// Whether each line starts with the name of its set. Otherwise there is one set.
  bool named = false;
  /// What an id must be, for a refusal.
  std::string noun = "a node of the graph";
};

/// Reads lines of "id weight", or of "set id weight". Without any weights, each is 1.
std::vector<NodeWeights> read_node_weights(const std::string& path, const NodeIds& ids,
                                           const NodeWeightOptions& options = {}, const ReadOptions& reading = {});
/// Reads lines of "id score", such as earlier ranks. Unknown ids are skipped, and new nodes get the mean.
std::vector<double> read_scores(const std::string& path, const NodeIds& ids, const ReadOptions& reading = {});
/// Reads lines of "id name", and gives the names of `nodes`, which are as for `ids_of`. Unknown ids are skipped, and a
/// node without a line has an empty name.
std::vector<std::string> read_names(const std::string& path, const NodeIds& ids, std::span<const std::int32_t> nodes,
                                    const ReadOptions& reading = {});

}  // namespace incerta::io
