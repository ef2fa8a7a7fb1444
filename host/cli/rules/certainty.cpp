#include "incerta/certainty.hpp"

#include <memory>

#include "host/cli/rules/rule_rows.hpp"
#include "host/io/text/whole_text.hpp"

namespace incerta::cli {
namespace {

struct CertaintyFlags {
  std::string rules;
  std::string evidence;
  double threshold = 0.2;
  bool priors = false;
  bool no_priors = false;
  std::optional<Index> explain;
};

Exit run_certainty(const CertaintyFlags& flags, const CommonFlags& common) {
  if (!(flags.threshold >= 0 && flags.threshold <= 1)) io::refuse("--threshold", "must be from 0 to 1");
  Run run(common);
  const io::Reading reading = run.reading();
  const io::WholeText file(flags.rules, reading.secondary().format);
  const std::vector<std::string> names = in_rule_file(file.name, [&] { return names_in_rules(file.text); });
  io::DataTable table(
      flags.evidence, names, reading,
      {.needs_header = true, .cells_per_batch = cells_a_batch, .results = std::ssize(names), .keeps_blank_rows = true});
  // Columns that no rule reads keep their names, for the sake of suggestions.
  std::vector<std::string> headings = table.names();
  std::vector<Index> columns(headings.size(), -1);
  for (const std::string& name : names) {
    const std::optional<Index> column = table.find(name);
    if (!column) continue;
    headings[*column] = name;
    columns[*column] = *column;
  }
  Context& ctx = run.context();
  const CertaintyRules rules =
      in_rule_file(file.name, [&] { return CertaintyRules(ctx, file.text, headings, flags.threshold); });
  for (const std::string& name : rules.conclusions()) {
    const std::optional<Index> column = table.find(name);
    if (!column || flags.priors) continue;
    if (!flags.no_priors) {
      io::refuse(table.path(),
                 "the column {} is named after a conclusion. If it holds priors, pass --priors; if known outcomes, "
                 "--no-priors",
                 io::shown(table.names()[*column]));
    }
    columns[*column] = -1;
  }
  evaluate_rows(
      run, table,
      {columns, rules.conclusions(), true,
       [&](const Input<2>& rows, const Output<2>& results) { rules.evaluate(ctx, rows, results); },
       [&](const std::vector<double>& row, const std::vector<double>& /*results*/) { return rules.explain(row); },
       flags.explain});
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
           {"--priors", &flags->priors, "A column named after a conclusion is its prior"},
           {"--no-priors", &flags->no_priors, "Such a column is not read, as when it holds known outcomes", "--priors"},
           {"--explain", &flags->explain, "Show the reasons for this row, from 1"}},
          [flags](const CommonFlags& common) { return run_certainty(*flags, common); }};
}

}  // namespace incerta::cli
