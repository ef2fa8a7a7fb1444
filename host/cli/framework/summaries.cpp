#include "host/cli/framework/summaries.hpp"

namespace incerta::cli {

void summarize_weights(Run& run, const io::WeighedModels& models) {
  const std::string& weighting = io::word_for(models.weighting, io::weighting_words);
  run.summary.update(
      {{"models", models.names}, {"weighting", weighting}, {"weights", models.weights}, {"cautions", models.cautions}});
  run.say("The models' weights ({}):", weighting);
  for (std::size_t i = 0; i < models.names.size(); ++i) {
    run.say("  {:.3f}  {}{}{}", models.weights[i], io::printable(models.names[i]),
            models.cautions[i].empty() ? "" : "  Caution: ", io::printable(models.cautions[i]));
  }
}

void summarize_rows(Run& run, Index rows, const io::GapCounts& gaps) {
  run.summary.update({{"imputed", gaps.imputed_cells}, {"rows", rows}, {"dropped", gaps.dropped_rows}});
}

Json json_of(const Calibration& calibration) {
  return {{"accuracy", calibration.accuracy()},
          {"ece", calibration.ece()},
          {"nll", calibration.nll()},
          {"brier", calibration.brier()}};
}

Json json_of(const ForecastCalibration& calibration) {
  return {{"rmse", calibration.rmse()},
          {"crps", calibration.crps()},
          {"nll", calibration.nll()},
          {"coverage_90", calibration.coverage_at(0.9)}};
}

Json json_of(const ReliabilityCurve& curve) {
  Json rows;
  for (std::size_t i = 0; i < curve.points.size(); ++i) {
    rows.push_back({{curve.predicted_name, curve.predicted[i]},
                    {curve.observed_name, curve.observed[i]},
                    {"points", curve.points[i]}});
  }
  return rows;
}

}  // namespace incerta::cli
