#pragma once

// Files that say something about the nodes of a graph, by id.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/io/file/reading.hpp"
#include "host/io/graph/node_ids.hpp"

namespace incerta::io {

/// Nodes may repeat, and their weights then add up.
struct NodeWeights {
  std::string name;
  std::vector<std::pair<std::int32_t, double>> entries{};
};

/// Reads lines of "id weight", or if `named` lines of "set id weight". Without any weights, each is 1.
/// `noun` says what an id must be.
std::vector<NodeWeights> read_node_weights(const std::string& path, const NodeIds& ids, bool named,
                                           std::string_view noun, const Reading& reading);

/// Reads lines of "id score", such as earlier ranks. Ids that have gone are passed over, and new nodes get the mean.
std::vector<double> read_scores(const std::string& path, const NodeIds& ids, const Reading& reading);

/// Reads lines of "id name", as a name per node. Other ids are passed over, and other nodes have an empty name.
std::vector<std::string> read_names(const std::string& path, const NodeIds& ids, const Reading& reading);

}  // namespace incerta::io
