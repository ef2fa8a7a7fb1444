#pragma once

#include "host/cli/models/slices.hpp"
#include "host/cli/models/trials.hpp"

namespace incerta::cli {

inline constexpr Index most_points_shown = 500;
/// A lighter model's troubles do not put the result in doubt.
inline constexpr double least_weight_that_counts = 0.05;

/// All that a report shows.
struct Findings {
  std::string data;
  Models models;
  Comparison comparison;
  /// How the models were judged: "each row left out in turn".
  std::string trial;
  MixtureCalibration calibration;
  /// The points that advice is given for, and where they came from.
  std::string points_from;
  Cases points;
  Answers answers;
  Shares influences;
  std::vector<Slice> slices;
  /// What was done to the table, and what calibration says of the noise.
  std::vector<std::string> notes{};
  /// If one model has nine tenths of the weight: which, and how far each is from it at the points. That is the root
  /// mean square of the gap in standard deviations of the prediction, or for classes the mean total variation.
  std::optional<std::size_t> leader{};
  std::vector<double> distances{};
};

/// One HTML page, with no script and nothing to fetch.
std::string report_page(const Findings& findings);

}  // namespace incerta::cli
