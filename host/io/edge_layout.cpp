#include "host/io/edge_layout.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "host/io/headings.hpp"

namespace incerta::io {
namespace {

constexpr std::size_t rows_sampled = 1000;

struct Row {
  Fields fields;
  // What has been read by its end.
  std::size_t bytes;
  Index lines;

  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    return index < fields.size() ? fields[index] : "";
  }
};

class Sample {
 public:
  Sample(std::string_view head, Dialect dialect) : reader_(head, dialect, "") {
    try {
      while (rows.size() < rows_sampled && reader_.next()) {
        rows.push_back({reader_.fields(), head.size() - reader_.unread().size(), reader_.lines_read()});
      }
    } catch (const Error&) {
      // The reader will come to that row, with the whole file at hand.
    }
  }

  [[nodiscard]] std::size_t top() const { return std::min<std::size_t>(rows.size(), most_headings + 1); }

  std::vector<Row> rows;

 private:
  Rows reader_;
};

std::optional<std::size_t> header_by_names(const Sample& sample, const EdgeOptions& options) {
  for (std::size_t row = 0; row < sample.top(); ++row) {
    const Fields& fields = sample.rows[row].fields;
    // Below rows that are edges, such words are ids.
    const auto is_edge = [&](const Row& above) { return above.fields.size() == fields.size(); };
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
std::size_t words_above_numbers(const Sample& sample, const EdgeColumns& columns) {
  std::size_t words = 0;
  for (; words < sample.top(); ++words) {
    const Row& row = sample.rows[words];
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

bool heads_a_number(const Row& row, const Row& below) {
  for (std::size_t column = 0; column < row.fields.size(); ++column) {
    if (!row[column].empty() && !looks_numeric(row[column]) && looks_numeric(below[column])) return true;
  }
  return false;
}

bool has_csv_extension(const std::string& name) {
  const std::string end = folded(name.substr(name.size() - std::min<std::size_t>(8, name.size())));
  return end.ends_with("csv") || end.ends_with("csvgz") || end.ends_with("csvzst");
}

// How many rows come before the data. The last of them is the header, unless it is a title of one field.
std::size_t count_headings(const Sample& sample, const std::string& name, const EdgeOptions& options,
                           const EdgeColumns* earlier, EdgeLayout& layout) {
  const std::vector<Row>& rows = sample.rows;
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
bool holds_text_ids(std::span<const Row> rows, const EdgeColumns& columns) {
  const auto is_padded = [](std::string_view id) {
    return id.size() > 1 && id[0] == '0' && std::ranges::all_of(id, is_digit);
  };
  const auto is_word = [](std::string_view id) {
    return !id.empty() && !parse_id(id) && !is_saved_as_float(id) && !is_spreadsheet_error(id);
  };
  std::size_t wordy = 0;
  for (const Row& row : rows) {
    if (is_padded(row[columns.source]) || is_padded(row[columns.target])) return true;
    wordy += is_word(row[columns.source]) || is_word(row[columns.target]) ? 1 : 0;
  }
  return 2 * wordy > rows.size();
}

// Whether some id starts as a comment does.
bool holds_marked_ids(std::span<const Row> rows, const EdgeColumns& columns) {
  return std::ranges::any_of(rows, [&](const Row& row) { return row[columns.target].find_first_of("#%") == 0; });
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

// A header's separator counts for more than the rows', whose ids may hold commas or blanks.
char separator_by_header(std::string_view head, const EdgeOptions& options) {
  for (const char separator : {'\t', ';', '|', ','}) {
    const Sample sample(head.substr(0, 8192), {separator});
    const auto row = header_by_names(sample, options);
    if (row && sample.rows[*row].fields.size() > 1 &&
        sample.rows[std::min(*row + 1, sample.rows.size() - 1)].fields.size() > 1) {
      return separator;
    }
  }
  return separator_of(head);
}

}  // namespace

bool EdgeColumns::is_header(const Fields& row) const {
  const auto alike = [](std::string_view a, std::string_view b) {
    return a.size() == b.size() && folded(a) == folded(b);
  };
  return !header.empty() && std::ranges::equal(row, header, alike);
}

bool names_its_ends(std::string_view head) {
  const Sample sample(head, {separator_by_header(head, {})});
  const auto row = header_by_names(sample, {});
  // In a square table, those would be states that also name the rows.
  return row && (*row + 1 == sample.rows.size() || !column_named(sample.rows[*row].fields, sample.rows[*row + 1][0]));
}

EdgeLayout layout_of(std::string_view head, const std::string& name, const EdgeOptions& options,
                     const EdgeColumns* earlier) {
  EdgeLayout layout;
  EdgeColumns& columns = layout.columns;
  read_comments(head, name, layout);
  const char separator = separator_by_header(head, options);
  const Sample sample(head, {separator});
  if (!options.source.empty() && !is_name(options.source)) columns.source = *column_of({}, options.source, {});
  if (!options.target.empty() && !is_name(options.target)) columns.target = *column_of({}, options.target, {});

  const std::size_t headings = count_headings(sample, name, options, earlier, layout);
  Fields header;
  if (headings > 0) {
    const Row& last = sample.rows[headings - 1];
    layout.preamble_bytes = last.bytes;
    layout.preamble_lines = last.lines;
    const Row& below = headings < sample.rows.size() ? sample.rows[headings] : last;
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

  const Sample marked(body, {separator, true});
  const Sample plain(body, {separator, !header.empty() && separator != ' '});
  const std::vector<Row>& data =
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
