#include "host/cli/rules/rule_summary.hpp"

namespace incerta::cli {
namespace {

struct CertaintyFlags {
  std::string rules;
  std::string evidence;
  io::CertaintyTableOptions options;
  bool priors = false;
  bool no_priors = false;
};

Exit run_certainty(const CertaintyFlags& flags, const CommonFlags& common) {
  Run run(common);
  io::CertaintyTableOptions options = flags.options;
  if (flags.priors || flags.no_priors) options.priors = flags.priors;
  const io::RuleTableSummary summary = io::evaluate_certainty_table(
      run.context(), flags.rules, flags.evidence, options, rule_result_sink(run, options.explain), run.reading());
  summarize_rule_table(run, summary, options.explain);
  run.finish();
  return Exit::success;
}

}  // namespace

Command certainty_command() {
  const auto flags = std::make_shared<CertaintyFlags>();
  return {
      .name = "certainty",
      .help = "Combine uncertain evidence and rules by certainty factors",
      .writes = Writes::table,
      .flags = {{"RULES", InputPath{&flags->rules}, "A rule on each line: if a and not b then h cf 0.7"},
                {"EVIDENCE", InputPath{&flags->evidence}, "A table with a column for each fact, from -1 to 1"},
                {"--threshold", &flags->options.threshold, "A rule fires if its condition is above this (default 0.2)"},
                {"--priors", &flags->priors, "A column named after a conclusion is its prior"},
                {.name = "--no-priors",
                 .value = &flags->no_priors,
                 .help = "Such a column is not read, as when it holds known outcomes",
                 .excludes = "--priors"},
                {"--explain", &flags->options.explain, "Show the reasons for this row, from 1"}},
      .run = [flags](const CommonFlags& common) { return run_certainty(*flags, common); }};
}

}  // namespace incerta::cli
