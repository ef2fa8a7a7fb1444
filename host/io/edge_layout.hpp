#pragma once

// What the top of an edge list says about the rest: its columns, the kind of its ids, and how many edges to expect.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/rows.hpp"

namespace incerta::io {

enum class Weights { unstated, used, ignored };

/// What the user says about the files.
struct EdgeOptions {
  Weights weights = Weights::unstated;
  Header header = Header::unstated;
  /// Each is a name in the header, a number from 1, or empty.
  std::string source{};
  std::string target{};
  std::string weight{};
  bool text_ids = false;
  bool undirected = false;
  /// Also takes a column headed "probability" or "count" for the weights.
  bool of_a_chain = false;
};

struct EdgeColumns {
  Dialect dialect;
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  bool text_ids = false;
  /// Whether a row that starts with # or % is known to be an edge.
  bool marks_are_ids = false;
  bool has_rows = false;
  /// Empty if there is none.
  std::vector<std::string> header;
  /// The fields of the header, or else of the first row.
  std::size_t width = 2;
  /// Whether a number follows the weight in the first row.
  bool number_follows_weight = false;
  /// A row with more fields than this raises the question of weights.
  std::size_t unquestioned_width = SIZE_MAX;

  [[nodiscard]] bool is_header(const Fields& row) const;
};

struct EdgeLayout {
  EdgeColumns columns;
  /// What comes before the first edge.
  std::size_t preamble_bytes = 0;
  Index preamble_lines = 0;
  /// From a SNAP or KONECT comment.
  std::uint64_t promised_edges = 0;
  bool says_undirected = false;
  /// Lines of words that were passed over without being understood.
  Index unknown_headings = 0;
  /// The ids of a first row that may be a header or an edge, which only the rest of the file can tell.
  std::vector<std::string> doubtful;
};

/// `earlier` is the layout of an earlier part of the same graph, or null.
EdgeLayout layout_of(std::string_view head, const std::string& name, const EdgeOptions& options,
                     const EdgeColumns* earlier);

}  // namespace incerta::io
