#include "kernels/knapsack/knapsack.hpp"

#include <algorithm>

#include "host/core/arguments.hpp"
#include "host/knapsack/binary_items.hpp"

namespace incerta {
namespace {

constexpr Index greatest_sum = Index{1} << 62;
constexpr Index default_packing_evaluations = 1'000'000;

Index count_of(const Knapsack& knapsack, Index item) { return knapsack.counts.empty() ? 1 : knapsack.counts[item]; }

std::vector<Index> weights_of(const Knapsack& knapsack, Index item) {
  std::vector<Index> weights;
  for (std::size_t at = item; at < knapsack.weights.size(); at += knapsack.values.size())
    weights.push_back(knapsack.weights[at]);
  return weights;
}

void require_knapsack(const Knapsack& knapsack) {
  const Index items = std::ssize(knapsack.values);
  require_between("the number of capacities", std::ssize(knapsack.capacities), 1, most_capacities);
  require_between("the number of items", items, 0, 10'000'000);
  require(knapsack.weights.size() == knapsack.values.size() * knapsack.capacities.size(),
          "there must be a weight for each capacity and item");
  require(knapsack.counts.empty() || std::ssize(knapsack.counts) == items,
          "there must be a count for each item, or none");
  for (const Index capacity : knapsack.capacities) require_between("a capacity", capacity, 0, greatest_sum);
  for (Index item = 0; item < items; ++item) {
    const auto [lightest, heaviest] = std::ranges::minmax(weights_of(knapsack, item));
    const Index count = count_of(knapsack, item);
    if (lightest < 0 || count < 0)
      throw Error(ErrorCode::invalid_data, "a weight or a count is negative", {{"item", item}});
    if (heaviest == 0 && count == Knapsack::unbounded && knapsack.values[item] > 0)
      throw Error(ErrorCode::invalid_data, "an unbounded item weighs nothing, so the value has no limit,",
                  {{"item", item}});
  }
}

// An item's count becomes binary items of 1, 2, 4 and so on of it, and the rest, which add up to any number of it.
struct BinarySplitting {
  BinaryItems binary;
  std::vector<std::pair<Index, Index>> items_and_multiples;
  /// The result with only the items that weigh nothing, which are always taken.
  KnapsackResult start;

  explicit BinarySplitting(const Knapsack& knapsack)
      : binary{{}, {}, knapsack.capacities}, start{std::vector<Index>(knapsack.values.size())} {
    std::vector<__int128_t> sums(knapsack.capacities.size() + 1);
    for (Index item = 0; item < std::ssize(knapsack.values); ++item) {
      const Index value = knapsack.values[item];
      const std::vector<Index> weights = weights_of(knapsack, item);
      Index count = value > 0 ? count_of(knapsack, item) : 0;
      for (std::size_t k = 0; k < weights.size(); ++k)
        count = weights[k] > 0 ? std::min(count, knapsack.capacities[k] / weights[k]) : count;
      for (std::size_t k = 0; k < sums.size(); ++k) {
        sums[k] += __int128_t{count} * (k < weights.size() ? weights[k] : value);
        if (sums[k] >= greatest_sum)
          throw Error(ErrorCode::invalid_data, "the values or the weights sum to more than 2^62", {{"item", item}});
      }
      if (std::ranges::max(weights) == 0) {
        start.counts[item] = count;
        start.value += value * count;
        continue;
      }
      for (Index multiple = 1; count > 0; multiple = std::min(2 * multiple, count)) {
        count -= multiple;
        items_and_multiples.emplace_back(item, multiple);
        binary.values.push_back(multiple * value);
        for (const Index weight : weights) binary.weights.push_back(multiple * weight);
      }
    }
  }
};

}  // namespace

KnapsackResult solve_knapsack(Context& ctx, const Knapsack& knapsack, const KnapsackOptions& options) {
  require_knapsack(knapsack);
  require_between("evaluations", options.evaluations.value_or(2), 2, INT64_MAX);
  const bool single = knapsack.capacities.size() == 1;
  require(single || options.method != KnapsackMethod::exact, "the exact method is for one capacity");
  const auto [binary, origins, start] = BinarySplitting(knapsack);
  Budget budget(options.seconds, options.evaluations, default_packing_evaluations);
  const Report report = [&, weightless = start.value](Index value, Index evaluations) {
    return budget.allows(evaluations, options.progress, {weightless + value});
  };

  KnapsackResult result = start;
  Packing best{std::vector<bool>(binary.size()), 0, binary.size() > 0 ? INT64_MAX : 0};
  if (single && options.method != KnapsackMethod::genetic)
    result.optimal =
        binary.size() == 0 || pack_exactly(binary, options.method == KnapsackMethod::automatic, budget, report, best);
  if (!result.optimal && options.method != KnapsackMethod::exact) {
    result.method = KnapsackMethod::genetic;
    if (binary.size() > 0) result.evaluations = pack_by_evolution(ctx, binary, options, budget, report, best);
  }
  for (Index i = 0; i < binary.size(); ++i) result.counts[origins[i].first] += best.taken[i] ? origins[i].second : 0;
  result.optimal = result.optimal || best.value == best.bound;
  result.upper_bound = result.value + best.bound;
  result.value += best.value;
  const bool is_spent = result.evaluations + 2 > budget.evaluations() && best.value < best.bound;
  result.stopped_by = budget.stopped_by().value_or(is_spent ? Stop::evaluations : Stop::finished);
  return result;
}

FractionalKnapsack solve_fractional(const Knapsack& knapsack) {
  require_knapsack(knapsack);
  BinaryItems useful{{}, {}, knapsack.capacities};
  std::vector<double> limits;
  std::vector<Index> items;
  for (Index item = 0; item < std::ssize(knapsack.values); ++item) {
    if (knapsack.values[item] <= 0 || count_of(knapsack, item) == 0) continue;
    // Twice what fits is as good as no limit, and leaves the prices as they are.
    auto limit = static_cast<double>(count_of(knapsack, item));
    const Index* capacity = knapsack.capacities.data();
    for (const Index weight : weights_of(knapsack, item)) {
      const auto room = static_cast<double>(*capacity + 1);
      ++capacity;
      useful.weights.push_back(weight);
      if (weight > 0) limit = std::min(limit, 2 * room / static_cast<double>(weight));
    }
    useful.values.push_back(knapsack.values[item]);
    limits.push_back(limit);
    items.push_back(item);
  }
  FractionalKnapsack result = solve_relaxation(useful, limits);
  std::vector<double> amounts(knapsack.values.size());
  for (std::size_t i = 0; i < items.size(); ++i) amounts[items[i]] = result.amounts[i];
  result.amounts = std::move(amounts);
  return result;
}

}  // namespace incerta
