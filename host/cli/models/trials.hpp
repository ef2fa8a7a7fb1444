#pragma once

// Predictions of rows that the models did not see, on which a report weighs them and judges their mixture.

#include "host/cli/models/standings.hpp"
#include "host/cli/uncertainty/calibration_report.hpp"

namespace incerta::cli {

struct Trial {
  Models models;
  Cases cases;
  /// Otherwise the models were fitted to these cases, and each is left out in turn.
  bool held_out = false;
};

std::vector<Standing> standings_in(Run& run, const std::vector<Trial>& trials);

/// Fits the models again without a fifth of the cases, and tries them on that. A small table has several such folds.
std::vector<Trial> held_out_trials(Run& run, const Models& models, const Cases& cases, const FitOptions& options);

struct MixtureCalibration {
  Index points = 0;
  std::string scores;
  /// The temperature, or the factor on the variances, that would fit best.
  double correction = 1;
  Reliability reliability;
};

/// On at most 2,000 rows. It also goes into the JSON summary.
MixtureCalibration calibrate_mixture(Run& run, const std::vector<Trial>& trials, const std::vector<double>& weights);

}  // namespace incerta::cli
