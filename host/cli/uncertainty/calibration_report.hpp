#pragma once

// Calibration as JSON, in words and as a reliability diagram.

#include <string>

#include "host/cli/framework/run.hpp"
#include "incerta/calibration.hpp"

namespace incerta::cli {

/// The central intervals whose coverage is shown.
inline const std::vector<double> coverage_levels{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};

/// Adds the figures to `summary`, and returns them in words.
std::string summarize_scores(nlohmann::ordered_json& summary, const Calibration& calibration);
std::string summarize_scores(nlohmann::ordered_json& summary, const ForecastCalibration& calibration);

/// What was promised beside what came true.
struct Reliability {
  std::string promise;
  std::string outcome;
  std::vector<double> promised;
  std::vector<double> observed;
  std::vector<Index> points;

  explicit Reliability(const Calibration& calibration);
  explicit Reliability(const ForecastCalibration& calibration);

  [[nodiscard]] nlohmann::ordered_json json() const;
  [[nodiscard]] std::string svg() const;
};

}  // namespace incerta::cli
