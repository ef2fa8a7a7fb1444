#pragma once

// The one function that looks at the head of a text file, and says how to read the rest.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "host/io/text/row_sample.hpp"
#include "incerta/io/reading.hpp"

namespace incerta::io {

/// What a reader knows of its kind of file.
struct LayoutHints {
  /// Counts the headings in a row that the reader looks for.
  std::function<Index(const Row&)> count_names = [](const Row& /*row*/) { return 0; };
  Index least_columns = 1;
  Index most_columns = INT64_MAX;
  /// Whether rows differ in length, so that a short one is no title.
  bool is_ragged = false;
  /// Sets `Dialect::has_braces`.
  bool has_braces = false;
};

struct TextLayout {
  Dialect dialect{};
  /// Where the data begin.
  TextPosition start{};
  /// Empty if the file has no header.
  Row header{};
  /// Whether the header is written as a comment, as NumPy and SNAP do.
  bool header_is_comment = false;
  /// The first row is left among the data, but may be a header. The reader must settle that, or ask.
  bool header_in_doubt = false;
  /// What most cells of each column are.
  std::vector<CellKind> kinds{};
  /// The first rows of data.
  std::vector<SampledRow> sample{};

  /// How many of a row's cells, in the columns of numbers and dates, are of their column's kind or else words.
  struct Fit {
    Index values = 0;
    Index words = 0;
  };
  [[nodiscard]] Fit fit_of(std::span<const std::string_view> row) const;
  [[nodiscard]] Index columns_of_values() const;
  [[nodiscard]] bool holds(std::size_t column, CellKind kind) const {
    return column < kinds.size() && kinds[column] == kind;
  }
};

/// Refuses a file that two separators fit equally well. `name` is for messages.
TextLayout layout_of(std::string_view head, const std::string& name, const TextFormat& format,
                     const LayoutHints& hints);

[[noreturn]] void ask_about_header(const TextLayout& layout, const std::string& name, const TextFormat& format);

}  // namespace incerta::io
