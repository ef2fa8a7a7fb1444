#pragma once

// The most valuable choice of items within one capacity or several.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/progress.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// A problem in host memory. The values of all that could be taken, and their weights, must each sum to under 2^62.
struct Knapsack {
  static constexpr Index unbounded = INT64_MAX;

  /// [items]. An item worth 0 or less is never taken.
  std::vector<Index> values;
  /// The weights are [capacities, items], for up to 64 capacities. No weight or capacity is negative.
  std::vector<Index> weights;
  std::vector<Index> capacities;
  /// [items]: how many of each there are, or `unbounded`. If empty, one each.
  std::vector<Index> counts{};
};

enum class KnapsackMethod {
  /// Exact for one capacity, unless that would take more than some seconds or a gigabyte; otherwise genetic.
  automatic,
  /// Dynamic programming outward from the greedy choice, on the host. For one capacity.
  exact,
  genetic,
};

enum class Overweight {
  /// A child loses its least useful items until it fits, and then takes the most useful that still do.
  repair,
  /// An overweight child scores 0.
  zero,
};

struct KnapsackProgress {
  /// The value of the best choice so far.
  Index value = 0;
};

struct KnapsackOptions {
  KnapsackMethod method = KnapsackMethod::automatic;
  Overweight overweight = Overweight::repair;
  /// The genetic search ends at `seconds`, `evaluations` or the upper bound. With neither limit it takes a million
  /// evaluations. `seconds` also ends an exact search, perhaps before it has a proof.
  std::optional<double> seconds{};
  std::optional<Index> evaluations{};
  std::uint64_t seed = 0;
  Progress<KnapsackProgress> progress{};
};

struct KnapsackResult {
  /// [items]: how many of each to take. They always fit.
  std::vector<Index> counts;
  Index value = 0;
  /// No choice is worth more.
  Index upper_bound = 0;
  /// Whether the value meets the upper bound, as it does when the exact search runs to its end.
  bool optimal = false;
  KnapsackMethod method = KnapsackMethod::exact;
  Index evaluations = 0;
  Stop stopped_by = Stop::finished;
};

/// Chooses how many of each item to take. Blocks. Without `seconds`, one seed gives the same result whatever the thread
/// count.
INCERTA_API KnapsackResult solve_knapsack(Context& ctx, const Knapsack& knapsack, const KnapsackOptions& options = {});

struct FractionalKnapsack {
  /// [items]: how much of each to take, from 0 to its count.
  std::vector<double> amounts;
  double value = 0;
  /// [capacities]: what a further unit of each would be worth.
  std::vector<double> prices;
  /// False if the simplex method stopped short. The amounts may then overfill a capacity.
  bool optimal = true;
};

/// Solves the knapsack in which items may be cut: for one capacity by the greedy rule, by value over weight, and for
/// more as a linear program.
INCERTA_API FractionalKnapsack solve_fractional(const Knapsack& knapsack);

}  // namespace incerta
