#include "host/io/column_kind.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "host/io/cell_values.hpp"
#include "host/io/headings.hpp"

namespace incerta::io {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

ColumnKind kind_of_numbers(const DataTable& table, Index column) {
  const std::string whole = folded(table.names()[column]);
  const std::string last = last_word_of(table.names()[column]);
  if (is_among(last, {"date", "timestamp", "datetime"})) return ColumnKind::dates;
  const bool named_id = heads_ids(table.names()[column]);
  const bool named_count = is_among(last, {"", "no", "nr", "number", "index", "idx", "row", "key", "serial"}) ||
                           is_among(whole, {"unnamed0", "rownames", "rownum"});
  if (!named_id && !named_count) return ColumnKind::numbers;

  std::unordered_set<std::string_view> distinct;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (is_number(cell) && !std::ranges::all_of(cell, is_digit) && !cell.ends_with(".0")) return ColumnKind::numbers;
    distinct.insert(cell);
  }
  return named_id || std::ssize(distinct) == table.rows() ? ColumnKind::ids : ColumnKind::numbers;
}

}  // namespace

ColumnKind kind_of_cells(const DataTable& table, Index column) {
  constexpr std::size_t few_numbers = 8;
  Index numbers = 0;
  Index words = 0;
  Index dates = 0;
  std::unordered_set<std::string_view> distinct_numbers;
  std::unordered_set<std::string_view> distinct_words;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (is_number(cell)) {
      ++numbers;
      if (distinct_numbers.size() <= few_numbers) distinct_numbers.insert(cell);
    } else if (!is_missing(cell)) {
      ++words;
      dates += is_date(cell) ? 1 : 0;
      distinct_words.insert(cell);
    }
  }
  if (numbers + words == 0) return ColumnKind::empty;
  if (2 * dates > numbers + words) return ColumnKind::dates;
  // Many words among numbers are levels such as "4+", or codes; but one word beside many numbers marks a gap.
  const bool strays = numbers > 0 && (words <= std::min<Index>(numbers, 4) || 10 * words <= numbers);
  const bool gaps = distinct_numbers.size() > few_numbers && distinct_words.size() <= 3;
  if (strays || gaps) return ColumnKind::numbers;
  const auto distinct = static_cast<Index>(distinct_words.size());
  return distinct > 10 && 2 * distinct > words ? ColumnKind::free_text : ColumnKind::categories;
}

ColumnKind kind_of_column(const DataTable& table, Index column) {
  const ColumnKind kind = kind_of_cells(table, column);
  if (kind == ColumnKind::numbers) return kind_of_numbers(table, column);
  const bool words = kind == ColumnKind::categories || kind == ColumnKind::free_text;
  const std::string& name = table.names()[column];
  return words && (heads_ids(name) || last_word_of(name).empty()) ? ColumnKind::ids : kind;
}

}  // namespace incerta::io
