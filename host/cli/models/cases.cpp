#include "host/cli/models/cases.hpp"

#include <algorithm>
#include <cmath>

#include "host/cli/models/influence.hpp"
#include "host/io/text/values.hpp"

namespace incerta::cli {
namespace {

std::vector<double> targets_of(const io::DataTable& table, const io::Variable& target, const std::vector<Index>& rows,
                               io::Missing missing) {
  const std::optional<Index> column = table.find(target.name);
  if (!column) return {};
  const io::CodedColumn coded = io::code_column(table, *column, target);
  std::vector<double> targets;
  for (const Index row : rows) {
    const std::string_view cell = table.cell(row, *column);
    const bool stray =
        target.levels.empty() ? std::isnan(coded.codes[row]) && !io::is_missing(cell) : coded.codes[row] < 0;
    if (stray && missing == io::Missing::refuse) {
      io::refuse(table.place(row, *column), "{} is not {}; mend it, or pass --missing drop|impute to leave it unscored",
                 io::shown(cell), target.levels.empty() ? "a number" : "one of the model's classes");
    }
    targets.push_back(stray ? NAN : coded.codes[row]);
  }
  if (std::ranges::all_of(targets, [](double value) { return std::isnan(value); })) targets.clear();
  return targets;
}

void mark_novel(Run& run, const io::DataTable& table, const Predictors& predictors, Cases& cases) {
  cases.novel.resize(cases.rows.size());
  std::vector<bool> said(table.columns());
  for (std::size_t i = 0; i < predictors.variables.size(); ++i) {
    const io::Variable& variable = predictors.variables[i];
    const io::CodedColumn& column = predictors.columns[i];
    for (Index point = 0; point < cases.size(); ++point) {
      const double code = column.codes[cases.rows[point]];
      if (!io::is_novel(variable, table.cell(cases.rows[point], column.column), code)) continue;
      cases.novel[point] = true;
      if (said[column.column]) continue;
      said[column.column] = true;
      run.notice(fmt::format("{}: {} is a {} that training never saw, so such rows are marked as outside",
                             table.place(cases.rows[point], column.column),
                             io::shown(table.cell(cases.rows[point], column.column)),
                             std::isnan(code) ? "gap of a kind" : "category"));
    }
  }
}

}  // namespace

Models read_models(Run& run, const std::vector<std::string>& paths) {
  Models models;
  for (const std::string& path : paths) {
    const io::Variable& target = models.emplace_back(io::read_model_file(path, run.reading().format.encoding)).target;
    const io::Variable& first = models[0].target;
    if (io::folded(target.name) != io::folded(first.name))
      io::refuse(path, "predicts {}, but {} predicts {}", io::shown(target.name), paths[0], io::shown(first.name));
    if (target.levels != first.levels) io::refuse(path, "does not have the same classes as {}", paths[0]);
  }
  return models;
}

void caution_unconverged(const Models& models, WeighedModels& set) {
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (!models[i].converged) set.add_caution(i, "its fit had not converged, so its epistemic part is approximate");
  }
}

Cases Cases::only(const std::vector<Index>& points) const {
  Cases part{{}, std::vector<std::vector<double>>(inputs.size()), {}, {}};
  for (const Index point : points) {
    part.rows.push_back(rows[point]);
    part.novel.push_back(novel[point]);
    if (!targets.empty()) part.targets.push_back(targets[point]);
    for (std::size_t model = 0; model < inputs.size(); ++model) {
      const View<const double, 2> row = inputs_of(model).slice(0, point, 1);
      part.inputs[model].insert(part.inputs[model].end(), row.data, row.data + row.size());
    }
  }
  return part;
}

Cases Cases::thinned(Index count) const { return only(spread_sample(size(), count)); }

io::DataTable open_cases(Run& run, const std::string& path, const Models& models) {
  std::vector<std::string> wanted{models[0].target.name};
  for (const io::StoredModel& model : models) {
    for (const io::Variable& predictor : model.predictors) wanted.push_back(predictor.name);
  }
  run.enter(Phase::read);
  return {path, wanted, run.reading()};
}

Cases read_cases(Run& run, const io::DataTable& table, const Models& models, io::Missing missing, Targets targets) {
  run.enter(Phase::prepare);
  Predictors all;
  for (const io::StoredModel& model : models) {
    for (const io::Variable& predictor : model.predictors) {
      all.variables.push_back(predictor);
      all.columns.push_back(io::code_column(table, table.column(predictor.name, "the model"), predictor));
    }
  }
  const io::Variable& target = models[0].target;
  std::optional<io::CodedColumn> needed;
  if (targets == Targets::required) {
    needed = io::code_column(table, table.column(target.name, "the model's target"), target);
    if (!target.levels.empty() && missing != io::Missing::refuse) std::ranges::replace(needed->codes, -1, NAN);
  }
  Cases cases;
  cases.rows = usable_rows(run, table, all, needed ? &*needed : nullptr, missing);
  if (targets != Targets::ignored) cases.targets = targets_of(table, target, cases.rows, missing);
  mark_novel(run, table, all, cases);
  auto first = std::make_move_iterator(all.columns.begin());
  for (const io::StoredModel& model : models) {
    cases.inputs.push_back(io::encode(model.predictors, {first, first + std::ssize(model.predictors)}, cases.rows));
    first += std::ssize(model.predictors);
  }
  return cases;
}

}  // namespace incerta::cli
