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
  std::string mask;
  io::SplitOptions options;

  std::vector<Flag> shared() {
    return {weights.flag(),
            draws.for_weights(),
            {"--each-is-a-draw", &draws.files.each_is_a_draw,
             "The files are one model's draws, and so have no axis of draws"},
            {"--mask", InputPath{&mask}, "1 for each point to keep, and 0 for one to skip, such as padding"}};
  }
};

Exit run_split(const SplitFlags& flags, const CommonFlags& common) {
  Run run(common);
  std::vector<io::DrawFiles> models = io::DrawFiles::open_set(flags.paths, flags.draws.format(), run.reading());
  const io::DrawFiles& first = models[0];
  const io::WeighedModels set =
      flags.weights.value({flags.paths.begin(), flags.paths.begin() + std::ssize(models)}, run.reading());
  io::SplitOptions options = flags.options;
  options.set = set;
  for (const std::string& path : {flags.mask, flags.labels}) first.require_point_shape(path);
  if (!flags.mask.empty()) options.mask = io::read_mask(flags.mask, first.points(), run.reading());
  if (!flags.labels.empty())
    options.labels = io::read_labels(flags.labels, first.points(), first.classes(), first.class_names(), run.reading(),
                                     options.mask);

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
  if (const Index skipped = std::ranges::count(options.mask, 0); !options.mask.empty()) {
    run.summary["skipped"] = skipped;
    run.say("The mask skips {} of them", skipped);
  }
  if (models.size() > 1) summarize_weights(run, set);
  summarize_columns(run, result.parts);
  if (!first.scores() && !first.has_noise())
    run.say("The aleatoric part is unknown without --variance or --log-variance.");
  if (result.calibration) {
    run.summary.update(json_of(*result.calibration));
    run.say("{}", io::describe_scores(*result.calibration));
  }
  if (result.detection) {
    run.summary["error_auroc"] = {{"total", result.detection->total}, {"epistemic", result.detection->epistemic}};
    run.say("AUROC for detecting errors: {:.3f} by the total, {:.3f} by the epistemic part", result.detection->total,
            result.detection->epistemic);
  }
  run.finish();
  return Exit::success;
}

}  // namespace

Command entropy_command() {
  const auto flags = std::make_shared<SplitFlags>();
  const std::vector<Flag> own{
      {"DRAWS", InputPaths{&flags->paths},
       ".npy, .npz or safetensors of [draws, points..., classes], one for each model; FILE:NAME picks an array"},
      {.name = "--sigmoid",
       .value = &flags->draws.sigmoid,
       .help = "Each score is that of a yes or no, as from a binary or multi-label model",
       .excludes = "--class-axis"},
      {"--temperature", &flags->options.temperature, "Divide the logits by this"},
      {"--predictions", &flags->options.predictions,
       "Add the top class, its probability, and with labels theirs as a logarithm"},
      {"--labels", InputPath{&flags->labels},
       "Each point's true class, by name or from 0; adds accuracy, ECE, NLL, Brier score and AUROC"},
      {.name = "--bins", .value = &flags->options.bins, .help = "Bins for the ECE (default 15)", .needs = "--labels"}};
  return {.name = "entropy",
          .help = "Split a classifier's predictive entropy into noise, ignorance and model doubt",
          .writes = Writes::table,
          .flags = joined({flags->draws.for_classes(), own, flags->shared()}),
          .run = [flags](const CommonFlags& common) {
            if (!flags->draws.are_classes()) refuse_usage("say what the draws hold: --logits or --probabilities");
            return run_split(*flags, common);
          }};
}

Command variance_command() {
  const auto flags = std::make_shared<SplitFlags>();
  const std::vector<Flag> own{{"MEAN", InputPaths{&flags->paths},
                               ".npy, .npz or safetensors of predicted means, [draws, points...], one for each model; "
                               "FILE:NAME picks an array"}};
  return {.name = "variance",
          .help = "Split a regressor's predictive variance into noise, ignorance and model doubt",
          .writes = Writes::table,
          .flags = joined({flags->draws.for_numbers(), own, flags->shared()}),
          .run = [flags](const CommonFlags& common) { return run_split(*flags, common); }};
}

}  // namespace incerta::cli
