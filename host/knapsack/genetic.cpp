// A genetic search with restarts. The relaxation's prices order the pieces for repair, and before each restart they
// settle every piece that no better packing could change.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/dispatch.hpp"
#include "host/knapsack/pieces.hpp"
#include "kernels/core/random_streams.hpp"
#include "kernels/knapsack/knapsack.hpp"

namespace incerta::inline knapsack {
namespace {

// Whatever the prices, no packing is worth more than the capacities at those prices, plus every positive profit.
struct Appraisal {
  /// Each piece's value less the price of its weights, and the pieces from the most useful.
  std::vector<long double> profits;
  std::vector<Index> order;
  long double bound = 0;

  explicit Appraisal(const Pieces& pieces) : order(pieces.size()) {
    const std::vector<double> prices = relax(pieces, std::vector(pieces.size(), 1.0)).prices;
    const auto price_of = [&](const Index* weights) {
      return std::inner_product(prices.begin(), prices.end(), weights, 0.0L, std::plus(),
                                std::multiplies<long double>());
    };
    bound = price_of(pieces.capacities.data());
    std::vector<long double> costs;
    for (Index piece = 0; piece < pieces.size(); ++piece) {
      const long double price = price_of(pieces.weights_of(piece));
      bound += std::max(0.0L, profits.emplace_back(pieces.values[piece] - price));
      costs.push_back(price / pieces.values[piece]);
    }
    bound *= 1 + 1e-13L;
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return costs[a] < costs[b]; });
  }
};

// The pieces that are still open to a packing worth more than `value`.
struct OpenPieces : Pieces {
  std::vector<Index> places;
  Packing settled;

  OpenPieces(const Pieces& all, const Appraisal& appraisal, Index value)
      : Pieces{{}, {}, all.capacities}, settled{std::vector<bool>(all.size())} {
    for (const Index piece : appraisal.order) {
      const Index* own = all.weights_of(piece);
      if (appraisal.bound - std::fabs(appraisal.profits[piece]) >= value + 1) {
        places.push_back(piece);
        values.push_back(all.values[piece]);
        weights.insert(weights.end(), own, own + capacities.size());
      } else if (appraisal.profits[piece] > 0) {
        settled.taken[piece] = true;
        settled.value += all.values[piece];
        std::transform(capacities.begin(), capacities.end(), own, capacities.begin(), std::minus());
      }
    }
  }

  void offer(const std::vector<Word>& genome, Packing& best) const {
    Packing found = settled;
    for (Index i = 0; i < size(); ++i) {
      if ((genome[i / 64] >> i % 64 & 1) != 0) found.taken[places[i]] = true, found.value += values[i];
    }
    if (found.value > best.value) best.taken = found.taken, best.value = found.value;
  }
};

// Each genome takes pieces at random until one does not fit, since fair coins would nearly all be overweight.
std::vector<Word> first_genomes(const Pieces& pieces, Index count, RandomStream random) {
  const Index width = ceil_div(pieces.size(), 64);
  const PackingTable table{0, static_cast<int>(pieces.capacities.size()), nullptr, nullptr, nullptr};
  std::vector<Word> genomes(count * width);
  std::vector<Index> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  for (Index row = 1; row < count; ++row) {
    std::vector<Index> left = pieces.capacities;
    for (Index i = 0; i < pieces.size(); ++i) {
      std::swap(order[i], order[i + random.below(static_cast<std::uint32_t>(pieces.size() - i))]);
      if (!table.take(pieces.weights_of(order[i]), 1, left.data())) break;
      genomes[row * width + order[i] / 64] |= Word{1} << order[i] % 64;
    }
  }
  return genomes;
}

EvolveResult<Word> evolve_packings(Context& ctx, const Pieces& pieces, Index size, std::uint64_t seed,
                                   const EvolveOptions& options) {
  const Array<Index> arrays[] = {upload(ctx, view(pieces.values)), upload(ctx, view(pieces.weights)),
                                 upload(ctx, view(pieces.capacities))};
  const PackingTable table{static_cast<int>(pieces.size()), static_cast<int>(pieces.capacities.size()), arrays[0].data,
                           arrays[1].data, arrays[2].data};
  const bool repairs = options.constraints != Constraints::zero;
  const auto for_each_genome = [](Context& worker, Index count, const auto& step) {
    dispatch(worker, [&](auto backend) { for_each_index(backend, count, step); });
  };
  const Fitness<Word> fitness = [&](Context& worker, const Batch<Word>& batch) {
    for_each_genome(worker, batch.genomes.shape[0], ValuePacking{table, batch, !repairs});
  };
  const Repair<Word> repair = [&](Context& worker, const RepairBatch<Word>& batch) {
    for_each_genome(worker, batch.genomes.shape[0], RepairPacking{table, batch.genomes});
  };
  const std::vector<Word> first = first_genomes(pieces, size, {seed, 0, 0, first_packing_stream});
  Population<Word> population(ctx, Bits{pieces.size()}, upload(ctx, view(first, {size, std::ssize(first) / size})),
                              seed);
  return evolve(ctx, fitness, population, options, repairs ? repair : Repair<Word>());
}

}  // namespace

Index pack_by_evolution(Context& ctx, const Pieces& pieces, const KnapsackOptions& options, const Budget& budget,
                        const Report& report, Packing& best) {
  const Appraisal appraisal(pieces);
  best.bound = std::min(best.bound, static_cast<Index>(appraisal.bound));
  const Index most = budget.evaluations();
  RandomStream seeds(options.seed, 0, 0, packing_restart_stream);
  Index evaluations = 0;
  // The first round is brief, to find a packing that settles most pieces.
  for (Index round = 0;
       round == 0 || (best.value < best.bound && evaluations + 2 <= most && report(best.value, evaluations)); ++round) {
    const OpenPieces open(pieces, appraisal, best.value);
    if (std::ranges::min(open.capacities) < 0) break;
    if (open.size() == 0) {
      open.offer({}, best);
      break;
    }
    const Index size = std::clamp<Index>(
        most - evaluations, 2, Index{16} << std::min<Index>(2 * round, ctx.backend() == Backend::cpu ? 6 : 10));
    const auto watch = [&](const EvolveProgress& now) {
      return report(std::max(best.value, open.settled.value + static_cast<Index>(now.fitness)),
                    evaluations + now.evaluations);
    };
    const EvolveResult<Word> result = evolve_packings(
        ctx, open, size, seeds.bits(),
        {.evaluations = most - evaluations,
         .stagnation = round == 0 ? 3 : 60,
         .good_enough = static_cast<double>(best.bound - open.settled.value),
         .constraints = options.overweight == Overweight::zero ? Constraints::zero : Constraints::feasible_first,
         .mutation_rate =
             std::min(0.5, (options.overweight == Overweight::zero ? 1 : 2) / static_cast<double>(open.size())),
         .survival = Survival::best,
         .progress = watch});
    evaluations += result.evaluations;
    open.offer(result.best, best);
  }
  return evaluations;
}

}  // namespace incerta::inline knapsack
