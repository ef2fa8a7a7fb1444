#include <algorithm>
#include <numeric>

#include "host/core/arguments.hpp"
#include "host/core/host_copies.hpp"
#include "incerta/calibration.hpp"

namespace incerta {

std::vector<double> reliability_levels() { return {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99}; }

double ForecastCalibration::coverage_at(double level) const {
  const auto found = std::ranges::find(levels, level);
  require(found != levels.end(), "coverage was not measured at that level");
  return coverage()[found - levels.begin()];
}

ReliabilityCurve reliability_of(const Calibration& calibration) {
  ReliabilityCurve curve{.predicted_name = "confidence", .observed_name = "accuracy"};
  for (const Calibration::Bin& bin : calibration.bins) {
    if (bin.points == 0) continue;
    curve.predicted.push_back(bin.confidence_sum / static_cast<double>(bin.points));
    curve.observed.push_back(static_cast<double>(bin.correct) / static_cast<double>(bin.points));
    curve.points.push_back(bin.points);
  }
  return curve;
}

ReliabilityCurve reliability_of(const ForecastCalibration& calibration) {
  return {.predicted_name = "interval",
          .observed_name = "coverage",
          .predicted = calibration.levels,
          .observed = calibration.coverage(),
          .points = std::vector<Index>(calibration.levels.size(), calibration.points)};
}

ClassRecalibration recalibrate(Context& ctx, const Input<2>& probabilities, const Input<1>& labels,
                               const RecalibrationOptions& options) {
  ClassRecalibration result;
  result.given = measure_calibration(ctx, probabilities, labels, {options.bins});
  result.threshold = conformal_threshold(ctx, probabilities, labels, options.coverage);
  result.temperature = fit_temperature(ctx, probabilities, labels);
  {
    const Array<double, 2> scaled(ctx, probabilities.shape);
    apply_temperature(ctx, probabilities, result.temperature, scaled);
    result.scaled = measure_calibration(ctx, scaled, labels, {options.bins});
  }

  const Index points = probabilities.shape[0];
  const Index classes = probabilities.shape[1];
  const OnHost given = OnHost::reals(ctx, probabilities);
  const OnHost truth = OnHost::integers(ctx, labels);
  std::vector<double> row(classes);
  std::vector<double> error_probabilities;
  std::vector<double> errors;
  for (Index point = 0; point < points; ++point) {
    for (Index c = 0; c < classes; ++c) row[c] = load_real(given.matrix(), point, c);
    const auto likeliest = std::ranges::max_element(row);
    // Summing the other classes keeps the digits that 1 - p would lose.
    error_probabilities.push_back(
        std::accumulate(row.begin(), likeliest, std::accumulate(likeliest + 1, row.end(), 0.0)));
    errors.push_back(likeliest - row.begin() == load_integer(truth.vector(), point) ? 0 : 1);
    const Index members = std::ranges::count_if(row, [&](double p) { return p >= result.threshold; });
    result.mean_set_size += static_cast<double>(std::max<Index>(1, members)) / static_cast<double>(points);
  }
  result.risk = risk_coverage(ctx, *on_device(ctx, error_probabilities), *on_device(ctx, errors));
  return result;
}

}  // namespace incerta
