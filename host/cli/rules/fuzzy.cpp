#include <fmt/ranges.h>

#include <algorithm>
#include <memory>

#include "host/cli/models/table_input.hpp"
#include "host/cli/rules/fuzzy_plot.hpp"
#include "host/cli/rules/rule_rows.hpp"
#include "host/io/text/whole_text.hpp"

namespace incerta::cli {
namespace {

struct FuzzyFlags {
  std::string system;
  std::string rows;
  std::optional<Index> explain;
  std::string plot;
  std::vector<std::string> axes;
};

std::vector<Index> plot_axes(const FuzzyFlags& flags, const std::vector<std::string>& inputs) {
  std::vector<Index> axes;
  for (const std::string& name : split_at_commas(flags.axes)) {
    if (axes.emplace_back(std::ranges::find(inputs, name) - inputs.begin()) == std::ssize(inputs))
      io::refuse("--axes", "{} is not among the inputs: {}", io::shown(name),
                 io::printable(fmt::format("{}", fmt::join(inputs, ", "))));
  }
  if (axes.size() > 2 || (axes.size() == 2 && axes[0] == axes[1]))
    io::refuse("--axes", "takes one input, or two others");
  return !axes.empty() ? axes : inputs.size() == 1 ? std::vector<Index>{0} : std::vector<Index>{0, 1};
}

std::vector<double> evaluate_system(Run& run, const FuzzyFlags& flags, const FuzzySystem& system,
                                    const std::vector<std::string>& inputs) {
  io::DataTable table(
      flags.rows, inputs, run.reading(),
      {.needs_header = true, .cells_per_batch = cells_a_batch, .results = std::ssize(system.model().outputs)});
  std::vector<double> held;
  RowsJob job{
      {},
      {},
      false,
      [&](const Input<2>& rows, const Output<2>& results) { system.evaluate(run.context(), rows, results, &held); },
      [&](const std::vector<double>& row, const std::vector<double>& results) { return system.explain(row, results); },
      flags.explain};
  for (const FuzzyVariable& input : system.model().inputs) {
    job.columns.push_back(table.column(input.name, "the input of that name"));
    if (!input.range || input.range->greatest > 1) job.not_shares.push_back(job.columns.back());
  }
  for (const FuzzyOutput& output : system.model().outputs) job.outputs.push_back(output.variable.name);
  return evaluate_rows(run, table, job);
}

Exit run_fuzzy(const FuzzyFlags& flags, const CommonFlags& common) {
  if (flags.rows.empty() && (flags.plot.empty() || flags.explain || !common.output.empty()))
    throw UsageError("ROWS is required, except for --plot alone");
  std::optional<OutputFile> plot;
  if (!flags.plot.empty()) plot.emplace(flags.plot);
  Run run(common);
  run.summary = nlohmann::json::object();
  const io::WholeText file(flags.system, run.reading().secondary().format);
  const FuzzySystem system =
      in_rule_file(file.name, [&] { return FuzzySystem(run.context(), parse_fuzzy_model(file.text)); });
  std::vector<std::string> inputs;
  for (const FuzzyVariable& input : system.model().inputs) inputs.push_back(input.name);
  const std::vector<Index> axes = plot_axes(flags, inputs);
  const std::vector<double> explained =
      flags.rows.empty() ? std::vector<double>() : evaluate_system(run, flags, system, inputs);
  if (plot) plot->write(plot_system(run.context(), system, axes, explained)), plot->commit();
  run.finish();
  return Exit::success;
}

}  // namespace

Command fuzzy_command() {
  const auto flags = std::make_shared<FuzzyFlags>();
  return {"fuzzy",
          "Evaluate a fuzzy system on each row of a table",
          Writes::table,
          {{"SYSTEM", InputPath{&flags->system}, "An FLL, FIS or FCL file"},
           {"ROWS?", InputPath{&flags->rows}, "A table with a column for each input"},
           {"--explain", &flags->explain, "Show the reasons for this row, from 1"},
           {"--plot", OutputPath{&flags->plot}, "Draw the terms and the control surface, as SVG"},
           {"--axes", &flags->axes, "The surface's one or two inputs (default the first two)", "", "--plot"}},
          [flags](const CommonFlags& common) { return run_fuzzy(*flags, common); }};
}

}  // namespace incerta::cli
