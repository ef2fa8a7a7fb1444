#include "host/report/responses.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "host/core/tiles.hpp"
#include "host/report/svg_plot.hpp"

namespace incerta::io {
namespace {

struct NumericColumn {
  std::string name;
  std::size_t model;
  Index input;
  ColumnScale range;
  double importance = 0;
};

std::optional<Index> numeric_input(const StoredModel& model, const std::string& name) {
  Index input = 0;
  for (const Variable& predictor : model.predictors) {
    if (predictor.name == name && predictor.levels.empty()) return input;
    input += predictor.inputs();
  }
  return std::nullopt;
}

// The columns that vary, and that no model takes as categories.
std::vector<NumericColumn> numeric_columns(const Models& models) {
  std::map<std::string, bool> is_skipped;
  for (const StoredModel& model : models) {
    for (const Variable& predictor : model.predictors) is_skipped[predictor.name] |= !predictor.levels.empty();
  }
  std::vector<NumericColumn> found;
  for (std::size_t i = 0; i < models.size(); ++i) {
    Index input = 0;
    for (const Variable& predictor : models[i].predictors) {
      const ColumnScale& range = models[i].posterior.inputs[input];
      if (range.least < range.greatest && !is_skipped[predictor.name]) {
        found.push_back({.name = predictor.name, .model = i, .input = input, .range = range});
        is_skipped[predictor.name] = true;
      }
      input += predictor.inputs();
    }
  }
  return found;
}

std::vector<NumericColumn> most_important(const Report& report) {
  constexpr std::size_t most_curves = 4;
  constexpr double least_share = 0.01;
  std::vector<NumericColumn> columns = numeric_columns(report.models);
  std::map<std::string, double> shares;
  for (const auto& [name, share] : report.importance) shares[name] = share;
  for (NumericColumn& column : columns) column.importance = shares.at(column.name);
  std::ranges::stable_sort(columns, std::greater(), &NumericColumn::importance);
  columns.resize(std::min(columns.size(), most_curves));
  while (columns.size() > 1 && columns.back().importance < least_share) columns.pop_back();
  return columns;
}

std::vector<double> grid_for(const NumericColumn& column, const Cases& points) {
  constexpr Index grid_points = 151;
  const ColumnScale& range = column.range;
  const double span = range.greatest - range.least;
  // An amount that was never negative probably cannot be.
  const double start = std::max(range.least - span / 4, range.least >= 0 ? 0 : -HUGE_VAL);
  const auto [low, high] = std::ranges::minmax(column_values(points.inputs_of(column.model), column.input));
  return evenly_spaced(std::clamp(low, range.least - 2 * span, start),
                       std::clamp(high, range.greatest + span / 4, range.greatest + 2 * span), grid_points);
}

}  // namespace

std::vector<ColumnResponse> main_responses(Context& ctx, const Report& report, const Cases& table) {
  const Models& models = report.models;
  constexpr Index most_rows = 1000;
  const Cases sample = table.thinned(most_rows);
  Cases typical{.rows = {0}, .inputs = {}};
  for (std::size_t i = 0; i < models.size(); ++i)
    typical.inputs.push_back(typical_inputs(sample.inputs_of(i), input_groups(models[i].predictors)));

  std::vector<ColumnResponse> responses;
  for (const NumericColumn& column : most_important(report)) {
    std::vector<std::optional<Index>> places;
    for (const StoredModel& model : models) places.push_back(numeric_input(model, column.name));
    ColumnResponse& response = responses.emplace_back();
    static_cast<ResponseCurve&>(response) = response_curve(ctx, posteriors_of(models), report.comparison.set, typical,
                                                           places, grid_for(column, report.points));
    response.column = column.name;
    response.model = column.model;
    response.input = column.input;
    response.is_only_predictor = std::ranges::all_of(models, [&](const StoredModel& model) {
      return model.predictors.size() == 1 && model.predictors[0].name == column.name;
    });
    if (!response.is_only_predictor) continue;
    response.data_x = column_values(sample.inputs_of(column.model), column.input);
    response.data_y = sample.targets;
  }
  return responses;
}

}  // namespace incerta::io
