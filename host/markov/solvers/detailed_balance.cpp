#include "host/markov/solvers/detailed_balance.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace incerta::inline markov {

std::optional<Estimate> solve_by_detailed_balance(const SparseRows& rates, double goal) {
  // Each of a link's two rates may be four roundings from the caller's.
  constexpr double rounding = 5 * std::numeric_limits<double>::epsilon();
  const auto states = static_cast<double>(rates.rows());
  const auto bound_for = [&](double imbalance) { return std::expm1(2 * states * (imbalance + rounding)); };
  Values weights(rates.rows());
  weights[0] = 1;
  std::vector<State> queue{0};
  double worst = 0;
  Compensated<Precise> sum;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const State state = queue[next];
    sum.add(weights[state]);
    for (Index at = rates.offsets[state]; at < rates.offsets[state + 1]; ++at) {
      const State other = rates.columns[at];
      const auto back = columns_of(rates, other);
      const auto found = std::ranges::lower_bound(back, state);
      if (found == back.end() || *found != state) return std::nullopt;
      const double back_rate = rates.values[rates.offsets[other] + (found - back.begin())];
      const Precise balanced = weights[state] * rates.values[at] / back_rate;
      if (!std::isnormal(balanced) || !std::isnormal(back_rate)) return std::nullopt;
      if (weights[other] == 0) {
        weights[other] = balanced;
        queue.push_back(other);
      }
      const auto imbalance = static_cast<double>(std::fabs(balanced / weights[other] - 1));
      if (imbalance > worst && bound_for(imbalance) > goal) return std::nullopt;
      worst = std::max(worst, imbalance);
    }
  }
  if (!std::isfinite(sum.value) || bound_for(worst) > goal) return std::nullopt;
  for (Precise& weight : weights) weight /= sum.value;
  return Estimate{std::move(weights), bound_for(worst)};
}

}  // namespace incerta::inline markov
