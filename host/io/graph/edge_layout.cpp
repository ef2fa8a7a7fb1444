#include "host/io/graph/edge_layout.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "host/io/graph/graph_formats.hpp"
#include "host/io/text/headings.hpp"

namespace incerta::io {
namespace {

using Sample = std::vector<SampledRow>;

bool is_name(const std::string& choice) { return !choice.empty() && !parse_number<std::size_t>(choice); }

bool share_a_word(const Sample& rows, std::size_t one, std::size_t other) {
  std::set<std::string_view> seen;
  for (const SampledRow& row : rows) seen.insert(row[one]);
  return std::ranges::any_of(
      rows, [&](auto& row) { return seen.contains(row[other]) && kind_of(row[other]) == CellKind::word; });
}

// With more than two columns and no usual headings, the first two are taken as source and target. Refuses if the sample
// suggests otherwise.
void require_unambiguous_endpoints(const TextLayout& text, const std::string& name, const EdgeColumns& columns) {
  const Row& header = text.header;
  bool is_doubtful = is_among(folded(header[columns.source]), "id index key") ||
                     is_among(last_word_of(header[columns.source]), "date time datetime timestamp year") ||
                     text.holds(columns.source, CellKind::date);
  const auto counts_rows = [&](const SampledRow& row) {
    return parse_id(row[columns.source]) ==
           parse_id(text.sample[0][columns.source]).value_or(0) + (&row - text.sample.data());
  };
  is_doubtful =
      is_doubtful || ((is_id_heading(header[columns.source]) || header[columns.source] == "X") &&
                      !is_id_heading(header[columns.target]) && std::ranges::all_of(text.sample, counts_rows));
  constexpr std::size_t columns_compared = 24;
  for (std::size_t column = columns.target; column + 1 < std::min(header.size(), columns_compared); ++column) {
    is_doubtful = is_doubtful || (share_a_word(text.sample, column, column + 1) &&
                                  !share_a_word(text.sample, columns.source, columns.target));
  }
  if (is_doubtful)
    refuse(name, "is its column {} the source? Pass [[source]] and [[target]]", shown(header[columns.source]));
}

void assign_columns(const TextLayout& text, const std::string& name, const EdgeRequest& options, EdgeColumns& columns) {
  const Row& header = text.header;
  const auto find = [&](const std::string& choice, std::string_view usual) {
    const auto column = column_of(header, choice, usual);
    if (!column && !choice.empty()) refuse(name, "has no header with a column named {}", shown(choice));
    return column;
  };
  auto source = find(options.source, source_names);
  auto target = find(options.target, target_names);
  std::optional<std::size_t> weight;
  if (text.dialect.has_braces) {
    columns.weight_key = fmt::format("'{}': ", options.weight.empty() ? "weight" : options.weight);
    const bool has_key =
        std::ranges::any_of(text.sample, [&](auto& row) { return contains(row[2], columns.weight_key); });
    if (!has_key && (options.weighted == true || !options.weight.empty()))
      refuse(name, "its first edges have no attribute {}; [[weight]] names one", columns.weight_key);
    const auto has_number = [](const SampledRow& row) {
      const std::size_t colon = row[2].find("': ");
      return colon != std::string_view::npos && row[2].substr(colon + 3).find_first_of("0123456789") == 0;
    };
    if (!has_key && !options.weighted && std::ranges::any_of(text.sample, has_number))
      refuse(name, "is one of its edges' attributes a weight? Name it in [[weight]], or pass [[weighted=false]]");
    weight = 2;
  } else {
    weight = find(options.weight, options.of_a_chain ? "probability prob count weight weights" : "weight weights");
  }
  const bool is_indexed = !header.empty() && (header[0].empty() || folded(header[0]) == "unnamed0");
  const auto first_free = [&] {
    std::size_t column = is_indexed ? 1 : 0;
    while (column == source || column == target || column == weight) ++column;
    return column;
  };
  const bool is_guessed = !source && header.size() > (weight ? 3 : 2) + (is_indexed ? 1U : 0U);
  if (!source) source = first_free();
  if (!target) target = first_free();
  if (!weight && options.weighted == true) weight = first_free();
  if (options.weighted == false) weight.reset();
  if (source == target || weight == source || weight == target)
    refuse(name, "the source, the target and the weight must be different columns");
  columns.source = *source;
  columns.target = *target;
  columns.weight = weight;
  columns.header = header;
  if (is_guessed) require_unambiguous_endpoints(text, name, columns);
  if (header.empty() && options.source.empty() && !text.dialect.has_braces && share_a_word(text.sample, 0, 2) &&
      !share_a_word(text.sample, 0, 1))
    refuse(name, "is its third column the target, as in SIF? Pass [[source]] and [[target]]");
  for (std::size_t column = 0; column < header.size() && !text.sample.empty() && !options.undirected; ++column) {
    const bool tells_direction =
        folded(header[column]) == "directed" || is_among(folded(text.sample[0][column]), "directed undirected");
    if (tells_direction && column != source && column != target) columns.type = column;
  }
  bool has_only_text = !header.empty();
  for (std::size_t column = is_indexed ? 1 : 0; column < header.size(); ++column)
    has_only_text = has_only_text && (column == source || column == target || text.holds(column, CellKind::word));
  if (!weight && !options.weighted && (is_guessed || !has_only_text))
    columns.unweighted_width = 2 + is_indexed + columns.type.has_value();
}

// A few words among a graph's numbers are bad lines, not a reason to read every id as text.
bool holds_text_ids(const Sample& rows, const EdgeColumns& columns, bool of_a_chain) {
  const auto is_padded = [](std::string_view id) {
    return id.size() > 1 && id[0] == '0' && std::ranges::all_of(id, is_digit);
  };
  const auto is_word = [&](std::string_view id) {
    return !parse_id(id) && !is_missing_word(id) && (of_a_chain || !is_written_as_float(id));
  };
  std::size_t rows_with_words = 0;
  std::size_t count = 0;
  for (const SampledRow& row : rows) {
    if (is_padded(row[columns.source]) || is_padded(row[columns.target])) return true;
    if (row.has_comment_mark && !std::ranges::all_of(rows, &SampledRow::has_comment_mark)) continue;
    rows_with_words += is_word(row[columns.source]) || is_word(row[columns.target]) ? 1 : 0;
    ++count;
  }
  return of_a_chain ? rows_with_words > 0 : 2 * rows_with_words > count;
}

// Whether each of the first two cells has a trait that no id below it has, or lacks one that all have.
bool is_unlike_ids(const Sample& rows) {
  const auto traits = [](std::string_view id) {
    const auto has = [id](int (*trait)(int)) {
      return std::ranges::any_of(id, [&](unsigned char c) { return trait(c); });
    };
    return std::tuple(has(isdigit), has(isalpha), has(isupper), id.find_first_of("./@:") < id.size(),
                      may_be_node_heading(id));
  };
  const auto is_like_first = [&](const SampledRow& row) {
    return traits(row[0]) == traits(rows[0][0]) || traits(row[1]) == traits(rows[0][1]);
  };
  constexpr std::size_t enough_rows = 20;
  const bool is_conclusive = rows.size() > enough_rows || may_be_node_heading(rows[0][0]) || rows[0][0] == "0";
  return is_conclusive && rows.size() > 1 && std::none_of(rows.begin() + 1, rows.end(), is_like_first);
}

void read_comments(std::string_view head, const std::string& name, const EdgeRequest& options, EdgeLayout& layout) {
  constexpr std::size_t longest_comment = 200;
  bool after_konect_kind = false;
  for (Index line_number = 1; !head.empty(); ++line_number) {
    const std::string_view line = trimmed(take_line(head));
    if (line.empty()) continue;
    if (!is_comment(line)) return;
    std::string text = lower_case(line.substr(0, longest_comment));
    std::ranges::replace_if(
        text,
        [](char c) {
          return contains("#%:=,;.()\"", {&c, 1});
        },
        ' ');
    Fields words = words_of(text);
    const std::size_t count = words.size();
    words.resize(count + 4);
    if (after_konect_kind && count == 3) layout.declared_edges = parse_id(words[0]).value_or(0);
    if (words[0] == "nodes" && words[2] == "edges") layout.declared_edges = parse_id(words[3]).value_or(0);
    const bool konect = line.starts_with('%');
    if (konect && words[0] == "bip") {
      refuse(place_of_line(name, line_number),
             "the two sides of this bipartite graph share ids: renumber one, and delete this line");
    }
    after_konect_kind = konect && (words[0] == "sym" || words[0] == "asym");
    const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
    const bool denies = is_among(words[1], "false no 0");
    if (has("undirected") && !options.undirected && words[0] != "undirected" && (has("directed") || has("not")))
      refuse(place_of_line(name, line_number),
             "is the graph undirected? Pass [[undirected=true]] or [[undirected=false]]");
    if ((konect && words[0] == "sym") || (words[0] == "directed" ? denies : has("undirected") && !denies))
      layout.says_undirected = true;
  }
}

// networkx writes an edge's attributes as a Python dictionary, whose own commas and spaces are not separators.
std::optional<char> separator_before_attributes(std::string_view head) {
  Rows lines(head, {.separator = '\0', .is_tentative = true}, "");
  if (!lines.next() || !trimmed(lines.line()).ends_with('}')) return {};
  const std::size_t brace = std::min(lines.line().find("{'"), lines.line().find("{}"));
  return brace > 2 && brace < lines.line().size() ? std::optional(lines.line()[brace - 1]) : std::nullopt;
}

// The text's layout, with any doubt about its header settled for now, and noted for when all ids are known.
TextLayout settle_header(std::string_view head, const std::string& name, const EdgeRequest& options, TextFormat format,
                         const EdgeColumns* earlier, EdgeLayout& layout) {
  LayoutHints hints = edge_headings(options);
  if (const std::optional<char> separator = separator_before_attributes(head)) {
    format.separator = separator;
    hints.has_braces = true;
  }
  if (earlier != nullptr && !earlier->has_rows && format.has_header == true) format.has_header.reset();
  TextLayout text = layout_of(head, name, format, hints);
  if (text.header_is_comment && hints.count_names(text.header) == 0) {
    format.has_header = false;
    return layout_of(head, name, format, hints);
  }
  if (!text.header_in_doubt || text.sample[0].has_comment_mark) return text;
  const SampledRow& first = text.sample[0];
  const bool counts_columns = first[0] == "0" && first[1] == "1" && text.dialect.separator != ' ';
  const bool is_header = earlier != nullptr ? earlier->is_header(first.fields()) : is_unlike_ids(text.sample);
  if (earlier == nullptr && (is_header || counts_columns || (!is_number(first[0]) && !is_number(first[1]))))
    layout.ambiguous_ids = {std::string(first[0]), std::string(first[1])};
  format.has_header = true;
  return is_header ? layout_of(head, name, format, hints) : text;
}

}  // namespace

bool EdgeColumns::is_header(const Fields& row) const {
  const auto alike = [](std::string_view a, std::string_view b) {
    return a.size() == b.size() && (a.empty() || (a[0] | ' ') == (b[0] | ' ')) && folded(a) == folded(b);
  };
  return !header.empty() && std::ranges::equal(row, header, alike);
}

LayoutHints edge_headings(const EdgeRequest& options) {
  const auto count_names = [options](const Row& row) -> Index {
    const auto has = [&](const std::string& choice) { return !is_name(choice) || column_named(row, choice); };
    if (is_name(options.source) || is_name(options.target) || is_name(options.weight))
      return has(options.source) && has(options.target) && has(options.weight);
    return column_among(row, source_names) && column_among(row, target_names);
  };
  return {.count_names = count_names, .least_columns = 2};
}

EdgeLayout edge_layout_of(std::string_view head, const std::string& name, const EdgeRequest& options,
                          const TextFormat& format, const EdgeColumns* earlier) {
  refuse_graph_languages(head, name);
  EdgeLayout layout;
  EdgeColumns& columns = layout.columns;
  read_comments(head, name, options, layout);
  TextLayout text = settle_header(head, name, options, format, earlier, layout);
  layout.start = text.start;
  const bool inherits = earlier != nullptr && text.header.empty();
  if (inherits && earlier->has_rows) {
    columns = *earlier;
    if (!text.sample.empty()) columns.dialect.separator = text.dialect.separator;
    return layout;
  }
  if (inherits) text.header = earlier->header;
  if (text.header.empty() && text.sample.empty()) return layout;

  assign_columns(text, name, options, columns);
  columns.text_ids = earlier != nullptr && earlier->has_rows
                         ? earlier->text_ids
                         : options.text_ids || holds_text_ids(text.sample, columns, options.of_a_chain);
  columns.dialect = text.dialect;
  if (!columns.text_ids && !format.has_comments) columns.dialect.comments = Comments::all;
  const auto has_marked_target = [&](const SampledRow& row) { return row[columns.target].find_first_of("#%") == 0; };
  columns.ids_may_look_like_comments = format.has_comments == false || options.text_ids ||
                                       (!text.header.empty() && text.dialect.separator != ' ') ||
                                       std::ranges::any_of(text.sample, has_marked_target);
  if (!columns.text_ids || !columns.ids_may_look_like_comments) {
    text.sample =
        sample_rows(head, text.start, {.separator = text.dialect.separator, .has_braces = text.dialect.has_braces},
                    text.sample.size());
  }
  columns.has_rows = !text.sample.empty();
  if (!columns.has_rows) return layout;

  const bool are_chosen = !options.source.empty() && !options.target.empty();
  const bool names_ends = edge_headings(options).count_names(text.header) > 0;
  if (!are_chosen && !names_ends && !options.of_a_chain) refuse_adjacency(text, name, columns.weight.has_value());
  columns.width = text.header.empty() ? text.sample[0].width : text.header.size();
  columns.allows_any_width = are_chosen && text.header.empty() && !columns.weight;
  if (text.header.empty() && !format.has_header && !columns.text_ids) layout.first_row = text.sample[0].cells;
  return layout;
}

}  // namespace incerta::io
