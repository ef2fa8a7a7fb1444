#include <memory>

#include "host/cli/models/model_weights.hpp"
#include "host/cli/uncertainty/split.hpp"

namespace incerta::cli {
namespace {

struct VarianceFlags {
  std::vector<std::string> paths;
  DrawFlags draws;
  std::string weights;
};

Exit run_variance(const VarianceFlags& flags, const CommonFlags& common) {
  Run run(common);
  Context& ctx = run.context();
  std::vector<DrawFiles> models = DrawFiles::open(run, flags.paths, flags.draws);
  const WeighedModels set = read_model_weights(run, flags.weights, flags.paths);
  const Index count = std::ssize(models);
  const bool noise = models[0].has_noise();

  SplitReport report(run, parts_of(models, noise), models[0].points());
  for_each_run(run, models[0].points(), points_to_reduce(models), [&](Range points) {
    run.enter(Phase::prepare);
    if (count == 1) {
      const Array<double> parts[] = {{ctx, {points.count}}, {ctx, {points.count}}, {ctx, {points.count}}};
      models[0].reduce(run, points, {parts[0], parts[1], parts[2]});
      return report.add(std::vector<View<double>>(parts + (noise ? 0 : 2), parts + 3));
    }
    const ModelParts parts(ctx, Measure::variance, count, points.count);
    for (Index model = 0; model < count; ++model) models[model].reduce(run, points, parts.variance_outputs(model));
    report.add(parts.combine(ctx, set));
  });

  run.summary = {{"draws", draws_of(models)}, {"points", models[0].points()}};
  run.say("Variance of {} points, from {} draws, on {}", models[0].points(), draws_of(models), ctx.description());
  if (count > 1) summarize_models(run, set);
  report.summarize();
  if (!noise) run.say("The aleatoric part is unknown without --variance or --log-variance.");
  run.finish();
  return Exit::success;
}

}  // namespace

Command variance_command() {
  const auto flags = std::make_shared<VarianceFlags>();
  const std::vector<Flag> own{
      {"MEAN", InputPaths{&flags->paths}, ".npy of predicted means, [draws, points], one for each model"},
      model_weights_flag(flags->weights),
      flags->draws.for_weights()};
  return {"variance", "Split a regressor's predictive variance into noise, ignorance and model doubt", Writes::table,
          joined({flags->draws.for_numbers(), own}),
          [flags](const CommonFlags& common) { return run_variance(*flags, common); }};
}

}  // namespace incerta::cli
