#include <algorithm>
#include <cmath>

#include "host/io/text/whole_text.hpp"
#include "incerta/array.hpp"
#include "incerta/io/rules.hpp"
#include "incerta/io/table.hpp"

namespace incerta::io {
namespace {

constexpr Index rule_cells_per_batch = Index{1} << 18;

// How a rule base of either kind takes a table.
struct RuleTableJob {
  /// The table's column for each input, or nothing for one that is not read.
  std::vector<std::optional<Index>> columns{};
  std::vector<std::string> outputs{};
  /// Whether inputs are from -1 to 1, with 0 for a blank.
  bool are_certainties = false;
  /// The columns of inputs that go beyond 1, where 70% could be 70 or 0.7.
  std::vector<Index> unscaled_columns{};
  std::function<void(const Input<2>& rows, const Output<2>& results)> evaluate{};
  std::function<Explanation(const std::vector<double>& row, const std::vector<double>& results)> explain{};
  /// The row to explain, from 1.
  std::optional<Index> explained_row{};
};

// The inputs in the table's present batch, as [rows, inputs].
std::vector<double> numbers_of_batch(const DataTable& table, const RuleTableJob& job) {
  const Index width = std::ssize(job.columns);
  std::vector<double> values(table.rows() * width);
  for (Index input = 0; input < width; ++input) {
    if (!job.columns[input]) continue;
    const Index column = *job.columns[input];
    const std::vector<double> numbers = table.numbers(column);
    const bool accepts_per_cents = std::ranges::count(job.unscaled_columns, column) == 0;
    for (Index row = 0; row < table.rows(); ++row) {
      const std::string_view cell = table.cell(row, column);
      if (!accepts_per_cents && cell.ends_with('%')) {
        refuse(table.place(row, column), "{} may mean {:g} or {:g}; save the column without the sign", shown(cell),
               100 * numbers[row], numbers[row]);
      }
      if (job.are_certainties && cell.empty()) continue;
      if (!(std::fabs(numbers[row]) <= (job.are_certainties ? 1 : HUGE_VAL)))
        refuse(table.place(row, column), "{} is not a number{}", shown(cell),
               job.are_certainties ? " from -1 to 1" : "");
      values[row * width + input] = numbers[row];
    }
  }
  return values;
}

// Adds [rows, outputs] to the summaries, whose means are still sums, and takes the sign off each 0 and NaN.
void tally_results(std::vector<double>& results, std::vector<RuleTableSummary::Output>& outputs) {
  for (auto value = results.begin(); value != results.end();) {
    for (RuleTableSummary::Output& output : outputs) {
      if (std::isnan(*value)) {
        *value = NAN;
        ++output.nan_rows;
      } else {
        *value += 0.0;
        output.least = output.least <= *value ? output.least : *value;
        output.greatest = output.greatest >= *value ? output.greatest : *value;
        output.mean += *value;
      }
      ++value;
    }
  }
}

RuleTableSummary evaluate_batches(Context& ctx, DataTable& table, const RuleTableJob& job, const RowSink& sink) {
  const ReadOptions& reading = table.reading();
  const Index inputs = std::ssize(job.columns);
  const Index outputs = std::ssize(job.outputs);
  RuleTableSummary summary;
  for (const std::string& name : job.outputs) summary.outputs.push_back({.name = name, .least = NAN, .greatest = NAN});
  std::vector<double> explained_results;
  do {
    const Index rows = table.rows();
    const std::vector<double> values = numbers_of_batch(table, job);
    reading.enter(Phase::compute);
    const Array<double, 2> on_device(ctx, {rows, outputs});
    job.evaluate(*OnDevice<2>(ctx, view(values, {rows, inputs})), on_device);
    std::vector<double> results = download(ctx, on_device);

    reading.enter(Phase::write);
    tally_results(results, summary.outputs);
    if (const Index row = job.explained_row.value_or(0) - 1 - summary.rows; row >= 0 && row < rows) {
      summary.explained_inputs.assign(values.begin() + row * inputs, values.begin() + (row + 1) * inputs);
      explained_results.assign(results.begin() + row * outputs, results.begin() + (row + 1) * outputs);
    }
    if (sink) sink({job.outputs, {summary.rows, rows}, view(results, {rows, outputs})});
    summary.rows += rows;
    reading.enter(Phase::read);
  } while (table.next_batch());

  for (RuleTableSummary::Output& output : summary.outputs) {
    output.mean /= static_cast<double>(summary.rows - output.nan_rows);
    if (output.nan_rows == 0) continue;
    reading.notice(
        fmt::format("{} is nan in {} of {} rows, where {}", shown(output.name), output.nan_rows, summary.rows,
                    job.are_certainties ? "there is certainty both for and against it, or something that it rests on"
                                        : "no rule fired or a formula has no value"));
  }
  if (!job.explained_row) return summary;
  if (explained_results.empty()) refuse_option("explain", "the rows count from 1 to {}", summary.rows);
  summary.explanation = job.explain(summary.explained_inputs, explained_results);
  // A result may be held from an earlier row.
  for (Index i = 0; i < outputs; ++i) summary.explanation->results[i].value = explained_results[i];
  return summary;
}

// What `make` returns, with the rule file's name in any refusal.
template <class Make>
auto in_rule_file(const WholeText& file, const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    throw error.in_file(file.name);
  }
}

}  // namespace

FuzzySystem load_fuzzy_system(Context& ctx, const std::string& path, const ReadOptions& reading) {
  const WholeText file(path, reading.format);
  return in_rule_file(file, [&] { return FuzzySystem(ctx, parse_fuzzy_model(file.text)); });
}

RuleTableSummary evaluate_fuzzy_table(Context& ctx, const FuzzySystem& system, const std::string& table,
                                      const FuzzyTableOptions& options, const RowSink& sink,
                                      const ReadOptions& reading) {
  const FuzzyModel& model = system.model();
  TableOptions layout{
      .needs_header = true, .cells_per_batch = rule_cells_per_batch, .results = std::ssize(model.outputs)};
  for (const FuzzyVariable& input : model.inputs) layout.wanted.push_back(input.name);
  DataTable rows(table, layout, reading);

  RuleTableJob job{.explained_row = options.explain};
  for (const FuzzyVariable& input : model.inputs) {
    const Index column = rows.column(input.name, "the input of that name");
    job.columns.emplace_back(column);
    if (!input.range || input.range->greatest > 1) job.unscaled_columns.push_back(column);
  }
  for (const FuzzyOutput& output : model.outputs) job.outputs.push_back(output.variable.name);
  std::vector<double> held;
  job.evaluate = [&](const Input<2>& inputs, const Output<2>& results) {
    system.evaluate(ctx, inputs, results, &held);
  };
  job.explain = [&](const std::vector<double>& row, const std::vector<double>& results) {
    return system.explain(row, results);
  };
  return evaluate_batches(ctx, rows, job, sink);
}

RuleTableSummary evaluate_certainty_table(Context& ctx, const std::string& rules, const std::string& table,
                                          const CertaintyTableOptions& options, const RowSink& sink,
                                          const ReadOptions& reading) {
  if (!(options.threshold >= 0 && options.threshold <= 1)) refuse_option("threshold", "must be from 0 to 1");
  const WholeText file(rules, reading.secondary().format);
  const std::vector<std::string> names = in_rule_file(file, [&] { return names_in_rules(file.text); });
  DataTable rows(table,
                 {.wanted = names,
                  .needs_header = true,
                  .cells_per_batch = rule_cells_per_batch,
                  .results = std::ssize(names),
                  .keeps_blank_rows = true},
                 reading);

  // Columns that no rule reads keep their names, for the sake of suggestions.
  std::vector<std::string> headings = rows.names();
  RuleTableJob job{.are_certainties = true, .explained_row = options.explain};
  job.columns.resize(headings.size());
  for (const std::string& name : names) {
    const std::optional<Index> column = rows.find(name);
    if (!column) continue;
    headings[*column] = name;
    job.columns[*column] = column;
  }
  const CertaintyRules base =
      in_rule_file(file, [&] { return CertaintyRules(ctx, file.text, headings, options.threshold); });
  job.outputs = base.conclusions();
  for (const std::string& name : job.outputs) {
    const std::optional<Index> column = rows.find(name);
    if (!column || options.priors == true) continue;
    if (!options.priors) {
      refuse(rows.path(),
             "the column {} is named after a conclusion. If it holds priors, pass [[priors=true]]; if known outcomes, "
             "[[priors=false]]",
             shown(rows.names()[*column]));
    }
    job.columns[*column].reset();
  }
  job.evaluate = [&](const Input<2>& inputs, const Output<2>& results) { base.evaluate(ctx, inputs, results); };
  job.explain = [&](const std::vector<double>& row, const std::vector<double>& /*results*/) {
    return base.explain(row);
  };

  RuleTableSummary summary = evaluate_batches(ctx, rows, job, sink);
  if (rows.blank_rows() > 0) {
    reading.notice(fmt::format("rows of empty cells were taken as cases in which nothing is known: {} of them",
                               rows.blank_rows()));
  }
  return summary;
}

}  // namespace incerta::io
