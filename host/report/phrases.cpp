#include <algorithm>

#include "host/io/file/words.hpp"
#include "incerta/io/report.hpp"

namespace incerta::io {

std::string describe_prediction(const SetPrediction& prediction, Index point, const Variable& target) {
  if (target.levels.empty()) return fmt::format("{:.7g}", prediction.mean(point));
  return fmt::format("{} ({:.0f}%)", printable(target.levels.at(prediction.likeliest(point))),
                     100 * prediction.mean(point));
}

std::string describe_scores(const Calibration& calibration) {
  return fmt::format("accuracy {:.4f}, ECE {:.4f} ({} bins), NLL {:.4f}, Brier score {:.4f}", calibration.accuracy(),
                     calibration.ece(), calibration.bins.size(), calibration.nll(), calibration.brier());
}

std::string describe_scores(const ForecastCalibration& calibration) {
  return fmt::format("RMSE {:.4g}, CRPS {:.4g}, NLL {:.5g}; the 90% intervals hold {:.1f}% of the targets",
                     calibration.rmse(), calibration.crps(), calibration.nll(), 100 * calibration.coverage_at(0.9));
}

std::string describe_scores(const SetCalibration& calibration) {
  if (!calibration.of_classes && !calibration.of_numbers) refuse_option("calibration", "has no scores");
  return calibration.of_classes ? describe_scores(*calibration.of_classes)
                                : describe_scores(calibration.of_numbers.value());
}

}  // namespace incerta::io
