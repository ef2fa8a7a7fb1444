#include "host/io/edge_layout.hpp"

#include <algorithm>
#include <span>

#include "host/io/edge_header.hpp"
#include "host/io/headings.hpp"

namespace incerta::io {
namespace {

void assign_columns(const Fields& header, const std::string& name, const EdgeOptions& options, EdgeColumns& columns) {
  const auto find = [&](const std::string& choice, Names usual) {
    const auto column = column_of(header, choice, usual);
    if (!column && !choice.empty()) refuse(name, "has no header with a column named {}", shown(choice));
    return column;
  };
  auto source = find(options.source, source_names);
  auto target = find(options.target, target_names);
  constexpr std::string_view weight_names[] = {"probability", "prob", "count", "weight", "weights"};
  auto weight = find(options.weight, std::span(weight_names).subspan(options.of_a_chain ? 0 : 3));
  const std::string first = header.empty() ? "" : folded(header[0]);
  const bool indexed = !header.empty() && (header[0].empty() || first == "unnamed0");
  const bool describes_edge = first == "id" || first == "index" || first == "key" || first.ends_with("date") ||
                              first.ends_with("time") || first == "timestamp" || first == "year";
  if (!source && describes_edge && header.size() > (weight ? 3 : 2)) {
    refuse(name, "is its first column, {}, the source? Pass --source and --target", shown(header[0]));
  }
  const auto first_free = [&] {
    std::size_t column = indexed ? 1 : 0;
    while (column == source || column == target || column == weight) ++column;
    return column;
  };
  if (!source) source = first_free();
  if (!target) target = first_free();
  if (!weight && options.weights == Weights::used) weight = first_free();
  if (options.weights == Weights::ignored) weight.reset();
  if (source == target || weight == source || weight == target) {
    refuse(name, "the source, the target and the weight must be different columns");
  }
  columns.source = *source;
  columns.target = *target;
  columns.weight = weight;
  columns.header.assign(header.begin(), header.end());
  if (!weight && options.weights == Weights::unstated) columns.unquestioned_width = indexed ? 3 : 2;
}

// A few words among numbers are bad lines, not a reason to read every id as text.
bool holds_text_ids(std::span<const SampledRow> rows, const EdgeColumns& columns) {
  const auto is_padded = [](std::string_view id) {
    return id.size() > 1 && id[0] == '0' && std::ranges::all_of(id, is_digit);
  };
  const auto is_word = [](std::string_view id) {
    return !id.empty() && !parse_id(id) && !is_saved_as_float(id) && !is_spreadsheet_error(id);
  };
  std::size_t wordy = 0;
  for (const SampledRow& row : rows) {
    if (is_padded(row[columns.source]) || is_padded(row[columns.target])) return true;
    wordy += is_word(row[columns.source]) || is_word(row[columns.target]) ? 1 : 0;
  }
  return 2 * wordy > rows.size();
}

// Whether some id starts as a comment does.
bool holds_marked_ids(std::span<const SampledRow> rows, const EdgeColumns& columns) {
  return std::ranges::any_of(rows, [&](const SampledRow& row) { return row[columns.target].find_first_of("#%") == 0; });
}

// Takes the comments off the front of `body`. "%C3%85land" is not one.
void skip_comments(std::string_view body, EdgeLayout& layout) {
  for (std::string_view rest = body; !rest.empty(); body = rest, ++layout.preamble_lines) {
    const std::string_view line = trimmed(take_line(rest));
    if ((!line.empty() && !is_comment(line)) || starts_url_encoded(line)) return;
    layout.preamble_bytes += body.size() - rest.size();
  }
}

void read_comments(std::string_view head, const std::string& name, EdgeLayout& layout) {
  bool after_konect_kind = false;
  for (Index line_number = 1; !head.empty(); ++line_number) {
    const std::string_view line = trimmed(take_line(head));
    if (line.empty()) continue;
    if (!is_comment(line)) return;
    Rows comment(line.substr(1, 200), {}, name);
    if (!comment.next()) continue;
    const std::string first = folded(comment.field(0));
    const auto count_in = [&](std::size_t field) {
      return parse_number<std::uint64_t>(comment.field(field)).value_or(0);
    };
    if (after_konect_kind && comment.fields().size() == 3) layout.promised_edges = count_in(0);
    if (first == "nodes" && folded(comment.field(2)) == "edges") layout.promised_edges = count_in(3);
    const bool konect = line.starts_with('%');
    if (konect && first == "bip") {
      refuse(fmt::format("{}, line {}", name, line_number),
             "the two sides of this bipartite graph share ids: renumber one, and delete this line");
    }
    after_konect_kind = konect && (first == "sym" || first == "asym");
    layout.says_undirected = layout.says_undirected || first == (konect ? "sym" : "undirected");
  }
}

}  // namespace

bool EdgeColumns::is_header(const Fields& row) const {
  const auto alike = [](std::string_view a, std::string_view b) {
    return a.size() == b.size() && folded(a) == folded(b);
  };
  return !header.empty() && std::ranges::equal(row, header, alike);
}

EdgeLayout layout_of(std::string_view head, const std::string& name, const EdgeOptions& options,
                     const EdgeColumns* earlier) {
  EdgeLayout layout;
  EdgeColumns& columns = layout.columns;
  read_comments(head, name, layout);
  const char separator = separator_by_header(head, options);
  const RowSample sample(head, {separator});
  if (!options.source.empty() && !is_name(options.source)) columns.source = *column_of({}, options.source, {});
  if (!options.target.empty() && !is_name(options.target)) columns.target = *column_of({}, options.target, {});

  const std::size_t headings = count_headings(sample, name, options, earlier, layout);
  Fields header;
  if (headings > 0) {
    const SampledRow& last = sample.rows[headings - 1];
    layout.preamble_bytes = last.bytes;
    layout.preamble_lines = last.lines;
    const SampledRow& below = headings < sample.rows.size() ? sample.rows[headings] : last;
    const bool title =
        layout.unknown_headings == static_cast<Index>(headings) && last.fields.size() != below.fields.size();
    if (!title) header = last.fields;
    // R leaves out the heading of its row names.
    const std::string_view body = head.substr(last.bytes);
    if (below.fields.size() == last.fields.size() + 1 && body.starts_with("\"1\"")) {
      header = last.fields;
      header.insert(header.begin(), "");
    }
  }
  const std::string_view body = head.substr(layout.preamble_bytes);
  const bool inherits = earlier != nullptr && header.empty();
  if (inherits && earlier->has_rows) {
    columns = *earlier;
    if (body.find(columns.dialect.separator) == std::string_view::npos) columns.dialect.separator = separator;
    if (!columns.marks_are_ids) skip_comments(body, layout);
    return layout;
  }
  if (inherits) header.assign(earlier->header.begin(), earlier->header.end());

  const RowSample marked(body, {separator, true});
  const RowSample plain(body, {separator, !header.empty() && separator != ' '});
  const std::vector<SampledRow>& data =
      plain.rows.empty() && holds_marked_ids(marked.rows, columns) ? marked.rows : plain.rows;
  if (!header.empty() || !data.empty()) assign_columns(header, name, options, columns);
  columns.has_rows = !data.empty();
  columns.text_ids =
      earlier != nullptr && earlier->has_rows ? earlier->text_ids : options.text_ids || holds_text_ids(data, columns);
  columns.dialect = {separator, columns.text_ids};
  columns.marks_are_ids = columns.text_ids && (options.text_ids || (!header.empty() && separator != ' ') ||
                                               holds_marked_ids(marked.rows, columns));
  if (!columns.marks_are_ids) skip_comments(body, layout);
  if (!data.empty()) {
    columns.width = header.empty() ? data[0].fields.size() : header.size();
    columns.number_follows_weight = columns.weight && looks_numeric(data[0][*columns.weight + 1]);
    layout.says_undirected =
        layout.says_undirected || (column_named(header, "type") && column_named(data[0].fields, "undirected"));
  }
  return layout;
}

}  // namespace incerta::io
