#include "host/cli/uncertainty/calibration_report.hpp"

#include <algorithm>
#include <cmath>

#include "host/report/svg_plot.hpp"

namespace incerta::cli {

std::string summarize_scores(nlohmann::ordered_json& summary, const Calibration& calibration) {
  summary["accuracy"] = calibration.accuracy();
  summary["ece"] = calibration.ece();
  summary["nll"] = calibration.nll();
  summary["brier"] = calibration.brier();
  return fmt::format("accuracy {:.4f}, ECE {:.4f} ({} bins), NLL {:.4f}, Brier score {:.4f}", calibration.accuracy(),
                     calibration.ece(), calibration.bins.size(), calibration.nll(), calibration.brier());
}

std::string summarize_scores(nlohmann::ordered_json& summary, const ForecastCalibration& calibration) {
  const std::vector<double>& levels = calibration.levels;
  const double coverage = calibration.coverage().at(std::find(levels.begin(), levels.end(), 0.9) - levels.begin());
  summary["rmse"] = calibration.rmse();
  summary["crps"] = calibration.crps();
  summary["nll"] = calibration.nll();
  summary["coverage_90"] = coverage;
  return fmt::format("RMSE {:.4g}, CRPS {:.4g}, NLL {:.5g}; the 90% intervals hold {:.1f}% of the targets",
                     calibration.rmse(), calibration.crps(), calibration.nll(), 100 * coverage);
}

Reliability::Reliability(const Calibration& calibration) : promise("confidence"), outcome("accuracy") {
  for (const Calibration::Bin& bin : calibration.bins) {
    if (bin.points == 0) continue;
    promised.push_back(bin.confidence_sum / static_cast<double>(bin.points));
    observed.push_back(static_cast<double>(bin.correct) / static_cast<double>(bin.points));
    points.push_back(bin.points);
  }
}

Reliability::Reliability(const ForecastCalibration& calibration)
    : promise("interval"),
      outcome("coverage"),
      promised(calibration.levels),
      observed(calibration.coverage()),
      points(promised.size(), calibration.points) {}

nlohmann::ordered_json Reliability::json() const {
  nlohmann::ordered_json rows;
  for (std::size_t i = 0; i < points.size(); ++i)
    rows.push_back({{promise, promised[i]}, {outcome, observed[i]}, {"points", points[i]}});
  return rows;
}

std::string Reliability::svg() const {
  std::vector<double> low;
  std::vector<double> high;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double chance =
        2 * std::sqrt(std::max(0.0, promised[i] * (1 - promised[i])) / static_cast<double>(points[i]));
    low.push_back(promised[i] - chance);
    high.push_back(promised[i] + chance);
  }
  io::Plot plot({promise, 0, 1.02}, {outcome, -0.02, 1.02});
  plot.band(promised, low, high, {"#e4e4e4", "within chance"});
  plot.line({0, 1}, {0, 1}, {"#777", "calibrated"}, true);
  plot.line(promised, observed, {io::series_colour(0), "observed (lower is overconfident)"});
  plot.dots(promised, observed, {io::series_colour(0)}, 3.5);
  return plot.svg();
}

}  // namespace incerta::cli
