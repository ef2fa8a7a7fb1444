#pragma once

#include <vector>

#include "incerta/array.hpp"
#include "incerta/portfolio.hpp"
#include "kernels/portfolio/portfolio.hpp"

namespace incerta::inline portfolio {

/// The assets that the limits let a portfolio hold, and those limits as the kernels take them.
class Universe {
 public:
  /// Refuses a market that is not one, and limits that no portfolio meets.
  Universe(Context& ctx, const Market& market, const PortfolioOptions& options, Aim aim);

  [[nodiscard]] const Mandate& mandate() const { return mandate_; }
  [[nodiscard]] Portfolio portfolio_of(const double* genome) const;

 private:
  void keep_what_can_be_held();

  const Market& market_;
  const PortfolioOptions& options_;
  /// In the market.
  std::vector<Index> places_;
  std::vector<double> lot_weights_;
  Array<double> means_, covariance_, lots_;
  Mandate mandate_{};
};

}  // namespace incerta::inline portfolio
