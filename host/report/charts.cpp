// The plots that are one set of axes.

#include <algorithm>
#include <cmath>

#include "host/io/file/refuse.hpp"
#include "host/report/svg_plot.hpp"
#include "incerta/io/plots.hpp"

namespace incerta::io {

std::string reliability_svg(const ReliabilityCurve& curve) {
  const std::vector<double>& predicted = curve.predicted;
  if (curve.observed.size() != predicted.size() || curve.points.size() != predicted.size())
    refuse_option("curve", "its lists differ in length");
  std::vector<double> low;
  std::vector<double> high;
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const double variance = std::max(0.0, predicted[i] * (1 - predicted[i])) / static_cast<double>(curve.points[i]);
    low.push_back(predicted[i] - 2 * std::sqrt(variance));
    high.push_back(predicted[i] + 2 * std::sqrt(variance));
  }
  Plot plot({curve.predicted_name, 0, 1.02}, {curve.observed_name, -0.02, 1.02});
  plot.band(predicted, low, high, {"#e4e4e4", "within chance"});
  plot.line({0, 1}, {0, 1}, {"#777", "calibrated"}, true);
  plot.line(predicted, curve.observed, {series_colour(0), "observed (lower is overconfident)"});
  plot.dots(predicted, curve.observed, {series_colour(0)}, 3.5);
  return plot.svg();
}

std::string portfolio_svg(const Market& market, const std::vector<Portfolio>& portfolios) {
  const std::size_t assets = market.means.size();
  if (portfolios.empty() || assets == 0 || market.covariance.size() != assets * assets)
    refuse_option("portfolios", "a plot needs one or more, and their market");
  Plot::Values risks;
  Plot::Values means;
  for (const Portfolio& portfolio : portfolios) {
    risks.push_back(portfolio.risk);
    means.push_back(portfolio.mean);
  }
  Plot::Values asset_risks;
  for (std::size_t i = 0; i < assets; ++i) asset_risks.push_back(std::sqrt(market.covariance[i * (assets + 1)]));
  const auto [least, greatest] = std::ranges::minmax(market.means);
  const double margin = (greatest - least) / 20;
  Plot plot({"risk (standard deviation)", 0, 1.05 * std::ranges::max(asset_risks)},
            {"mean return", std::min(least, means[0]) - margin, greatest + margin}, 360);
  plot.dots(asset_risks, market.means, {"#999999", "single assets"});
  const bool is_front = portfolios.size() > 1;
  plot.dots(risks, means, {series_colour(0), is_front ? "the front" : "the portfolio"}, is_front ? 2.5 : 5);
  return plot.svg();
}

}  // namespace incerta::io
