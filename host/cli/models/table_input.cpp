#include "host/cli/models/table_input.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "host/io/table/column_kind.hpp"

namespace incerta::cli {
namespace {

constexpr Index most_categories = 64;
const std::vector<std::string> order_words{"oldest-first", "newest-first"};
const std::vector<std::string> case_words{"fold", "keep"};

// Why a column of this kind cannot be a predictor, or null if it can.
const char* reason_to_skip(io::ColumnKind kind, TextColumns text) {
  switch (kind) {
    case io::ColumnKind::numbers: return nullptr;
    case io::ColumnKind::categories: return text == TextColumns::become_categories ? nullptr : "holds text";
    case io::ColumnKind::ids: return "looks like an id";
    case io::ColumnKind::dates: return "holds dates or times";
    case io::ColumnKind::free_text: return "holds text that hardly repeats, as ids and names do";
    default: return "is blank";
  }
}

}  // namespace

std::set<Index> columns_named(const io::DataTable& table, const std::vector<std::string>& words,
                              std::string_view flag) {
  std::set<Index> columns;
  for (const std::string& word : words) {
    const bool whole = std::ranges::count(table.names(), word) > 0;
    for (const std::string& name : whole ? std::vector{word} : split_at_commas({word}))
      columns.insert(table.column(name, flag));
  }
  return columns;
}

std::vector<std::string> split_at_commas(const std::vector<std::string>& words) {
  std::vector<std::string> parts;
  for (const std::string& word : words) {
    std::istringstream stream(word);
    for (std::string part; std::getline(stream, part, ',');) parts.emplace_back(io::trimmed(part));
  }
  return parts;
}

Flag GapFlags::flag() {
  return {"--missing", Choice{&choice, {"drop", "impute"}},
          "What to do with a row that has a blank or a stray word (default: refuse it)"};
}

io::Missing GapFlags::value() const {
  return choice.empty() ? io::Missing::refuse : choice == "drop" ? io::Missing::drop : io::Missing::impute;
}

Flag OrderFlag::flag() {
  return {"--order", Choice{&choice, order_words}, "How the rows run in time, whatever their dates"};
}

std::optional<io::RowOrder> OrderFlag::value() const {
  return choice.empty() ? std::nullopt : std::optional(chosen<io::RowOrder>(choice, order_words));
}

Flag CaseFlag::flag() {
  return {"--case", Choice{&choice, case_words}, "Whether words that differ only in letter case are one"};
}

io::LetterCase CaseFlag::value() const { return chosen<io::LetterCase>(choice, case_words); }

std::vector<Flag> TableFlags::table() {
  return {{"DATA", InputPath{&path}, "A table with a row per case, such as a CSV file"},
          {"--features", &features, "Use only these columns"},
          {"--ignore", &ignored, "Leave out these columns"},
          missing.flag(),
          letter_case.flag()};
}

Flag TableFlags::categories_flag() {
  return {"--categories", &categories, "Columns whose numbers are codes for categories"};
}

io::DataTable TableFlags::open(Run& run, const std::string& target) const {
  std::vector<std::string> wanted = names();
  wanted.push_back(target);
  io::DataTable opened(path, wanted, run.reading());
  run.enter(Phase::prepare);
  return opened;
}

std::vector<std::string> TableFlags::names() const {
  std::vector<std::string> words = features;
  words.insert(words.end(), ignored.begin(), ignored.end());
  return split_at_commas(words);
}

Predictors choose_predictors(Run& run, const io::DataTable& table, const TableFlags& flags, std::optional<Index> target,
                             TextColumns text) {
  const std::set<Index> chosen = columns_named(table, flags.features, "--features");
  const std::set<Index> ignored = columns_named(table, flags.ignored, "--ignore");
  const std::set<Index> categories = columns_named(table, flags.categories, "--categories");
  if (target && chosen.contains(*target)) io::refuse("--features", "names the target");

  Predictors predictors;
  std::set<std::string> used;
  run.summary["set_aside"] = nlohmann::json::array();
  for (Index column = 0; column < table.columns(); ++column) {
    if (column == target || ignored.contains(column) || (!chosen.empty() && !chosen.contains(column))) continue;
    const std::string& name = table.names()[column];
    const bool asked_for = !chosen.empty() || categories.contains(column);
    const io::ColumnKind kind = asked_for ? io::kind_of_cells(table, column) : io::kind_of_column(table, column);
    if (kind == io::ColumnKind::ids_or_numbers) {
      io::refuse(
          table.place(0, column),
          "this may be an id or an amount; leave it out with --ignore, or name the columns to use in --features");
    }
    if (kind == io::ColumnKind::numbers_with_units && !categories.contains(column)) {
      io::refuse(table.place(0, column),
                 "{} has a unit; move that to the heading, or leave the column out with --ignore",
                 io::shown(table.cell(0, column)));
    }
    if (const char* reason = asked_for ? nullptr : reason_to_skip(kind, text)) {
      run.notice(fmt::format("column {} is set aside, since it {}", io::shown(name), reason));
      run.summary["set_aside"].push_back(name);
      continue;
    }
    if (kind == io::ColumnKind::dates && !categories.contains(column)) {
      io::refuse(table.place(0, column),
                 "a date cannot be a predictor; turn it into a number, such as days since the first");
    }
    if (!used.insert(name).second) io::refuse(table.path(), "more than one column is named {}", io::shown(name));
    const bool levels =
        text == TextColumns::become_categories && (kind != io::ColumnKind::numbers || categories.contains(column));
    const io::Variable& variable = predictors.variables.emplace_back(
        levels ? io::describe_levels(table, column, most_categories, flags.letter_case.value())
               : io::describe_numbers(table, column, flags.missing.value()));
    if (variable.has_others) {
      run.notice(fmt::format("column {} keeps its {} commonest categories, and the others count as one",
                             io::shown(name), most_categories));
    }
    predictors.columns.push_back(io::code_column(table, column, variable));
  }
  if (predictors.variables.empty())
    io::refuse(table.path(), "no column is left to learn from; --features can name some");
  return predictors;
}

std::vector<Index> usable_rows(Run& run, const io::DataTable& table, const Predictors& predictors,
                               const io::CodedColumn* target, io::Missing missing) {
  std::vector<const io::CodedColumn*> needed;
  needed.reserve(predictors.columns.size() + 1);
  for (const io::CodedColumn& column : predictors.columns) needed.push_back(&column);
  if (target != nullptr) needed.push_back(target);
  if (missing == io::Missing::refuse) io::refuse_gaps(table, needed);
  if (missing == io::Missing::impute) needed.erase(needed.begin(), needed.begin() + std::ssize(predictors.columns));

  std::vector<Index> rows = io::complete_rows(table, needed);
  if (const Index dropped = table.rows() - std::ssize(rows); dropped > 0) {
    run.notice(fmt::format("{} of {} rows are dropped for a missing {}", dropped, table.rows(),
                           missing == io::Missing::drop ? "value" : "target"));
  }
  std::set<Index> seen;
  Index imputed = 0;
  for (const io::CodedColumn& column : predictors.columns) {
    if (seen.insert(column.column).second)
      imputed += std::ranges::count_if(rows, [&](Index row) { return std::isnan(column.codes[row]); });
  }
  if (imputed > 0) run.notice(fmt::format("{} missing value(s) are imputed", imputed));
  run.summary["imputed"] = imputed;
  run.summary["rows"] = rows.size();
  run.summary["dropped"] = table.rows() - std::ssize(rows);
  return rows;
}

}  // namespace incerta::cli
