#include <cmath>
#include <memory>

#include "host/cli/split.hpp"
#include "host/io/column.hpp"
#include "host/io/refuse.hpp"
#include "incerta/uncertainty.hpp"

namespace incerta::cli {
namespace {

struct EntropyFlags {
  std::string draws;
  bool logits = false;
  bool probabilities = false;
  std::string weights;
  std::string labels;
  Index bins = CalibrationOptions().bins;
};

std::vector<Index> read_labels(const std::string& path, Index points, Index classes) {
  std::vector<Index> labels;
  if (path.empty()) return labels;
  for (const double label : io::read_column(path, points, "label", "point")) {
    if (label != std::floor(label) || label >= static_cast<double>(classes)) {
      io::refuse(path, "the label of point {} is {}, but the classes are 0 to {}", labels.size(), label, classes - 1);
    }
    labels.push_back(static_cast<Index>(label));
  }
  return labels;
}

void summarize(Run& run, const Calibration& calibration) {
  run.summary.update({{"accuracy", calibration.accuracy()},
                      {"ece", calibration.ece()},
                      {"nll", calibration.nll()},
                      {"brier", calibration.brier()}});
  run.say("accuracy {:.4f}, ECE {:.4f} ({} bins), NLL {:.4f}, Brier score {:.4f}", calibration.accuracy(),
          calibration.ece(), calibration.bins.size(), calibration.nll(), calibration.brier());
}

Exit run_entropy(const EntropyFlags& flags, const CommonFlags& common) {
  if (!flags.logits && !flags.probabilities) throw UsageError("say what the draws hold: --logits or --probabilities");
  const Scores scores = flags.logits ? Scores::logits : Scores::probabilities;
  Run run(common);
  Context& ctx = run.context();
  const io::NpyFile file(flags.draws);
  file.require_reals(3, "[draws, points, classes]");
  const Tiling tiling(file);
  const Index classes = file.shape()[2];
  if (classes == 1)
    run.notice("one class has no entropy; for a binary classifier give two logits, [0, z], or [1 - p, p]");
  const std::vector<double> host_weights = read_draw_weights(flags.weights, tiling.draws);
  const std::vector<Index> host_labels = read_labels(flags.labels, tiling.points, classes);
  const bool labelled = !host_labels.empty();
  const auto weights = on_device(ctx, host_weights);
  const auto labels = on_device(ctx, host_labels);

  SplitReport report(run, {"total", "aleatoric", "epistemic"}, tiling.points);
  Calibration calibration;
  std::vector<std::byte> buffer;
  tiling.for_each_points(run, [&](Range points) {
    run.enter(Phase::prepare);
    const Array<double, 2> parts(ctx, {points.count, 3});
    const Array<double, 2> mean(ctx, {labelled ? points.count : 0, classes});
    const EntropyOutputs outputs{column_of(parts, 0), column_of(parts, 1), column_of(parts, 2), mean};
    std::optional<EntropyAccumulator> batches;
    if (tiling.tile_draws < tiling.draws) batches.emplace(ctx, points.count, classes);

    const auto add = [&](Range draws) {
      run.enter(Phase::read);
      const OnDevice tile(ctx, file.read(draws, points, buffer));
      const DrawOptions options{(*weights).slice(0, draws.first, draws.count),
                                labelled ? Precision::full : Precision::automatic};
      run.enter(Phase::compute);
      batches ? batches->add(ctx, *tile, scores, options) : decompose_entropy(ctx, *tile, scores, outputs, options);
    };
    tiling.for_each_draws(points, add, [&](const Error&) { return file.path(); });
    if (batches) batches->result(ctx, outputs);
    if (labelled)
      calibration.merge(measure_calibration(ctx, mean, (*labels).slice(0, points.first, points.count), {flags.bins}));
    report.add(parts);
  });

  run.summary = {{"draws", tiling.draws}, {"points", tiling.points}, {"classes", classes}};
  run.say("Entropy in nats of {} points, from {} draws of {} classes, on {}", tiling.points, tiling.draws, classes,
          ctx.description());
  report.summarize();
  if (labelled) summarize(run, calibration);
  run.finish();
  return Exit::success;
}

}  // namespace

Command entropy_command() {
  const auto flags = std::make_shared<EntropyFlags>();
  return {"entropy",
          "Split a classifier's predictive entropy into noise and ignorance",
          Writes::table,
          {{"DRAWS", InputPath{&flags->draws}, ".npy of [draws, points, classes]"},
           {"--logits", &flags->logits, "The draws hold logits"},
           {"--probabilities", &flags->probabilities, "The draws hold probabilities", "--logits"},
           draw_weights_flag(flags->weights),
           {"--labels", InputPath{&flags->labels},
            "Each point's true class, from 0; adds accuracy, ECE, NLL and Brier score"},
           {"--bins", &flags->bins, "Bins for the ECE (default 15)", "", "--labels"}},
          [flags](const CommonFlags& common) { return run_entropy(*flags, common); }};
}

}  // namespace incerta::cli
