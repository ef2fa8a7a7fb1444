#include "python/src/shared.hpp"

namespace incerta::python {

INCERTA_FIELDS(Predictions, mean, variance, log_variance);
INCERTA_FIELDS(Forecast, draws, weights);
INCERTA_FIELDS(ForecastScores, pit, crps, log_predictive);
INCERTA_FIELDS(CalibrationOptions, bins);
INCERTA_FIELDS(ReliabilityCurve, predicted, observed, points);
INCERTA_FIELDS(RiskCoverage::Step, coverage, risk, threshold);
INCERTA_FIELDS(RiskCoverage, curve, area);
INCERTA_FIELDS(DecisionValues, expected_loss, value_of_information, value_of_data);
INCERTA_WORDS(Loss::Kind, squared, absolute, pinball);
INCERTA_FIELDS(Loss, kind, quantile);
INCERTA_FIELDS(SelectOptions, count, diverse, progress);
INCERTA_FIELDS(Pick, point, score, gain);

namespace {

auto score_classes(Context& ctx, const Input<2>& probabilities, const Input<1>& labels,
                   const CalibrationOptions& options) {
  const Calibration scores = measure_calibration(ctx, probabilities, labels, options);
  return std::tuple(scores.accuracy(), scores.ece(), scores.nll(), scores.brier(), reliability_of(scores));
}

auto score_forecast(Context& ctx, const Forecast& forecast, const Input<1>& targets, const ForecastScores& each,
                    const std::vector<double>& levels) {
  const ForecastCalibration scores = measure_calibration(ctx, forecast, targets, each, levels);
  return std::tuple(scores.rmse(), scores.nll(), scores.crps(), scores.variance_scale(), scores.coverage());
}

}  // namespace

void define_calibration(nb::module_& module) {
  define(module, "score_classes", score_classes);
  define(module, "score_forecast", score_forecast, {"", "", "", "levels"});
  define(module, "fit_temperature", fit_temperature);
  define(module, "apply_temperature", apply_temperature, {"", "temperature"});
  define(module, "forecast_quantiles", forecast_quantiles, {"", "levels"});
  define(module, "conformal_threshold", conformal_threshold, {"", "", "coverage"});
  define(module, "conformal_sets", conformal_sets, {"", "threshold"});
  define(module, "conformal_reach", conformal_reach, {"", "", "", "coverage"});
  define(module, "conformal_intervals", conformal_intervals, {"", "", "reach"});
  define(module, "risk_coverage", risk_coverage, {"", "", "steps"});
  define(module, "auroc", auroc);
  define(
      module, "decide_class",
      +[](Context& ctx, const Input<3>& draws, Scores scores, const Input<2>& losses, const View<std::int32_t>& actions,
          const DecisionValues& values) { decide(ctx, draws, scores, losses, actions, values); },
      {"", "scores"});
  define(
      module, "decide_number",
      +[](Context& ctx, const Forecast& forecast, const Loss& loss, const Output<1>& actions,
          const DecisionValues& values) { decide(ctx, forecast, loss, actions, values); });
  define(module, "select_by_entropy",
         +[](Context& ctx, const Input<3>& draws, Scores scores, const SelectOptions& options) {
           return select_points(ctx, draws, scores, options);
         },
         {"", "scores"});
  define(
      module, "select_by_variance", +[](Context& ctx, const Input<2>& means, const SelectOptions& options) {
        return select_points(ctx, means, options);
      });
}

}  // namespace incerta::python
