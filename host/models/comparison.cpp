#include "incerta/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/tiles.hpp"
#include "host/models/cases.hpp"

namespace incerta {
namespace {

constexpr Index shortest_chain = 10;

void add_point(LooResult& sums, double log_predictive) { sums.merge({.points = 1, .elpd = log_predictive}); }

// The mean effective sample size of some evenly spaced points, over the number of draws.
double relative_efficiency_of(Context& ctx, const Input<2>& tile, const LooOptions& draws) {
  constexpr Index most_points = 16;
  constexpr double nearly_independent = 0.75;  // From here up, the difference from 1 is within the estimate's noise.
  const Index length = tile.shape[0] / draws.chains;
  const Index count = std::min<Index>(tile.shape[1], most_points);
  const Index draw = tile.strides[0];
  const Shape<3> strides{draws.interleaved ? draw : draw * length, draws.interleaved ? draw * draws.chains : draw,
                         tile.shape[1] / count * tile.strides[1]};
  double efficiency = 0;
  for (const Diagnosis& point :
       diagnose(ctx, {tile.data, tile.type, {{draws.chains, length, count}, strides, tile.device}}))
    efficiency += std::fmin(1, point.bulk_ess / static_cast<double>(tile.shape[0])) / static_cast<double>(count);
  return efficiency < nearly_independent ? efficiency : 1;
}

}  // namespace

void CrossValidationScore::add(Context& ctx, const Input<2>& log_likelihood) {
  require_between("chains", draws.chains, 1, INT64_MAX);
  if (log_likelihood.shape[1] == 0) return;
  const Index length = log_likelihood.shape[0] / draws.chains;
  const bool has_chains = length >= shortest_chain;
  const Array<double> scores(ctx, {log_likelihood.shape[1]});
  const Array<double> shapes(ctx, {held_out ? 0 : scores.size()});
  const Array<double> r_hats(ctx, {has_chains ? scores.size() : 0});
  LooOutputs outputs =
      held_out ? LooOutputs{.log_fitted = scores} : LooOutputs{.log_predictive = scores, .pareto_k = shapes};
  if (has_chains) outputs.r_hat = r_hats;
  const auto leave_out = [&] { return leave_one_out(ctx, log_likelihood, outputs, has_chains ? draws : LooOptions{}); };
  // `leave_one_out` runs before the efficiency is estimated, since it names a bad value by its draw and point.
  LooResult result = leave_out();
  if (length >= 5 * shortest_chain && !held_out && log_predictive.empty()) {
    draws.relative_efficiency = relative_efficiency_of(ctx, log_likelihood, draws);
    if (draws.relative_efficiency < 1) result = leave_out();
  }

  r_hat_margin = std::max(0.05, 2.5 / static_cast<double>(length));
  for (const double r_hat : download(ctx, r_hats)) {
    unmixed_points += r_hat > 1 + r_hat_margin ? 1 : 0;
    stuck_points += r_hat > 1 + 4 * r_hat_margin ? 1 : 0;
  }
  if (!held_out) sums.merge(result);
  for (const double score : download(ctx, scores)) {
    log_predictive.push_back(score);
    if (held_out) add_point(sums, score);
  }
  for (const double k : download(ctx, shapes)) pareto_k.push_back(k);
}

void CrossValidationScore::add(Context& ctx, const NetworkPosterior& posterior, const View<const double, 2>& inputs,
                               const View<const double>& targets) {
  require_host_table("inputs", inputs);
  require_shape("targets", targets.shape.along, Shape<1>{inputs.shape[0]}.along);
  require(posterior.draws() > 0, "the posterior has no draws");
  draws.chains = posterior.chains;
  for_each_tile(inputs.shape[0], values_per_tile / posterior.draws(), {}, [&](Range points) {
    const Array<double, 2> log_likelihood(ctx, {posterior.draws(), points.count});
    predict(ctx, posterior, *OnDevice<2>(ctx, rows_of(inputs, points)), {.log_likelihood = log_likelihood},
            *OnDevice<1>(ctx, rows_of(targets, points)));
    add(ctx, log_likelihood);
  });
}

bool CrossValidationScore::has_heavy_tails() const {
  return has_many_unreliable_points() ||
         std::ranges::any_of(pareto_k, [](double k) { return k > 1 && std::isfinite(k); });
}

Comparison compare_models(Context& ctx, const std::vector<std::string>& names, std::vector<CrossValidationScore> scores,
                          const WeighOptions& options) {
  require(!scores.empty() && scores.size() == names.size(), "there must be a name for each score");
  const auto best = std::ranges::max_element(scores, {}, [](const auto& score) { return score.sums.elpd; });
  const Index points = std::ssize(best->log_predictive);
  Comparison result;
  std::vector<double> all;
  for (const CrossValidationScore& score : scores) {
    require(std::ssize(score.log_predictive) == points && score.held_out == best->held_out,
            "the models must be scored on the same points, in the same way");
    all.insert(all.end(), score.log_predictive.begin(), score.log_predictive.end());
    LooResult gap;
    for (Index point = 0; point < points; ++point)
      add_point(gap, score.log_predictive[point] - best->log_predictive[point]);
    result.models.push_back({.score = {}, .elpd_difference = gap.elpd, .difference_error = gap.standard_error()});
  }

  const OnDevice<2> log_predictive(ctx, view(all, {std::ssize(scores), points}));
  const auto weigh = [&](Weighting weighting) {
    ModelSet set = weigh_models(ctx, names, *log_predictive, {weighting, options.replicates, options.seed});
    if (weighting == options.weighting) result.set = set;
    return set;
  };
  const ModelSet stacking = weigh(Weighting::stacking);
  const ModelSet pseudo_bma = weigh(Weighting::pseudo_bma);
  const ModelSet bootstrap = weigh(Weighting::bootstrap);
  if (result.set.weights.empty()) weigh(options.weighting);
  result.stacking_log_score = mixture_log_score(ctx, stacking, *log_predictive);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    ComparedModel& model = result.models[i];
    model.score = std::move(scores[i]);
    model.stacking = stacking.weights[i];
    model.pseudo_bma = pseudo_bma.weights[i];
    model.bootstrap = bootstrap.weights[i];
  }
  return result;
}

}  // namespace incerta
