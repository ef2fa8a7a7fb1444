#pragma once

#include "host/cli/framework/run.hpp"
#include "incerta/io/model.hpp"

namespace incerta::cli {

/// Says what was fitted, whether it converged, and which inputs matter most.
void summarize_fit(Run& run, const io::StoredModel& model, const io::EncodedTable& data);

}  // namespace incerta::cli
