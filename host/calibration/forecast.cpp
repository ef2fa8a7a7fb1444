#include "kernels/calibration/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "host/calibration/checks.hpp"
#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/host_copies.hpp"
#include "host/core/overlap.hpp"
#include "kernels/core/transpose.hpp"

namespace incerta {
namespace {

// Finds the normal quantile by bisection.
QuantileLevel level_at(double probability) {
  require_between("a quantile's level", probability, 1e-15, 1 - 1e-15);
  const double tail = std::min(probability, 1 - probability);
  constexpr double unit = 0x1p-50;
  const auto is_below_quantile = [&](Index units) {
    return std::erfc(static_cast<double>(units) * unit / std::numbers::sqrt2) / 2 > tail;
  };
  return {probability, std::copysign(static_cast<double>(first_failing(Index{1} << 54, is_below_quantile)) * unit,
                                     probability - 0.5)};
}

void run_forecast_request(Context& ctx, const Forecast& forecast, const std::vector<double>& probabilities,
                          ForecastRequest request) {
  const Predictions& given = forecast.draws;
  const Index draws = given.mean.shape[0];
  const Index points = given.mean.shape[1];
  require_input(ctx, "mean", given.mean, given.mean.shape);
  require_between("the number of draws", draws, 1, 1 << 30);
  require(points == 0 || given.variance.given() != given.log_variance.given(),
          "a forecast needs either a variance or a log variance");
  const Input<2>& noise = given.log_variance.given() ? given.log_variance : given.variance;
  require_input(ctx, "the variance", noise, given.mean.shape);
  Input<2> weights = forecast.weights;
  if (weights.shape[1] == 1) {
    weights.shape[1] = points;
    weights.strides[1] = 0;
  }
  require_optional_input(ctx, "weights", weights, given.mean.shape);
  require_between("variance_scale", forecast.variance_scale, 1e-100, 1e100);

  std::vector<QuantileLevel> levels(probabilities.size());
  std::ranges::transform(probabilities, levels.begin(), level_at);
  const Array<QuantileLevel> on_device = upload(ctx, view(levels));
  request.levels = on_device;
  const FaultCheck check(ctx, Checks::immediate);
  const Index tile_points = columns_per_tile(ctx.backend(), ForecastTile::rows * draws);
  for_each_batch(ctx, ceil_div(points, tile_points), [&](Context& worker, Index tile) {
    const Range part = piece_of(points, tile_points, tile);
    dispatch(worker, [&](auto backend) {
      Scratch::Frame frame(backend.scratch);
      auto* values = frame.take<double>(ForecastTile::rows * part.count * draws);
      double* next = values;
      for (const Input<2>& plane : {given.mean, noise, weights}) {
        if (plane.given()) transpose(backend, plane.slice(1, part.first, part.count), next);
        next += part.count * draws;
      }
      evaluate_forecasts(backend, {.first_point = part.first,
                                   .points = part.count,
                                   .draws = static_cast<int>(draws),
                                   .values = values,
                                   .log_variances = given.log_variance.given(),
                                   .weighted = weights.given(),
                                   .sd_scale = std::sqrt(forecast.variance_scale),
                                   .request = request,
                                   .faults = check.sink(points)});
    });
  });
  check.verify();
}

}  // namespace

void forecast_quantiles(Context& ctx, const Forecast& forecast, const std::vector<double>& levels,
                        const Output<2>& quantiles) {
  require_result(ctx, "quantiles", quantiles, {forecast.draws.mean.shape[1], std::ssize(levels)});
  run_forecast_request(ctx, forecast, levels, {.quantiles = quantiles});
}

void decide(Context& ctx, const Forecast& forecast, const Loss& loss, const Output<1>& actions,
            const DecisionValues& values) {
  const Index points = forecast.draws.mean.shape[1];
  require_output(ctx, "actions", actions, {points});
  require_values(ctx, values, points, {"actions", actions});
  if (loss.kind == Loss::Kind::squared)
    return run_forecast_request(ctx, forecast, {}, {.values = values, .scores{.mean = actions}});
  const Output<2> column(actions.data, actions.type, {{points, 1}, {actions.strides[0], 1}, actions.device});
  run_forecast_request(ctx, forecast, {loss.kind == Loss::Kind::pinball ? loss.quantile : 0.5},
                       {.quantiles = column, .loss = loss.kind, .values = values});
}

ForecastCalibration measure_calibration(Context& ctx, const Forecast& forecast, const Input<1>& targets,
                                        const ForecastScores& scores, const std::vector<double>& levels) {
  const Index points = forecast.draws.mean.shape[1];
  require_numbers(ctx, "targets", targets, points);
  for (const double level : levels) require_between("an interval's level", level, 0, 1);
  const Output<1> wanted[] = {scores.mean, scores.variance, scores.pit, scores.crps, scores.log_predictive};
  for (const Output<1>& output : wanted) require_output(ctx, "a score", output, {points});
  require_apart({{"mean", scores.mean},
                 {"variance", scores.variance},
                 {"pit", scores.pit},
                 {"crps", scores.crps},
                 {"log_predictive", scores.log_predictive}});
  const Array<double> all(ctx, {std::ssize(wanted) * points});
  const auto row = [&](Index i) { return all.slice(0, i * points, points); };
  run_forecast_request(
      ctx, forecast, {},
      {.targets = targets,
       .scores{.mean = row(0), .variance = row(1), .pit = row(2), .crps = row(3), .log_predictive = row(4)}});

  std::vector<double> rows[std::size(wanted)];
  for (Index i = 0; i < std::ssize(wanted); ++i) {
    rows[i] = download(ctx, row(i));
    if (wanted[i].given()) write_output(ctx, rows[i], wanted[i]);
  }
  const auto& [mean, variance, pit, crps, log_predictive] = rows;
  const OnHost truth = OnHost::numbers(ctx, targets);
  ForecastCalibration calibration{.points = points, .levels = levels, .covered = std::vector<Index>(levels.size())};
  for (Index point = 0; point < points; ++point) {
    const double squared_error = std::pow(load_number(truth.vector(), point) - mean[point], 2);
    calibration.crps_sum += crps[point];
    calibration.nll_sum -= log_predictive[point];
    calibration.squared_error_sum += squared_error;
    calibration.squared_z_sum += squared_error / variance[point];
    for (std::size_t j = 0; j < levels.size(); ++j)
      calibration.covered[j] += std::fabs(2 * pit[point] - 1) <= levels[j] ? 1 : 0;
  }
  return calibration;
}

void ForecastCalibration::merge(const ForecastCalibration& other) {
  if (other.points == 0) return;
  if (points == 0) {
    levels = other.levels;
    covered.assign(levels.size(), 0);
  }
  require(levels == other.levels, "calibrations with different levels cannot merge");
  points += other.points;
  std::transform(covered.begin(), covered.end(), other.covered.begin(), covered.begin(), std::plus());
  crps_sum += other.crps_sum;
  nll_sum += other.nll_sum;
  squared_error_sum += other.squared_error_sum;
  squared_z_sum += other.squared_z_sum;
}

std::vector<double> ForecastCalibration::coverage() const {
  std::vector<double> shares(covered.begin(), covered.end());
  for (double& share : shares) share /= static_cast<double>(points);
  return shares;
}

double ForecastCalibration::crps() const { return crps_sum / static_cast<double>(points); }
double ForecastCalibration::nll() const { return nll_sum / static_cast<double>(points); }
double ForecastCalibration::rmse() const { return std::sqrt(squared_error_sum / static_cast<double>(points)); }
double ForecastCalibration::variance_scale() const { return squared_z_sum / static_cast<double>(points); }

}  // namespace incerta
