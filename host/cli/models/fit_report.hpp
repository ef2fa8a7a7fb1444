#pragma once

#include "host/cli/framework/run.hpp"
#include "host/tabular/model_file.hpp"

namespace incerta::cli {

/// Says what was fitted, whether it converged, and which inputs it leans on.
void report_fit(Run& run, const io::StoredModel& model, const std::vector<double>& inputs);

}  // namespace incerta::cli
