// Packs a bag exactly, and then under a second capacity by evolution.

#include <cstdio>
#include <incerta/incerta.hpp>

int main() try {
  auto ctx = incerta::Context::cpu();  // The work is too small for a GPU.
  incerta::Knapsack bag{.values = {60, 100, 120, 30}, .weights = {10, 20, 30, 5}, .capacities = {50}};
  const incerta::KnapsackResult exact = incerta::solve_knapsack(ctx, bag);
  std::printf("by weight: %ld, %s\n", exact.value, exact.optimal ? "optimal" : "not proved");

  bag.weights.insert(bag.weights.end(), {2, 4, 9, 1});
  bag.capacities.push_back(12);
  const incerta::KnapsackResult found = incerta::solve_knapsack(ctx, bag, {.evaluations = 1000});
  std::printf("by volume too: %ld, and no choice is worth over %ld\n", found.value, found.upper_bound);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
