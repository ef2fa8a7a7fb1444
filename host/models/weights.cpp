#include "kernels/models/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/models/model_set.hpp"
#include "kernels/core/reduce.hpp"

namespace incerta::inline models {
namespace {

struct CheckedScores {
  Array<double, 2> relative;
  Array<double> best;

  CheckedScores(Context& ctx, const Input<2>& log_predictive, Index models) {
    const Index points = log_predictive.shape[1];
    require_between("the number of models", models, 1, most_models);
    require_input(ctx, "log_predictive", log_predictive, {models, points});
    require(points > 0, "there are no points: the second axis is empty");
    relative = Array<double, 2>(ctx, {points, models});
    best = Array<double>(ctx, {points});
    const FaultCheck check(ctx, Checks::immediate);
    dispatch(ctx, [&](auto backend) {
      for_each_index(
          backend, points,
          RelativeScores{
              .log_predictive = log_predictive, .relative = relative, .best = best.data, .faults = check.sink(points)});
    });
    check.verify();
  }
};

std::vector<double> pseudo_bma_weights(Context& ctx, const View<const double, 2>& relative) {
  const Array<double> sums(ctx, {relative.shape[1]});
  dispatch(ctx, [&](auto backend) {
    for (Index model = 0; model < sums.size(); ++model)
      reduce_indices(backend, relative.shape[0], ModelScore{relative, model}, sums.data + model);
  });
  return softmax(download(ctx, sums));
}

std::vector<double> bootstrap_weights(Context& ctx, const View<const double, 2>& relative,
                                      const WeighOptions& options) {
  require_between("replicates", options.replicates, 1, 100'000);
  const auto& [points, models] = relative.shape.along;
  const Index replicates = round_up(options.replicates, 4);
  const Index most_chunks = std::max<Index>(1, (Index{1} << 21) / (replicates * (models + 1)));
  const Index chunk_points = std::max<Index>(256, ceil_div(points, most_chunks));
  const Array<double, 3> chunks(ctx, {ceil_div(points, chunk_points), replicates, models + 1});
  const BootstrapSums step{.relative = relative, .chunk_points = chunk_points, .seed = options.seed, .sums = chunks};
  dispatch(ctx, [&](auto backend) { for_each_index(backend, step.count(), step, 32); });

  const std::vector<double> sums = download(ctx, chunks);
  std::vector<double> weights(models);
  for (Index replicate = 0; replicate < options.replicates; ++replicate) {
    std::vector<double> elpds(models + 1);
    for (Index chunk = 0; chunk < chunks.shape[0]; ++chunk) {
      for (Index model = 0; model <= models; ++model) elpds[model] += sums[chunks.offset(chunk, replicate, model)];
    }
    const double scale = static_cast<double>(points) / elpds.back();
    elpds.pop_back();
    for (double& elpd : elpds) elpd *= scale;
    const std::vector<double> shares = softmax(elpds);
    std::transform(weights.begin(), weights.end(), shares.begin(), weights.begin(), std::plus());
  }
  return weights;
}

}  // namespace

ModelSet normalised(ModelSet models, Index count) {
  require(std::ssize(models.names) == count && std::ssize(models.weights) == count,
          "the model set needs a name and a weight for each of " + std::to_string(count) + " models");
  for (const double weight : models.weights) require_between("a model's weight", weight, 0, 1e290);
  const double total = std::accumulate(models.weights.begin(), models.weights.end(), 0.0);
  require(total > 0, "the models' weights sum to zero");
  for (double& weight : models.weights) weight /= total;
  return models;
}

std::vector<double> softmax(std::vector<double> logs) {
  const double top = std::ranges::max(logs);
  double total = 0;
  for (double& value : logs) {
    value = std::exp(value - top);
    total += value;
  }
  for (double& value : logs) value /= total;
  return logs;
}

}  // namespace incerta::inline models

namespace incerta {

ModelSet weigh_models(Context& ctx, std::vector<std::string> names, const Input<2>& log_predictive,
                      const WeighOptions& options) {
  require(options.weighting != Weighting::bma && options.weighting != Weighting::given,
          "that weighting does not come from predictions; for bma, call weigh_by_evidence");
  const Index count = std::ssize(names);
  const CheckedScores scores(ctx, log_predictive, count);
  std::vector<double> weights(count, 1);
  if (options.weighting == Weighting::stacking) weights = stacking_weights(ctx, scores.relative);
  if (options.weighting == Weighting::pseudo_bma) weights = pseudo_bma_weights(ctx, scores.relative);
  if (options.weighting == Weighting::bootstrap) weights = bootstrap_weights(ctx, scores.relative, options);
  return normalised({std::move(names), std::move(weights), options.weighting}, count);
}

ModelSet weigh_by_evidence(std::vector<std::string> names, const std::vector<double>& log_evidence,
                           const std::vector<double>& priors) {
  const Index count = std::ssize(log_evidence);
  ModelSet models =
      normalised({std::move(names), priors.empty() ? std::vector(count, 1.0) : priors, Weighting::bma}, count);
  for (Index model = 0; model < count; ++model) {
    require_between("a log marginal likelihood", log_evidence[model], -1e290, 1e290);
    models.weights[model] = std::log(models.weights[model]) + log_evidence[model];
  }
  models.weights = softmax(models.weights);
  return models;
}

double mixture_log_score(Context& ctx, const ModelSet& models, const Input<2>& log_predictive) {
  const ModelSet set = normalised(models, log_predictive.shape[0]);
  const CheckedScores scores(ctx, log_predictive, log_predictive.shape[0]);
  const Array<double> weights = upload(ctx, view(set.weights));
  const Array<double> sum(ctx, {1});
  dispatch(ctx, [&](auto backend) {
    reduce_indices(backend, scores.best.size(), MixtureScore{scores.relative, scores.best.data, weights.data},
                   sum.data);
  });
  return download(ctx, sum)[0];
}

}  // namespace incerta
