#pragma once

// The three parts of the uncertainty as SVG, along an input or over the points.

#include "host/cli/models/report_page.hpp"

namespace incerta::cli {

/// In the order of `Cause`.
inline constexpr std::string_view cause_colours[] = {"#b9d7ee", "#f7c873", "#e98f9b"};

/// The prediction, and then the parts.
std::array<std::string, 2> slice_plots(const Findings& findings, const Slice& slice);
/// The first `count` points, in the order of their predictions, or for classes of their uncertainty.
std::string points_plot(const Findings& findings, Index count);
/// The first plot of the page.
std::string headline_plot(const Findings& findings);

}  // namespace incerta::cli
