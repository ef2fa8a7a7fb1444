#include <algorithm>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/overlap.hpp"
#include "incerta/fit.hpp"
#include "kernels/networks/network.hpp"
#include "kernels/networks/predictive.hpp"

namespace incerta {
namespace {

void require_posterior(const NetworkPosterior& posterior) {
  const Index parameters = posterior.network.parameter_count();
  const Index outputs = posterior.network.widths.back();
  require(!posterior.weights.empty() && std::ssize(posterior.weights) % parameters == 0,
          "the posterior's weights are not one or more whole draws");
  require(std::ssize(posterior.inputs) == posterior.network.widths.front(),
          "the posterior needs a scale for each input");
  const auto is_valid_scale = [](const ColumnScale& column) {
    return column.scale > 0 && std::isfinite(column.scale + column.centre);
  };
  require(std::ranges::all_of(posterior.inputs, is_valid_scale) && is_valid_scale(posterior.target),
          "a scale is not a positive number");
  const bool classes = posterior.likelihood == Likelihood::classes;
  require(classes || (posterior.likelihood == Likelihood::mixture_density ? outputs % 3 == 0 : outputs == 2),
          "the net's outputs do not suit its likelihood");
  require(posterior.label_noise.empty() ||
              (classes && std::ssize(posterior.label_noise) == posterior.draws() * outputs * outputs),
          "the posterior's label noise is not [draws, classes, classes]");
}

void require_predictions(const Context& ctx, const NetworkPosterior& posterior, const PosteriorOutputs& outputs,
                         const Input<1>& targets, Index points) {
  const bool classes = posterior.likelihood == Likelihood::classes;
  const Index width = classes ? posterior.network.widths.back() : 1;
  require_output(ctx, "total", outputs.total, {points});
  require_output(ctx, "aleatoric", outputs.aleatoric, {points});
  require_output(ctx, "epistemic", outputs.epistemic, {points});
  require_output(ctx, "mean", outputs.mean, {points, width});
  require_output(ctx, "outside", outputs.outside, {points});
  require_output(ctx, "draw_means", outputs.draw_means, {posterior.draws(), points, width});
  require_output(ctx, "draw_variances", outputs.draw_variances, {posterior.draws(), points});
  require_output(ctx, "log_likelihood", outputs.log_likelihood, {posterior.draws(), points});
  require_output(ctx, "log_predictive", outputs.log_predictive, {points});
  require_apart({{"total", outputs.total},
                 {"aleatoric", outputs.aleatoric},
                 {"epistemic", outputs.epistemic},
                 {"mean", outputs.mean},
                 {"outside", outputs.outside},
                 {"draw_means", outputs.draw_means},
                 {"draw_variances", outputs.draw_variances},
                 {"log_likelihood", outputs.log_likelihood},
                 {"log_predictive", outputs.log_predictive}},
                {{"targets", targets}});
  require(!classes || !outputs.draw_variances.given(), "classes have no variances");
  if (!is_left_out(targets)) require_numbers(ctx, "targets", targets, points);
  require(targets.given() || !(outputs.log_likelihood.given() || outputs.log_predictive.given()),
          "likelihoods need targets");
}

PosteriorOutputs outputs_at(const PosteriorOutputs& all, Range points) {
  const auto part = [&](const auto& output, int axis) { return output.slice(axis, points.first, points.count); };
  return {.total = part(all.total, 0),
          .aleatoric = part(all.aleatoric, 0),
          .epistemic = part(all.epistemic, 0),
          .mean = part(all.mean, 0),
          .outside = part(all.outside, 0),
          .draw_means = part(all.draw_means, 1),
          .draw_variances = part(all.draw_variances, 1),
          .log_likelihood = part(all.log_likelihood, 1),
          .log_predictive = part(all.log_predictive, 0)};
}

// A posterior on the device.
class TilePredictor {
 public:
  TilePredictor(Context& ctx, const NetworkPosterior& posterior)
      : posterior_(posterior),
        draws_(posterior.draws()),
        weights_(upload(ctx, view(posterior.weights, {draws_, posterior.network.parameter_count()}))),
        label_noise_(upload(ctx, view(posterior.label_noise))),
        scales_(upload(ctx, view(posterior.inputs))) {
    const FaultCheck check(ctx, Checks::immediate);
    dispatch(ctx, [&](auto backend) {
      require_finite(backend, {weights_, Fault::bad_parameter, check.sink(weights_.shape[1])});
    });
    check.verify();
  }

  template <class Backend>
  void run(Context& ctx, Backend backend, const Input<2>& inputs, const Input<1>& targets,
           const PosteriorOutputs& outputs) const {
    const Index points = inputs.shape[0];
    const Index width = posterior_.network.widths.back();
    const bool classes = posterior_.likelihood == Likelihood::classes;
    const FaultCheck check(ctx, Checks::immediate);
    Scratch::Frame frame(backend.scratch);
    const auto plane = [&](bool needed) {
      return View<double, 2>(needed ? frame.take<double>(draws_ * points) : nullptr, {draws_, points}, ctx.device());
    };

    const View<float, 2> scaled(frame.take<float>(inputs.size()), inputs.shape, ctx.device());
    for_each_index(backend, points,
                   ScaleInputs{.inputs = inputs,
                               .scales = scales_.data,
                               .scaled = scaled.data,
                               .outside = outputs.outside,
                               .faults = check.sink(inputs.shape[1])});
    check.verify();
    const View<float, 3> values(frame.take<float>(draws_ * points * width), {draws_, points, width}, ctx.device());
    evaluate_network(backend, {.widths = posterior_.network.widths,
                               .activation = posterior_.network.activation,
                               .weights = weights_,
                               .inputs = scaled,
                               .values = values});

    const View<double, 2> means = plane(!classes);
    const View<double, 2> variances = plane(!classes);
    const View<double, 2> log_likelihoods = plane(targets.given());
    if (!classes || targets.given() || outputs.draw_means.given()) {
      for_each_index(backend, draws_ * points,
                     DecodeOutputs{.values = values,
                                   .likelihood = posterior_.likelihood,
                                   .target = posterior_.target,
                                   .label_noise = posterior_.label_noise.empty() ? nullptr : label_noise_.data,
                                   .targets = targets,
                                   .means = means.data,
                                   .variances = variances.data,
                                   .log_likelihoods = log_likelihoods.data,
                                   .outputs = outputs,
                                   .faults = check.sink()});
    }
    if (outputs.log_predictive.given())
      for_each_index(backend, points, MeanLikelihood{log_likelihoods, outputs.log_predictive}, 8);
    check.verify();

    if (classes) {
      return decompose_entropy(ctx, values, Scores::logits,
                               {.total = outputs.total,
                                .aleatoric = outputs.aleatoric,
                                .epistemic = outputs.epistemic,
                                .mean = outputs.mean});
    }
    const Output<1> mean = outputs.mean.given() ? Output<1>(outputs.mean.data, outputs.mean.type,
                                                            {{points}, {outputs.mean.strides[0]}, ctx.device()})
                                                : Output<1>();
    decompose_variance(
        ctx, {means, variances},
        {.total = outputs.total, .aleatoric = outputs.aleatoric, .epistemic = outputs.epistemic, .mean = mean});
  }

 private:
  const NetworkPosterior& posterior_;
  Index draws_;
  Array<float, 2> weights_;
  Array<float> label_noise_;
  Array<ColumnScale> scales_;
};

}  // namespace

Index NetworkPosterior::draws() const { return std::ssize(weights) / network.parameter_count(); }

void predict(Context& ctx, const NetworkPosterior& posterior, const Input<2>& inputs, const PosteriorOutputs& outputs,
             const Input<1>& targets) {
  require_posterior(posterior);
  const Index points = inputs.shape[0];
  require_input(ctx, "inputs", inputs, {points, posterior.network.widths.front()});
  require_predictions(ctx, posterior, outputs, targets, points);

  const TilePredictor predictor(ctx, posterior);
  const Index tile_values = Index{1} << (ctx.backend() == Backend::cpu ? 17 : 25);
  const Index per_point = posterior.draws() * posterior.network.widths.back() + inputs.shape[1];
  constexpr Index panel_points = 24;  // The CPU kernel takes three AVX2 vectors of points at a time.
  const Index tile_points = round_up(std::max<Index>(1, tile_values / per_point), panel_points);
  for_each_batch(ctx, ceil_div(points, tile_points), [&](Context& worker, Index tile) {
    const Range part = piece_of(points, tile_points, tile);
    try {
      dispatch(worker, [&](auto backend) {
        predictor.run(worker, backend, inputs.slice(0, part.first, part.count),
                      targets.slice(0, part.first, part.count), outputs_at(outputs, part));
      });
    } catch (const Error& error) {
      throw error.shifted("point", part.first);
    }
  });
  ctx.check();
}

}  // namespace incerta
