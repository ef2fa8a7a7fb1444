#pragma once

#include <string>
#include <vector>

#include "incerta/fuzzy.hpp"

namespace incerta::cli {

/// As SVG: each variable's terms, and each output over one or two inputs, with the others at `row` or else at the
/// middle of their ranges.
std::string plot_system(Context& ctx, const FuzzySystem& system, const std::vector<Index>& axes,
                        std::vector<double> row);

}  // namespace incerta::cli
