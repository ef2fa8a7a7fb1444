#pragma once

// The page that says which uncertainty it is, and what to do about it. docs/models.md describes it.
//
//   const auto input = incerta::io::read_report_input("houses.csv", {.target = "price"});
//   const std::string page = incerta::io::report_html(incerta::io::make_report(ctx, input));

#include <optional>
#include <string>
#include <vector>

#include "incerta/io/comparison.hpp"

namespace incerta::io {

struct ReportSource {
  /// The column that the three usual models predict. Stored `models` know their own.
  std::string target{};
  /// How to encode the table. Stored `models` take only `encoding.missing`.
  EncodeOptions encoding{};
  /// A table of the points to advise on. By default they are up to 200 of the data's rows.
  std::string at{};
  /// Files from `save_model`, instead of the usual models.
  std::vector<std::string> models{};
  /// Whether the stored models never saw the data's rows.
  bool held_out = false;
};

/// All that a report reads, so that a fault in any file need not wait for the fits.
struct ReportInput {
  std::vector<std::string> names;
  Models models;
  /// The training set, if the models have yet to be fitted.
  std::optional<EncodedTable> training;
  TableCases cases;
  bool held_out = false;
  std::optional<TableCases> points;
};

ReportInput read_report_input(const std::string& path, const ReportSource& source, const ReadOptions& reading = {});
/// The input for fitting the usual models to a table that is encoded already.
ReportInput report_input(EncodedTable training);

struct ReportOptions {
  Weighting weighting = Weighting::stacking;
  /// Weights to use instead of those of `weighting`.
  std::optional<WeighedModels> weights{};
  /// Sampler settings for each fit of the usual models, as in `FitOptions`.
  std::optional<Index> draws{};
  std::optional<Index> warmup{};
  std::optional<Index> max_depth{};
  std::uint64_t seed = 0;
  /// The share done starts again for k-fold and for the evidence. The call throws if this asks to stop.
  Progress<> progress{};
};

/// The response to one of the numbers that move the prediction most.
struct ColumnResponse : ResponseCurve {
  std::string column;
  /// A model that has the column, and its place among that model's inputs.
  std::size_t model = 0;
  Index input = 0;
  /// Whether the column is the only predictor, and if so some of the table's rows.
  bool is_only_predictor = false;
  std::vector<double> data_x{};
  std::vector<double> data_y{};
};

/// All that a report shows.
struct Report {
  /// The data file's name.
  std::string data;
  Models models;
  ModelComparison comparison;
  /// Whether rows could not be left out reliably, so that the models were scored by k-fold.
  bool used_k_fold = false;
  SetCalibration calibration;
  /// The points that advice is given for, and where they came from.
  Cases points;
  std::string points_from;
  SetPrediction prediction;
  std::vector<ColumnImportance> importance;
  std::vector<ColumnResponse> responses;
  /// What was done to the table, and what calibration says of the noise.
  std::vector<std::string> notes;
  /// If one of several models has nine tenths of the weight: which, and `SetPrediction::distances_from` it.
  std::optional<std::size_t> leader;
  std::vector<double> distances;

  /// Whether every model whose weight counts has converged.
  [[nodiscard]] bool converged() const;
  /// "held-out rows", or "rows left out in turn".
  [[nodiscard]] std::string scored_on() const;
};

/// Fits the models if they need it, weighs them, and splits their uncertainty. Blocks.
Report make_report(Context& ctx, const ReportInput& input, const ReportOptions& options = {});
/// The size of the largest step of `make_report`, for `suited_backend`.
Job report_job(const ReportInput& input, const ReportOptions& options = {});

/// One HTML page, with no script and nothing to fetch.
std::string report_html(const Report& report);
/// The page's first plot.
std::string report_svg(const Report& report);

/// A point's prediction: "12.5", or "spam (97%)".
std::string describe_prediction(const SetPrediction& prediction, Index point, const Variable& target);
/// The main scores in a phrase. A forecast's calibration must include the level 0.9.
std::string describe_scores(const Calibration& calibration);
std::string describe_scores(const ForecastCalibration& calibration);
std::string describe_scores(const SetCalibration& calibration);

}  // namespace incerta::io
