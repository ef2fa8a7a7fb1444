#include "host/io/edge_header.hpp"

#include <algorithm>
#include <set>

#include "host/io/headings.hpp"

namespace incerta::io {
namespace {

std::optional<std::size_t> header_by_names(const RowSample& sample, const EdgeOptions& options) {
  for (std::size_t row = 0; row < sample.top(); ++row) {
    const Fields& fields = sample.rows[row].fields;
    // Below rows that are edges, such words are ids.
    const auto is_edge = [&](const SampledRow& above) { return above.fields.size() == fields.size(); };
    const auto edges_above = std::count_if(sample.rows.begin(), sample.rows.begin() + static_cast<Index>(row), is_edge);
    if (edges_above > 1 || (edges_above == 1 && looks_numeric(sample.rows[row - 1][0]))) continue;
    const auto has = [&](const std::string& choice) { return !is_name(choice) || column_of(fields, choice, {}); };
    const bool chosen = is_name(options.source) || is_name(options.target) || is_name(options.weight);
    // "Links from pages to pages" is a title.
    const bool fits = row + 1 == sample.rows.size() || fields.size() <= sample.rows[row + 1].fields.size() + 1 ||
                      row + 1 == sample.top() || column_among(fields, source_names) == 0U;
    if (chosen ? has(options.source) && has(options.target) && has(options.weight)
               : column_among(fields, source_names) && column_among(fields, target_names) && fits) {
      return row;
    }
  }
  return std::nullopt;
}

// The rows at the top that hold words where the rest hold numbers, and do not link up as edges would.
std::size_t words_above_numbers(const RowSample& sample, const EdgeColumns& columns) {
  std::size_t words = 0;
  for (; words < sample.top(); ++words) {
    const SampledRow& row = sample.rows[words];
    const bool unnamed_index = words + 1 < sample.rows.size() && row[0].empty() && !sample.rows[words + 1][0].empty();
    if (!unnamed_index && (looks_numeric(row[columns.source]) || looks_numeric(row[columns.target]))) break;
  }
  if (words == sample.top()) return 0;
  std::set<std::string_view> seen;
  for (std::size_t row = 0; row < sample.rows.size(); ++row) {
    const std::string_view ends[] = {sample.rows[row][columns.source], sample.rows[row][columns.target]};
    if (std::ranges::any_of(ends, [&](auto id) { return !id.empty() && seen.contains(id); })) return 0;
    if (row < words && !sample.rows[row][0].empty()) seen.insert(std::begin(ends), std::end(ends));
  }
  return words;
}

bool heads_a_number(const SampledRow& row, const SampledRow& below) {
  for (std::size_t column = 0; column < row.fields.size(); ++column) {
    if (!row[column].empty() && !looks_numeric(row[column]) && looks_numeric(below[column])) return true;
  }
  return false;
}

bool has_csv_extension(const std::string& name) {
  const std::string end = folded(name.substr(name.size() - std::min<std::size_t>(8, name.size())));
  return end.ends_with("csv") || end.ends_with("csvgz") || end.ends_with("csvzst");
}

}  // namespace

RowSample::RowSample(std::string_view head, Dialect dialect) : reader_(head, dialect, "") {
  constexpr std::size_t rows_sampled = 1000;
  try {
    while (rows.size() < rows_sampled && reader_.next()) {
      rows.push_back({reader_.fields(), head.size() - reader_.unread().size(), reader_.lines_read()});
    }
  } catch (const Error&) {
    // The reader will come to that row, with the whole file at hand.
  }
}

char separator_by_header(std::string_view head, const EdgeOptions& options) {
  for (const char separator : {'\t', ';', '|', ','}) {
    const RowSample sample(head.substr(0, 8192), {separator});
    const auto row = header_by_names(sample, options);
    if (row && sample.rows[*row].fields.size() > 1 &&
        sample.rows[std::min(*row + 1, sample.rows.size() - 1)].fields.size() > 1) {
      return separator;
    }
  }
  return separator_of(head);
}

std::size_t count_headings(const RowSample& sample, const std::string& name, const EdgeOptions& options,
                           const EdgeColumns* earlier, EdgeLayout& layout) {
  const std::vector<SampledRow>& rows = sample.rows;
  if (options.header == Header::absent || rows.empty()) return 0;
  if (const auto row = header_by_names(sample, options)) {
    layout.unknown_headings = static_cast<Index>(*row);
    return *row + 1;
  }
  if (earlier != nullptr) {
    if (earlier->is_header(rows[0].fields)) return 1;
    if (options.header == Header::unstated && (earlier->text_ids || !earlier->has_rows)) return 0;
  }
  // pandas heads unnamed columns with their numbers.
  if (rows.size() > 1 && rows[0][0] == "0" && rows[0][1] == "1" && !looks_numeric(rows[1][0]) &&
      !looks_numeric(rows[1][1])) {
    layout.doubtful = {"0", "1"};
    layout.unknown_headings = 1;
    return 1;
  }
  if (const std::size_t words = words_above_numbers(sample, layout.columns)) {
    layout.unknown_headings = options.header == Header::present && words == 1 ? 0 : static_cast<Index>(words);
    return words;
  }

  std::size_t first = 0;
  while (first + 1 < sample.top() && rows[first].fields.size() == 1 && !looks_numeric(rows[first][0])) ++first;
  layout.unknown_headings = static_cast<Index>(first);
  if (options.header == Header::present) return first + 1;
  const std::string_view ends[] = {rows[first][layout.columns.source], rows[first][layout.columns.target]};
  if (std::ranges::any_of(ends, looks_numeric)) return first;
  if (first + 1 < rows.size() && rows[first].fields.size() > 2 && heads_a_number(rows[first], rows[first + 1]) &&
      std::none_of(rows[first].fields.begin(), rows[first].fields.end(), looks_numeric)) {
    return first + 1;
  }
  layout.doubtful.assign(std::begin(ends), std::end(ends));
  if (!has_csv_extension(name)) return first;
  ++layout.unknown_headings;
  return first + 1;
}

bool names_its_ends(std::string_view head) {
  const RowSample sample(head, {separator_by_header(head, {})});
  const auto row = header_by_names(sample, {});
  // In a square table, those would be states that also name the rows.
  return row && (*row + 1 == sample.rows.size() || !column_named(sample.rows[*row].fields, sample.rows[*row + 1][0]));
}

}  // namespace incerta::io
