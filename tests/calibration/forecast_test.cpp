#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/every_target.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Forecasts);

// One point's mixture, with the textbook formulas.
struct PlainMixture {
  std::vector<double> means, variances, weights;

  template <class Function>
  [[nodiscard]] double mean_of(const Function& function) const {
    double sum = 0;
    for (std::size_t i = 0; i < means.size(); ++i) sum += weights[i] * function(means[i], variances[i]);
    return sum / std::accumulate(weights.begin(), weights.end(), 0.0);
  }
  [[nodiscard]] double cdf(double x) const {
    return mean_of([=](double mean, double variance) { return std::erfc((mean - x) / std::sqrt(2 * variance)) / 2; });
  }
  /// The mean absolute difference from a Gaussian with mean `x` and variance `spread`.
  [[nodiscard]] double distance(double x, double spread = 0) const {
    return mean_of([=](double mean, double variance) {
      const double z = (mean - x) / std::sqrt(2 * (variance + spread));
      return (mean - x) * std::erf(z) + std::sqrt(2 * (variance + spread) / M_PI) * std::exp(-z * z);
    });
  }
  [[nodiscard]] double crps(double y) const {
    return distance(y) - mean_of([&](double mean, double variance) { return distance(mean, variance); }) / 2;
  }
};

TEST_P(Forecasts, ScoresQuantilesAndLossesMatchTheClosedForms) {
  for_generated_cases([&] {
    const Index draws = any_between(1, 400);
    PlainMixture plain{
        normals<double>(draws, any_seed(), std::pow(10, any_between(-2, 2))), {}, normals<double>(draws, any_seed())};
    const std::vector<double> logs = normals<double>(draws, any_seed(), static_cast<double>(any_between(0, 4)));
    for (const double log : logs) plain.variances.push_back(std::exp(log));
    for (double& weight : plain.weights) weight *= weight;
    const auto means = put(plain.means, {draws, 1});
    const auto noise = put(logs, {draws, 1});
    const auto weights = put(plain.weights, {draws, 1});
    const Forecast forecast{{.mean = means, .log_variance = noise}, weights};
    const double y = plain.means[0] + 0.3;
    const double mean = plain.mean_of([](double own, double /*variance*/) { return own; });
    const double variance = plain.mean_of([=](double own, double spread) { return spread + std::pow(own - mean, 2); });
    const double density = plain.mean_of([=](double own, double spread) {
      return std::exp(-std::pow(y - own, 2) / spread / 2) / std::sqrt(2 * M_PI * spread);
    });

    const Array<double> out(ctx, {4});
    const auto slot = [&](Index i) { return out.slice(0, i, 1); };
    const ForecastCalibration got =
        measure_calibration(ctx, forecast, put<double>({y}),
                            {.mean = slot(0), .variance = slot(1), .pit = slot(2), .log_predictive = slot(3)});
    expect_close(get(out), {mean, variance, plain.cdf(y), std::log(density)}, 1e-9, 1e-11);
    expect_close({got.crps(), got.variance_scale()}, {plain.crps(y), std::pow(y - mean, 2) / variance}, 2e-5);

    const double level = std::pow(0.5, any_between(1, 20));
    forecast_quantiles(ctx, forecast, {level, 1 - level}, View<double, 2>(out.data, {1, 2}, ctx.device()));
    expect_close({plain.cdf(get(out)[0]), 1 - plain.cdf(get(out)[1])}, {level, level}, 1e-8);
    decide(ctx, forecast, {Loss::Kind::pinball, 0.8}, slot(0), {slot(1)});
    const double action = get(out)[0];
    expect_close({plain.cdf(action), get(out)[1]}, {0.8, plain.distance(action) / 2 + 0.3 * (mean - action)}, 1e-8);
  });
}

TEST_P(Forecasts, AStandardNormalHasItsPublishedValues) {
  const auto means = put<float>({5, 5}, {1, 2});
  const auto variances = put<float>({0.25, 0.25}, {1, 2});
  const Forecast forecast{{means, variances}, {}, 4};
  const ForecastCalibration got = measure_calibration(ctx, forecast, put<int>({5, 7}), {}, {0.95, 0.96});
  expect_close({got.crps(), got.nll(), got.rmse(), got.variance_scale()},
               {(0.233695 + 1.452792) / 2, 1.918939, std::sqrt(2), 2}, 1e-6);
  EXPECT_EQ(got.coverage(), (std::vector{0.5, 1.0}));
  const Array<double> out(ctx, {6});
  decide(ctx, forecast, {Loss::Kind::absolute}, out.slice(0, 0, 2),
         {.expected_loss = out.slice(0, 2, 2), .value_of_data = out.slice(0, 4, 2)});
  expect_close(get(out), {5, 5, 0.7978846, 0.7978846, 0, 0}, 1e-7, 1e-12);
}

TEST_P(Forecasts, DrawsWithoutNoiseAreASampleAndDataWouldRemoveAllTheLoss) {
  const auto means = put<double>({1, 2, 10}, {3, 1});
  const auto variances = put<double>({0, 0, 0}, {3, 1});
  const Forecast forecast{{means, variances}};
  const Array<double> out(ctx, {3});
  decide(ctx, forecast, {Loss::Kind::absolute}, out.slice(0, 0, 1),
         {.expected_loss = out.slice(0, 1, 1), .value_of_data = out.slice(0, 2, 1)});
  expect_close(get(out), {2, 3, 3}, 1e-12);
  decide(ctx, forecast, {}, out.slice(0, 0, 1),
         {.value_of_information = out.slice(0, 1, 1), .value_of_data = out.slice(0, 2, 1)});
  expect_close(get(out), {13.0 / 3, 146.0 / 9, 146.0 / 9}, 1e-12);
  EXPECT_NEAR(measure_calibration(ctx, forecast, put<double>({3})).crps(), 10.0 / 3 - 2, 1e-12);
}

TEST_P(Forecasts, BadInputIsNamedByPlace) {
  const auto good = put<float>({1, 1, 1, 1}, {2, 2});
  const auto negative = put<float>({1, 1, -1, 1}, {2, 2});
  const auto y = put<float>({0, 0});
  EXPECT_THAT(error_of([&] { measure_calibration(ctx, {{good, negative}}, y); }), HasSubstr("at draw 1, point 0"));
  EXPECT_THAT(error_of([&] {
                measure_calibration(ctx, {{good, good}, negative}, y);
              }),
              HasSubstr("weight is negative"));
  EXPECT_THAT(error_of([&] { measure_calibration(ctx, {{good, good}}, put<float>({0, NAN})); }), HasSubstr("point 1"));
  EXPECT_THAT(error_of([&] { measure_calibration(ctx, {{good}}, y); }), HasSubstr("needs either"));
}

}  // namespace
}  // namespace incerta::test
