#include "host/report/report_plots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/io/file/refuse.hpp"
#include "host/report/svg_plot.hpp"

namespace incerta::io {
namespace {

using Values = Plot::Values;

// Some points of the prediction, each at a place across a plot.
struct Series {
  const SetPrediction& prediction;
  std::vector<Index> points;
  Values x;

  template <class Function>
  [[nodiscard]] Values of(const Function& function) const {
    Values values(points.size());
    std::ranges::transform(points, values.begin(), function);
    return values;
  }

  /// The sum of the uncertainty's parts before `part`.
  [[nodiscard]] double below(int part, Index point) const {
    const double parts[] = {prediction.aleatoric[point], prediction.epistemic[point], prediction.disagreement[point]};
    return std::accumulate(parts, parts + part, 0.0);
  }
  /// The lower (-1) or upper (1) edge of the band of two standard deviations, from the parts up to `part`.
  [[nodiscard]] Values edge(int part, double side) const {
    return of([&](Index point) { return prediction.means[point] + 2 * side * std::sqrt(below(part + 1, point)); });
  }
};

// Bands that run far off would flatten the rest, so the axis stops within reach of the predictions.
Axis target_axis(const std::string& name, const Series& series, const Values& data) {
  Values core = data;
  for (std::size_t i = 0; i < series.points.size(); ++i) core.push_back(series.prediction.means[series.points[i]]);
  Values totals = series.of([&](Index point) { return series.prediction.total[point]; });
  std::sort(totals.begin(), totals.end());
  const auto [low, high] = std::ranges::minmax(core);
  const double reach = std::max((high - low) / 2, 4 * std::sqrt(totals[totals.size() / 2]));
  const double least = std::clamp(std::ranges::min(series.edge(2, -1)), low - reach, low);
  const double greatest = std::clamp(std::ranges::max(series.edge(2, 1)), high, high + reach);
  return {name, least - (greatest - least) / 30, greatest + (greatest - least) / 30};
}

void draw_bands(Plot& plot, const Series& series) {
  constexpr const char* labels[] = {"noise", "+ ignorance", "+ disagreement"};
  for (int part = 2; part >= 0; --part)
    plot.band(series.x, series.edge(part, -1), series.edge(part, 1), {cause_colours[part], labels[part]});
  plot.line(series.x, series.of([&](Index point) { return series.prediction.means[point]; }), {"#222", "prediction"});
}

// Variances span decades, so they are shown as shares.
Plot stacked_parts(const Axis& x_axis, const Series& series, bool classes, double height) {
  const Values totals = series.of([&](Index point) { return series.prediction.total[point]; });
  Plot plot(x_axis,
            {classes ? "entropy, in nats" : "share of variance", 0, classes ? 1.05 * std::ranges::max(totals) : 1},
            height);
  const auto level = [&](int part) {
    return series.of(
        [&](Index point) { return series.below(part, point) / (classes ? 1 : series.prediction.total[point]); });
  };
  for (int part = 0; part < 3; ++part)
    plot.band(series.x, level(part), level(part + 1), {cause_colours[part], cause_words[part]});
  return plot;
}

void mark_training_range(Plot& plot, const ColumnResponse& response) {
  bool labelled = false;
  for (std::size_t i = 1; i < response.x.size(); ++i) {
    if (response.prediction.advice[i].outside == response.prediction.advice[i - 1].outside) continue;
    const double edge = (response.x[i - 1] + response.x[i]) / 2;
    constexpr double off_the_plot = 1e300;
    plot.line({edge, edge}, {-off_the_plot, off_the_plot}, {"#888", labelled ? "" : "training range"}, true);
    labelled = true;
  }
}

Plot class_probabilities(const Axis& x_axis, const Series& series, const Variable& target) {
  constexpr std::size_t most_lines = 6;
  const auto probabilities = [&](Index c) {
    return series.of([&](Index point) { return series.prediction.means[point * series.prediction.width + c]; });
  };
  std::vector<std::pair<double, Index>> peaks;
  peaks.reserve(series.prediction.width);
  for (Index c = 0; c < series.prediction.width; ++c) peaks.emplace_back(-std::ranges::max(probabilities(c)), c);
  std::sort(peaks.begin(), peaks.end());
  peaks.resize(std::min(peaks.size(), most_lines));
  std::sort(peaks.begin(), peaks.end(), [](auto a, auto b) { return a.second < b.second; });
  Plot plot(x_axis, {"probability", -0.02, 1.02}, 180);
  for (std::size_t i = 0; i < peaks.size(); ++i)
    plot.line(series.x, probabilities(peaks[i].second), {series_colour(i), target.levels[peaks[i].second]});
  return plot;
}

Plot banded_prediction(const Axis& x_axis, const Series& series, const Report& report, const ColumnResponse& response) {
  Plot plot(x_axis, target_axis(report.models[0].target.name, series, response.data_y), 300);
  draw_bands(plot, series);
  if (response.is_only_predictor) plot.dots(response.data_x, response.data_y, {"#222", "data"}, 1.7);
  const std::vector<std::string>& names = report.comparison.set.names;
  for (std::size_t model = 0; model < names.size() && names.size() > 1; ++model) {
    const Values own =
        series.of([&](Index point) { return response.prediction.own_means[model * response.x.size() + point]; });
    plot.line(series.x, own, {series_colour(model), names[model]}, true);
  }
  return plot;
}

}  // namespace

std::array<std::string, 2> response_plots(const Report& report, const ColumnResponse& response) {
  const Variable& target = report.models[0].target;
  const bool classes = !target.levels.empty();
  Series series{response.prediction, std::vector<Index>(response.x.size()), response.x};
  std::iota(series.points.begin(), series.points.end(), 0);
  const Axis x_axis{response.column, response.x.front(), response.x.back()};
  Plot above =
      classes ? class_probabilities(x_axis, series, target) : banded_prediction(x_axis, series, report, response);
  Plot parts = stacked_parts(x_axis, series, classes, 110);
  mark_training_range(above, response);
  mark_training_range(parts, response);
  return {above.svg(), parts.svg()};
}

std::string points_plot(const Report& report, Index count) {
  const SetPrediction& prediction = report.prediction;
  const bool classes = !report.models[0].target.levels.empty();
  const Values& key = classes ? prediction.total : prediction.means;
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return key[a] < key[b]; });
  // Each point is a step of its own, so that no line suggests values between them.
  Series series{prediction, {}, {}};
  for (Index rank = 0; rank < 2 * count; ++rank) {
    series.points.push_back(order[rank / 2]);
    series.x.push_back(std::ceil(static_cast<double>(rank) / 2) + 0.5);
  }
  const Axis x_axis{classes ? "points, from the surest" : "points, from the lowest prediction", 0.5, series.x.back()};
  if (classes) return stacked_parts(x_axis, series, true, 180).svg();
  Plot plot(x_axis, target_axis(report.models[0].target.name, series, {}));
  draw_bands(plot, series);
  return plot.svg();
}

void require_made(const Report& report) {
  if (report.models.empty() || report.prediction.points() == 0) refuse_option("report", "is empty");
}

std::string report_svg(const Report& report) {
  require_made(report);
  return report.responses.empty() ? points_plot(report, std::min(report.points.size(), most_points_shown))
                                  : response_plots(report, report.responses[0])[0];
}

}  // namespace incerta::io
