#include <algorithm>
#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/memory/machine_limits.hpp"
#include "host/networks/density.hpp"
#include "kernels/core/element.hpp"
#include "kernels/networks/training.hpp"

namespace incerta {
namespace {

// The cost of gradients, in multiply-adds and their like. A default fit's budget is about 20 s of two AVX2 cores.
struct CostModel {
  static constexpr double budget = 8e11;
  static constexpr double per_coordinate = 40;
  static constexpr double per_activation = 15;
  static constexpr double per_likelihood = 30;
  double per_point = per_likelihood;
  double per_step;
  Index points;

  explicit CostModel(const NetworkDensity::Parts& parts)
      : per_step(per_coordinate * parts.plan.dimensions()), points(parts.data.points) {
    const NetPlan& plan = parts.plan;
    for (int layer = 0; layer < plan.layers; ++layer) {
      const double passes = layer == 0 ? 2.0 : 3.0;  // No gradient flows back to the inputs.
      per_point += passes * (plan.widths[layer] + 1) * plan.widths[layer + 1] + per_activation * plan.widths[layer + 1];
    }
  }

  /// The gradients that the budget buys, each on this many points.
  [[nodiscard]] double gradients(Index batch_points) const {
    return budget / (per_point * static_cast<double>(batch_points) + per_step);
  }
};

Array<float, 3> positions_for(Context& ctx, const NetworkDensity& density, Index chains, Index draws) {
  require_between("chains", chains, 1, 1 << 20);
  require_between("draws", draws, 1, 1 << 24);
  require_host_memory("keeping the draws",
                      8.0 * static_cast<double>(chains * draws) * static_cast<double>(density.dimensions()));
  return {ctx, {chains, draws, density.dimensions()}};
}

// The value that all but a tenth of the diagnoses reach. `sign` is 1 if greater is worse. NaN counts as the worst.
double worst_decile(const std::vector<Diagnosis>& diagnoses, double Diagnosis::*statistic, double sign) {
  std::vector<double> values;
  values.reserve(diagnoses.size());
  for (const Diagnosis& diagnosis : diagnoses)
    values.push_back(std::isnan(diagnosis.*statistic) ? infinity : sign * (diagnosis.*statistic));
  std::sort(values.begin(), values.end());
  const double value = values[values.size() * 9 / 10];
  return value == infinity ? not_a_number : sign * value;
}

// Diagnoses predictions at some points: a regression's mean and variance, or the probability of the point's label.
void diagnose_chains(Context& ctx, const Input<2>& inputs, const Input<1>& targets, FitResult& result) {
  constexpr Index most_points = 64;
  constexpr double greatest_r_hat = 1.05;
  constexpr double least_bulk_ess = 100;
  constexpr Index least_draws_per_divergence = 20;
  const NetworkPosterior& posterior = result.posterior;
  const Index count = std::min<Index>(inputs.shape[0], most_points);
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
  result.r_hat = worst_decile(diagnoses, &Diagnosis::r_hat, 1);
  result.bulk_ess = worst_decile(diagnoses, &Diagnosis::bulk_ess, -1);
  result.tail_ess = worst_decile(diagnoses, &Diagnosis::tail_ess, -1);
  result.converged = result.r_hat <= greatest_r_hat && result.bulk_ess >= least_bulk_ess &&
                     least_draws_per_divergence * result.divergences <= draws;
}

TrainingConfig training_config(const NetworkDensity& density, Method method, Index nets, Index steps,
                               const FitOptions& options) {
  require_between("steps", steps, 1, 1'000'000'000);
  require_between("dropout_rate", options.dropout_rate, 0.001, 0.9);
  const Index points = density.parts().data.points;
  constexpr Index most_held_out = 2048;
  const Index held_out = method == Method::variational ? 0 : std::clamp<Index>(points / 8, 1, most_held_out);
  return {.method = method,
          .seed = options.seed,
          .steps = steps,
          .points = points,
          .held_out = held_out,
          .nets = nets,
          .dropout_rate = static_cast<float>(options.dropout_rate),
          .learning_rate = method == Method::ensemble ? 0.03F : 0.01F,
          .beta_nll_steps = method == Method::dropout ? steps : steps / 2};
}

// A small linear model is nearly Gaussian, so NUTS then needs only a few steps a draw.
bool takes_dense_mass(const NetworkDensity& density) {
  constexpr Index most_dimensions = 128;
  return density.parts().plan.layers == 1 && density.dimensions() <= most_dimensions;
}

FitResult fit_by_nuts(Context& ctx, const NetworkDensity& density, const FitOptions& options) {
  const CostModel cost(density.parts());
  constexpr Index default_chains = 4;
  constexpr Index least_iterations = 300;
  constexpr Index most_iterations = 1000;
  const double per_chain = cost.gradients(cost.points) / default_chains;
  const Index depth = options.max_depth.value_or(std::clamp<Index>(std::ilogb(per_chain / least_iterations), 6, 10));
  require_between("max_depth", depth, 1, 20);
  const Index iterations = std::clamp<Index>(static_cast<Index>(per_chain) >> depth, least_iterations, most_iterations);
  const Index chains = options.chains.value_or(default_chains);
  const Index warmup = options.warmup.value_or(iterations * 2 / 5);
  const Array<float, 3> positions = positions_for(ctx, density, chains, options.draws.value_or(iterations * 3 / 5));

  // A little training finds the posterior far more cheaply than warm-up does.
  const bool linear = density.parts().plan.layers == 1;
  const Array<float, 3> start = positions_for(ctx, density, chains, 1);
  const auto steps = std::clamp<Index>(10 * warmup, 1, linear ? 200 : 2000);
  train_nets(ctx, density, training_config(density, Method::ensemble, chains, steps, options), start, {});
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
  const CostModel cost(density.parts());
  const bool ensemble = method == Method::ensemble;
  const Index nets = options.chains.value_or(ensemble ? 16 : 4);
  const Array<float, 3> positions = positions_for(ctx, density, nets, ensemble ? 1 : options.draws.value_or(250));
  const auto affordable = static_cast<Index>(cost.gradients(most_tile_points) / 16);
  const Index steps = options.steps.value_or(std::clamp<Index>(affordable, 2000, std::max<Index>(30'000, cost.points)));
  const auto [gain, stopped_by] =
      train_nets(ctx, density, training_config(density, method, nets, steps, options), positions, options.progress);
  // The learning rate decays to 0, so even a run that is far too short gains little at its end.
  const bool long_enough = steps >= std::max<Index>(1000, cost.points / most_tile_points);
  // A variational fit is scored on its own points, where narrowing its Gaussians goes on paying for longer.
  const double greatest_late_gain = method == Method::variational ? 0.1 : 0.01;
  return {.posterior = density.posterior(ctx, positions),
          .method = method,
          .converged = long_enough && gain <= greatest_late_gain,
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
    const double least_nuts_gradients = !spec.hidden.empty() ? 1.5e5 : takes_dense_mass(density) ? 0 : 2e4;
    method =
        CostModel(density.parts()).gradients(inputs.shape[0]) >= least_nuts_gradients ? Method::nuts : Method::ensemble;
  }
  if (method != Method::nuts) return fit_by_training(ctx, density, method, options);
  FitResult result = fit_by_nuts(ctx, density, options);
  if (result.converged) diagnose_chains(ctx, inputs, targets, result);
  return result;
}

}  // namespace incerta
