#include "incerta/set_prediction.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/arguments.hpp"
#include "host/models/cases.hpp"
#include "kernels/core/functions.hpp"

namespace incerta {
namespace {

PredictionScore score_against(const SetPrediction& prediction, const std::vector<double>& targets) {
  const bool has_classes = prediction.measure == Measure::entropy;
  Index points = 0;
  double log_likelihood = 0;
  double loss = 0;
  for (Index point = 0; point < std::ssize(targets); ++point) {
    if (std::isnan(targets[point])) continue;
    ++points;
    log_likelihood += prediction.log_predictive[point];
    const bool is_missed = static_cast<double>(prediction.likeliest(point)) != targets[point];
    loss += has_classes ? (is_missed ? 1 : 0) : std::pow(prediction.means[point] - targets[point], 2);
  }
  const auto count = static_cast<double>(points);
  return {.points = points,
          .accuracy = has_classes ? 1 - loss / count : not_a_number,
          .rmse = has_classes ? not_a_number : std::sqrt(loss / count),
          .nll = -log_likelihood / count};
}

}  // namespace

Index SetPrediction::likeliest(Index point) const {
  require_between("point", point, 0, std::ssize(means) / width - 1);
  const auto first = means.begin() + point * width;
  return std::max_element(first, first + width) - first;
}

double SetPrediction::mean(Index point) const { return means[point * width + likeliest(point)]; }

Index SetPrediction::points_dominated_by(Cause cause) const {
  return std::ranges::count_if(advice, [=](const Advice& one) { return one.cause == cause && !one.nearly_certain; });
}

Index SetPrediction::points_outside() const { return std::ranges::count(advice, true, &Advice::outside); }
Index SetPrediction::points_nearly_certain() const { return std::ranges::count(advice, true, &Advice::nearly_certain); }

std::vector<double> SetPrediction::distances_from(std::size_t model) const {
  const std::size_t size = means.size();
  require(model * size < own_means.size(), "there is no such model");
  std::vector<double> distances;
  for (std::size_t first = 0; first < own_means.size(); first += size) {
    double sum = 0;
    for (std::size_t at = 0; at < size; ++at) {
      const double gap = own_means[first + at] - own_means[model * size + at];
      sum += measure == Measure::entropy ? std::fabs(gap) / 2 : gap * gap / total[at];
    }
    const double average = sum / static_cast<double>(points());
    distances.push_back(measure == Measure::entropy ? average : std::sqrt(average));
  }
  return distances;
}

SetPrediction predict_set(Context& ctx, const Posteriors& posteriors, const ModelSet& set, const Cases& cases,
                          const PosteriorOutputs& each_draw) {
  require(!posteriors.empty() && posteriors.size() == set.weights.size(), "there must be a weight for each model");
  require(posteriors.size() == 1 ||
              !(each_draw.draw_means.given() || each_draw.draw_variances.given() || each_draw.log_likelihood.given()),
          "draws are given one model at a time");
  const Index points = cases.inputs_of(0).shape[0];
  const Index classes = classes_of(posteriors[0]);
  SetPrediction result;
  result.measure = classes > 0 ? Measure::entropy : Measure::variance;
  result.width = std::max<Index>(1, classes);

  std::vector<double> known = cases.targets;
  for (double& target : known) target = std::isnan(target) ? 0 : target;
  const OnDevice<1> targets = on_device(ctx, known);
  const ModelParts parts(ctx, result.measure, std::ssize(posteriors), points, result.width);
  const Array<double> out_of_range(ctx, {points});
  const Array<double> log_predictive(ctx, {std::ssize(known)});
  std::vector<double> outside(cases.novel.begin(), cases.novel.end());
  outside.resize(points);
  std::vector<LogSum> log_mixture(known.size());
  const double total_weight = std::accumulate(set.weights.begin(), set.weights.end(), 0.0);
  for (Index model = 0; model < std::ssize(posteriors); ++model) {
    require(classes_of(posteriors[model]) == classes, "the models must have the same classes");
    PosteriorOutputs outputs = parts.posterior_outputs(model);
    outputs.outside = out_of_range;
    outputs.draw_means = each_draw.draw_means;
    outputs.draw_variances = each_draw.draw_variances;
    outputs.log_likelihood = each_draw.log_likelihood;
    if (!known.empty()) outputs.log_predictive = log_predictive;
    predict(ctx, posteriors[model], *OnDevice<2>(ctx, cases.inputs_of(model)), outputs, *targets);
    std::ranges::transform(outside, download(ctx, out_of_range), outside.begin(), std::plus());
    const std::vector<double> densities = download(ctx, log_predictive);
    const double log_weight = std::log(set.weights[model] / total_weight);
    for (std::size_t i = 0; i < known.size(); ++i) log_mixture[i].add(log_weight + densities[i]);
  }

  const ThreeWaySplit split = parts.combine(ctx, set);
  result.means = download(ctx, split.mean);
  result.own_means = download(ctx, parts.means());
  result.total = download(ctx, split.total);
  result.aleatoric = download(ctx, split.aleatoric);
  result.epistemic = download(ctx, split.epistemic);
  result.disagreement = download(ctx, split.disagreement);
  result.unweighted_disagreement = download(ctx, split.unweighted_disagreement);
  result.advice = advise(ctx, split, *on_device(ctx, outside));
  for (std::size_t i = 0; i < known.size(); ++i)
    result.log_predictive.push_back(std::isnan(cases.targets[i]) ? not_a_number : log_mixture[i].value());
  result.score = score_against(result, cases.targets);
  return result;
}

}  // namespace incerta
