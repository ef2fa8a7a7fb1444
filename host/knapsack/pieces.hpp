#pragma once

// A knapsack as its searches see it: every piece is worth something, fits alone, and is either taken or left.

#include <vector>

#include "host/core/budget.hpp"
#include "incerta/knapsack.hpp"

namespace incerta::inline knapsack {

struct Pieces {
  std::vector<Index> values;
  /// [pieces, capacities]
  std::vector<Index> weights;
  std::vector<Index> capacities;

  [[nodiscard]] Index size() const { return std::ssize(values); }
  [[nodiscard]] const Index* weights_of(Index piece) const { return &weights[piece * capacities.size()]; }
};

/// The best choice so far, and a value that none exceeds.
struct Packing {
  std::vector<bool> taken;
  Index value = 0;
  Index bound = 0;
};

/// Reports the value of the best packing so far, and says whether the search may go on after so many evaluations.
using Report = std::function<bool(Index value, Index evaluations)>;

/// Maximises values . x subject to x . weights <= capacities and 0 <= x <= limits.
FractionalKnapsack relax(const Pieces& pieces, const std::vector<double>& limits, Index steps_per_capacity = 1000);

/// For one capacity. Says whether it proved its packing the best. If it has a rival to give way to, it gives up sooner.
bool pack_exactly(const Pieces& pieces, bool has_rival, const Budget& budget, const Report& report, Packing& best);

/// Improves `best`, and returns its evaluations.
Index pack_by_evolution(Context& ctx, const Pieces& pieces, const KnapsackOptions& options, const Budget& budget,
                        const Report& report, Packing& best);

}  // namespace incerta::inline knapsack
