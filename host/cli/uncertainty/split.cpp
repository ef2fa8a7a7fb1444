// The commands `entropy` and `variance`.

#include "host/cli/framework/shared_flags.hpp"
#include "host/cli/framework/summaries.hpp"
#include "host/cli/uncertainty/draw_flags.hpp"
#include "incerta/io/report.hpp"

namespace incerta::cli {
namespace {

struct SplitFlags {
  std::vector<std::string> paths;
  DrawFlags draws;
  WeightsFlag weights;
  std::string labels;
  Index bins = CalibrationOptions().bins;
};

Exit run_split(const SplitFlags& flags, const CommonFlags& common) {
  Run run(common);
  std::vector<io::DrawFiles> models = io::DrawFiles::open_set(flags.paths, flags.draws.format(), run.reading());
  const io::DrawFiles& first = models[0];
  const io::WeighedModels set = flags.weights.value(flags.paths, run.reading());
  io::SplitOptions options{.set = set, .bins = flags.bins};
  if (!flags.labels.empty())
    options.labels = io::read_labels(flags.labels, first.points(), first.classes(), first.class_names(), run.reading());

  const io::SplitSummary result = io::split_draws(run.context(), models, options, run.table_sink());

  Index draws = 0;
  for (const io::DrawFiles& model : models) draws += model.draws();
  run.summary = {{"draws", draws}, {"points", first.points()}};
  if (first.scores()) {
    run.summary["classes"] = first.classes();
    run.say("Entropy in nats of {} points, from {} draws of {} classes, on {}", first.points(), draws, first.classes(),
            run.context().description());
  } else {
    run.say("Variance of {} points, from {} draws, on {}", first.points(), draws, run.context().description());
  }
  if (models.size() > 1) summarize_weights(run, set);
  summarize_columns(run, result.parts);
  if (!first.scores() && !first.has_noise())
    run.say("The aleatoric part is unknown without --variance or --log-variance.");
  if (result.calibration) {
    run.summary.update(json_of(*result.calibration));
    run.say("{}", io::describe_scores(*result.calibration));
  }
  run.finish();
  return Exit::success;
}

}  // namespace

Command entropy_command() {
  const auto flags = std::make_shared<SplitFlags>();
  const std::vector<Flag> own{
      {"DRAWS", InputPaths{&flags->paths}, ".npy of [draws, points, classes], one for each model"},
      flags->weights.flag(),
      flags->draws.for_weights(),
      {"--labels", InputPath{&flags->labels},
       "Each point's true class, by name or from 0; adds accuracy, ECE, NLL and Brier score"},
      {.name = "--bins", .value = &flags->bins, .help = "Bins for the ECE (default 15)", .needs = "--labels"}};
  return {.name = "entropy",
          .help = "Split a classifier's predictive entropy into noise, ignorance and model doubt",
          .writes = Writes::table,
          .flags = joined({flags->draws.for_classes(), own}),
          .run = [flags](const CommonFlags& common) {
            if (!flags->draws.are_classes()) refuse_usage("say what the draws hold: --logits or --probabilities");
            return run_split(*flags, common);
          }};
}

Command variance_command() {
  const auto flags = std::make_shared<SplitFlags>();
  const std::vector<Flag> own{
      {"MEAN", InputPaths{&flags->paths}, ".npy of predicted means, [draws, points], one for each model"},
      flags->weights.flag(),
      flags->draws.for_weights()};
  return {.name = "variance",
          .help = "Split a regressor's predictive variance into noise, ignorance and model doubt",
          .writes = Writes::table,
          .flags = joined({flags->draws.for_numbers(), own}),
          .run = [flags](const CommonFlags& common) { return run_split(*flags, common); }};
}

}  // namespace incerta::cli
