#pragma once

// Ids that ranks share: each has those of a run of nodes, and the runs are in the order of the ranks. Every call is
// collective, and also serves one process.

#include <functional>

#include "host/io/graph/edge_file.hpp"

namespace incerta::io {

inline Communicator& ranks_of(const NodeIds& ids) {
  thread_local Communicator alone;
  return ids.communicator != nullptr ? *ids.communicator : alone;
}

/// Numbers the ids that any rank has met, renumbers each rank's edges to match, and leaves it an even part of the ids.
void share_ids(Communicator& communicator, EdgeFile& file);

/// This rank's part of the ids from `first` on, for `nodes` nodes.
NodeIds counting_ids(Communicator& communicator, Index first, Index nodes);

/// The whole graph's node with this id, or -1.
Index find_on_any_rank(const NodeIds& ids, std::string_view id);

/// All ranks' words, one rank after another.
std::vector<std::string> join_words(Communicator& communicator, const std::vector<std::string>& own);

/// Says whether an id lies in this rank's run, so that if this rank lacks it, all do. The test itself is not
/// collective.
std::function<bool(std::string_view id)> own_run_test(const NodeIds& ids);

/// A number for each of some nodes; or text, and where each node's ends.
struct NodeValues {
  std::vector<std::uint64_t> numbers;
  std::string text;

  void add_text(std::string_view value) {
    text += value;
    numbers.push_back(text.size());
  }
  [[nodiscard]] std::string_view text_at(std::size_t at) const {
    const std::size_t start = at == 0 ? 0 : numbers[at - 1];
    return std::string_view(text).substr(start, numbers[at] - start);
  }
};

/// Asks the rank that owns each of the whole graph's `nodes` about it. `answer` is called once, with all the own nodes
/// that any rank asked about.
NodeValues ask_owners(const NodeIds& ids, std::span<const std::int32_t> nodes, bool are_text,
                      const std::function<NodeValues(std::span<const std::int32_t>)>& answer);

}  // namespace incerta::io
