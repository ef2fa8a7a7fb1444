#include <algorithm>
#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/machine_limits.hpp"
#include "host/networks/density.hpp"
#include "kernels/core/element.hpp"
#include "kernels/networks/training.hpp"

namespace incerta {
namespace {

// The effort of a default fit, in multiply-adds and their like: about twenty seconds of two AVX2 cores.
struct Effort {
  static constexpr double budget = 8e11;
  double per_point = 30;
  double per_step;
  Index points;

  explicit Effort(const NetworkDensity::Parts& parts)
      : per_step(40.0 * parts.plan.dimensions()), points(parts.data.points) {
    const NetPlan& plan = parts.plan;
    for (int layer = 0; layer < plan.layers; ++layer) {
      per_point +=
          (layer == 0 ? 2.0 : 3.0) * (plan.widths[layer] + 1) * plan.widths[layer + 1] + 15.0 * plan.widths[layer + 1];
    }
  }

  /// The gradients that the budget buys, each on this many points.
  [[nodiscard]] double gradients(Index on) const { return budget / (per_point * static_cast<double>(on) + per_step); }
};

Array<float, 3> positions_for(Context& ctx, const NetworkDensity& density, Index chains, Index draws) {
  require_between("chains", chains, 1, 1 << 20);
  require_between("draws", draws, 1, 1 << 24);
  require_host_memory("keeping the draws",
                      8.0 * static_cast<double>(chains * draws) * static_cast<double>(density.dimensions()));
  return {ctx, {chains, draws, density.dimensions()}};
}

// What all but a tenth of the diagnoses reach. NaN counts as the worst.
double nearly_worst(const std::vector<Diagnosis>& diagnoses, double Diagnosis::*figure, double sign) {
  std::vector<double> values;
  values.reserve(diagnoses.size());
  for (const Diagnosis& diagnosis : diagnoses)
    values.push_back(std::isnan(diagnosis.*figure) ? infinity : sign * (diagnosis.*figure));
  std::sort(values.begin(), values.end());
  const double value = values[values.size() * 9 / 10];
  return value == infinity ? not_a_number : sign * value;
}

// A number is judged by its mean and its variance, and classes by the probability of each point's own label.
void judge_chains(Context& ctx, const Input<2>& inputs, const Input<1>& targets, FitResult& result) {
  const NetworkPosterior& posterior = result.posterior;
  const Index count = std::min<Index>(inputs.shape[0], 64);
  const auto spaced = [&](auto values) {
    values.strides[0] *= values.shape[0] / count;
    values.shape[0] = count;
    return values;
  };
  const bool classes = posterior.likelihood == Likelihood::classes;
  const Index draws = posterior.draws();
  const Index width = classes ? count : 2 * count;
  const Array<double, 3> values(ctx, {posterior.chains, draws / posterior.chains, width});
  const View<double, 2> last(values.data + width - count, {draws, count}, {width, 1}, ctx.device());
  const View<double, 3> first(values.data, {draws, count, 1}, {width, 1, 1}, ctx.device());
  predict(ctx, posterior, spaced(inputs),
          classes ? PosteriorOutputs{.log_likelihood = last}
                  : PosteriorOutputs{.draw_means = first, .draw_variances = last},
          spaced(targets));

  const std::vector<Diagnosis> diagnoses = diagnose(ctx, values);
  result.r_hat = nearly_worst(diagnoses, &Diagnosis::r_hat, 1);
  result.bulk_ess = nearly_worst(diagnoses, &Diagnosis::bulk_ess, -1);
  result.tail_ess = nearly_worst(diagnoses, &Diagnosis::tail_ess, -1);
  result.converged = result.r_hat <= 1.05 && result.bulk_ess >= 100 && 20 * result.divergences <= draws;
}

TrainingRules training_rules(const NetworkDensity& density, Method method, Index nets, Index steps,
                             const FitOptions& options) {
  require_between("steps", steps, 1, 1'000'000'000);
  require_between("dropout_rate", options.dropout_rate, 0.001, 0.9);
  const Index points = density.parts().data.points;
  const Index held_out = method == Method::variational ? 0 : std::clamp<Index>(points / 8, 1, 2048);
  return {method,
          options.seed,
          steps,
          points,
          held_out,
          nets,
          static_cast<float>(options.dropout_rate),
          method == Method::ensemble ? 0.03F : 0.01F,
          method == Method::dropout ? steps : steps / 2};
}

// A small linear model is nearly Gaussian, so NUTS then needs only a few steps a draw.
bool takes_dense_mass(const NetworkDensity& density) {
  return density.parts().plan.layers == 1 && density.dimensions() <= 128;
}

FitResult fit_by_nuts(Context& ctx, const NetworkDensity& density, const FitOptions& options) {
  const Effort effort(density.parts());
  const double per_chain = effort.gradients(effort.points) / 4;
  const Index depth = options.max_depth.value_or(std::clamp<Index>(std::ilogb(per_chain / 300), 6, 10));
  require_between("max_depth", depth, 1, 20);
  const Index iterations = std::clamp<Index>(static_cast<Index>(per_chain) >> depth, 300, 1000);
  const Index chains = options.chains.value_or(4);
  const Index warmup = options.warmup.value_or(iterations * 2 / 5);
  const Array<float, 3> positions = positions_for(ctx, density, chains, options.draws.value_or(iterations * 3 / 5));

  // A little training finds the posterior far more cheaply than warm-up does.
  const bool linear = density.parts().plan.layers == 1;
  const Array<float, 3> start = positions_for(ctx, density, chains, 1);
  const auto steps = std::clamp<Index>(10 * warmup, 1, linear ? 200 : 2000);
  train_nets(ctx, density, training_rules(density, Method::ensemble, chains, steps, options), start, {});
  const SampleResult sampled =
      sample<float>(ctx, density, positions,
                    {.warmup = warmup,
                     .seed = options.seed,
                     .start = View<float, 2>(start.data, {chains, density.dimensions()}, ctx.device()),
                     .mass_matrix = takes_dense_mass(density) ? MassMatrix::dense : MassMatrix::diagonal,
                     .target_acceptance = options.target_acceptance,
                     .step_size = 0.01,
                     .max_depth = static_cast<int>(depth),
                     .progress = options.progress});
  return {.posterior = density.posterior(ctx, positions.slice(1, 0, sampled.draws)),
          .method = Method::nuts,
          .converged = sampled.draws == positions.shape[1],
          .r_hat = not_a_number,
          .bulk_ess = not_a_number,
          .tail_ess = not_a_number,
          .divergences = sampled.divergences,
          .late_gain = not_a_number,
          .gradients = sampled.gradients,
          .stopped_by = sampled.stopped_by};
}

FitResult fit_by_training(Context& ctx, const NetworkDensity& density, Method method, const FitOptions& options) {
  require(method != Method::dropout || density.parts().plan.layers > 1, "dropout needs a hidden layer");
  const Effort effort(density.parts());
  const bool ensemble = method == Method::ensemble;
  const Index nets = options.chains.value_or(ensemble ? 16 : 4);
  const Array<float, 3> positions = positions_for(ctx, density, nets, ensemble ? 1 : options.draws.value_or(250));
  const auto affordable = static_cast<Index>(effort.gradients(most_tile_points) / 16);
  const Index steps =
      options.steps.value_or(std::clamp<Index>(affordable, 2000, std::max<Index>(30'000, effort.points)));
  const auto [gain, stopped_by] =
      train_nets(ctx, density, training_rules(density, method, nets, steps, options), positions, options.progress);
  // The rate falls to nothing, so even a run that is far too short gains little at its end.
  const bool long_enough = steps >= std::max<Index>(1000, effort.points / most_tile_points);
  // A variational fit is scored on its own points, where narrowing its Gaussians goes on paying for longer.
  const double settled = method == Method::variational ? 0.1 : 0.01;
  return {.posterior = density.posterior(ctx, positions),
          .method = method,
          .converged = long_enough && gain <= settled,
          .r_hat = not_a_number,
          .bulk_ess = not_a_number,
          .tail_ess = not_a_number,
          .late_gain = gain,
          .gradients = nets * steps,
          .stopped_by = stopped_by};
}

}  // namespace

FitResult fit_network(Context& ctx, const Input<2>& inputs, const Input<1>& targets, const NetworkSpec& spec,
                      const FitOptions& options) {
  const NetworkDensity density(ctx, inputs, targets, spec);
  Method method = options.method;
  if (method == Method::automatic) {
    const double needed = !spec.hidden.empty() ? 1.5e5 : takes_dense_mass(density) ? 0 : 2e4;
    method = Effort(density.parts()).gradients(inputs.shape[0]) >= needed ? Method::nuts : Method::ensemble;
  }
  if (method != Method::nuts) return fit_by_training(ctx, density, method, options);
  FitResult result = fit_by_nuts(ctx, density, options);
  if (result.converged) judge_chains(ctx, inputs, targets, result);
  return result;
}

}  // namespace incerta
