#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace incerta::io {

/// The ids in a file, numbered from 0 in the order in which they first appear.
class NodeIds {
 public:
  std::int32_t number(std::uint64_t id);
  /// -1 if the id has no number.
  [[nodiscard]] std::int32_t find(std::uint64_t id) const;
  [[nodiscard]] const std::vector<std::uint64_t>& ids() const { return ids_; }

 private:
  // Ids often differ only in their high bits, which the table would otherwise ignore.
  struct Hash {
    std::size_t operator()(std::uint64_t id) const {
      const auto product = static_cast<__uint128_t>(id) * 0x9E3779B97F4A7C15U;
      return static_cast<std::size_t>(product >> 64) ^ static_cast<std::size_t>(product);
    }
  };

  tsl::robin_map<std::uint64_t, std::int32_t, Hash> numbers_;
  std::vector<std::uint64_t> ids_;
};

/// What a third column means.
enum class Weights { unstated, used, ignored };

struct EdgeFile {
  NodeIds nodes;
  std::vector<std::int32_t> sources;
  std::vector<std::int32_t> targets;
  /// Empty unless weights are used.
  std::vector<double> weights;
  /// Whether a SNAP or KONECT comment calls the graph undirected.
  bool says_undirected = false;
  /// Lines of words at the top that were passed over, and do not name a source column.
  int unknown_headings = 0;
};

/// Reads lines of "source target [weight]". `progress` gets the share of the file read so far.
EdgeFile read_edge_list(const std::string& path, Weights weights, const std::function<void(double)>& progress);

/// Reads lines of "id weight" into a weight per node. Lines with one id add up, and other nodes get 0.
std::vector<double> read_node_weights(const std::string& path, const NodeIds& nodes);

}  // namespace incerta::io
