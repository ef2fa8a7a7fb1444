#include "host/cli/models/training.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/io/table/column_kind.hpp"
#include "host/io/text/values.hpp"

namespace incerta::cli {
namespace {

constexpr Index most_classes = 1000;

// Whole numbers are classes if there are two of them, or a few that count from 0 or 1.
bool is_classification(Run& run, const TargetFlags& flags, Implied implied, const io::DataTable& table, Index column) {
  if (!flags.task.empty()) return flags.task == "classification";
  if (implied == Implied::amounts) return false;
  const io::ColumnKind kind = io::kind_of_cells(table, column);
  if (kind == io::ColumnKind::dates || kind == io::ColumnKind::free_text) {
    io::refuse(table.place(0, column), "a target holds numbers or class labels, but this holds {}",
               kind == io::ColumnKind::dates ? "dates" : "text that hardly repeats");
  }
  if (kind == io::ColumnKind::numbers_with_units)
    io::refuse(table.place(0, column), "{} has a unit; move that to the heading", io::shown(table.cell(0, column)));
  if (kind != io::ColumnKind::numbers || implied == Implied::classes) return true;

  constexpr std::size_t few = 20;
  std::set<double> values;
  for (const double value : table.numbers(column)) {
    if (std::isnan(value)) continue;
    if (value != std::floor(value) || values.size() > few) return false;
    values.insert(value);
  }
  const auto count = static_cast<double>(values.size());
  const bool counted = count >= 2 && count <= 10 && *values.begin() <= 1 && *values.begin() >= 0 &&
                       *values.rbegin() - *values.begin() + 1 == count;
  const bool classes = count == 2 || (counted && 3 * std::ssize(values) <= table.rows());
  run.notice(fmt::format("the target holds {} whole numbers, which are taken as {}; --task {} says otherwise",
                         values.size(), classes ? "classes" : "amounts", classes ? "regression" : "classification"));
  return classes;
}

io::Variable describe_target(Run& run, const TargetFlags& flags, Implied implied, const io::DataTable& table,
                             Index column, io::LetterCase rule) {
  if (!is_classification(run, flags, implied, table, column))
    return io::describe_numbers(table, column, io::Missing::drop);
  io::Variable target = io::describe_levels(table, column, most_classes, rule);
  if (flags.task.empty() && io::kind_of_cells(table, column) == io::ColumnKind::numbers) {
    std::erase_if(target.levels, [](const std::string& level) { return !io::is_number(level); });  // Those are strays.
  }
  if (target.has_others) io::refuse(table.place(0, column), "there are more than {} classes", most_classes);
  if (target.levels.size() >= 2) return target;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (!cell.empty() && io::is_missing_word(cell))
      io::refuse(table.place(row, column), "{} is missing, which leaves one class; if it is another, pass --keep-na",
                 io::shown(cell));
  }
  io::refuse(table.place(0, column), "every row has the same class, so there is nothing to learn");
}

}  // namespace

std::vector<Flag> TargetFlags::table() {
  return {{"--target", &name, "The column to predict"},
          {"--task", Choice{&task, {"regression", "classification"}},
           "Whether whole numbers in it are amounts or classes"}};
}

TrainingSet read_training_set(Run& run, const TableFlags& flags, const TargetFlags& target, Implied implied) {
  const io::DataTable table = flags.open(run, target.name);
  const Index column = table.column(target.name, "--target");
  TrainingSet data;
  data.target = describe_target(run, target, implied, table, column, flags.letter_case.value());
  io::CodedColumn coded = io::code_column(table, column, data.target);
  if (!data.target.levels.empty()) std::ranges::replace(coded.codes, -1, NAN);
  const Predictors predictors = choose_predictors(run, table, flags, column, TextColumns::become_categories);
  data.rows = usable_rows(run, table, predictors, &coded, flags.missing.value());
  if (data.rows.size() < 2) io::refuse(table.path(), "has only one row to learn from");
  data.predictors = predictors.variables;
  data.inputs = io::encode(data.predictors, predictors.columns, data.rows);
  for (const Index row : data.rows) data.targets.push_back(coded.codes[row]);
  return data;
}

io::StoredModel fit_model(Run& run, const TrainingSet& data, const NetworkSpec& spec, FitOptions options) {
  if (options.method == Method::automatic && (options.warmup || options.max_depth)) options.method = Method::nuts;
  options.progress = [&run](double share) { return run.show_progress("fitting", share), true; };
  FitResult result;
  // A minibatch does not grow with the table, so only many nets fill a GPU.
  const bool whole_table =
      options.method == Method::nuts || (options.method == Method::automatic && spec.hidden.empty());
  const Index rows = std::ssize(data.targets);
  const Index chains = options.chains.value_or(4);
  const Job job = whole_table ? sampling_job(spec, chains, rows, std::ssize(data.inputs) / rows)
                              : Job{JobKind::training, static_cast<double>(chains)};
  run.where_it_fits("fit", job, [&] {
    Context& ctx = run.context();
    const OnDevice<2> x(ctx, view(data.inputs, {rows, std::ssize(data.inputs) / rows}));
    run.enter(Phase::compute);
    result = fit_network(ctx, *x, *on_device(ctx, data.targets), spec, options);
  });
  return {std::move(result), data.predictors, data.target, spec, io::digest_of_rows(data.inputs, data.targets)};
}

}  // namespace incerta::cli
