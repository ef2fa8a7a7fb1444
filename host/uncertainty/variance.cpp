#include "host/uncertainty/across_ranks.hpp"
#include "host/uncertainty/checked_calls.hpp"
#include "host/uncertainty/reductions.hpp"

namespace incerta::inline uncertainty {
namespace {

constexpr Index width = VarianceReduction::width();

VarianceReduction reduction_of(Context& ctx, Scratch::Frame& frame, const GaussianDraws& draws,
                               const DrawOptions& options) {
  require(options.class_axis == -1 && options.temperature == 1 && is_left_out(options.labels),
          "numbers have no [[class_axis]], [[temperature]] or [[labels]]");
  VarianceReduction reduction{.mean = checked_array(ctx, frame, "mean", draws.mean), .mask = options.mask};
  require_mask(ctx, options.mask, reduction.points());
  const bool is_logarithm = !is_left_out(draws.log_variance);
  require(is_left_out(draws.variance) || !is_logarithm, "give a variance or a log variance, not both");
  const Draws& noise = is_logarithm ? draws.log_variance : draws.variance;
  if (is_left_out(noise)) return reduction;
  const std::string_view name = is_logarithm ? "log_variance" : "variance";
  require_shape(name, noise.shape(), draws.mean.shape());
  reduction.noise = checked_array(ctx, frame, name, noise);
  reduction.form = is_logarithm ? NoiseForm::log_variance : NoiseForm::variance;
  return reduction;
}

}  // namespace

void require_outputs(const Context& ctx, const VarianceOutputs& outputs, Index points, bool noise_known,
                     const GaussianDraws& draws, const DrawOptions& options) {
  require_output(ctx, "total", outputs.total, {points});
  require_output(ctx, "aleatoric", outputs.aleatoric, {points});
  require_output(ctx, "epistemic", outputs.epistemic, {points});
  require_output(ctx, "mean", outputs.mean, {points});
  require(noise_known || (!outputs.total.given() && !outputs.aleatoric.given()),
          "without variances the noise is unknown: ask only for the epistemic part and the mean");
  const std::initializer_list<Footprint> all{{"total", outputs.total},
                                             {"aleatoric", outputs.aleatoric},
                                             {"epistemic", outputs.epistemic},
                                             {"mean", outputs.mean}};
  require_apart(all, {{"weights", options.weights}, {"mask", options.mask}});
  require_unread(all, "the input", draws.mean);
  require_unread(all, "variance", draws.variance);
  require_unread(all, "log_variance", draws.log_variance);
}

}  // namespace incerta::inline uncertainty

namespace incerta {

void decompose_variance(Context& ctx, const GaussianDraws& draws, const VarianceOutputs& outputs,
                        const DrawOptions& options) {
  Scratch::Frame frame(ctx.state().scratch);
  const VarianceReduction reduction = reduction_of(ctx, frame, draws, options);
  const bool is_empty = reduction.draws() == 0 || reduction.points() == 0;
  require_outputs(ctx, outputs, reduction.points(), reduction.form != NoiseForm::none || is_empty, draws, options);
  decompose_checked(ctx, reduction, options.weights, outputs);
}

VarianceAccumulator::VarianceAccumulator(Context& ctx, Index points)
    : points_(points), summary_(empty_summary(ctx, points, width)) {}

void VarianceAccumulator::require_compatible(Noise noise) const {
  require(noise_ == Noise::undecided || noise_ == noise, "draws with and without variances cannot be mixed");
}

void VarianceAccumulator::add(Context& ctx, const GaussianDraws& draws, const DrawOptions& options) {
  Scratch::Frame frame(ctx.state().scratch);
  const VarianceReduction reduction = reduction_of(ctx, frame, draws, options);
  require_shape("mean", Shape<2>(reduction.draws(), reduction.points()).along,
                Shape<2>(reduction.draws(), points_).along);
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
  write_result(ctx, VarianceReduction{}, summary_in(ctx, summary_, points_, width), outputs);
}

}  // namespace incerta
