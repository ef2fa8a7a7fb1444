#pragma once

// Parts of a summary that commands of several areas show.

#include "host/cli/framework/run.hpp"
#include "incerta/calibration.hpp"
#include "incerta/io/model.hpp"

namespace incerta::cli {

void summarize_weights(Run& run, const io::WeighedModels& models);
/// How many rows of a table were used, and what was done about its gaps.
void summarize_rows(Run& run, Index rows, const io::GapCounts& gaps);

Json json_of(const Calibration& calibration);
Json json_of(const ForecastCalibration& calibration);
Json json_of(const ReliabilityCurve& curve);

}  // namespace incerta::cli
