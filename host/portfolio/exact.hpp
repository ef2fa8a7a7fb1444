#pragma once

// The best portfolios when the limits on the number and the least size of holdings are left out. One that meets those
// limits anyway is the best within them too.

#include <optional>
#include <vector>

#include "host/portfolio/eligible_assets.hpp"

namespace incerta::inline portfolio {

/// Each gives nothing if the problem is not convex, or its answer breaks those limits. They throw if no portfolio meets
/// the cap on risk.
std::optional<Portfolio> exact_portfolio(Context& ctx, const EligibleAssets& eligible);
std::optional<std::vector<Portfolio>> exact_front(Context& ctx, const EligibleAssets& eligible, Index points);

}  // namespace incerta::inline portfolio
