#pragma once

// A knapsack as its searches see it: every item is worth something, fits alone, and is either taken or left.

#include <vector>

#include "host/core/budget.hpp"
#include "incerta/knapsack.hpp"

namespace incerta::inline knapsack {

struct BinaryItems {
  std::vector<Index> values;
  /// [items, capacities]
  std::vector<Index> weights;
  std::vector<Index> capacities;

  [[nodiscard]] Index size() const { return std::ssize(values); }
  [[nodiscard]] const Index* weights_of(Index item) const { return &weights[item * capacities.size()]; }
};

/// The best choice so far, and a value that none exceeds.
struct Packing {
  std::vector<bool> taken;
  Index value = 0;
  Index bound = 0;
};

/// Reports the value of the best packing so far, and says whether the search may go on after so many evaluations.
using Report = std::function<bool(Index value, Index evaluations)>;

/// The linear relaxation: maximises values . x subject to x . weights <= capacities and 0 <= x <= limits.
FractionalKnapsack solve_relaxation(const BinaryItems& items, const std::vector<double>& limits,
                                    Index steps_per_capacity = 1000);

/// Searches a knapsack of one capacity, and says whether it proved `best` optimal. Gives up sooner if there is a
/// genetic search to fall back on.
bool pack_exactly(const BinaryItems& items, bool has_fallback, const Budget& budget, const Report& report,
                  Packing& best);

/// Improves `best` by a genetic search, and returns the number of evaluations.
Index pack_by_evolution(Context& ctx, const BinaryItems& items, const KnapsackOptions& options, const Budget& budget,
                        const Report& report, Packing& best);

}  // namespace incerta::inline knapsack
