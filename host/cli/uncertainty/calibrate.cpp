#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "host/cli/uncertainty/calibration_report.hpp"
#include "host/cli/uncertainty/draw_files.hpp"
#include "host/io/array/column.hpp"
#include "host/io/file/refuse.hpp"

namespace incerta::cli {
namespace {

struct CalibrateFlags {
  std::string path;
  DrawFlags draws;
  std::string labels;
  std::string targets;
  Index bins = CalibrationOptions().bins;
  double coverage = 0.9;
  std::string fresh;
  std::vector<std::string> fresh_noise;
  std::string plot;

  /// The draws that `-o` is written for.
  [[nodiscard]] DrawFiles files_to_mend(Run& run, const DrawFiles& judged) const {
    if (fresh.empty()) return DrawFiles::open_one(run, path, draws, true);
    DrawFlags own = draws;
    if (judged.has_noise() == fresh_noise.empty()) throw UsageError("--apply-noise goes with --apply, for numbers");
    (draws.log_variances.empty() ? own.variances : own.log_variances) = fresh_noise;
    DrawFiles files = DrawFiles::open_one(run, fresh, own, true);
    judged.require_same_classes(files);
    return files;
  }
};

void summarize_risk(Run& run, const char* loss, const Input<1>& uncertainty, const std::vector<double>& losses) {
  const RiskCoverage result = risk_coverage(run.context(), uncertainty, *on_device(run.context(), losses));
  std::vector<std::string> shown;
  double next_shown = 0.25;
  for (const auto& [coverage, risk, threshold] : result.curve) {
    run.summary["risk_coverage"].push_back({{"coverage", coverage}, {"risk", risk}, {"threshold", threshold}});
    if (coverage < next_shown) continue;
    shown.push_back(fmt::format("{:.4g} at {:.0f}%", risk, 100 * coverage));
    next_shown = std::floor(4 * coverage + 1) / 4;
  }
  run.summary["risk_coverage_area"] = result.area;
  run.say("{} on the surest points: {}", loss, fmt::join(shown, ", "));
}

void write_sets(Run& run, io::TableWriter& table, DrawFiles files, double temperature, double threshold) {
  Context& ctx = run.context();
  const Index classes = files.classes();
  std::vector<io::Column> columns;
  for (const char* name : {"p", "in"}) {
    for (Index c = 0; c < classes; ++c) columns.push_back({fmt::format("{}_{}", name, c)});
  }
  table.start(columns, files.points());
  for_each_run(run, files.points(), files.points_to_reduce(), [&](Range points) {
    const Array<double, 2> mean(ctx, {points.count, classes});
    const Array<std::uint8_t, 2> members(ctx, mean.shape);
    files.reduce(run, points, {.mean = mean}, Precision::full);
    conformal_sets(ctx, mean, threshold, members);
    apply_temperature(ctx, mean, temperature, mean);
    const std::vector<double> scaled = download(ctx, mean);
    const std::vector<std::uint8_t> sets = download(ctx, members);
    run.enter(Phase::write);
    table.add(points.count, [&](Index point, io::Cells& cells) {
      for (Index c = 0; c < classes; ++c) cells << scaled[point * classes + c];
      for (Index c = 0; c < classes; ++c) cells << static_cast<double>(sets[point * classes + c]);
    });
  });
}

Reliability calibrate_classes(Run& run, const CalibrateFlags& flags, DrawFiles& files) {
  if (flags.labels.empty()) throw UsageError("give each point's true class, with --labels");
  Context& ctx = run.context();
  const Index classes = files.classes();
  const std::vector<Index> truth = read_labels(run, flags.labels, files);
  const auto labels = on_device(ctx, truth);
  if (16.0 * static_cast<double>(files.points() * classes) > available_host_memory())
    io::refuse(files.path(), "its mean probabilities do not fit in memory; calibrate on fewer points");
  const Array<double, 2> mean(ctx, {files.points(), classes});
  for_each_run(run, files.points(), files.points_to_reduce(), [&](Range points) {
    files.reduce(run, points, {.mean = mean.slice(0, points.first, points.count)}, Precision::full);
  });
  const Calibration before = measure_calibration(ctx, mean, *labels, {flags.bins});
  run.say("As given: {}", summarize_scores(run.summary, before));

  const double threshold = conformal_threshold(ctx, mean, *labels, flags.coverage);
  const std::vector<double> given = download(ctx, mean);
  std::vector<double> doubts;
  std::vector<double> misses;
  double set_size = 0;
  for (auto row = given.begin(); row != given.end(); row += classes) {
    const auto likeliest = std::max_element(row, row + classes);
    doubts.push_back(std::accumulate(row, likeliest, std::accumulate(likeliest + 1, row + classes, 0.0)));
    misses.push_back(likeliest - row == truth[misses.size()] ? 0 : 1);
    const Index members = std::count_if(row, row + classes, [&](double p) { return p >= threshold; });
    set_size += static_cast<double>(std::max<Index>(1, members)) / static_cast<double>(files.points());
  }
  const double temperature = fit_temperature(ctx, mean, *labels);
  apply_temperature(ctx, mean, temperature, mean);
  run.summary["temperature"] = temperature;
  run.say("At a temperature of {:.4g}: {}", temperature,
          summarize_scores(run.summary["scaled"], measure_calibration(ctx, mean, *labels, {flags.bins})));
  if (before.accuracy() == 1) run.notice("every label is predicted rightly, so these points cannot set a temperature");
  if (temperature > 99.9)
    run.notice("the best temperature is above 100, the most that is tried; are these the right scores and labels?");
  run.summary["conformal"] = {{"coverage", flags.coverage}, {"threshold", threshold}, {"mean_size", set_size}};
  run.say("Conformal sets for {:g}% take each class of probability {:.4g} or more: {:.3g} on average",
          100 * flags.coverage, threshold, set_size);
  summarize_risk(run, "Error rate", *on_device(ctx, doubts), misses);
  if (run.table() != nullptr) write_sets(run, *run.table(), flags.files_to_mend(run, files), temperature, threshold);
  return Reliability(before);
}

void write_intervals(Run& run, io::TableWriter& table, DrawFiles files, double scale, double reach) {
  Context& ctx = run.context();
  table.start({{"mean"}, {"variance"}, {"low"}, {"high"}}, files.points());
  for_each_run(run, files.points(), files.points_to_reduce(), [&](Range points) {
    const Array<double, 2> all(ctx, {points.count, 4});
    files.reduce(run, points, {.total = column_of(all, 1), .mean = column_of(all, 0)});
    conformal_intervals(ctx, column_of(all, 0), column_of(all, 1), reach, all.slice(1, 2, 2));
    const std::vector<double> rows = download(ctx, all);
    run.enter(Phase::write);
    table.add(points.count, [&](Index point, io::Cells& cells) {
      cells << rows[4 * point] << scale * rows[4 * point + 1] << rows[4 * point + 2] << rows[4 * point + 3];
    });
  });
}

Reliability calibrate_numbers(Run& run, const CalibrateFlags& flags, DrawFiles& files) {
  if (flags.targets.empty()) throw UsageError("give each point's true value, with --targets");
  Context& ctx = run.context();
  const std::vector<double> truth =
      io::read_column(flags.targets, files.points(), "target", "point", run.reading(), io::Signs::any);
  const auto targets = on_device(ctx, truth);
  const Array<double> mean(ctx, {files.points()});
  const Array<double> variance(ctx, {files.points()});
  const auto measured = [&](double scale) {
    ForecastCalibration all;
    for_each_run(run, files.points(), files.points_to_hold(), [&](Range points) {
      const auto own = [&](const auto& whole) { return whole.slice(0, points.first, points.count); };
      files.read(run, {0, files.draws()}, points, [&](const DrawTile& tile) {
        all.merge(
            measure_calibration(ctx, tile.forecast(scale), own(*targets), {own(mean), own(variance)}, coverage_levels));
      });
    });
    return all;
  };
  const ForecastCalibration before = measured(1);
  run.say("As given: {}", summarize_scores(run.summary, before));

  const double reach = conformal_reach(ctx, mean, variance, *targets, flags.coverage);
  std::vector<double> squared_errors = download(ctx, mean);
  for (Index point = 0; point < files.points(); ++point)
    squared_errors[point] = std::pow(squared_errors[point] - truth[point], 2);
  summarize_risk(run, "Mean squared error", variance, squared_errors);
  const double scale = before.variance_scale();
  if (!(scale >= 1e-100 && scale <= 1e100))
    io::refuse(files.path(), "no factor mends these variances: they, or all the errors, are zero");
  run.summary["variance_scale"] = scale;
  run.say("With variances times {:.4g}: {}", scale, summarize_scores(run.summary["scaled"], measured(scale)));
  run.summary["conformal"] = {{"coverage", flags.coverage}, {"reach", reach}};
  run.say("Conformal intervals for {:g}% reach {:.4g} standard deviations to each side", 100 * flags.coverage, reach);
  if (run.table() != nullptr) write_intervals(run, *run.table(), flags.files_to_mend(run, files), scale, reach);
  return Reliability(before);
}

Exit run_calibrate(const CalibrateFlags& flags, const CommonFlags& common) {
  if (!flags.fresh.empty() && common.output.empty()) throw UsageError("--apply needs -o");
  if (!(flags.coverage > 0 && flags.coverage < 1))
    io::refuse("--coverage", "is {}, but must be between 0 and 1", flags.coverage);
  Run run(common);
  std::optional<OutputFile> plot;
  if (!flags.plot.empty()) plot.emplace(flags.plot);
  DrawFiles files = DrawFiles::open_one(run, flags.path, flags.draws, true);
  run.summary = {{"draws", files.draws()}, {"points", files.points()}};
  run.say("Calibration at {} points, from {} draws, on {}", files.points(), files.draws(), run.context().description());
  if (static_cast<double>(files.points() + 1) * (1 - flags.coverage) < 1 - 1e-12)
    run.notice("there are too few points for that coverage, so conformal prediction rules nothing out");
  const Reliability reliability =
      (flags.draws.are_classes() ? calibrate_classes : calibrate_numbers)(run, flags, files);
  run.summary["reliability"] = reliability.json();
  if (plot) plot->write(reliability.svg()), plot->commit();
  run.finish();
  return Exit::success;
}

}  // namespace

Command calibrate_command() {
  const auto flags = std::make_shared<CalibrateFlags>();
  const std::vector<Flag> own{
      {"DRAWS", InputPath{&flags->path}, ".npy at held-out points: [draws, points, classes], or means [draws, points]"},
      {"--labels", InputPath{&flags->labels}, "Each point's true class, by name or from 0"},
      {"--targets", InputPath{&flags->targets}, "Each point's true value", "--labels"},
      {"--bins", &flags->bins, "Bins for the ECE and the diagram (default 15)", "", "--labels"},
      {"--coverage", &flags->coverage, "Of conformal sets or intervals (default 0.9)"},
      {"--apply", InputPath{&flags->fresh}, "Draws at new points, for which -o gets the mended predictions"},
      {"--apply-noise", InputPaths{&flags->fresh_noise}, "Their variances or log variances, as for DRAWS", "",
       "--apply"},
      {"--plot", OutputPath{&flags->plot}, "Write the reliability diagram as SVG"},
      flags->draws.for_weights()};
  return {"calibrate", "Measure and mend how sure predictions are", Writes::table,
          joined({own, flags->draws.for_classes(), flags->draws.for_numbers()}),
          [flags](const CommonFlags& common) { return run_calibrate(*flags, common); }};
}

}  // namespace incerta::cli
