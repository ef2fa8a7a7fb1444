#include <algorithm>
#include <numeric>

#include "host/core/arguments.hpp"
#include "host/core/tiles.hpp"
#include "host/models/cases.hpp"
#include "incerta/comparison.hpp"

namespace incerta {
namespace {

// The draws of all the models at some points, each weighted by its model's weight and by leaving the point out.
class PooledDraws {
 public:
  PooledDraws(Context& ctx, const Fold& fold, const Cases& cases, Range points, const std::vector<double>& shares) {
    const Index classes = classes_of(fold.posteriors[0]);
    Index draws = 0;
    for (std::size_t i = 0; i < shares.size(); ++i) draws += shares[i] > 0 ? fold.posteriors[i].draws() : 0;
    means_ = Array<double, 3>(ctx, {draws, points.count, std::max<Index>(1, classes)});
    variances_ = Array<double, 2>(ctx, {draws, points.count});
    const OnDevice<1> targets(ctx, rows_of(view(cases.targets), points));
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (shares[i] == 0) continue;
      const NetworkPosterior& posterior = fold.posteriors[i];
      const Range own{std::ssize(weights_) / points.count, posterior.draws()};
      const Array<double, 2> log_likelihood(ctx, {own.count, points.count});
      predict(ctx, posterior, *OnDevice<2>(ctx, rows_of(cases.inputs_of(i), points)),
              {.draw_means = rows_of(means_, own),
               .draw_variances = classes > 0 ? Output<2>() : rows_of(variances_, own),
               .log_likelihood = log_likelihood},
              *targets);
      if (fold.held_out) {
        weights_.insert(weights_.end(), log_likelihood.size(), shares[i] / static_cast<double>(own.count));
        continue;
      }
      const Array<double, 2> left_out(ctx, log_likelihood.shape);
      leave_one_out(ctx, log_likelihood, {.weights = left_out});
      for (const double weight : download(ctx, left_out)) weights_.push_back(shares[i] * weight);
    }
  }

  /// Appends the mixture's probabilities [points, classes].
  void append_probabilities(Context& ctx, std::vector<double>& all) const {
    const std::vector<double> each = download(ctx, means_);
    const Index plane = means_.strides[0];
    const Index first = std::ssize(all);
    all.resize(first + plane);
    for (Index at = 0; at < means_.size(); ++at) all[first + at % plane] += weights_[at / means_.shape[2]] * each[at];
  }

  [[nodiscard]] ForecastCalibration measure(Context& ctx, const View<const double>& targets) const {
    const OnDevice<2> weights(ctx, View<const double, 2>(weights_.data(), variances_.shape));
    const Forecast forecast{.draws = {.mean = as_matrix(means_), .variance = variances_}, .weights = *weights};
    return measure_calibration(ctx, forecast, *OnDevice<1>(ctx, targets), {}, reliability_levels());
  }

 private:
  Array<double, 3> means_;
  Array<double, 2> variances_;
  /// [draws, points]
  std::vector<double> weights_;
};

}  // namespace

ReliabilityCurve reliability_of(const SetCalibration& calibration) {
  require(calibration.of_classes || calibration.of_numbers, "the calibration has no scores");
  return calibration.of_classes ? reliability_of(*calibration.of_classes)
                                : reliability_of(calibration.of_numbers.value());
}

SetCalibration calibrate_set(Context& ctx, const std::vector<Fold>& folds, const std::vector<double>& weights) {
  constexpr Index most_points = 2000;
  require(!folds.empty() && !weights.empty(), "there are no folds or no models");
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  require(std::ranges::min(weights) >= 0 && total > 0, "the weights cannot be negative, or sum to zero");
  std::vector<double> shares = weights;
  for (double& share : shares) share /= total;

  Index classes = 0;
  ForecastCalibration of_numbers;
  std::vector<double> probabilities;
  std::vector<Index> labels;
  for (const Fold& fold : folds) {
    require(fold.posteriors.size() == weights.size(), "there must be a weight for each model");
    require(!fold.cases.targets.empty(), "the cases need targets");
    classes = classes_of(fold.posteriors[0]);
    Index values_per_point = 0;
    for (const NetworkPosterior& posterior : fold.posteriors) values_per_point += posterior.draws() * (classes + 4);
    const Cases cases = fold.cases.thinned(most_points);
    for_each_tile(cases.size(), 2 * values_per_tile / values_per_point, {}, [&](Range points) {
      const PooledDraws draws(ctx, fold, cases, points, shares);
      if (classes > 0) return draws.append_probabilities(ctx, probabilities);
      of_numbers.merge(draws.measure(ctx, rows_of(view(cases.targets), points)));
    });
    for (Index point = 0; point < cases.size() && classes > 0; ++point)
      labels.push_back(static_cast<Index>(cases.targets[point]));
  }
  if (classes == 0)
    return {.points = of_numbers.points, .of_numbers = of_numbers, .correction = of_numbers.variance_scale()};

  const OnDevice<2> mean(ctx, view(probabilities, {std::ssize(labels), classes}));
  const OnDevice<1> truth = on_device(ctx, labels);
  return {.points = std::ssize(labels),
          .of_classes = measure_calibration(ctx, *mean, *truth, {.bins = 10}),
          .correction = fit_temperature(ctx, *mean, *truth)};
}

}  // namespace incerta
