#include "host/core/tiles.hpp"
#include "host/io/array/result_stream.hpp"
#include "host/io/file/refuse.hpp"

namespace incerta::io {
namespace {

// `decide_tile` writes a tile's actions and their values.
std::vector<ColumnSummary> decide_each_tile(
    Context& ctx, const DrawSource& source, const RowSink& sink,
    const std::function<void(const DrawTile&, const View<double>& actions, const DecisionValues&)>& decide_tile) {
  if (!source.for_each_tile) refuse_option("source", "has no draws");
  ResultStream stream({"action", "expected_loss", "value_of_information", "value_of_data"}, sink);
  source.for_each_tile(ctx, [&](const DrawTile& tile) {
    const Shape<1> shape{tile.points.count};
    const Array<double> actions(ctx, shape);
    const Array<double> loss(ctx, shape);
    const Array<double> information(ctx, shape);
    const Array<double> data(ctx, shape);
    decide_tile(tile, actions, {loss, information, data});
    stream.add(ctx, {actions, loss, information, data});
  });
  std::vector<ColumnSummary> values = stream.summaries();
  values.erase(values.begin());
  return values;
}

}  // namespace

std::vector<Pick> select_points(Context& ctx, DrawFiles& files, const SelectOptions& options) {
  if (files.draws() < 2) refuse(files.path(), "has one draw, which shows no ignorance");
  if (sizeof(double) * static_cast<double>(files.draws() * files.points() * files.classes()) > available_host_memory())
    refuse(files.path(), "does not fit in memory; keep fewer draws or points");
  std::vector<Pick> picks;
  files.read(ctx, {0, files.draws()}, {0, files.points()}, [&](const DrawTile& tile) {
    picks = files.scores() ? incerta::select_points(ctx, tile.classes, *files.scores(), options)
                           : incerta::select_points(ctx, tile.numbers.mean, options);
  });
  return picks;
}

DrawSource draws_in(DrawFiles& files) {
  const auto each_tile = [&files](Context& ctx, const TileSink& use) {
    for_each_tile(files.points(), files.points_to_hold(), files.reading().progress, [&](Range points) {
      files.read(ctx, {0, files.draws()}, points, use);
    });
  };
  return {.name = files.path(),
          .draws = files.draws(),
          .points = files.points(),
          .classes = files.scores() ? files.classes() : 0,
          .class_names = files.class_names(),
          .scores = files.scores().value_or(Scores::probabilities),
          .for_each_tile = each_tile};
}

DrawSource draws_of(const StoredModel& model, const TableCases& cases, const Progress<>& progress) {
  const View<const double, 2> inputs = cases.inputs_for(model);
  const Index draws = model.posterior.draws();
  const Index classes = std::ssize(model.target.levels);
  const auto each_tile = [=, &model, &cases](Context& ctx, const TileSink& use) {
    const Index width = std::max<Index>(1, classes);
    for_each_tile(
        cases.size(), ceil_div(values_per_tile, std::max<Index>(1, draws) * width), progress, [&](Range points) {
          const Array<double, 3> means(ctx, {draws, points.count, width});
          const auto variances = classes > 0 ? Array<double, 2>() : Array<double, 2>(ctx, {draws, points.count});
          incerta::predict(ctx, model.posterior, *OnDevice<2>(ctx, rows_of(inputs, points)),
                           {.draw_means = means, .draw_variances = variances});
          use({.points = points,
               .classes = means,
               .numbers = {.mean = as_matrix(means), .variance = variances},
               .weights = {}});
        });
  };
  return {.name = "the model",
          .draws = draws,
          .points = cases.size(),
          .classes = classes,
          .class_names = model.target.levels,
          .has_mixture_noise = model.posterior.likelihood == Likelihood::mixture_density,
          .for_each_tile = each_tile};
}

DecisionSummary decide(Context& ctx, const DrawSource& source, const LossTable& losses, const RowSink& sink) {
  if (std::ssize(losses.classes) != source.classes)
    refuse(losses.name, "has {} classes, but {} has {}", losses.classes.size(), source.name, source.classes);
  const OnDevice<2> table(ctx, view(losses.losses, {std::ssize(losses.actions), source.classes}));
  DecisionSummary summary{{}, std::vector<Index>(losses.actions.size())};
  summary.values = decide_each_tile(
      ctx, source, sink, [&](const DrawTile& tile, const View<double>& actions, const DecisionValues& values) {
        const Array<std::int32_t> places(ctx, actions.shape);
        incerta::decide(ctx, tile.classes, source.scores, *table, places, values, {tile.weights});
        const std::vector<std::int32_t> chosen = download(ctx, places);
        for (const std::int32_t action : chosen) ++summary.action_counts[action];
        const std::vector<double> as_reals(chosen.begin(), chosen.end());
        copy(ctx, view(as_reals), actions);
      });
  return summary;
}

DecisionSummary decide(Context& ctx, const DrawSource& source, const Loss& loss, const RowSink& sink) {
  if (source.classes > 0) refuse(source.name, "holds classes, which need a table of losses");
  if (source.has_mixture_noise && loss.kind != Loss::Kind::squared)
    refuse(source.name, "has a mixture for its noise, of which only the mean is decided on; pass [[loss=squared]]");
  return {decide_each_tile(ctx, source, sink,
                           [&](const DrawTile& tile, const View<double>& actions, const DecisionValues& values) {
                             incerta::decide(ctx, tile.forecast(), loss, actions, values);
                           })};
}

}  // namespace incerta::io
