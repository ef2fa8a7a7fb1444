#include "incerta/io/node_ids.hpp"

#include <algorithm>
#include <map>

#include "host/io/graph/shared_ids.hpp"
#include "host/io/text/headings.hpp"
#include "host/io/text/text_file.hpp"

namespace incerta::io {
namespace {

// A first row that may be a header is one only if its id is no node, and its words are those of a header.
TextLayout layout_by_ids(const TextFile& file, const NodeIds& ids, std::size_t id_column, TextFormat format,
                         LayoutHints hints) {
  hints.count_names = [](const Row& row) {
    return std::ranges::count_if(
        row, [](auto& cell) { return is_among(folded(cell), "id node state weight score name title label"); });
  };
  TextLayout layout = layout_of(file.head(), file.name(), format, hints);
  const Row& first = layout.header_in_doubt ? layout.sample[0].cells : layout.header;
  if (first.size() <= id_column) return layout;
  const bool has_number = std::ranges::any_of(first, is_number);
  const bool is_node = find_on_any_rank(ids, first[id_column]) >= 0 &&
                       (first.size() == id_column + 1 || has_number || layout.columns_of_values() == 0);
  format.has_header = !is_node && (!layout.header_in_doubt || (!has_number && may_be_node_heading(first[id_column])));
  return layout_of(file.head(), file.name(), format, hints);
}

// Names with spaces or commas may each fill a line.
bool lists_whole_ids(const TextFile& file, const NodeIds& ids) {
  constexpr std::size_t lines_sampled = 200;
  const std::vector<SampledRow> lines = sample_rows(file.head(), {}, {'\0'}, lines_sampled);
  return std::ranges::all_of(body_of(lines),
                             [&](const SampledRow& line) { return find_on_any_rank(ids, line[0]) >= 0; });
}

// Where a file has its sets' names, its ids and their numbers: as its header says, or else in that order.
struct ValueColumns {
  std::size_t set = 0;
  std::size_t id;
  std::size_t value = id + 1;
  std::size_t width = value + 1;
};

template <class Visit>
void for_each_valued_row(TextFile& file, bool has_sets, const NodeIds& ids, const ReadOptions& reading,
                         const Visit& visit) {
  ValueColumns columns{.id = has_sets ? 1U : 0U};
  const bool is_list = !has_sets && lists_whole_ids(file, ids);
  TextLayout layout = layout_by_ids(file, ids, columns.id, reading.format,
                                    is_list ? LayoutHints{.most_columns = 1} : LayoutHints{.least_columns = 2});
  if (layout.sample.empty()) refuse(file.name(), "has no lines of an id and a number");
  const auto id = column_among(layout.header, "id node state");
  const auto value = column_among(layout.header, "weight score probability");
  if (id && value) {
    columns = {.set = 0, .id = *id, .value = *value, .width = layout.header.size()};
    while (columns.set == id || columns.set == value) ++columns.set;
    columns.set = column_among(layout.header, "set").value_or(columns.set);
  } else if (value == columns.id || id == columns.value) {
    refuse(file.name(), "the id must come before the weight");
  }
  if (!ranks_of(ids).any(ids.are_text())) layout.dialect.comments = Comments::all;
  for (TextRows rows(file, layout); rows.next();) visit(rows, columns);
}

std::vector<NodeWeights> node_weights_in(const std::string& path, const NodeIds& ids, const NodeWeightOptions& options,
                                         const ReadOptions& reading) {
  const bool named = options.named;
  std::vector<NodeWeights> sets;
  bool weighted = true;
  std::map<std::string, std::size_t> set_of_name;
  std::vector<bool> has_weight;
  const auto is_in_own_run = own_run_test(ids);
  TextFile file(path, reading.format);
  for_each_valued_row(file, named, ids, reading, [&](const Rows& rows, const ValueColumns& columns) {
    if (rows.fields().size() > columns.width)
      rows.refuse_line("there must be {}an id and a weight on each line, and nothing else",
                       named ? "a set's name, " : "");
    const auto node = ids.find(rows.field(columns.id));
    if (!node && is_in_own_run(rows.field(columns.id)))
      rows.refuse_line("the id {} is not {}", shown(rows.field(columns.id)), options.noun);
    const auto [set, added] = set_of_name.try_emplace(named ? std::string(rows.field(columns.set)) : "", sets.size());
    if (added) sets.push_back({set->first});
    const std::string_view weight = rows.field(columns.value);
    if (added && sets.size() == 1) weighted = !weight.empty();
    if (!weighted && !weight.empty()) rows.refuse_line("there is a weight here, but none above");
    const double amount = weighted ? rows.amount(weight, "weight") : 1;
    has_weight.resize(sets.size());
    if (amount > 0) has_weight[set->second] = true;
    if (node) sets[set->second].entries.emplace_back(*node, amount);
  });
  for (std::size_t set = 0; set < sets.size(); ++set) {
    if (!has_weight[set])
      refuse(file.name(), "the weights{} sum to zero", named ? " of the set " + shown(sets[set].name) : "");
  }
  return sets;
}

std::vector<double> scores_in(const std::string& path, const NodeIds& ids, const ReadOptions& reading) {
  constexpr double unknown = -1;
  std::vector<double> scores(ids.size(), unknown);
  TextFile file(path, reading.format);
  for_each_valued_row(file, false, ids, reading, [&](const Rows& rows, const ValueColumns& columns) {
    const double score = rows.amount(rows.field(columns.value), "score");
    if (const auto node = ids.find(rows.field(columns.id))) scores[*node] = score;
  });
  double sum = 0;
  double known = 0;
  for (const double score : scores) {
    if (score == unknown) continue;
    sum += score;
    ++known;
  }
  sum = ranks_of(ids).sum(sum);
  known = ranks_of(ids).sum(known);
  if (sum == 0) refuse(file.name(), "gives no node of the graph a score above zero");
  std::replace(scores.begin(), scores.end(), unknown, sum / known);
  return scores;
}

// The names of this rank's nodes that are `wanted`, which are sorted and distinct.
std::vector<std::string> names_in(const std::string& path, const NodeIds& ids, std::span<const std::int32_t> wanted,
                                  const ReadOptions& reading) {
  std::vector<std::string> names(wanted.size());
  TextFile file(path, reading.format);
  const TextLayout layout = layout_by_ids(file, ids, 0, reading.format, {.least_columns = 2, .is_ragged = true});
  const Row& header = layout.header;
  const std::size_t first = !header.empty() && header[0].empty() ? 1 : 0;  // A blank heading marks a row index.
  const auto named = column_among(header, "name title label");
  const bool headed = (named || first > 0) && header.size() > 2;
  const std::size_t id_column = column_among(header, "id node").value_or(named == first ? first + 1 : first);
  const std::size_t name_column = named.value_or(id_column + 1);
  bool any = false;
  TextRows rows(file, layout);
  while (rows.next()) {
    const auto node = ids.find(rows.field(id_column));
    if (!node) continue;
    std::string_view name = rows.field(name_column);
    // Unless a header names further columns, a name without quotes is the rest of the line.
    if (const std::string_view line = trimmed(rows.line());
        !headed && id_column == 0 && rows.fields().size() > 2 && !name.empty() && rows.dialect().separator != '\t' &&
        !line.starts_with('"') && (rows.dialect().separator == ' ' || !contains(line, "\""))) {
      name = line.substr(line.find_first_not_of(" \t,;|", line.find(rows.field(0)) + rows.field(0).size()));
    }
    any = any || !name.empty();
    const auto at = std::ssize(wanted) == ids.size() ? wanted.begin() + *node : std::ranges::lower_bound(wanted, *node);
    if (at == wanted.end() || *at != *node) continue;
    std::string& kept = names[at - wanted.begin()];
    if (!kept.empty() && kept != name)
      rows.refuse_line("the id {} is already named {}", shown(rows.field(id_column)), shown(kept));
    kept = name;
  }
  if (!ranks_of(ids).any(any))
    refuse(rows.name(), "names no node of the graph: each line must be an id and then a name");
  return names;
}

}  // namespace

std::vector<NodeWeights> read_node_weights(const std::string& path, const NodeIds& ids,
                                           const NodeWeightOptions& options, const ReadOptions& reading) {
  std::vector<NodeWeights> sets;
  ranks_of(ids).together([&] { sets = node_weights_in(path, ids, options, reading); });
  return sets;
}

std::vector<double> read_scores(const std::string& path, const NodeIds& ids, const ReadOptions& reading) {
  std::vector<double> scores;
  ranks_of(ids).together([&] { scores = scores_in(path, ids, reading); });
  return scores;
}

std::vector<std::string> read_names(const std::string& path, const NodeIds& ids, std::span<const std::int32_t> nodes,
                                    const ReadOptions& reading) {
  const auto answer = [&](std::span<const std::int32_t> asked) {
    std::vector<std::int32_t> wanted(asked.begin(), asked.end());
    std::ranges::sort(wanted);
    wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
    const std::vector<std::string> found = names_in(path, ids, wanted, reading);
    NodeValues values;
    for (const std::int32_t node : asked)
      values.add_text(found[std::ranges::lower_bound(wanted, node) - wanted.begin()]);
    return values;
  };
  NodeValues values;
  ranks_of(ids).together([&] { values = ask_owners(ids, nodes, /*are_text=*/true, answer); });
  std::vector<std::string> names(nodes.size());
  for (std::size_t at = 0; at < names.size(); ++at) names[at] = values.text_at(at);
  return names;
}

}  // namespace incerta::io
