// The most return within a cap on risk, from at most two of three assets.

#include <cstdio>
#include <incerta/portfolio.hpp>

int main() try {
  auto ctx = incerta::Context::cpu();  // The work is too small for a GPU.
  const incerta::Market market{.means = {0.01, 0.03, 0.012}, .covariance = {0.01, 0, 0, 0, 0.04, 0, 0, 0, 0.03}};
  const incerta::Portfolio best =
      incerta::choose_portfolio(ctx, market, {.max_risk = 0.1, .max_assets = 2, .evaluations = 1000});
  std::printf("weights %.2f %.2f %.2f, mean %.3f, risk %.3f\n", best.weights[0], best.weights[1], best.weights[2],
              best.mean, best.risk);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
