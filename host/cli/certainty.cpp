#include "incerta/certainty.hpp"

#include <memory>

#include "host/cli/rule_rows.hpp"
#include "host/io/whole_text.hpp"

namespace incerta::cli {
namespace {

struct CertaintyFlags {
  std::string rules;
  std::string evidence;
  double threshold = 0.2;
  std::optional<Index> explain;
};

Exit run_certainty(const CertaintyFlags& flags, const CommonFlags& common) {
  if (!(flags.threshold >= 0 && flags.threshold <= 1)) io::refuse("--threshold", "must be from 0 to 1");
  Run run(common);
  const io::Reading reading = run.reading();
  const io::WholeText file(flags.rules);
  const std::vector<std::string> names = in_rule_file(file.name, [&] { return names_in_rules(file.text); });
  io::DataTable table(flags.evidence, names, io::Header::present, reading, {cells_a_batch, std::ssize(names), true});
  // Columns that no rule reads keep their names, for the sake of suggestions.
  std::vector<std::string> headings = table.names();
  std::vector<Index> columns(headings.size(), -1);
  bool matches_exactly = false;
  bool matches_loosely = false;
  for (const std::string& name : names) {
    const std::optional<Index> column = table.find(name);
    if (column)
      (headings[*column] == name ? matches_exactly : matches_loosely) = true, headings[*column] = name,
                                                     columns[*column] = *column;
  }
  Context& ctx = run.context();
  const CertaintyRules rules =
      in_rule_file(file.name, [&] { return CertaintyRules(ctx, file.text, headings, flags.threshold); });
  // Where the other headings are spelled just as in the rules, one that is only like a conclusion may be anything.
  for (const std::string& name : matches_exactly&& matches_loosely ? rules.conclusions() : std::vector<std::string>()) {
    const std::optional<Index> column = table.find(name);
    if (!column || table.names()[*column] == name) continue;
    columns[*column] = -1;
    run.notice(fmt::format("the column {} is passed over; to be a prior, it must be named {}",
                           io::shown(table.names()[*column]), io::shown(name)));
  }
  evaluate_rows(run, table,
                {columns, rules.conclusions(), true,
                 [&](const Input<2>& rows, const Output<2>& results) { rules.evaluate(ctx, rows, results); },
                 [&](const std::vector<double>& row) { return rules.explain(row); }, flags.explain});
  if (table.blank_rows() > 0)
    run.notice(fmt::format("rows of empty cells were taken as cases in which nothing is known: {} of them",
                           table.blank_rows()));
  run.finish();
  return Exit::success;
}

}  // namespace

Command certainty_command() {
  const auto flags = std::make_shared<CertaintyFlags>();
  return {"certainty",
          "Combine uncertain evidence and rules by certainty factors",
          Writes::table,
          {{"RULES", InputPath{&flags->rules}, "A rule on each line: if a and not b then h cf 0.7"},
           {"EVIDENCE", InputPath{&flags->evidence}, "A table with a column for each fact, from -1 to 1"},
           {"--threshold", &flags->threshold, "A rule fires if its condition is above this (default 0.2)"},
           {"--explain", &flags->explain, "Show the reasons for this row, from 1"}},
          [flags](const CommonFlags& common) { return run_certainty(*flags, common); }};
}

}  // namespace incerta::cli
