#include "host/cli/rules/rule_rows.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace incerta::cli {
namespace {

// [rows, inputs]
std::vector<double> numbers_of_batch(const io::DataTable& table, const RowsJob& job) {
  const Index width = std::ssize(job.columns);
  std::vector<double> values(table.rows() * width);
  for (Index input = 0; input < width; ++input) {
    const Index column = job.columns[input];
    if (column < 0) continue;
    const std::vector<double> numbers = table.numbers(column);
    const bool takes_shares = std::ranges::count(job.not_shares, column) == 0;
    for (Index row = 0; row < table.rows(); ++row) {
      if (!takes_shares && table.cell(row, column).ends_with('%')) {
        io::refuse(table.place(row, column), "{} may mean {:g} or {:g}; save the column without the sign",
                   io::shown(table.cell(row, column)), 100 * numbers[row], numbers[row]);
      }
      if (job.are_certainties && table.cell(row, column).empty()) continue;
      if (!(std::fabs(numbers[row]) <= (job.are_certainties ? 1 : HUGE_VAL))) {
        io::refuse(table.place(row, column), "{} is not a number{}", io::shown(table.cell(row, column)),
                   job.are_certainties ? " from -1 to 1" : "");
      }
      values[row * width + input] = numbers[row];
    }
  }
  return values;
}

// Without a sign on 0 or NaN.
double plain(double value) { return std::isnan(value) ? NAN : value + 0.0; }

struct ResultTally {
  double least = NAN;
  double greatest = NAN;
  double sum = 0;
  Index numbers = 0;

  void add(double value) {
    if (std::isnan(value)) return;
    least = least <= value ? least : value, greatest = greatest >= value ? greatest : value;
    sum += value, ++numbers;
  }
};

void report_explanation(Run& run, const Explanation& why, Index row) {
  nlohmann::ordered_json& json = run.summary["explanation"] = {{"row", row}, {"rules", nlohmann::json::array()}};
  run.say("Row {}: {} of {} rules fired", row,
          std::ranges::count_if(why.rules, [](const RuleTrace& rule) { return rule.strength != 0; }), why.rules.size());
  for (const RuleTrace& rule : why.rules) {
    std::vector<std::string> clauses;
    json["rules"].push_back(
        {{"line", rule.line}, {"text", rule.text}, {"condition", rule.condition}, {"strength", rule.strength}});
    for (const auto& [text, value] : rule.clauses) {
      clauses.push_back(fmt::format("{}: {:.4g}", io::printable(text), value));
      json["rules"].back()["clauses"].push_back({{"text", text}, {"value", value}});
    }
    if (rule.strength != 0)
      run.say("  line {}: {}\n    {}; condition {:.4g}, strength {:.4g}", rule.line, io::printable(rule.text),
              fmt::join(clauses, ", "), rule.condition, rule.strength);
  }
  for (const ResultTrace& result : why.results) {
    json["results"].push_back({{"name", result.name},
                               {"value", result.value},
                               {"method", result.method},
                               {"parts", nlohmann::json::array()}});
    run.say("{} = {:.8g}: {}", io::printable(result.name), plain(result.value), result.method);
    for (const ResultTrace::Part& part : result.parts) {
      std::vector<Index> lines(part.rules.size());
      std::ranges::transform(part.rules, lines.begin(), [&](Index rule) { return why.rules[rule].line; });
      json["results"].back()["parts"].push_back(
          {{"label", part.label}, {"strength", part.strength}, {"point", part.point}, {"lines", lines}});
      run.say("  {}{}: {:.4g}{}{}", io::printable(part.label),
              std::isnan(part.point) ? "" : fmt::format(" = {:.6g}", part.point), part.strength,
              lines.empty()       ? ""
              : lines.size() == 1 ? ", from line "
                                  : ", from lines ",
              fmt::join(lines, ", "));
    }
  }
}

void say_first_rows(Run& run, const std::vector<std::string>& names, const std::vector<double>& results) {
  const Index width = std::ssize(names);
  for (Index row = -1; row < std::min<Index>(std::ssize(results) / width, 10); ++row) {
    std::string line = row < 0 ? "row" : fmt::format("{:>3}", row + 1);
    for (Index i = 0; i < std::min<Index>(width, 8); ++i) {
      line += fmt::format("  {:>{}}",
                          row < 0 ? io::printable(names[i]) : fmt::format("{:.8g}", plain(results[row * width + i])),
                          std::max<std::size_t>(names[i].size(), 10));
    }
    run.say("{}", line);
  }
}

}  // namespace

std::vector<double> evaluate_rows(Run& run, io::DataTable& table, const RowsJob& job) {
  const Index inputs = std::ssize(job.columns);
  const Index outputs = std::ssize(job.outputs);
  io::TableWriter* writer = run.table();
  std::vector<io::Column> columns(outputs);
  for (Index i = 0; i < outputs; ++i) columns[i].name = job.outputs[i];
  if (writer != nullptr) writer->start(columns, std::nullopt);
  std::vector<ResultTally> tallies(outputs);
  std::vector<double> explained;
  std::vector<double> explained_results;
  Index done = 0;
  do {
    const Index rows = table.rows();
    const std::vector<double> values = numbers_of_batch(table, job);
    run.enter(Phase::compute);
    const Array<double, 2> on_device(run.context(), {rows, outputs});
    job.evaluate(*OnDevice<2>(run.context(), view(values, {rows, inputs})), on_device);
    const std::vector<double> results = download(run.context(), on_device);
    run.enter(Phase::write);
    for (Index row = 0; row < rows; ++row) {
      for (Index i = 0; i < outputs; ++i) tallies[i].add(results[row * outputs + i]);
    }
    if (done == 0 && !job.explained_row) say_first_rows(run, job.outputs, results);
    if (const Index row = job.explained_row.value_or(0) - 1 - done; row >= 0 && row < rows) {
      explained.assign(values.begin() + row * inputs, values.begin() + (row + 1) * inputs);
      explained_results.assign(results.begin() + row * outputs, results.begin() + (row + 1) * outputs);
    }
    if (writer != nullptr) {
      writer->add(rows, [&](Index row, io::Cells& cells) {
        for (Index i = 0; i < outputs; ++i) cells << plain(results[row * outputs + i]);
      });
    }
    done += rows;
    run.enter(Phase::read);
  } while (table.next_batch());

  run.enter(Phase::write);
  run.summary["rows"] = done;
  if (!job.explained_row && (done > 10 || outputs > 8))
    run.say("There are {} rows of {} results, all of which -o writes", done, outputs);
  for (Index i = 0; i < outputs; ++i) {
    const ResultTally& own = tallies[i];
    run.summary["outputs"].push_back({{"name", job.outputs[i]},
                                      {"least", own.least},
                                      {"mean", own.sum / static_cast<double>(own.numbers)},
                                      {"greatest", own.greatest},
                                      {"nan_rows", done - own.numbers}});
    if (own.numbers < done) {
      run.notice(
          fmt::format("{} is nan in {} of {} rows, where {}", io::shown(job.outputs[i]), done - own.numbers, done,
                      job.are_certainties ? "there is certainty both for and against it, or something that it rests on"
                                          : "no rule fired or a formula has no value"));
    }
  }
  if (!job.explained_row) return {};
  if (explained_results.empty()) io::refuse("--explain", "the rows count from 1 to {}", done);
  Explanation why = job.explain(explained, explained_results);
  for (Index i = 0; i < outputs; ++i)
    why.results[i].value = explained_results[i];  // It may be held from an earlier row.
  report_explanation(run, why, *job.explained_row);
  return explained;
}

}  // namespace incerta::cli
