#pragma once

// The three parts of the uncertainty as SVG, along an input or over the points.

#include "incerta/io/report.hpp"

namespace incerta::io {

inline constexpr Index most_points_shown = 500;

/// A colour for each `Cause`, in its order.
inline constexpr std::string_view cause_colours[] = {"#b9d7ee", "#f7c873", "#e98f9b"};

/// Refuses a report that `make_report` did not fill.
void require_made(const Report& report);

/// A plot of the prediction, and one of its three parts.
std::array<std::string, 2> response_plots(const Report& report, const ColumnResponse& response);
/// Plots the first `count` points, in the order of their predictions, or for classes of their uncertainty.
std::string points_plot(const Report& report, Index count);

}  // namespace incerta::io
