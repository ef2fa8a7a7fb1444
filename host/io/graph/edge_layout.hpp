#pragma once

// What the top of an edge list says about the rest: its columns, the kind of its ids, and how many edges to expect.

#include <cstdint>
#include <optional>
#include <string>

#include "host/io/text/layout.hpp"
#include "incerta/communicator.hpp"
#include "incerta/io/graph.hpp"

namespace incerta::io {

struct EdgeRequest : EdgeOptions {
  /// Also takes a column headed "probability" or "count" for the weights, and any state that is no number for text.
  bool of_a_chain = false;
};

/// The options of a reading that ranks share.
struct SharedReading : ReadOptions {
  Communicator* communicator;
  /// If this is not null, edges that outgrow memory are spilled, and otherwise they are refused.
  const SpillOptions* spilling = nullptr;
};

struct EdgeColumns {
  Dialect dialect;
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  /// If the weight's column holds networkx's dictionaries, the weight's key.
  std::string weight_key;
  /// Gephi's column that says whether each edge is directed.
  std::optional<std::size_t> type;
  bool text_ids = false;
  /// Whether a row that starts with # or % is known to be an edge.
  bool ids_may_look_like_comments = false;
  bool has_rows = false;
  /// Empty if the file has no header.
  Row header;
  /// The fields of the header, or else of the first row.
  std::size_t width = 2;
  bool allows_any_width = false;
  /// A row with more fields than this raises the question of weights.
  std::size_t unweighted_width = SIZE_MAX;

  [[nodiscard]] bool is_header(const Fields& row) const;
};

struct EdgeLayout {
  EdgeColumns columns;
  TextPosition start;
  /// The number of edges that a SNAP or KONECT comment declares, or 0.
  std::uint64_t declared_edges = 0;
  bool says_undirected = false;
  /// The ids of a first row that may be a header or an edge, which only the rest of the file can tell.
  Row ambiguous_ids;
  /// A first edge that may instead count the nodes and the edges.
  Row first_row;
};

/// What `layout_of` should look for in an edge list.
LayoutHints edge_headings(const EdgeRequest& options);

/// `earlier` is the layout of an earlier part of the same graph, or null.
EdgeLayout edge_layout_of(std::string_view head, const std::string& name, const EdgeRequest& options,
                          const TextFormat& format, const EdgeColumns* earlier);

}  // namespace incerta::io
