#include <memory>

#include "host/cli/models/model_weights.hpp"
#include "host/cli/uncertainty/calibration_report.hpp"
#include "host/cli/uncertainty/split.hpp"

namespace incerta::cli {
namespace {

struct EntropyFlags {
  std::vector<std::string> paths;
  DrawFlags draws;
  std::string weights;
  std::string labels;
  Index bins = CalibrationOptions().bins;
};

Exit run_entropy(const EntropyFlags& flags, const CommonFlags& common) {
  if (!flags.draws.are_classes()) throw UsageError("say what the draws hold: --logits or --probabilities");
  Run run(common);
  Context& ctx = run.context();
  std::vector<DrawFiles> models = DrawFiles::open(run, flags.paths, flags.draws);
  const WeighedModels set = read_model_weights(run, flags.weights, flags.paths);
  const Index count = std::ssize(models);
  const Index classes = models[0].classes();
  if (classes == 1)
    run.notice("one class has no entropy; for a binary classifier give two logits, [0, z], or [1 - p, p]");
  const std::vector<Index> host_labels = read_labels(run, flags.labels, models[0]);
  const bool labelled = !host_labels.empty();
  const auto labels = on_device(ctx, host_labels);

  SplitReport report(run, parts_of(models, true), models[0].points());
  Calibration calibration;
  for_each_run(run, models[0].points(), points_to_reduce(models), [&](Range points) {
    run.enter(Phase::prepare);
    const auto score = [&](const Input<2>& mean) {
      if (labelled)
        calibration.merge(measure_calibration(ctx, mean, (*labels).slice(0, points.first, points.count), {flags.bins}));
    };
    if (count == 1) {
      const Array<double> parts[] = {{ctx, {points.count}}, {ctx, {points.count}}, {ctx, {points.count}}};
      const Array<double, 2> mean(ctx, {labelled ? points.count : 0, classes});
      models[0].reduce(run, points, {parts[0], parts[1], parts[2], mean},
                       labelled ? Precision::full : Precision::automatic);
      score(mean);
      return report.add({parts[0], parts[1], parts[2]});
    }
    const ModelParts parts(ctx, Measure::entropy, count, points.count, classes);
    for (Index model = 0; model < count; ++model)
      models[model].reduce(run, points, parts.entropy_outputs(model), Precision::full);
    const ThreeWaySplit split = parts.combine(ctx, set);
    score(split.mean);
    report.add(split);
  });

  run.summary = {{"draws", draws_of(models)}, {"points", models[0].points()}, {"classes", classes}};
  run.say("Entropy in nats of {} points, from {} draws of {} classes, on {}", models[0].points(), draws_of(models),
          classes, ctx.description());
  if (count > 1) summarize_models(run, set);
  report.summarize();
  if (labelled) run.say("{}", summarize_scores(run.summary, calibration));
  run.finish();
  return Exit::success;
}

}  // namespace

Command entropy_command() {
  const auto flags = std::make_shared<EntropyFlags>();
  const std::vector<Flag> own{
      {"DRAWS", InputPaths{&flags->paths}, ".npy of [draws, points, classes], one for each model"},
      model_weights_flag(flags->weights),
      flags->draws.for_weights(),
      {"--labels", InputPath{&flags->labels},
       "Each point's true class, by name or from 0; adds accuracy, ECE, NLL and Brier score"},
      {"--bins", &flags->bins, "Bins for the ECE (default 15)", "", "--labels"}};
  return {"entropy", "Split a classifier's predictive entropy into noise, ignorance and model doubt", Writes::table,
          joined({flags->draws.for_classes(), own}),
          [flags](const CommonFlags& common) { return run_entropy(*flags, common); }};
}

}  // namespace incerta::cli
