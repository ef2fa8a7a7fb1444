#pragma once

#include <random>

#include "tests/support/every_target.hpp"

namespace incerta::test {

using Numbers = std::vector<double>;

/// Transition counts, which `chain` scales into probabilities.
struct Steps {
  int states;
  std::vector<int> from{}, to{};
  Numbers weights{};

  void add(int source, int target, double weight) {
    from.push_back(source);
    to.push_back(target);
    weights.push_back(weight);
  }

  [[nodiscard]] Chain chain(Context& ctx) const {
    return Chain::from_entries(ctx, upload(ctx, view(from)), upload(ctx, view(to)), upload(ctx, view(weights)),
                               {.states = states, .normalize = true});
  }

  /// The probabilities, as [states][states].
  [[nodiscard]] std::vector<std::vector<long double>> matrix() const {
    std::vector rows(states, std::vector<long double>(states));
    std::vector<long double> sums(states);
    for (std::size_t i = 0; i < from.size(); ++i) sums[from[i]] += weights[i];
    for (std::size_t i = 0; i < from.size(); ++i) rows[from[i]][to[i]] += weights[i] / sums[from[i]];
    return rows;
  }
};

/// Each state has `degree` steps to anywhere.
inline Steps random_steps(int states, int degree, unsigned seed) {
  std::mt19937 generator(seed);
  Steps steps{states};
  for (int i = 0; i < states * degree; ++i) {
    steps.add(i / degree, static_cast<int>(generator() % states), static_cast<double>(1 + generator() % 9));
  }
  return steps;
}

}  // namespace incerta::test
