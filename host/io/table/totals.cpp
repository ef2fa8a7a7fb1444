#include "host/io/table/totals.hpp"

#include <strings.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <unordered_map>

#include "host/io/table/data_table.hpp"

namespace incerta::io {
namespace {

// So many terms do not add up by chance.
constexpr Index convincing_terms = 8;
// A total within this share of the sum is a near match.
constexpr double near_tolerance = 0.02;
constexpr std::size_t longest_summary_label = 40;

bool has_word(std::string_view text, std::initializer_list<std::string_view> words) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  for (const char* end = text.begin(); end != text.end();) {
    const char* start = std::find_if(end, text.end(), is_letter);
    end = std::find_if_not(start, text.end(), is_letter);
    const auto matches = [&](std::string_view word) {
      return std::ssize(word) == end - start && strncasecmp(start, word.data(), word.size()) == 0;
    };
    if (std::ranges::any_of(words, matches)) return true;
  }
  return false;
}

// "All regions" may be a sum or a mean, and "treat all" is neither.
bool names_the_whole(std::string_view label) {
  return has_word(label, {"overall"}) || has_word(label.substr(0, label.find(' ')), {"all"});
}

bool names_a_sum(std::string_view label) {
  return names_the_whole(label) ||
         has_word(label, {"total", "totals", "totale", "subtotal", "sum", "summe", "suma", "gesamt"});
}

bool names_a_mean(std::string_view label) {
  return names_the_whole(label) || has_word(label, {"average", "avg", "mean"});
}

ColumnSum operator+(ColumnSum a, ColumnSum b) { return {a.sum + b.sum, a.count + b.count, a.nonzero + b.nonzero}; }
ColumnSum operator-(ColumnSum a, ColumnSum b) { return {a.sum - b.sum, a.count - b.count, a.nonzero - b.nonzero}; }

struct SummaryRow {
  Index row;
  std::string_view label;
  /// How many numbers the row has, and how many add up: exactly, or within what rounding of the terms could explain.
  Index numbers = 0;
  Index exact = 0;
  Index near = 0;
  Index terms = 0;
  /// Whether a number matches only a mean, which the rounding of any usual value may do.
  bool is_a_mean = false;

  void compare(std::string_view cell, double value, std::initializer_list<ColumnSum> sums) {
    const std::size_t mark = cell.find_last_of(".,");
    const double places =
        mark < cell.size() ? static_cast<double>(std::ranges::count_if(cell.substr(mark), is_digit)) : 0;
    const double half_unit = std::pow(10, -places) / (cell.ends_with('%') ? 200 : 2);
    const double slack = 1e-9 * std::fabs(value);
    Index best = 0;
    bool is_near = false;
    for (const ColumnSum& own : sums) {
      const auto count = static_cast<double>(own.count);
      const double gap = std::fabs(own.sum - value);
      const bool is_mean =
          names_a_mean(label) && own.count > 1 && gap > 0 && std::fabs(own.sum / count - value) <= half_unit + slack;
      const bool is_sum = gap <= slack + (places > 0 ? half_unit : 0);
      if (is_mean || is_sum) best = std::max(best, own.nonzero);
      is_a_mean = is_a_mean || (is_mean && !is_sum);
      const double rounding = label.empty() ? 0 : std::sqrt(count) * half_unit;
      is_near = is_near || (own.nonzero > 1 && gap <= std::max(near_tolerance * std::fabs(value), rounding));
    }
    numbers += value != 0 || best > 0 ? 1 : 0;
    exact += best > 0 ? 1 : 0;
    near += best > 0 || is_near ? 1 : 0;
    terms += best;
  }

  [[nodiscard]] bool adds_up() const { return exact > 0 && exact == numbers; }
};

// The rows with a summary's label, and the first and the last row whatever theirs.
std::vector<SummaryRow> possible_summaries(const DataTable& table, Index label_column) {
  std::vector<SummaryRow> found;
  for (Index row = 0; row < table.rows(); ++row) {
    const bool is_at_an_end = row == 0 || row + 1 == table.rows();
    std::string_view label = table.cell(row, label_column);
    for (Index column = 0; is_at_an_end && column < table.columns() && !names_a_summary(label); ++column)
      label = table.cell(row, column);
    if (names_a_summary(label) || is_at_an_end) found.push_back({row, names_a_summary(label) ? label : ""});
  }
  return found;
}

// Compares each summary with the rows since the last label, those up to the next, and all the others. Returns the
// column's sum.
ColumnSum compare_column(const DataTable& table, Index column, ColumnSum earlier, std::vector<SummaryRow>& summaries) {
  const Decimal mark = table.decimal(column);
  const auto term = [&](Index row) {
    const std::optional<double> value = number_in(table.cell(row, column), mark);
    return value ? ColumnSum{*value, 1, *value != 0 ? 1 : 0} : ColumnSum{};
  };
  std::vector<ColumnSum> groups(1);
  ColumnSum unlabelled = earlier;
  ColumnSum all = earlier;
  auto next = summaries.begin();
  for (Index row = 0; row < table.rows(); ++row) {
    const ColumnSum own = term(row);
    all = all + own;
    const bool is_summary = next != summaries.end() && next->row == row;
    const bool is_labelled = is_summary && !next->label.empty();
    if (is_summary) ++next;
    if (is_labelled) {
      groups.emplace_back();
    } else {
      groups.back() = groups.back() + own;
      unlabelled = unlabelled + own;
    }
  }
  const ColumnSum* group = groups.data();
  for (SummaryRow& summary : summaries) {
    const ColumnSum own = term(summary.row);
    const std::string_view cell = table.cell(summary.row, column);
    if (own.count > 0 && summary.label.empty()) summary.compare(cell, own.sum, {all - own});
    if (own.count > 0 && !summary.label.empty())
      summary.compare(cell, own.sum, {group[0], group[1], unlabelled, all - own});
    group += summary.label.empty() ? 0 : 1;
  }
  return unlabelled;
}

}  // namespace

bool names_a_summary(std::string_view label) {
  return label.size() <= longest_summary_label &&
         (names_a_sum(label) || names_a_mean(label) ||
          has_word(label, {"median", "min", "max", "minimum", "maximum", "std", "stdev", "count"}));
}

std::vector<Index> TotalsFinder::find(const DataTable& table, bool is_last_batch) {
  const std::vector<CellKind>& kinds = table.layout().kinds;
  const Index label_column = (std::ranges::find(kinds, CellKind::word) - kinds.begin()) % std::ssize(kinds);
  if (!is_last_batch && std::ranges::count(kinds, CellKind::number) == std::ssize(kinds)) return {};
  std::vector<SummaryRow> summaries = possible_summaries(table, label_column);
  const auto is_refuted = [](const SummaryRow& own) { return own.label.empty() && own.near < own.numbers; };
  earlier_.resize(kinds.size());
  for (Index column = 0; column < std::min(std::ssize(kinds), table.columns()); ++column) {
    if (is_last_batch && std::ranges::all_of(summaries, is_refuted)) return {};
    if (kinds[column] == CellKind::number)
      earlier_[column] = compare_column(table, column, earlier_[column], summaries);
  }

  // The labelled rows at the foot are judged together, so that a median goes with the total above it.
  auto foot = summaries.end();
  for (Index row = table.rows() - 1; is_last_batch && foot != summaries.begin(); --row, --foot) {
    if (foot[-1].row != row || foot[-1].label.empty()) break;
  }
  const auto is_proved = [](const SummaryRow& own) {
    return (own.adds_up() || own.terms >= convincing_terms) && !(own.is_a_mean && contains(own.label, " "));
  };
  const auto is_subtotal = [](const SummaryRow& own) { return own.adds_up() && own.terms > own.numbers; };
  const auto is_sum_or_mean = [](const SummaryRow& own) { return names_a_sum(own.label) || names_a_mean(own.label); };
  // A row without a label is a total only if it adds up in several columns, or over many rows.
  constexpr Index many_rows = 20;
  constexpr Index enough_terms = 6;
  const auto adds_up_unlabelled = [&](const SummaryRow& own) {
    if (own.adds_up() && own.terms >= convincing_terms) return true;
    if (own.row + 1 < table.rows()) return false;
    if (!own.adds_up())
      return own.label.empty() && own.numbers > 1 && own.near == own.numbers && table.rows() > many_rows;
    const bool is_nameless = table.cell(own.row, label_column).empty();
    return kinds[label_column] == CellKind::word &&
           (is_nameless ? is_subtotal(own) : own.terms >= enough_terms && own.numbers > 1);
  };
  std::unordered_map<std::string_view, Index> uses;
  for (const SummaryRow& own : summaries) ++uses[own.label];
  const bool labels_are_levels = std::any_of(summaries.begin(), foot, [&](const SummaryRow& own) {
    return is_sum_or_mean(own) && !is_subtotal(own) && uses[own.label] > 1;
  });
  const bool foot_is_proved = std::any_of(foot, summaries.end(), is_proved);
  std::vector<Index> totals;
  for (auto own = summaries.begin(); own != summaries.end(); ++own) {
    if (labels_are_levels && own->is_a_mean) continue;
    const bool is_at_foot = own >= foot && !labels_are_levels;
    const bool is_certain = is_at_foot && (is_sum_or_mean(*own) ? is_proved(*own) : foot_is_proved);
    const bool is_likely = is_at_foot                                   ? is_sum_or_mean(*own) && own->near > 0
                           : is_sum_or_mean(*own) && !labels_are_levels ? is_subtotal(*own)
                                                                        : adds_up_unlabelled(*own);
    if (!is_certain && !is_likely) continue;
    const Place place = place_of_line(table.path(), table.line(own->row));
    if (!is_certain && !table.reading().format.keeps_totals)
      refuse(place, "this row may be a total of others; pass [[keeps_totals=false]] or [[keeps_totals=true]]");
    if (totals.empty())
      table.reading().notice(place.text() + ": this row sums up others, and is left out with any like it");
    totals.push_back(own->row);
  }
  return totals;
}

}  // namespace incerta::io
