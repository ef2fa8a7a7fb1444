#pragma once

// The first rows of a text, from which its layout is judged.

#include <span>
#include <string>
#include <vector>

#include "host/io/text/rows.hpp"

namespace incerta::io {

inline constexpr Index most_columns = 100'000;

using Row = std::vector<std::string>;

struct TextPosition {
  std::size_t bytes = 0;
  Index lines = 0;
};

enum class CellKind { missing, word, number, date };
CellKind kind_of(std::string_view cell);
inline bool is_value(CellKind kind) { return kind == CellKind::number || kind == CellKind::date; }

struct SampledRow {
  /// The cells, without empty ones at the end, which `width` counts.
  Row cells;
  std::size_t width = 0;
  Index line = 0;
  TextPosition end;
  /// Whether the row starts with # or %, as a comment does.
  bool has_comment_mark = false;
  /// For each cell, whether it was in quotes.
  std::vector<bool> are_quoted{};

  [[nodiscard]] std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : "";
  }
  [[nodiscard]] Fields fields() const { return {cells.begin(), cells.end()}; }
};

/// Up to `count` rows from `start` on. It refuses nothing.
std::vector<SampledRow> sample_rows(std::string_view head, TextPosition start, Dialect dialect, std::size_t count);

/// The rows that are below any titles and headers.
std::span<const SampledRow> body_of(std::span<const SampledRow> rows);
/// The commonest width of the body's rows. A tie goes to the last.
std::size_t usual_width(std::span<const SampledRow> rows);

}  // namespace incerta::io
