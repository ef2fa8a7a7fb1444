#include "kernels/models/three_way.hpp"

#include <algorithm>
#include <array>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/host_copies.hpp"
#include "host/models/model_set.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

View<double> row_of(const View<double, 2>& table, Index model) {
  require_between("model", model, 0, table.shape[0] - 1);
  return {table.data + model * table.strides[0], {table.shape[1]}, table.device};
}

}  // namespace

ModelParts::ModelParts(Context& ctx, Measure measure, Index models, Index points, Index classes) : measure_(measure) {
  require_between("the number of models", models, 1, most_models);
  require(classes == 1 || (measure == Measure::entropy && classes > 1), "classes are one or more, and for entropy");
  aleatoric_ = Array<double, 2>(ctx, {models, points});
  epistemic_ = Array<double, 2>(ctx, {models, points});
  means_ = Array<double, 3>(ctx, {models, points, classes});
  dispatch(ctx, [&](auto backend) {
    const auto set_to_nan = [&](const auto& values) {
      set_bytes(backend, values.data, 0xFF, static_cast<std::size_t>(values.size()) * sizeof(double));
    };
    set_to_nan(aleatoric_);
    set_to_nan(epistemic_);
    set_to_nan(means_);
    wait(backend);
  });
}

PosteriorOutputs ModelParts::posterior_outputs(Index model) const {
  return {.aleatoric = row_of(aleatoric_, model),
          .epistemic = row_of(epistemic_, model),
          .mean = View<double, 2>(means_.slice(0, model, 1).data, {means_.shape[1], means_.shape[2]}, means_.device)};
}

EntropyOutputs ModelParts::entropy_outputs(Index model) const {
  require(measure_ == Measure::entropy, "these parts are variances");
  const PosteriorOutputs own = posterior_outputs(model);
  return {.aleatoric = own.aleatoric, .epistemic = own.epistemic, .mean = own.mean};
}

VarianceOutputs ModelParts::variance_outputs(Index model) const {
  require(measure_ == Measure::variance, "these parts are entropies");
  const View<double, 2> means(means_.data, aleatoric_.shape, means_.device);
  return {.aleatoric = row_of(aleatoric_, model), .epistemic = row_of(epistemic_, model), .mean = row_of(means, model)};
}

// The models' means are themselves draws, whose epistemic part is the disagreement.
ThreeWaySplit ModelParts::combine(Context& ctx, ModelSet models) const {
  const auto& [count, points, width] = means_.shape.along;
  const auto part = [&ctx, shape = Shape<1>{points}] { return Array<double>(ctx, shape); };
  ThreeWaySplit split{.models = normalised(std::move(models), count),
                      .measure = measure_,
                      .total = part(),
                      .aleatoric = part(),
                      .epistemic = part(),
                      .disagreement = part(),
                      .unweighted_disagreement = part(),
                      .mean = {ctx, {points, width}}};
  const Array<double> weights = upload(ctx, view(split.models.weights));
  try {
    if (measure_ == Measure::entropy) {
      decompose_entropy(ctx, means_, Scores::probabilities, {.epistemic = split.disagreement, .mean = split.mean},
                        {weights});
      decompose_entropy(ctx, means_, Scores::probabilities, {.epistemic = split.unweighted_disagreement});
    } else {
      const Predictions means{View<double, 2>(means_.data, aleatoric_.shape, means_.device)};
      const View<double> mean(split.mean.data, {points}, ctx.device());
      decompose_variance(ctx, means, {.epistemic = split.disagreement, .mean = mean}, {weights});
      decompose_variance(ctx, means, {.epistemic = split.unweighted_disagreement});
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_data || error.place().size() < 2) throw;
    throw Error(error.code(), "a mean was not written", {{"model", error.place()[0].index}, error.place()[1]});
  }
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, split.total.size(),
                   AddModelParts{.own_aleatoric = aleatoric_,
                                 .own_epistemic = epistemic_,
                                 .weights = weights.data,
                                 .disagreement = split.disagreement.data,
                                 .aleatoric = split.aleatoric.data,
                                 .epistemic = split.epistemic.data,
                                 .total = split.total.data});
  });
  ctx.check();
  return split;
}

std::vector<Advice> advise(Context& ctx, const ThreeWaySplit& split, const Input<1>& outside) {
  if (!is_left_out(outside)) require_numbers(ctx, "outside", outside, split.total.size());
  const OnHost host_outside = outside.given() ? OnHost::numbers(ctx, outside) : OnHost();
  const std::vector<double> noise = download(ctx, split.aleatoric);
  const std::vector<double> ignorance = download(ctx, split.epistemic);
  const std::vector<double> disagreement = download(ctx, split.disagreement);
  constexpr double nearly_certain_nats = 0.06;
  std::vector<Advice> advice;
  for (Index point = 0; point < split.total.size(); ++point) {
    const std::array parts{noise[point], ignorance[point], disagreement[point]};
    const double total = parts[0] + parts[1] + parts[2];
    require(!std::isnan(total), "advice needs every model's aleatoric and epistemic parts");
    const auto* largest = std::max_element(parts.begin(), parts.end());
    advice.push_back({.cause = static_cast<Cause>(largest - parts.begin()),
                      .share = total > 0 ? *largest / total : 0,
                      .outside = outside.given() && load_number(host_outside.vector(), point) > 0,
                      .nearly_certain = split.measure == Measure::entropy && total < nearly_certain_nats});
  }
  return advice;
}

std::string Advice::text() const {
  constexpr const char* remedies[] = {"Noise dominates: improve the measurement, or accept it.",
                                      "Ignorance dominates: collect data here, or strengthen the prior.",
                                      "The models disagree: fix the structure first."};
  return std::string(nearly_certain ? "The class is nearly certain." : remedies[static_cast<int>(cause)]) +
         (outside ? " This is outside the training range, where the noise estimate is itself a guess." : "");
}

}  // namespace incerta
