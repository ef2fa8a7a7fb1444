// A genetic search with restarts. The relaxation's prices order the items for repair, and before each restart they
// fix every item that no better packing could change.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/dispatch.hpp"
#include "host/knapsack/binary_items.hpp"
#include "kernels/core/random_streams.hpp"
#include "kernels/knapsack/knapsack.hpp"

namespace incerta::inline knapsack {
namespace {

// At any prices, no packing is worth more than the capacities at those prices, plus every positive reduced profit.
struct LagrangianBound {
  /// Each item's value less the price of its weights.
  std::vector<long double> reduced_profits;
  /// The items, from the most useful.
  std::vector<Index> order;
  long double bound = 0;

  explicit LagrangianBound(const BinaryItems& items) : order(items.size()) {
    const std::vector<double> prices = solve_relaxation(items, std::vector(items.size(), 1.0)).prices;
    const auto price_of = [&](const Index* weights) {
      return std::inner_product(prices.begin(), prices.end(), weights, 0.0L, std::plus(),
                                std::multiplies<long double>());
    };
    bound = price_of(items.capacities.data());
    std::vector<long double> costs;
    for (Index item = 0; item < items.size(); ++item) {
      const long double price = price_of(items.weights_of(item));
      reduced_profits.push_back(items.values[item] - price);
      bound += std::max(0.0L, reduced_profits.back());
      costs.push_back(price / items.values[item]);
    }
    constexpr long double rounding_margin = 1e-13L;
    bound *= 1 + rounding_margin;
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return costs[a] < costs[b]; });
  }
};

// The items that reduced-cost fixing leaves free in a packing worth more than `value`.
struct FreeItems : BinaryItems {
  std::vector<Index> indices;
  Packing fixed;

  FreeItems(const BinaryItems& all, const LagrangianBound& lagrangian, Index value)
      : BinaryItems{{}, {}, all.capacities}, fixed{std::vector<bool>(all.size())} {
    for (const Index item : lagrangian.order) {
      const Index* own = all.weights_of(item);
      if (lagrangian.bound - std::fabs(lagrangian.reduced_profits[item]) >= value + 1) {
        indices.push_back(item);
        values.push_back(all.values[item]);
        weights.insert(weights.end(), own, own + capacities.size());
      } else if (lagrangian.reduced_profits[item] > 0) {
        fixed.taken[item] = true;
        fixed.value += all.values[item];
        std::transform(capacities.begin(), capacities.end(), own, capacities.begin(), std::minus());
      }
    }
  }

  void update_best(const std::vector<Word>& genome, Packing& best) const {
    Packing found = fixed;
    for (Index i = 0; i < size(); ++i) {
      if ((genome[i / 64] >> i % 64 & 1) == 0) continue;
      found.taken[indices[i]] = true;
      found.value += values[i];
    }
    if (found.value <= best.value) return;
    best.taken = found.taken;
    best.value = found.value;
  }
};

// Each genome takes items at random until one does not fit, since fair coins would nearly all be overweight.
std::vector<Word> first_genomes(const BinaryItems& items, Index count, RandomStream random) {
  const Index width = ceil_div(items.size(), 64);
  std::vector<Word> genomes(count * width);
  std::vector<Index> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  for (Index row = 1; row < count; ++row) {
    std::vector<Index> left = items.capacities;
    for (Index i = 0; i < items.size(); ++i) {
      std::swap(order[i], order[i + random.below(static_cast<std::uint32_t>(items.size() - i))]);
      std::transform(left.begin(), left.end(), items.weights_of(order[i]), left.begin(), std::minus());
      if (std::ranges::min(left) < 0) break;
      genomes[row * width + order[i] / 64] |= Word{1} << order[i] % 64;
    }
  }
  return genomes;
}

EvolveResult<Word> evolve_packings(Context& ctx, const BinaryItems& items, Index size, std::uint64_t seed,
                                   const EvolveOptions& options) {
  const Index padded = round_up(items.size(), word_items);
  const Index capacities = std::ssize(items.capacities);
  std::vector<Index> table((1 + capacities) * padded);
  for (Index item = 0; item < items.size(); ++item) {
    table[item] = items.values[item];
    for (Index k = 0; k < capacities; ++k) table[(1 + k) * padded + item] = items.weights_of(item)[k];
  }
  const Array<Index> amounts = upload(ctx, view(table));
  const Array<Index> room = upload(ctx, view(items.capacities));
  const Repair<Word> pack = [&](Context& worker, const RepairBatch<Word>& batch) {
    const PackingJob job{.items = static_cast<int>(items.size()),
                         .capacities = static_cast<int>(capacities),
                         .values = amounts.data,
                         .weights = amounts.data + padded,
                         .room = room.data,
                         .repairs = options.constraints != Constraints::zero,
                         .batch = batch};
    dispatch(worker, [&](auto backend) { pack_genomes(backend, job); });
  };
  const std::vector<Word> first = first_genomes(items, size, {seed, 0, 0, first_packing_stream});
  Population<Word> population(ctx, Bits{padded}, upload(ctx, view(first, {size, padded / word_items})), seed);
  return evolve(ctx, nullptr, population, options, pack);
}

}  // namespace

Index pack_by_evolution(Context& ctx, const BinaryItems& items, const KnapsackOptions& options, const Budget& budget,
                        const Report& report, Packing& best) {
  const LagrangianBound lagrangian(items);
  best.bound = std::min(best.bound, static_cast<Index>(lagrangian.bound));
  const Index most = budget.evaluations();
  RandomStream seeds(options.seed, 0, 0, packing_restart_stream);
  Index evaluations = 0;
  // The first round is brief, to find a packing that fixes most items.
  constexpr Index first_stagnation = 3;
  constexpr Index later_stagnation = 60;
  // The population grows fourfold with each round, up to a limit.
  constexpr Index first_size = 16;
  const Index most_doublings = ctx.backend() == Backend::cpu ? 6 : 10;
  for (Index round = 0;
       round == 0 || (best.value < best.bound && evaluations + 2 <= most && report(best.value, evaluations)); ++round) {
    const FreeItems free_items(items, lagrangian, best.value);
    // A better packing would have all the fixed items and only free ones besides, so here there is at most one to try.
    if (const bool fits = std::ranges::min(free_items.capacities) >= 0; !fits || free_items.size() == 0) {
      if (fits) free_items.update_best({}, best);
      best.bound = best.value;
      break;
    }
    const Index size = std::clamp<Index>(most - evaluations, 2, first_size << std::min(2 * round, most_doublings));
    const auto watch = [&](const EvolveProgress& now) {
      return report(std::max(best.value, free_items.fixed.value + static_cast<Index>(now.fitness)),
                    evaluations + now.evaluations);
    };
    const EvolveResult<Word> result = evolve_packings(
        ctx, free_items, size, seeds.bits(),
        {.evaluations = most - evaluations,
         .stagnation = round == 0 ? first_stagnation : later_stagnation,
         .good_enough = static_cast<double>(best.bound - free_items.fixed.value),
         .constraints = options.overweight == Overweight::zero ? Constraints::zero : Constraints::feasible_first,
         .mutation_rate =
             std::min(0.5, (options.overweight == Overweight::zero ? 1 : 2) / static_cast<double>(free_items.size())),
         .survival = Survival::best,
         .restarts = false,
         .progress = watch,
         .report_interval = round == 0 ? 1 : report_interval_on(ctx.backend())});
    evaluations += result.evaluations;
    free_items.update_best(result.best, best);
  }
  return evaluations;
}

}  // namespace incerta::inline knapsack
