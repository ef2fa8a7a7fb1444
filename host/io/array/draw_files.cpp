#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/tiles.hpp"
#include "host/io/array/column.hpp"
#include "host/io/array/draw_arrays.hpp"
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

void require_format(const DrawFormat& format, std::size_t paths) {
  for (const auto& [option, files] :
       {std::pair{"variances", &format.variances}, {"log_variances", &format.log_variances}}) {
    if (!files->empty() && files->size() != paths)
      refuse_usage("give [[{}]] once for each of the {} files of draws", option, paths);
  }
  const std::size_t models = format.each_is_a_draw ? 1 : paths;
  if (!format.draw_weights.empty() && format.draw_weights.size() != models)
    refuse_usage("give [[draw_weights]] once for each of the {} models", models);
  const int forms_of_noise = (format.variances.empty() ? 0 : 1) + (format.log_variances.empty() ? 0 : 1);
  if (forms_of_noise > 1) refuse_usage("give [[variances]] or [[log_variances]], not both");
  if (format.scores && forms_of_noise > 0) refuse_usage("classes have no variance");
}

}  // namespace

Forecast DrawTile::forecast(double variance_scale) const {
  const Input<2> column(weights.data, weights.type, {{weights.shape[0], 1}, {weights.strides[0], 0}, weights.device});
  return {numbers, weights.given() ? column : Input<2>(), variance_scale};
}

DrawFiles::DrawFiles(const std::string& path, const DrawFormat& format, const ReadOptions& reading)
    : DrawFiles({path}, format, reading, 0) {}

DrawFiles::DrawFiles(const std::vector<std::string>& paths, const DrawFormat& format, ReadOptions reading,
                     std::size_t model)
    : scores_(format.scores),
      has_log_variances_(!format.log_variances.empty()),
      reading_(std::move(reading)),
      buffers_(std::make_shared<std::array<std::vector<std::byte>, 2>>()) {
  require_format(format, paths.size());
  const auto open = [&](const std::vector<std::string>& all) {
    return std::make_shared<DrawArrays>(format.each_is_a_draw ? all : std::vector{all[model]}, format);
  };
  values_ = open(paths);
  if (const auto& noise = has_log_variances_ ? format.log_variances : format.variances; !noise.empty()) {
    noise_ = open(noise);
    if (noise_->shape() != values_->shape())
      refuse(noise_->path_of(0), "the shapes differ: it has {}, but {} has {}", noise_->shape(), path(),
             values_->shape());
  }
  if (!format.draw_weights.empty())
    weights_ = read_draw_weights(format.draw_weights[model], draws(), reading_.secondary());
  class_names_ = format.class_names.empty() ? values_->first().class_names() : format.class_names;
  if (!class_names_.empty() && std::ssize(class_names_) != classes())
    refuse(path(), "has {} classes, but {} names for them", classes(), class_names_.size());
}

std::vector<DrawFiles> DrawFiles::open_set(const std::vector<std::string>& paths, const DrawFormat& format,
                                           const ReadOptions& reading) {
  std::vector<DrawFiles> models;
  for (const std::string& path : paths) {
    if (format.each_is_a_draw && !models.empty()) break;
    DrawFiles& model = models.emplace_back(DrawFiles(paths, format, reading, models.size()));
    const DrawFiles& first = models[0];
    model.buffers_ = first.buffers_;
    if (model.point_shape() != first.point_shape() || model.classes() != first.classes()) {
      refuse(path, "has shape {}, but {} has {}: models may differ only in their number of draws",
             model.values_->shape(), paths[0], first.values_->shape());
    }
    first.require_same_classes(model);
  }
  return models;
}

const std::string& DrawFiles::path() const { return values_->path_of(0); }
Index DrawFiles::draws() const { return values_->draws(); }
Index DrawFiles::points() const { return values_->points(); }
const std::vector<Index>& DrawFiles::point_shape() const { return values_->point_shape(); }
Index DrawFiles::classes() const { return scores_ && is_sigmoid(*scores_) ? 2 : values_->classes(); }

void DrawFiles::require_point_shape(const std::string& path) const {
  if (!names_an_array(path)) return;
  const std::vector<Index> given = NpyFile(path).shape();
  std::vector<Index> own = given;
  std::vector<Index> wanted = point_shape();
  std::erase(own, 1);
  std::erase(wanted, 1);
  if (own.size() > 1 && own != wanted) refuse(path, "has shape {}, but the points have {}", given, point_shape());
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
Index DrawFiles::points_to_reduce() const { return values_->points_to_read(points_to_hold()); }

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
  const Input<3> box = values_->read(draws, points, (*buffers_)[0], threads);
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
    const DrawArrays& source = noise_ && error.argument() == "variance" ? *noise_ : *values_;
    const Index draw = error.place()[0].axis == "draw" ? draws.first + error.place()[0].index : 0;
    throw error.shifted("draw", draws.first).shifted("point", points.first).in_file(source.path_of(draw));
  }
}

void DrawFiles::reduce(Context& ctx, Range points, const EntropyOutputs& outputs, DrawOptions options) {
  if (!scores_) refuse_usage("an entropy needs [[scores]]");
  options.class_axis = -1;
  const Index length = draws_at_once(points);
  if (length >= draws()) {
    return read(ctx, {0, draws()}, points, [&](const DrawTile& tile) {
      options.weights = tile.weights;
      decompose_entropy(ctx, tile.classes, *scores_, outputs, options);
    });
  }
  EntropyAccumulator batches(ctx, points.count, classes(), std::exchange(options.labels, {}));
  for_each_tile(draws(), length, {}, [&](Range batch) {
    read(ctx, batch, points, [&](const DrawTile& tile) {
      options.weights = tile.weights;
      batches.add(ctx, tile.classes, *scores_, options);
    });
  });
  batches.result(ctx, outputs);
}

void DrawFiles::reduce(Context& ctx, Range points, const VarianceOutputs& outputs, const Input<1>& mask) {
  if (scores_) refuse_usage("classes have no variance");
  const VarianceOutputs known =
      noise_ ? outputs : VarianceOutputs{.epistemic = outputs.epistemic, .mean = outputs.mean};
  if (draws_at_once(points) >= draws()) {
    return read(ctx, {0, draws()}, points, [&](const DrawTile& tile) {
      decompose_variance(ctx, tile.numbers, known, {.weights = tile.weights, .mask = mask});
    });
  }
  VarianceAccumulator batches(ctx, points.count);
  for_each_tile(draws(), draws_at_once(points), {}, [&](Range batch) {
    read(ctx, batch, points,
         [&](const DrawTile& tile) { batches.add(ctx, tile.numbers, {.weights = tile.weights, .mask = mask}); });
  });
  batches.result(ctx, known);
}

}  // namespace incerta::io
