#pragma once

#include <vector>

#include "incerta/array.hpp"
#include "incerta/portfolio.hpp"
#include "kernels/portfolio/portfolio.hpp"

namespace incerta::inline portfolio {

inline constexpr Index most_market_assets = 10'000;

/// The assets that the limits let a portfolio hold, and those limits as the kernels take them.
class EligibleAssets {
 public:
  /// Refuses an invalid market, and limits that no portfolio meets.
  EligibleAssets(const Market& market, const PortfolioOptions& options, PortfolioGoal goal);

  [[nodiscard]] const Market& market() const { return market_; }
  [[nodiscard]] const PortfolioOptions& options() const { return options_; }
  /// Copies the assets to the context's device. The result lasts as long as they do.
  const PortfolioConstraints& upload_constraints(Context& ctx);
  [[noreturn]] static void refuse_cap(double least_risk);
  [[nodiscard]] Portfolio portfolio_of(const double* genome) const;

 private:
  void select_eligible();

  const Market& market_;
  const PortfolioOptions& options_;
  /// Each eligible asset's index in the market.
  std::vector<Index> market_indices_;
  std::vector<double> lot_weights_;
  Array<double> means_, covariance_, lots_;
  PortfolioConstraints constraints_{};
};

}  // namespace incerta::inline portfolio
