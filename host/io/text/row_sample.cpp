#include "host/io/text/row_sample.hpp"

#include <algorithm>
#include <map>

#include "host/io/text/dates.hpp"

namespace incerta::io {

CellKind kind_of(std::string_view cell) {
  if (is_date(cell)) return CellKind::date;
  if (is_number(cell)) return CellKind::number;
  return is_missing(cell) ? CellKind::missing : CellKind::word;
}

std::vector<SampledRow> sample_rows(std::string_view head, TextPosition start, Dialect dialect, std::size_t count) {
  constexpr std::size_t cells_per_row = 20;
  constexpr std::size_t fewest_rows = 24;
  dialect.is_tentative = true;
  Rows rows(head.substr(start.bytes), dialect, "", start.lines);
  std::vector<SampledRow> sample;
  for (std::size_t cells = 0;
       sample.size() < count && (cells < cells_per_row * count || sample.size() < fewest_rows) && rows.next();) {
    const auto fields = std::span(rows.fields()).first(std::min<std::size_t>(rows.fields().size(), most_columns + 1));
    sample.push_back({.cells = {fields.begin(), fields.end()},
                      .width = rows.width(),
                      .line = rows.line_number(),
                      .end = {head.size() - rows.unread().size(), rows.lines_read()},
                      .has_comment_mark = is_comment(rows.line())});
    for (const std::string_view field : fields) {
      const bool is_in_place = std::less_equal()(head.data(), field.data()) && std::less()(field.data(), head.end());
      sample.back().are_quoted.push_back(!is_in_place || (field.data() > head.data() && field.data()[-1] == '"'));
    }
    cells += fields.size();
  }
  return sample;
}

std::span<const SampledRow> body_of(std::span<const SampledRow> rows) {
  constexpr std::size_t most_headings = 20;
  return rows.subspan(std::min(rows.size() / 2, most_headings));
}

std::size_t usual_width(std::span<const SampledRow> rows) {
  std::map<std::size_t, Index> counts;
  std::size_t usual = 0;
  for (const SampledRow& row : body_of(rows)) {
    ++counts[row.width];
    const Index count = counts[row.width];
    if (count >= counts[usual]) usual = row.width;
  }
  return usual;
}

}  // namespace incerta::io
