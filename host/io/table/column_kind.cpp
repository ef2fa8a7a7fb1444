#include "host/io/table/column_kind.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "host/io/text/dates.hpp"
#include "host/io/text/headings.hpp"

namespace incerta::io {
namespace {

constexpr std::size_t few_values = 8;
constexpr std::size_t few_words = 3;

ColumnKind kind_of_numbers(const DataTable& table, Index column) {
  const std::string whole = folded(table.names()[column]);
  const std::string last = last_word_of(table.names()[column]);
  const bool is_named_date = is_among(last, "date timestamp datetime");
  const bool is_named_id = is_id_heading(table.names()[column]);
  const bool is_bare = last.empty() || table.names()[column] == "...1" ||
                       is_among(whole, "no nr index idx row key serial unnamed0 rownames rownum");
  if (!is_named_date && !is_named_id && !is_bare && !is_among(last, "no nr number index idx row key serial"))
    return ColumnKind::numbers;

  std::vector<double> numbers = table.numbers(column);
  std::erase_if(numbers, [](double number) { return std::isnan(number); });
  if (is_named_date) return std::ranges::all_of(numbers, may_encode_date) ? ColumnKind::dates : ColumnKind::numbers;
  if (std::ranges::any_of(numbers, [](double x) { return x < 0 || x != std::floor(x); })) return ColumnKind::numbers;
  if (is_named_id) return ColumnKind::ids;
  if (std::ssize(std::unordered_set(numbers.begin(), numbers.end())) < table.rows()) return ColumnKind::numbers;
  return is_bare || is_among(whole, "number rownumber serialnumber serialno sno srno") ? ColumnKind::ids
                                                                                       : ColumnKind::ids_or_numbers;
}

// Whether nearly all the words are a number and then one of a few units, or a currency and then a decimal.
bool have_units(const std::unordered_set<std::string_view>& words) {
  std::unordered_set<std::string_view> units;
  std::size_t measures = 0;
  for (const std::string_view word : words) {
    const std::size_t end = word.find_first_not_of("0123456789+-.,");
    const std::string_view amount = word.substr(word.rfind(' ') + 1);
    const bool is_price = end == 0 && is_number(amount) && !parse_id(amount);
    if (!is_price && (end >= word.size() || !is_number(word.substr(0, end)))) continue;
    units.insert(is_price ? word.substr(0, word.size() - amount.size()) : trimmed(word.substr(end)));
    ++measures;
  }
  return units.size() <= few_words && 10 * measures > 9 * words.size();
}

// Genotypes such as 3/3 and seasons such as 2019/20 are no fractions, as those among other numbers or below 1 are.
bool holds_pairs(const DataTable& table, Index column) {
  bool reaches_one = false;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (is_missing(cell)) continue;
    if (!contains(cell, "/") || contains(cell, " ")) return false;
    reaches_one = reaches_one || parse_real(cell) >= 1;
  }
  return reaches_one;
}

}  // namespace

ColumnKind kind_of_cells(const DataTable& table, Index column) {
  const bool are_pairs = holds_pairs(table, column);
  const bool may_be_dates = !table.layout().holds(column, CellKind::number);
  Index numbers = 0;
  Index words = 0;
  Index dates = 0;
  std::unordered_set<std::string_view> distinct_numbers;
  std::unordered_set<std::string_view> distinct_words;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    const CellKind kind = !may_be_dates && is_number(cell) ? CellKind::number : kind_of(cell);
    if (kind == CellKind::number && !are_pairs) {
      ++numbers;
      if (distinct_numbers.size() <= few_values) distinct_numbers.insert(cell);
    } else if (kind != CellKind::missing) {
      ++words;
      dates += kind == CellKind::date ? 1 : 0;
      distinct_words.insert(cell);
    }
  }
  if (numbers + words == 0) return ColumnKind::empty;
  if (2 * dates > numbers + words) return ColumnKind::dates;
  // Many words among numbers are levels such as "4+", or codes. One word beside many numbers is a missing value.
  const bool has_few_stray_words = numbers > 0 && (words <= std::min<Index>(numbers, 4) || 10 * words <= numbers);
  const bool has_missing_markers = distinct_numbers.size() > few_values && distinct_words.size() <= few_words;
  if (has_few_stray_words || has_missing_markers) return ColumnKind::numbers;
  const auto distinct = static_cast<Index>(distinct_words.size());
  constexpr Index most_unrepeated_levels = 10;
  constexpr Index most_levels_with_units = 20;
  const bool is_free_text = distinct > most_unrepeated_levels && 2 * distinct > words;
  if ((is_free_text || distinct > most_levels_with_units) && have_units(distinct_words))
    return ColumnKind::numbers_with_units;
  return is_free_text ? ColumnKind::free_text : ColumnKind::categories;
}

ColumnKind kind_of_column(const DataTable& table, Index column) {
  const ColumnKind kind = kind_of_cells(table, column);
  if (kind == ColumnKind::numbers) return kind_of_numbers(table, column);
  const bool words = kind != ColumnKind::dates && kind != ColumnKind::empty;
  const std::string& name = table.names()[column];
  return words && (is_id_heading(name) || last_word_of(name).empty()) ? ColumnKind::ids : kind;
}

int counting_step(const DataTable& table, Index column) {
  const Index last = table.rows() - 1;
  const bool falls = parse_id(table.cell(0, column)) > parse_id(table.cell(last, column));
  const auto count_at = [&](Index row) { return parse_number<Index>(table.cell(falls ? last - row : row, column)); };
  const Index first = count_at(0) == 0 ? 0 : 1;
  Index row = 0;
  while (row <= last && count_at(row) == first + row) ++row;
  return row <= last ? 0 : falls ? -1 : 1;
}

}  // namespace incerta::io
