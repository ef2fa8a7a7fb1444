#include "host/uncertainty/across_ranks.hpp"
#include "host/uncertainty/checked_calls.hpp"
#include "host/uncertainty/reductions.hpp"
#include "kernels/core/convert.hpp"

namespace incerta::inline uncertainty {
namespace {

Index checked_classes(Index classes) {
  require_between("the number of classes", classes, 1, Index{1} << 30);
  return classes;
}

// An accumulator keeps few classes by column, since a draw is then added with vectors that run along the points.
Summary summary_of(const Context& ctx, const Array<double>& memory, Index points, Index classes) {
  return summary_in(ctx, memory, points, classes + 1,
                    classes <= few_classes ? Summary::Order::by_column : Summary::Order::by_point);
}

EntropyReduction reduction_of(Context& ctx, Scratch::Frame& frame, const Draws& draws, Scores scores,
                              const DrawOptions& options) {
  require(!is_sigmoid(scores) || options.class_axis == -1, "sigmoid scores have no [[class_axis]]");
  const DrawArray values =
      checked_array(ctx, frame, "draws", draws, is_sigmoid(scores) ? std::nullopt : std::optional(options.class_axis));
  require_classes(values.classes, scores);
  require_mask(ctx, options.mask, values.points);
  require_temperature(options.temperature, scores);
  return {.values = values,
          .scores = scores,
          .precision = options.precision,
          .temperature = options.temperature,
          .mask = options.mask};
}

}  // namespace

void require_classes(Index classes, Scores scores) {
  checked_classes(classes);
  require(classes > 1 || scores != Scores::probabilities,
          "one class has no entropy: for a binary or multi-label model, give [[scores=sigmoid_probabilities]]");
  require(classes > 1 || scores != Scores::logits,
          "a softmax of one logit is always 1: for a binary or multi-label model, give [[scores=sigmoid_logits]]");
}

void require_temperature(double temperature, Scores scores) {
  require_between("temperature", temperature, 1e-6, 1e6);
  require(temperature == 1 || are_logits(scores), "a [[temperature]] applies to logits, and these are probabilities");
}

void require_outputs(const Context& ctx, const EntropyOutputs& outputs, Index points, Index classes, const Draws& draws,
                     const DrawOptions& options) {
  require_output(ctx, "total", outputs.total, {points});
  require_output(ctx, "aleatoric", outputs.aleatoric, {points});
  require_output(ctx, "epistemic", outputs.epistemic, {points});
  require_output(ctx, "mean", outputs.mean, {points, classes});
  require_output(ctx, "top_class", outputs.top_class, {points}, Holds::indices);
  require_output(ctx, "top_probability", outputs.top_probability, {points});
  require_output(ctx, "log_probability", outputs.log_probability, {points});
  if (!is_left_out(options.labels)) require_input(ctx, "labels", options.labels, {points}, Holds::integers);
  require(options.labels.given() || !outputs.log_probability.given(), "a log probability needs [[labels]]");
  const std::initializer_list<Footprint> all{{"total", outputs.total},
                                             {"aleatoric", outputs.aleatoric},
                                             {"epistemic", outputs.epistemic},
                                             {"mean", outputs.mean},
                                             {"top_class", outputs.top_class},
                                             {"top_probability", outputs.top_probability},
                                             {"log_probability", outputs.log_probability}};
  require_apart(all, {{"weights", options.weights}, {"mask", options.mask}, {"labels", options.labels}});
  require_unread(all, "the input", draws);
}

}  // namespace incerta::inline uncertainty

namespace incerta {

void decompose_entropy(Context& ctx, const Draws& draws, Scores scores, const EntropyOutputs& outputs,
                       const DrawOptions& options) {
  Scratch::Frame frame(ctx.state().scratch);
  EntropyReduction reduction = reduction_of(ctx, frame, draws, scores, options);
  if (outputs.log_probability.given()) reduction.labels = options.labels;
  require_outputs(ctx, outputs, reduction.points(), reduction.classes(), draws, options);
  decompose_checked(ctx, reduction, options.weights, outputs);
}

EntropyAccumulator::EntropyAccumulator(Context& ctx, Index points, Index classes, const Input<1>& labels)
    : points_(points), classes_(checked_classes(classes)), summary_(empty_summary(ctx, points, classes + 1)) {
  if (is_left_out(labels)) return;
  require_input(ctx, "labels", labels, {points}, Holds::integers);
  labels_ = Array<Index>(ctx, {points});
  dispatch(ctx, [&](auto backend) { for_each_index(backend, points, LoadIntegers{labels, labels_.data}); });
  wait_unless_deferred(ctx);
}

void EntropyAccumulator::add(Context& ctx, const Draws& draws, Scores scores, const DrawOptions& options) {
  Scratch::Frame frame(ctx.state().scratch);
  EntropyReduction reduction = reduction_of(ctx, frame, draws, scores, options);
  reduction.labels = labels_;
  require_shape("draws", Shape<3>(reduction.draws(), reduction.points(), reduction.classes()).along,
                Shape<3>(reduction.draws(), points_, classes_).along);
  require(is_left_out(options.labels), "an accumulator takes its [[labels]] when it is made");
  add_batch(ctx, reduction, options.weights, summary_of(ctx, summary_, points_, classes_));
}

void EntropyAccumulator::merge(Context& ctx, const EntropyAccumulator& other) {
  require(other.points_ == points_ && other.classes_ == classes_, "accumulators of different shapes cannot merge");
  require(other.labels_.size() == labels_.size(), "accumulators with and without labels cannot merge");
  const Summary from = summary_of(ctx, other.summary_, points_, classes_);
  const Summary into = summary_of(ctx, summary_, points_, classes_);
  merge_accumulators<EntropyReduction>(ctx, from, into);
}

void EntropyAccumulator::merge(Context& ctx, Communicator& communicator) {
  communicator.together([&] {
    ctx.check();
    merge_across<EntropyReduction>(ctx, communicator, summary_of(ctx, summary_, points_, classes_));
  });
}

void EntropyAccumulator::result(Context& ctx, const EntropyOutputs& outputs) const {
  require_outputs(ctx, outputs, points_, classes_, {}, {.labels = labels_});
  write_result(ctx, EntropyReduction{.labels = outputs.log_probability.given() ? labels_ : Input<1>()},
               summary_of(ctx, summary_, points_, classes_), outputs);
}

}  // namespace incerta
