#include "host/uncertainty/across_ranks.hpp"
#include "host/uncertainty/checked_calls.hpp"
#include "host/uncertainty/reductions.hpp"

namespace incerta::inline uncertainty {
namespace {

constexpr Index width = VarianceReduction::width();

VarianceReduction reduction_of(const Context& ctx, const Predictions& draws, Index points) {
  const Shape<2> shape{draws.mean.shape[0], points};
  require_input(ctx, "mean", draws.mean, shape);
  require_optional_input(ctx, "variance", draws.variance, shape);
  require_optional_input(ctx, "log_variance", draws.log_variance, shape);
  require(!draws.variance.given() || !draws.log_variance.given(), "give a variance or a log variance, not both");
  if (draws.log_variance.given()) return {draws.mean, draws.log_variance, NoiseForm::log_variance};
  return {draws.mean, draws.variance, draws.variance.given() ? NoiseForm::variance : NoiseForm::none};
}

}  // namespace

void require_outputs(const Context& ctx, const VarianceOutputs& outputs, Index points, bool noise_known) {
  require_output(ctx, "total", outputs.total, {points});
  require_output(ctx, "aleatoric", outputs.aleatoric, {points});
  require_output(ctx, "epistemic", outputs.epistemic, {points});
  require_output(ctx, "mean", outputs.mean, {points});
  require(noise_known || (!outputs.total.given() && !outputs.aleatoric.given()),
          "without variances the noise is unknown: ask only for the epistemic part and the mean");
}

}  // namespace incerta::inline uncertainty

namespace incerta {

void decompose_variance(Context& ctx, const Predictions& draws, const VarianceOutputs& outputs,
                        const DrawOptions& options) {
  const VarianceReduction reduction = reduction_of(ctx, draws, draws.mean.shape[1]);
  require_outputs(ctx, outputs, reduction.points(), reduction.form != NoiseForm::none || draws.mean.size() == 0);
  decompose_checked(ctx, reduction, options.weights, outputs);
}

VarianceAccumulator::VarianceAccumulator(Context& ctx, Index points)
    : points_(points), summary_(empty_summary(ctx, points, width)) {}

void VarianceAccumulator::require_compatible(Noise noise) const {
  require(noise_ == Noise::undecided || noise_ == noise, "draws with and without variances cannot be mixed");
}

void VarianceAccumulator::add(Context& ctx, const Predictions& draws, const DrawOptions& options) {
  const VarianceReduction reduction = reduction_of(ctx, draws, points_);
  if (reduction.draws() == 0) return;
  const Noise noise = reduction.form == NoiseForm::none ? Noise::unknown : Noise::known;
  require_compatible(noise);
  add_batch(ctx, reduction, options.weights, summary_in(ctx, summary_, points_, width));
  noise_ = noise;
}

void VarianceAccumulator::merge(Context& ctx, const VarianceAccumulator& other) {
  require(other.points_ == points_, "accumulators of different shapes cannot merge");
  if (other.noise_ == Noise::undecided) return;
  require_compatible(other.noise_);
  const Summary from = summary_in(ctx, other.summary_, points_, width);
  const Summary into = summary_in(ctx, summary_, points_, width);
  merge_accumulators<VarianceReduction>(ctx, from, into);
  noise_ = other.noise_;
}

void VarianceAccumulator::merge(Context& ctx, Communicator& communicator) {
  communicator.together([&] {
    ctx.check();
    for (const Noise noise : communicator.gather(noise_)) {
      if (noise == Noise::undecided) continue;
      require_compatible(noise);
      noise_ = noise;
    }
    merge_across<VarianceReduction>(ctx, communicator, summary_in(ctx, summary_, points_, width));
  });
}

void VarianceAccumulator::result(Context& ctx, const VarianceOutputs& outputs) const {
  require_outputs(ctx, outputs, points_, noise_ != Noise::unknown);
  write_result<VarianceReduction>(ctx, summary_in(ctx, summary_, points_, width), outputs);
}

}  // namespace incerta
