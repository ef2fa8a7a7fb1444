#include "host/core/tiles.hpp"
#include "host/io/array/result_stream.hpp"
#include "host/io/file/refuse.hpp"

namespace incerta::io {

SplitSummary split_draws(Context& ctx, std::vector<DrawFiles>& models, const SplitOptions& options,
                         const RowSink& sink) {
  if (models.empty()) refuse_option("models", "there are none");
  DrawFiles& first = models[0];
  const Index count = std::ssize(models);
  const bool has_classes = first.scores().has_value();
  const bool is_labelled = !options.labels.empty();
  if (is_labelled && (!has_classes || std::ssize(options.labels) != first.points()))
    refuse_option("labels", "are for classes, with one for each point");
  if (has_classes && first.classes() == 1)
    first.reading().notice("one class has no entropy; for a binary classifier give two logits, [0, z], or [1 - p, p]");

  Index tile_points = values_per_tile / first.classes() / count;
  std::vector<std::string> names;
  for (const DrawFiles& model : models) {
    if (model.points() != first.points() || model.has_noise() != first.has_noise())
      refuse(model.path(), "does not have the same points and noise as {}", first.path());
    tile_points = std::min(tile_points, model.points_to_reduce());
    names.push_back(model.path());
  }
  const ModelSet set = options.set.value_or(weigh_as_given(names));
  const std::vector<std::string> parts{"total", "aleatoric", "epistemic", "disagreement", "unweighted_disagreement"};
  const Index unknown_parts = has_classes || first.has_noise() ? 0 : 2;
  ResultStream stream({parts.begin() + unknown_parts, parts.end() - (count > 1 ? 0 : 2)}, sink);

  const OnDevice<1> labels = on_device(ctx, options.labels);
  Calibration calibration;
  const auto finish_tile = [&](Range points, const Input<2>& mean, const std::vector<View<double>>& columns) {
    if (is_labelled) calibration.merge(measure_calibration(ctx, mean, rows_of(*labels, points), {options.bins}));
    first.reading().enter(Phase::write);
    stream.add(ctx, {columns.begin() + unknown_parts, columns.end()});
  };
  const auto split_one = [&](Range points) {
    const Array<double> total(ctx, {points.count});
    const Array<double> aleatoric(ctx, {points.count});
    const Array<double> epistemic(ctx, {points.count});
    const Array<double, 2> mean(ctx, {is_labelled ? points.count : 0, first.classes()});
    if (has_classes) {
      first.reduce(
          ctx, points,
          {.total = total, .aleatoric = aleatoric, .epistemic = epistemic, .mean = is_labelled ? mean : Output<2>()},
          is_labelled ? Precision::full : Precision::automatic);
    } else {
      first.reduce(ctx, points, VarianceOutputs{.total = total, .aleatoric = aleatoric, .epistemic = epistemic});
    }
    finish_tile(points, mean, {total, aleatoric, epistemic});
  };
  const auto split_set = [&](Range points) {
    const ModelParts own(ctx, has_classes ? Measure::entropy : Measure::variance, count, points.count, first.classes());
    for (Index model = 0; model < count; ++model) {
      if (has_classes) {
        models[model].reduce(ctx, points, own.entropy_outputs(model), Precision::full);
      } else {
        models[model].reduce(ctx, points, own.variance_outputs(model));
      }
    }
    const ThreeWaySplit split = own.combine(ctx, set);
    finish_tile(points, split.mean,
                {split.total, split.aleatoric, split.epistemic, split.disagreement, split.unweighted_disagreement});
  };
  for_each_tile(first.points(), tile_points, first.reading().progress, [&](Range points) {
    first.reading().enter(Phase::prepare);
    return count == 1 ? split_one(points) : split_set(points);
  });
  return {stream.summaries(), is_labelled ? std::optional(calibration) : std::nullopt};
}

}  // namespace incerta::io
