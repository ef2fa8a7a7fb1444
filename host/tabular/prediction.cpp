#include <algorithm>
#include <cmath>
#include <map>

#include "host/io/file/refuse.hpp"
#include "host/tabular/cases.hpp"
#include "incerta/io/npy.hpp"
#include "incerta/io/text.hpp"

namespace incerta::io {
namespace {

void require_exportable(const Models& models, const Cases& cases, const DrawExports& exports) {
  const bool takes_draws = exports.draws || exports.variances || exports.log_likelihood || exports.weights;
  if (models.size() > 1 && takes_draws) refuse_usage("draws are exported one model at a time");
  const Variable& target = models.at(0).target;
  if (exports.weights && !models[0].posterior.embeddings.empty())
    refuse_option("exports.weights", "cannot hold a model's embeddings; fit it without any");
  if (exports.variances && !target.levels.empty()) refuse_option("exports.variances", "is for regression");
  const bool has_every_target =
      !cases.targets.empty() && std::ranges::none_of(cases.targets, [](double value) { return std::isnan(value); });
  if ((exports.targets || exports.log_likelihood) && !has_every_target) {
    refuse_option(exports.targets ? "exports.targets" : "exports.log_likelihood", "needs the target, {}, in every row",
                  shown(target.name));
  }
}

std::vector<ColumnImportance> as_shares(std::vector<ColumnImportance> columns) {
  double total = 1e-300;  // Keeps the shares at 0 if no column matters.
  for (const ColumnImportance& column : columns) total += column.share;
  for (ColumnImportance& column : columns) column.share /= total;
  std::ranges::stable_sort(columns, std::greater(), &ColumnImportance::share);
  return columns;
}

// Each target statistic is shuffled by itself, and counts half for each of its two columns.
std::vector<double> importance_of(Context& ctx, const StoredModel& model, const View<const double, 2>& inputs) {
  const std::vector<InputGroup> whole = input_groups(model.predictors);
  std::vector<InputGroup> groups;
  std::vector<std::array<Index, 2>> columns;
  for (Index j = 0; j < std::ssize(whole); ++j) {
    groups.push_back(whole[j].is_level ? InputGroup{.inputs = 1, .is_level = true} : whole[j]);
    columns.push_back({j, j});
    for (const TargetStatistics& statistics : model.predictors[j].statistics) {
      groups.push_back({.inputs = TargetStatistics::inputs, .is_level = true});
      columns.push_back({j, statistics.partner});
    }
  }
  const std::vector<double> of_groups = permutation_importance(ctx, model.posterior, inputs, {.groups = groups});
  std::vector<double> of_columns(whole.size());
  for (std::size_t k = 0; k < groups.size(); ++k) {
    for (const Index j : columns[k]) of_columns[j] += of_groups[k] / 2;
  }
  return of_columns;
}

}  // namespace

SetPrediction predict(Context& ctx, const StoredModel& model, const std::string& table, const CaseOptions& options,
                      const ReadOptions& reading) {
  return predict_set(ctx, {model.posterior}, weigh_as_given({"model"}),
                     read_cases_for(table, {&model}, options, reading));
}

SetPrediction predict(Context& ctx, const Models& models, const ModelSet& set, const TableCases& cases,
                      const DrawExports& exports) {
  require_read_for(models, cases);
  require_exportable(models, cases, exports);
  const NetworkPosterior& posterior = models[0].posterior;
  const std::vector<std::string>& classes = models[0].target.levels;
  const Index points = cases.size();
  const Index draws = posterior.draws();
  const Index width = std::max<Index>(1, std::ssize(classes));
  const Index planes = (exports.draws ? width : 0) + (exports.variances ? 1 : 0) + (exports.log_likelihood ? 1 : 0);
  if (2.0 * sizeof(double) * static_cast<double>(planes * draws * points) > available_host_memory()) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("{} draws of {} rows do not fit in memory; export fewer rows at a time", draws, points));
  }
  const auto means = exports.draws ? Array<double, 3>(ctx, {draws, points, width}) : Array<double, 3>();
  const auto variances = exports.variances ? Array<double, 2>(ctx, {draws, points}) : Array<double, 2>();
  const auto likelihoods = exports.log_likelihood ? Array<double, 2>(ctx, {draws, points}) : Array<double, 2>();
  SetPrediction prediction =
      predict_set(ctx, posteriors_of(models), set, cases,
                  {.draw_means = means, .draw_variances = variances, .log_likelihood = likelihoods});

  const auto write = [](OutputFile* file, const auto& values, const std::vector<Index>& shape,
                        const std::vector<std::string>& names = {}) {
    if (file != nullptr) write_npy(*file, view(values), shape, names);
  };
  write(exports.draws, download(ctx, means),
        classes.empty() ? std::vector{draws, points} : std::vector{draws, points, width}, classes);
  write(exports.variances, download(ctx, variances), {draws, points});
  write(exports.log_likelihood, download(ctx, likelihoods), {draws, points});
  write(exports.targets, cases.targets, {points}, classes);
  write(exports.weights, posterior.weights, {draws, posterior.network.parameter_count()});
  return prediction;
}

Job prediction_job(const Models& models, const Cases& cases) {
  double weights = 0;
  for (const StoredModel& model : models) weights += static_cast<double>(model.posterior.weights.size());
  return {JobKind::prediction, weights * static_cast<double>(cases.size())};
}

std::vector<ColumnImportance> column_importance(Context& ctx, const StoredModel& model, const EncodedTable& data) {
  if (input_names(data.predictors) != input_names(model.predictors))
    refuse_option("data", "does not have the model's columns, in its order");
  std::vector<ColumnImportance> columns;
  for (const double amount : importance_of(ctx, model, data.inputs_view()))
    columns.push_back({model.predictors[columns.size()].name, amount});
  return as_shares(std::move(columns));
}

std::vector<ColumnImportance> column_importance(Context& ctx, const Models& models, const ModelSet& set,
                                                const TableCases& cases) {
  require_read_for(models, cases);
  if (set.weights.size() != models.size()) refuse_option("set", "needs a weight for each model");
  std::map<std::string, double> sums;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const std::vector<double> own = importance_of(ctx, models[i], cases.inputs_of(i));
    for (std::size_t j = 0; j < own.size(); ++j) sums[models[i].predictors[j].name] += set.weights[i] * own[j];
  }
  std::vector<ColumnImportance> columns;
  columns.reserve(sums.size());
  for (const auto& [name, amount] : sums) columns.push_back({name, amount});
  return as_shares(std::move(columns));
}

}  // namespace incerta::io
