#include "host/cli/uncertainty/draw_files.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/cli/models/table_input.hpp"
#include "host/io/array/column.hpp"
#include "host/io/file/refuse.hpp"
#include "host/io/text/levels.hpp"
#include "kernels/core/element.hpp"

namespace incerta::cli {
namespace {

constexpr Index tile_values = Index{1} << 22;

std::vector<double> read_draw_weights(const std::string& path, Index draws, const io::Reading& reading) {
  std::vector<double> weights = io::read_column(path, draws, "weight", "draw", reading);
  const double greatest = std::ranges::max(weights);
  if (greatest == 0) io::refuse(path, "the weights sum to zero");
  for (double& weight : weights) weight /= greatest;
  return weights;
}

bool look_like_probabilities(const Input<3>& scores) {
  for (Index point = 0; point < std::min<Index>(scores.shape[1], 8); ++point) {
    double sum = 0;
    for (Index c = 0; c < scores.shape[2]; ++c)
      sum += load_real(scores, 0, point, c) < 0 ? NAN : load_real(scores, 0, point, c);
    if (!(std::fabs(sum - 1) < 0.01)) return false;
  }
  return true;
}

}  // namespace

std::vector<Flag> DrawFlags::for_classes() {
  return {
      {"--logits", &logits, "The draws hold logits"},
      {"--probabilities", &probabilities, "The draws hold probabilities", "--logits"},
      {"--classes", RepeatedWord{&class_names}, "Their names in order, between commas (default: those in the file)"}};
}

std::vector<Flag> DrawFlags::for_numbers() {
  return {{"--variance", InputPaths{&variances}, ".npy of predicted variances, [draws, points]"},
          {"--log-variance", InputPaths{&log_variances}, ".npy of their natural logarithms instead", "--variance"}};
}

Flag DrawFlags::for_weights() {
  return {"--draw-weights", InputPaths{&weights}, "A weight per draw: .npy, or text with one on each line"};
}

DrawFiles::DrawFiles(Run& run, const std::string& path, const DrawFlags& flags, std::size_t model)
    : file_(path),
      scores_(flags.logits ? Scores::logits : Scores::probabilities),
      log_variances_(!flags.log_variances.empty()) {
  flags.are_classes() ? file_.require_reals(3, "[draws, points, classes]") : file_.require_reals(2, "[draws, points]");
  if (draws() == 0) io::refuse(path, "has no draws: its first axis is empty");
  if (points() == 0) io::refuse(path, "has no points: its second axis is empty");
  if (classes() == 0) io::refuse(path, "has no classes: its last axis is empty");
  if (const auto& paths = log_variances_ ? flags.log_variances : flags.variances; !paths.empty()) {
    const io::NpyFile& noise = noise_.emplace(paths[model]);
    if (noise.shape() != file_.shape())
      io::refuse(noise.path(), "the shapes differ: it has {}, but {} has {}", noise.shape(), path, file_.shape());
    noise.require_reals(2, "[draws, points]");
  }
  if (!flags.weights.empty()) weights_ = read_draw_weights(flags.weights[model], draws(), run.reading().secondary());
  class_names_ = flags.class_names.empty() ? file_.class_names() : split_at_commas(flags.class_names);
  if (!class_names_.empty() && std::ssize(class_names_) != classes())
    io::refuse(path, "has {} classes, but {} names for them", classes(), class_names_.size());
}

std::vector<DrawFiles> DrawFiles::open(Run& run, const std::vector<std::string>& paths, const DrawFlags& flags) {
  for (const auto& [name, given] : {std::pair{"--variance", &flags.variances},
                                    {"--log-variance", &flags.log_variances},
                                    {"--draw-weights", &flags.weights}}) {
    if (!given->empty() && given->size() != paths.size())
      throw UsageError(fmt::format("give {} once for each of the {} files of draws", name, paths.size()));
  }
  const auto buffers = std::make_shared<std::array<std::vector<std::byte>, 2>>();
  std::vector<DrawFiles> models;
  for (const std::string& path : paths) {
    DrawFiles& model = models.emplace_back(DrawFiles(run, path, flags, models.size()));
    model.buffers_ = buffers;
    if (model.points() != models[0].points() || model.classes() != models[0].classes()) {
      io::refuse(path, "has shape {}, but {} has {}: models may differ only in their number of draws",
                 model.file_.shape(), paths[0], models[0].file_.shape());
    }
    models[0].require_same_classes(model);
  }
  return models;
}

DrawFiles DrawFiles::open_one(Run& run, const std::string& path, const DrawFlags& flags, bool needs_noise) {
  const bool noisy = !flags.variances.empty() || !flags.log_variances.empty();
  if (flags.are_classes() && noisy) throw UsageError("classes have no variance");
  if (!flags.are_classes() && !noisy && (needs_noise || io::NpyFile(path).shape().size() == 3)) {
    throw UsageError(
        needs_noise ? "say what the draws hold: --logits, --probabilities, or means with --variance or --log-variance"
                    : "say what the draws hold: --logits or --probabilities");
  }
  return std::move(open(run, {path}, flags)[0]);
}

void DrawFiles::require_same_classes(const DrawFiles& other) const {
  if (other.classes() != classes())
    io::refuse(other.path(), "has {} classes, but {} has {}", other.classes(), path(), classes());
  if (class_names_.empty() || other.class_names_.empty()) return;
  const io::LevelIndex index(class_names_);
  for (Index place = 0; place < classes(); ++place) {
    if (index.find(other.class_names_[place]) != place)
      io::refuse(other.path(), "its class {} is {}, but that of {} is {}", place, io::shown(other.class_names_[place]),
                 path(), io::shown(class_names_[place]));
  }
}

// Tiles take all draws unless that makes the reads short. A point's results cost as much as 16 draws.
Index DrawFiles::points_to_reduce() const {
  constexpr Index shortest_read = Index{1} << 12;
  return std::max(points_to_hold(), file_.fortran_order() ? 1 : ceil_div(shortest_read, classes()));
}

Index DrawFiles::points_to_hold() const { return std::max<Index>(1, tile_values / classes() / (draws() + 16)); }

Index DrawFiles::draws_at_once(Range points) const {
  return std::max<Index>(1, tile_values / classes() / points.count);
}

void DrawFiles::read(Run& run, Range draws, Range points, const std::function<void(const DrawTile&)>& use) {
  Context& ctx = run.context();
  run.enter(Phase::read);
  const Input<3> box = file_.read(draws, points, (*buffers_)[0], run.threads());
  if (scores_ == Scores::logits && draws.first + points.first == 0 && look_like_probabilities(box))
    run.notice(fmt::format("{} is read as logits, but its rows sum to 1; did you mean --probabilities?", path()));
  const OnDevice values(ctx, box);
  const OnDevice noise(ctx, noise_ ? noise_->read(draws, points, (*buffers_)[1], run.threads()) : Input<3>());
  const OnDevice<1> weights(ctx, weights_.empty() ? Input<1>() : view(weights_).slice(0, draws.first, draws.count));
  DrawTile tile{*values, {as_matrix(*values)}, *weights};
  (log_variances_ ? tile.numbers.log_variance : tile.numbers.variance) = as_matrix(*noise);
  run.enter(Phase::compute);
  try {
    use(tile);
  } catch (const Error& error) {
    if (error.place().empty()) throw;
    io::refuse(noise_ && error.cause().starts_with("a variance") ? noise_->path() : path(), "{}",
               error.shifted("draw", draws.first).shifted("point", points.first).what());
  }
}

void DrawFiles::reduce(Run& run, Range points, const EntropyOutputs& outputs, Precision precision) {
  Context& ctx = run.context();
  const Index length = draws_at_once(points);
  if (length >= draws()) {
    return read(run, {0, draws()}, points, [&](const DrawTile& tile) {
      decompose_entropy(ctx, tile.classes, scores_, outputs, {tile.weights, precision});
    });
  }
  EntropyAccumulator batches(ctx, points.count, classes());
  for (Index batch = 0; batch < ceil_div(draws(), length); ++batch) {
    read(run, piece_of(draws(), length, batch), points, [&](const DrawTile& tile) {
      batches.add(ctx, tile.classes, scores_, {tile.weights, precision});
    });
  }
  batches.result(ctx, outputs);
}

void DrawFiles::reduce(Run& run, Range points, const VarianceOutputs& outputs) {
  Context& ctx = run.context();
  VarianceAccumulator batches(ctx, points.count);
  for (Index batch = 0; batch < ceil_div(draws(), draws_at_once(points)); ++batch) {
    read(run, piece_of(draws(), draws_at_once(points), batch), points,
         [&](const DrawTile& tile) { batches.add(ctx, tile.numbers, {tile.weights}); });
  }
  batches.result(ctx, noise_ ? outputs : VarianceOutputs{.epistemic = outputs.epistemic, .mean = outputs.mean});
}

void for_each_run(Run& run, Index points, Index length, const std::function<void(Range)>& use) {
  for (Index tile = 0; tile < ceil_div(points, length); ++tile) {
    const Range range = piece_of(points, length, tile);
    use(range);
    run.show_progress("reducing", static_cast<double>(range.end()) / static_cast<double>(points));
  }
}

Input<2> as_matrix(const Input<3>& box) {
  return {box.data, box.type, {{box.shape[0], box.shape[1]}, {box.strides[0], box.strides[1]}, box.device}};
}

std::vector<Index> read_labels(Run& run, const std::string& path, const DrawFiles& draws) {
  if (path.empty()) return {};
  return io::read_labels(path, draws.points(), draws.classes(), draws.class_names(), run.reading());
}

}  // namespace incerta::cli
