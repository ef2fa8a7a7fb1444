#pragma once

#include "incerta/io/report.hpp"

namespace incerta::io {

/// A curve for each of the few numeric columns that move the report's prediction most, with the others at typical
/// values of the `table`. Each runs beyond its training range, and over the report's points.
std::vector<ColumnResponse> main_responses(Context& ctx, const Report& report, const Cases& table);

}  // namespace incerta::io
