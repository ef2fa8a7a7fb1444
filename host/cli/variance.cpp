#include <fmt/ranges.h>

#include <memory>

#include "host/cli/split.hpp"
#include "host/io/refuse.hpp"
#include "incerta/uncertainty.hpp"

namespace incerta::cli {
namespace {

struct VarianceFlags {
  std::string mean;
  std::string variance;
  std::string log_variance;
  std::string weights;
};

std::optional<io::NpyFile> open_noise(const VarianceFlags& flags, const io::NpyFile& mean) {
  if (flags.variance.empty() && flags.log_variance.empty()) return std::nullopt;
  io::NpyFile noise(flags.variance.empty() ? flags.log_variance : flags.variance);
  if (noise.shape() != mean.shape()) {
    io::refuse(noise.path(), "the shapes differ: it has {}, but {} has {}", noise.shape(), mean.path(), mean.shape());
  }
  noise.require_reals(2, "[draws, points]");
  return noise;
}

Input<2> read_matrix(const io::NpyFile& file, Range draws, Range points, std::vector<std::byte>& buffer) {
  const Input<3> box = file.read(draws, points, buffer);
  return {box.data, box.type, {{box.shape[0], box.shape[1]}, {box.strides[0], box.strides[1]}}};
}

Exit run_variance(const VarianceFlags& flags, const CommonFlags& common) {
  Run run(common);
  Context& ctx = run.context();
  const io::NpyFile mean(flags.mean);
  mean.require_reals(2, "[draws, points]");
  const std::optional<io::NpyFile> noise = open_noise(flags, mean);
  const Tiling tiling(mean);
  const std::vector<double> host_weights = read_draw_weights(flags.weights, tiling.draws);
  const auto weights = on_device(ctx, host_weights);

  using Names = std::vector<std::string>;
  SplitReport report(run, noise ? Names{"total", "aleatoric", "epistemic"} : Names{"epistemic"}, tiling.points);
  std::vector<std::byte> mean_buffer;
  std::vector<std::byte> noise_buffer;
  const auto file_of = [&](const Error& error) {
    return noise && error.cause().starts_with("a variance") ? noise->path() : mean.path();
  };
  tiling.for_each_points(run, [&](Range points) {
    VarianceAccumulator batches(ctx, points.count);
    const auto add = [&](Range draws) {
      run.enter(Phase::read);
      const OnDevice means(ctx, read_matrix(mean, draws, points, mean_buffer));
      const OnDevice noises(ctx, noise ? read_matrix(*noise, draws, points, noise_buffer) : Input<2>());
      Predictions predictions{*means};
      (flags.variance.empty() ? predictions.log_variance : predictions.variance) = *noises;
      run.enter(Phase::compute);
      batches.add(ctx, predictions, {(*weights).slice(0, draws.first, draws.count)});
    };
    tiling.for_each_draws(points, add, file_of);
    const Array<double, 2> parts(ctx, {points.count, noise ? 3 : 1});
    batches.result(ctx, noise ? VarianceOutputs{column_of(parts, 0), column_of(parts, 1), column_of(parts, 2)}
                              : VarianceOutputs{.epistemic = column_of(parts, 0)});
    report.add(parts);
  });

  run.summary = {{"draws", tiling.draws}, {"points", tiling.points}};
  run.say("Variance of {} points, from {} draws, on {}", tiling.points, tiling.draws, ctx.description());
  report.summarize();
  if (!noise) run.say("The aleatoric part is unknown without --variance or --log-variance.");
  run.finish();
  return Exit::success;
}

}  // namespace

Command variance_command() {
  const auto flags = std::make_shared<VarianceFlags>();
  return {
      "variance",
      "Split a regressor's predictive variance into noise and ignorance",
      Writes::table,
      {{"MEAN", InputPath{&flags->mean}, ".npy of predicted means, [draws, points]"},
       {"--variance", InputPath{&flags->variance}, ".npy of predicted variances, [draws, points]"},
       {"--log-variance", InputPath{&flags->log_variance}, ".npy of their natural logarithms instead", "--variance"},
       draw_weights_flag(flags->weights)},
      [flags](const CommonFlags& common) { return run_variance(*flags, common); }};
}

}  // namespace incerta::cli
