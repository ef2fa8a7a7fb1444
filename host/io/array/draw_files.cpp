#include <algorithm>
#include <cmath>

#include "host/core/tiles.hpp"
#include "host/io/array/column.hpp"
#include "host/io/file/reading.hpp"
#include "host/io/text/levels.hpp"
#include "incerta/io/draws.hpp"
#include "kernels/core/element.hpp"

namespace incerta::io {
namespace {

std::vector<double> read_draw_weights(const std::string& path, Index draws, const ReadOptions& reading) {
  std::vector<double> weights = read_column(path, draws, "weight", "draw", reading);
  const double greatest = std::ranges::max(weights);
  if (greatest == 0) refuse(path, "the weights sum to zero");
  for (double& weight : weights) weight /= greatest;
  return weights;
}

// Whether the first draw's scores at the first few points are not negative and sum to 1.
bool look_like_probabilities(const Input<3>& scores) {
  constexpr Index points_examined = 8;
  constexpr double tolerance = 0.01;
  for (Index point = 0; point < std::min<Index>(scores.shape[1], points_examined); ++point) {
    double sum = 0;
    for (Index c = 0; c < scores.shape[2]; ++c) {
      const double score = load_real(scores, 0, point, c);
      if (score < 0) return false;
      sum += score;
    }
    if (!(std::fabs(sum - 1) < tolerance)) return false;
  }
  return true;
}

// Checks the format and returns `path`, so that a constructor can refuse bad options before it opens the file.
std::string checked_against(const DrawFormat& format, std::size_t models, const std::string& path) {
  for (const auto& [option, files] : {std::pair{"variances", &format.variances},
                                      {"log_variances", &format.log_variances},
                                      {"draw_weights", &format.draw_weights}}) {
    if (!files->empty() && files->size() != models)
      refuse_usage("give [[{}]] once for each of the {} files of draws", option, models);
  }
  const int forms_of_noise = (format.variances.empty() ? 0 : 1) + (format.log_variances.empty() ? 0 : 1);
  if (forms_of_noise > 1) refuse_usage("give [[variances]] or [[log_variances]], not both");
  if (format.scores && forms_of_noise > 0) refuse_usage("classes have no variance");
  return path;
}

}  // namespace

Forecast DrawTile::forecast(double variance_scale) const {
  const Input<2> column(weights.data, weights.type, {{weights.shape[0], 1}, {weights.strides[0], 0}, weights.device});
  return {numbers, weights.given() ? column : Input<2>(), variance_scale};
}

DrawFiles::DrawFiles(const std::string& path, const DrawFormat& format, const ReadOptions& reading)
    : DrawFiles(path, format, reading, 0, 1) {}

DrawFiles::DrawFiles(const std::string& path, const DrawFormat& format, ReadOptions reading, std::size_t model,
                     std::size_t models)
    : file_(checked_against(format, models, path)),
      scores_(format.scores),
      has_log_variances_(!format.log_variances.empty()),
      reading_(std::move(reading)),
      buffers_(std::make_shared<std::array<std::vector<std::byte>, 2>>()) {
  file_.require_reals(scores_ ? 3 : 2, scores_ ? "[draws, points, classes]" : "[draws, points]");
  if (draws() == 0) refuse(path, "has no draws: its first axis is empty");
  if (points() == 0) refuse(path, "has no points: its second axis is empty");
  if (classes() == 0) refuse(path, "has no classes: its last axis is empty");
  if (const auto& paths = has_log_variances_ ? format.log_variances : format.variances; !paths.empty()) {
    const NpyFile& noise = noise_.emplace(paths[model]);
    if (noise.shape() != file_.shape())
      refuse(noise.path(), "the shapes differ: it has {}, but {} has {}", noise.shape(), path, file_.shape());
    noise.require_reals(2, "[draws, points]");
  }
  if (!format.draw_weights.empty())
    weights_ = read_draw_weights(format.draw_weights[model], draws(), reading_.secondary());
  class_names_ = format.class_names.empty() ? file_.class_names() : format.class_names;
  if (!class_names_.empty() && std::ssize(class_names_) != classes())
    refuse(path, "has {} classes, but {} names for them", classes(), class_names_.size());
}

std::vector<DrawFiles> DrawFiles::open_set(const std::vector<std::string>& paths, const DrawFormat& format,
                                           const ReadOptions& reading) {
  std::vector<DrawFiles> models;
  for (const std::string& path : paths) {
    DrawFiles& model = models.emplace_back(DrawFiles(path, format, reading, models.size(), paths.size()));
    const DrawFiles& first = models[0];
    model.buffers_ = first.buffers_;
    if (model.points() != first.points() || model.classes() != first.classes()) {
      refuse(path, "has shape {}, but {} has {}: models may differ only in their number of draws", model.file_.shape(),
             paths[0], first.file_.shape());
    }
    first.require_same_classes(model);
  }
  return models;
}

void DrawFiles::require_same_classes(const DrawFiles& other) const {
  if (other.classes() != classes())
    refuse(other.path(), "has {} classes, but {} has {}", other.classes(), path(), classes());
  if (class_names_.empty() || other.class_names_.empty()) return;
  const LevelIndex index(class_names_);
  for (Index place = 0; place < classes(); ++place) {
    if (index.find(other.class_names_[place]) == place) continue;
    refuse(other.path(), "its class {} is {}, but that of {} is {}", place, shown(other.class_names_[place]), path(),
           shown(class_names_[place]));
  }
}

// A tile takes all draws unless that makes its reads short.
Index DrawFiles::points_to_reduce() const {
  constexpr Index shortest_read = Index{1} << 12;
  return std::max(points_to_hold(), file_.fortran_order() ? 1 : ceil_div(shortest_read, classes()));
}

Index DrawFiles::points_to_hold() const {
  constexpr Index draws_worth_of_results = 16;
  return std::max<Index>(1, values_per_tile / classes() / (draws() + draws_worth_of_results));
}

Index DrawFiles::draws_at_once(Range points) const {
  return std::max<Index>(1, values_per_tile / classes() / std::max<Index>(1, points.count));
}

void DrawFiles::read(Context& ctx, Range draws, Range points, const TileSink& use) {
  const int threads = reading_.threads > 0 ? reading_.threads : ctx.host_threads();
  reading_.enter(Phase::read);
  const Input<3> box = file_.read(draws, points, (*buffers_)[0], threads);
  if (scores_ == Scores::logits && draws.first + points.first == 0 && look_like_probabilities(box)) {
    reading_.notice(
        format_message("{} is read as logits, but its rows sum to 1; did you mean [[scores=probabilities]]?", path()));
  }
  const OnDevice values(ctx, box);
  const OnDevice noise(ctx, noise_ ? noise_->read(draws, points, (*buffers_)[1], threads) : Input<3>());
  const OnDevice<1> weights(ctx, weights_.empty() ? Input<1>() : rows_of(view(weights_), draws));
  DrawTile tile{.points = points, .classes = *values, .numbers = {as_matrix(*values)}, .weights = *weights};
  if (has_log_variances_) {
    tile.numbers.log_variance = as_matrix(*noise);
  } else {
    tile.numbers.variance = as_matrix(*noise);
  }

  reading_.enter(Phase::compute);
  try {
    if (use) use(tile);
  } catch (const Error& error) {
    if (error.place().empty()) throw;
    const bool is_in_noise = noise_ && error.argument() == "variance";
    throw error.shifted("draw", draws.first)
        .shifted("point", points.first)
        .in_file(is_in_noise ? noise_->path() : path());
  }
}

void DrawFiles::reduce(Context& ctx, Range points, const EntropyOutputs& outputs, Precision precision) {
  if (!scores_) refuse_usage("an entropy needs [[scores]]");
  const Index length = draws_at_once(points);
  if (length >= draws()) {
    return read(ctx, {0, draws()}, points, [&](const DrawTile& tile) {
      decompose_entropy(ctx, tile.classes, *scores_, outputs, {tile.weights, precision});
    });
  }
  EntropyAccumulator batches(ctx, points.count, classes());
  for_each_tile(draws(), length, {}, [&](Range batch) {
    read(ctx, batch, points, [&](const DrawTile& tile) {
      batches.add(ctx, tile.classes, *scores_, {tile.weights, precision});
    });
  });
  batches.result(ctx, outputs);
}

void DrawFiles::reduce(Context& ctx, Range points, const VarianceOutputs& outputs) {
  if (scores_) refuse_usage("classes have no variance");
  VarianceAccumulator batches(ctx, points.count);
  for_each_tile(draws(), draws_at_once(points), {}, [&](Range batch) {
    read(ctx, batch, points, [&](const DrawTile& tile) { batches.add(ctx, tile.numbers, {tile.weights}); });
  });
  batches.result(ctx, noise_ ? outputs : VarianceOutputs{.epistemic = outputs.epistemic, .mean = outputs.mean});
}

}  // namespace incerta::io
