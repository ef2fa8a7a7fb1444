#pragma once

// Where an edge list's titles and header end, and its edges begin.

#include <algorithm>

#include "host/io/edge_layout.hpp"

namespace incerta::io {

struct SampledRow {
  Fields fields;
  /// What has been read by its end.
  std::size_t bytes;
  Index lines;

  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    return index < fields.size() ? fields[index] : "";
  }
};

/// The first rows of a text.
class RowSample {
 public:
  RowSample(std::string_view head, Dialect dialect);

  /// How many of them could be headings, or the row below.
  [[nodiscard]] std::size_t top() const { return std::min<std::size_t>(rows.size(), most_headings + 1); }

  std::vector<SampledRow> rows;

 private:
  Rows reader_;
};

/// A header's separator counts for more than the rows', whose ids may hold commas or blanks.
char separator_by_header(std::string_view head, const EdgeOptions& options);

/// How many rows come before the data. The last of them is the header, unless it is a title of one field.
/// Notes in `layout` what it is unsure of.
std::size_t count_headings(const RowSample& sample, const std::string& name, const EdgeOptions& options,
                           const EdgeColumns* earlier, EdgeLayout& layout);

/// Whether the text has a header that names a source and a target.
bool names_its_ends(std::string_view head);

}  // namespace incerta::io
