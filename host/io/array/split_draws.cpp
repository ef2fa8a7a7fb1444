#include "host/core/tiles.hpp"
#include "host/io/array/result_stream.hpp"
#include "host/io/file/refuse.hpp"

namespace incerta::io {
namespace {

void require_split(const std::vector<DrawFiles>& models, const SplitOptions& options) {
  if (models.empty()) refuse_option("models", "there are none");
  const DrawFiles& first = models[0];
  if (!options.labels.empty() && (!first.scores() || std::ssize(options.labels) != first.points()))
    refuse_option("labels", "are for classes, with one for each point");
  if (!options.mask.empty() && std::ssize(options.mask) != first.points())
    refuse_option("mask", "needs a value for each point");
  if (std::ranges::count(options.mask, 0) == first.points()) refuse_option("mask", "skips every point");
  if (models.size() > 1 && (!options.mask.empty() || options.predictions))
    refuse_usage("[[mask]] and [[predictions]] are for one model");
  if (!first.scores() && (options.predictions || options.temperature != 1))
    refuse_usage("[[predictions]] and [[temperature]] are for classes");
  for (const DrawFiles& model : models) {
    if (model.points() != first.points() || model.has_noise() != first.has_noise())
      refuse(model.path(), "does not have the same points and noise as {}", first.path());
  }
}

// Splits the points a tile at a time.
class TileSplitter {
 public:
  TileSplitter(Context& ctx, std::vector<DrawFiles>& models, const SplitOptions& options, const RowSink& sink)
      : ctx_(ctx),
        models_(models),
        first_(models[0]),
        options_(options),
        unknown_parts_(first_.scores() || first_.has_noise() ? 0 : 2),
        stream_(column_names(), sink),
        labels_(on_device(ctx, options.labels)),
        mask_(on_device(ctx, options.mask)) {}

  void split_one(Range points) {
    const Array<double, 2> table(ctx_, {6, points.count});
    std::vector<View<double>> columns(3 + prediction_columns());
    for (Index i = 0; i < std::ssize(columns); ++i) columns[i] = flatten(table.slice(0, i, 1));
    if (!first_.scores()) {
      first_.reduce(ctx_, points, VarianceOutputs{columns[0], columns[1], columns[2]}, rows_of(*mask_, points));
      return finish_tile(points, {}, columns);
    }
    const Array<double, 2> mean(ctx_, {is_labelled() ? points.count : 0, first_.classes()});
    const Array<Index> top(ctx_, {points.count});
    EntropyOutputs outputs{columns[0], columns[1], columns[2]};
    if (is_labelled()) outputs.mean = mean;
    if (is_labelled() || options_.predictions) outputs.top_class = top;
    if (options_.predictions) outputs.top_probability = columns[4];
    if (options_.predictions && is_labelled()) outputs.log_probability = columns[5];
    first_.reduce(ctx_, points, outputs,
                  {.precision = is_labelled() ? Precision::full : Precision::automatic,
                   .mask = rows_of(*mask_, points),
                   .temperature = options_.temperature,
                   .labels = rows_of(*labels_, points)});
    if (outputs.top_class.given()) {
      const std::vector<Index> classes = download(ctx_, top);
      const std::vector<double> as_numbers(classes.begin(), classes.end());
      if (options_.predictions) copy(ctx_, view(as_numbers), columns[3]);
      if (is_labelled()) keep_for_detection(points, classes, download(ctx_, columns[0]), download(ctx_, columns[2]));
    }
    finish_tile(points, mean, columns);
  }

  void split_set(Range points, const ModelSet& set) {
    const Index count = std::ssize(models_);
    const ModelParts own(ctx_, first_.scores() ? Measure::entropy : Measure::variance, count, points.count,
                         first_.classes());
    for (Index model = 0; model < count; ++model) {
      if (first_.scores()) {
        models_[model].reduce(ctx_, points, own.entropy_outputs(model),
                              {.precision = Precision::full, .temperature = options_.temperature});
      } else {
        models_[model].reduce(ctx_, points, own.variance_outputs(model));
      }
    }
    const ThreeWaySplit split = own.combine(ctx_, set);
    finish_tile(points, split.mean,
                {split.total, split.aleatoric, split.epistemic, split.disagreement, split.unweighted_disagreement});
  }

  [[nodiscard]] SplitSummary summary() const {
    SplitSummary result{stream_.summaries(), is_labelled() ? std::optional(calibration_) : std::nullopt};
    result.parts.resize(result.parts.size() - prediction_columns());
    if (const Index errors = std::ranges::count(is_wrong_, 1); errors > 0 && errors < std::ssize(is_wrong_)) {
      const OnDevice<1> flags = on_device(ctx_, is_wrong_);
      result.detection = {auroc(ctx_, *on_device(ctx_, totals_), *flags),
                          auroc(ctx_, *on_device(ctx_, epistemics_), *flags)};
    }
    return result;
  }

 private:
  [[nodiscard]] bool is_labelled() const { return !options_.labels.empty(); }
  [[nodiscard]] bool is_kept(Index point) const { return options_.mask.empty() || options_.mask[point] != 0; }
  [[nodiscard]] Index prediction_columns() const { return !options_.predictions ? 0 : is_labelled() ? 3 : 2; }

  [[nodiscard]] std::vector<std::string> column_names() const {
    const std::vector<std::string> predictions{"top_class", "top_probability", "log_probability"};
    std::vector<std::string> names{"total", "aleatoric", "epistemic"};
    if (models_.size() > 1) names.insert(names.end(), {"disagreement", "unweighted_disagreement"});
    names.insert(names.end(), predictions.begin(), predictions.begin() + prediction_columns());
    return {names.begin() + unknown_parts_, names.end()};
  }

  void keep_for_detection(Range points, const std::vector<Index>& classes, const std::vector<double>& totals,
                          const std::vector<double>& epistemics) {
    for (Index i = 0; i < points.count; ++i) {
      if (!is_kept(points.first + i)) continue;
      is_wrong_.push_back(classes[i] != options_.labels[points.first + i] ? 1 : 0);
      totals_.push_back(totals[i]);
      epistemics_.push_back(epistemics[i]);
    }
  }

  void finish_tile(Range points, const Input<2>& mean, const std::vector<View<double>>& columns) {
    // Each run of points that the mask keeps is scored by itself.
    for (Range run{0, 0}; is_labelled() && run.first < points.count; run = {run.end() + 1, 0}) {
      while (run.end() < points.count && is_kept(points.first + run.end())) ++run.count;
      if (run.count == 0) continue;
      calibration_.merge(
          measure_calibration(ctx_, rows_of(mean, run), rows_of(rows_of(*labels_, points), run), {options_.bins}));
    }
    first_.reading().enter(Phase::write);
    stream_.add(ctx_, {columns.begin() + unknown_parts_, columns.end()},
                options_.mask.empty() ? nullptr : &options_.mask[points.first]);
  }

  Context& ctx_;
  std::vector<DrawFiles>& models_;
  DrawFiles& first_;
  const SplitOptions& options_;
  Index unknown_parts_;
  ResultStream stream_;
  OnDevice<1> labels_;
  OnDevice<1> mask_;
  Calibration calibration_;
  std::vector<std::uint8_t> is_wrong_;
  std::vector<double> totals_;
  std::vector<double> epistemics_;
};

}  // namespace

SplitSummary split_draws(Context& ctx, std::vector<DrawFiles>& models, const SplitOptions& options,
                         const RowSink& sink) {
  require_split(models, options);
  const DrawFiles& first = models[0];
  Index tile_points = values_per_tile / first.classes() / std::ssize(models);
  std::vector<std::string> names;
  for (const DrawFiles& model : models) {
    tile_points = std::min(tile_points, model.points_to_reduce());
    names.push_back(model.path());
  }
  const ModelSet set = options.set.value_or(weigh_as_given(names));
  TileSplitter splitter(ctx, models, options, sink);
  for_each_tile(first.points(), tile_points, first.reading().progress, [&](Range points) {
    first.reading().enter(Phase::prepare);
    return models.size() == 1 ? splitter.split_one(points) : splitter.split_set(points, set);
  });
  return splitter.summary();
}

}  // namespace incerta::io
