#pragma once

// A knapsack as its searches see it: every piece is worth something, fits alone, and is either taken or left.

#include <vector>

#include "host/core/allowance.hpp"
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

/// Whether a search may go on.
class Patience {
 public:
  explicit Patience(const KnapsackOptions& options) : options_(options) {}

  [[nodiscard]] double share_used() const { return allowance_.share_used(); }
  bool lasts(Index value) {
    ended_ = ended_ || (options_.progress && !options_.progress(value + weightless_value)) || !(share_used() < 1);
    return !ended_;
  }

  /// Of the items that are always taken, which are not pieces.
  Index weightless_value = 0;

 private:
  const KnapsackOptions& options_;
  Allowance allowance_{options_.seconds};
  bool ended_ = false;
};

/// Maximises values . x subject to x . weights <= capacities and 0 <= x <= limits.
FractionalKnapsack relax(const Pieces& pieces, const std::vector<double>& limits, Index steps_per_capacity = 1000);

/// For one capacity. Says whether it proved its packing the best. If it has a rival to give way to, it gives up sooner.
bool pack_exactly(const Pieces& pieces, bool has_rival, Patience& patience, Packing& best);

/// Improves `best`, and returns its evaluations.
Index pack_by_evolution(Context& ctx, const Pieces& pieces, const KnapsackOptions& options, Patience& patience,
                        Packing& best);

}  // namespace incerta::inline knapsack
