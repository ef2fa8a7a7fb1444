#include "host/cli/uncertainty/draw_flags.hpp"

namespace incerta::cli {

std::vector<Flag> DrawFlags::for_classes() {
  return {
      {"--logits", &logits, "The draws hold logits"},
      {.name = "--probabilities",
       .value = &probabilities,
       .help = "The draws hold probabilities",
       .excludes = "--logits"},
      {"--class-axis", &files.class_axis, "The axis of the classes, needed if the points have several; -1 is the last"},
      {"--classes", RepeatedWord{&files.class_names},
       "Their names in order, between commas (default: those in the file)"}};
}

std::vector<Flag> DrawFlags::for_numbers() {
  return {{"--variance", InputPaths{&files.variances}, ".npy of predicted variances, [draws, points]"},
          {.name = "--log-variance",
           .value = InputPaths{&files.log_variances},
           .help = ".npy of their natural logarithms instead",
           .excludes = "--variance"}};
}

Flag DrawFlags::for_weights() {
  return {"--draw-weights", InputPaths{&files.draw_weights}, "A weight per draw: .npy, or text with one on each line"};
}

io::DrawFormat DrawFlags::format() const {
  io::DrawFormat format = files;
  if (are_classes()) format.scores = logits ? Scores::logits : Scores::probabilities;
  if (sigmoid) format.scores = logits ? Scores::sigmoid_logits : Scores::sigmoid_probabilities;
  format.class_names = io::split_at_commas(files.class_names);
  return format;
}

void DrawFlags::require_distribution() const {
  if (are_classes() || have_noise()) return;
  refuse_usage("say what the draws hold: --logits, --probabilities, or means with --variance or --log-variance");
}

void summarize_columns(Run& run, const std::vector<io::ColumnSummary>& columns) {
  std::size_t width = 0;
  for (const io::ColumnSummary& column : columns) width = std::max(width, column.name.size());
  run.say("{:<{}} {:>12} {:>12}  at point", "", width, "mean", "largest");
  for (const io::ColumnSummary& column : columns) {
    run.summary[column.name] = column.mean;
    run.say("{:<{}} {:>12.6g} {:>12.6g}  {}", column.name, width, column.mean, column.greatest, column.greatest_at);
  }
}

}  // namespace incerta::cli
