#include <cmath>

#include "host/core/tiles.hpp"
#include "host/io/file/refuse.hpp"
#include "incerta/array.hpp"
#include "incerta/io/draws.hpp"

namespace incerta::io {
namespace {

void check_coverage(const DrawFiles& files, double coverage) {
  if (!(coverage > 0 && coverage < 1)) refuse_option("coverage", "is {}, but must be between 0 and 1", coverage);
  if (static_cast<double>(files.points() + 1) * (1 - coverage) < 1 - 1e-12)
    files.reading().notice("there are too few points for that coverage, so conformal prediction rules nothing out");
}

void require_noise(const DrawFiles& files) {
  if (!files.has_noise()) refuse_usage("means need their noise, as [[variances]] or [[log_variances]]");
}

}  // namespace

ClassRecalibration recalibrate(Context& ctx, DrawFiles& files, const std::vector<Index>& labels,
                               const RecalibrationOptions& options) {
  check_coverage(files, options.coverage);
  if (2.0 * sizeof(double) * static_cast<double>(files.points() * files.classes()) > available_host_memory())
    refuse(files.path(), "its mean probabilities do not fit in memory; calibrate on fewer points");
  const Array<double, 2> mean(ctx, {files.points(), files.classes()});
  for_each_tile(files.points(), files.points_to_reduce(), files.reading().progress, [&](Range points) {
    files.reduce(ctx, points, {.mean = rows_of(mean, points)}, {.precision = Precision::full});
  });

  ClassRecalibration result = incerta::recalibrate(ctx, mean, *on_device(ctx, labels), options);
  if (result.given.accuracy() == 1)
    files.reading().notice("every label is predicted rightly, so these points cannot set a temperature");
  constexpr double near_highest_temperature = 99.9;
  if (result.temperature > near_highest_temperature) {
    files.reading().notice(
        "the best temperature is above 100, the most that is tried; are these the right scores and labels?");
  }
  return result;
}

void apply_recalibration(Context& ctx, DrawFiles& files, const ClassRecalibration& recalibration, const RowSink& sink) {
  const Index classes = files.classes();
  std::vector<std::string> names;
  for (const char* prefix : {"p", "in"}) {
    for (Index c = 0; c < classes; ++c) names.push_back(fmt::format("{}_{}", prefix, c));
  }
  for_each_tile(files.points(), files.points_to_reduce(), files.reading().progress, [&](Range points) {
    const Array<double, 2> mean(ctx, {points.count, classes});
    const Array<std::uint8_t, 2> members(ctx, mean.shape);
    files.reduce(ctx, points, {.mean = mean}, {.precision = Precision::full});
    conformal_sets(ctx, mean, recalibration.threshold, members);
    apply_temperature(ctx, mean, recalibration.temperature, mean);
    const std::vector<double> scaled = download(ctx, mean);
    const std::vector<std::uint8_t> sets = download(ctx, members);

    files.reading().enter(Phase::write);
    std::vector<double> rows;
    rows.reserve(2 * scaled.size());
    for (Index first = 0; first < std::ssize(scaled); first += classes) {
      rows.insert(rows.end(), scaled.begin() + first, scaled.begin() + first + classes);
      rows.insert(rows.end(), sets.begin() + first, sets.begin() + first + classes);
    }
    if (sink) sink({names, points, view(rows, {points.count, 2 * classes})});
  });
}

ForecastRecalibration recalibrate(Context& ctx, DrawFiles& files, const std::vector<double>& targets,
                                  const RecalibrationOptions& options) {
  require_noise(files);
  check_coverage(files, options.coverage);
  if (std::ssize(targets) != files.points()) refuse_option("targets", "there must be one for each point");
  const OnDevice<1> truth = on_device(ctx, targets);
  const Array<double> mean(ctx, {files.points()});
  const Array<double> variance(ctx, {files.points()});
  const auto measure = [&](double variance_scale) {
    ForecastCalibration all;
    draws_in(files).for_each_tile(ctx, [&](const DrawTile& tile) {
      all.merge(measure_calibration(ctx, tile.forecast(variance_scale), rows_of(*truth, tile.points),
                                    {.mean = rows_of(mean, tile.points), .variance = rows_of(variance, tile.points)},
                                    reliability_levels()));
    });
    return all;
  };

  ForecastRecalibration result;
  result.given = measure(1);
  result.reach = conformal_reach(ctx, mean, variance, *truth, options.coverage);
  std::vector<double> squared_errors = download(ctx, mean);
  for (Index point = 0; point < files.points(); ++point)
    squared_errors[point] = std::pow(squared_errors[point] - targets[point], 2);
  result.risk = risk_coverage(ctx, variance, *on_device(ctx, squared_errors));
  result.variance_scale = result.given.variance_scale();
  if (!(result.variance_scale >= 1e-100 && result.variance_scale <= 1e100))
    refuse(files.path(), "no factor mends these variances: they, or all the errors, are zero");
  result.scaled = measure(result.variance_scale);
  return result;
}

void apply_recalibration(Context& ctx, DrawFiles& files, const ForecastRecalibration& recalibration,
                         const RowSink& sink) {
  require_noise(files);
  const std::vector<std::string> names{"mean", "variance", "low", "high"};
  for_each_tile(files.points(), files.points_to_reduce(), files.reading().progress, [&](Range points) {
    const Array<double, 2> all(ctx, {points.count, std::ssize(names)});
    const View<double> mean = column_view(all, 0);
    const View<double> variance = column_view(all, 1);
    files.reduce(ctx, points, {.total = variance, .mean = mean});
    conformal_intervals(ctx, mean, variance, recalibration.reach, all.slice(1, 2, 2));
    std::vector<double> values = download(ctx, all);

    files.reading().enter(Phase::write);
    const View<double, 2> rows(values.data(), all.shape);
    for (Index point = 0; point < points.count; ++point) rows(point, 1) *= recalibration.variance_scale;
    if (sink) sink({names, points, rows});
  });
}

}  // namespace incerta::io
