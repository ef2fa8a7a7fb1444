#pragma once

// The repair and the fitness of portfolios. A genome is the weights; evolution chooses which assets are held, and the
// repair chooses how much of each.

#include <cmath>

#include "incerta/evolution.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::inline portfolio {

/// What a portfolio's weights are fitted to.
enum class Aim { objective, capped_risk, front };

struct Mandate {
  int assets;
  /// [assets] and [assets, assets]
  const double* means;
  const double* covariance;
  /// [assets]: the weight of one lot. Null if any weight will do.
  const double* lots;
  int fewest;
  int most;
  double min_weight;
  double max_weight;
  Aim aim;
  /// With another aim, the aversion at which return and risk weigh about the same.
  double aversion;
  double max_variance;

  /// The money that rounding may seem to overspend, as a share of the budget.
  static constexpr double slack = 1e-13;
  [[nodiscard]] INCERTA_HOST_DEVICE double fewest_lots(int i) const {
    return larger(1.0, std::ceil((min_weight - slack) / lots[i]));
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double most_lots(int i) const { return std::floor((max_weight + slack) / lots[i]); }
};

/// One genome, with the product of the covariance and its weights.
class Holdings {
 public:
  INCERTA_HOST_DEVICE Holdings(const Mandate& mandate, double* weights, double* product)
      : m_(mandate), x_(weights), product_(product) {
    for (int i = 0; i < m_.assets; ++i) held_ += x_[i] > 0 ? 1 : 0;
  }

  /// Mutation adds assets, but would hardly ever bring a weight to 0.
  INCERTA_HOST_DEVICE void choose_assets(RandomStream& random) {
    if (held_ > 1 && random.below(3) == 0) drop(random.below(2) == 0 ? lightest() : nth(true, random.below(held_)));
    while (held_ > m_.most) drop(random.below(2) == 0 ? lightest() : nth(true, random.below(held_)));
    for (; held_ < m_.fewest; ++held_) x_[nth(false, random.below(m_.assets - held_))] = 1.0 / m_.fewest;
  }

  /// Each weight takes a part of the excess in proportion to the room that it has.
  INCERTA_HOST_DEVICE void fit_to_limits() {
    const double scale = 1 / total();
    for (int i = 0; i < m_.assets; ++i) {
      if (x_[i] > 0) x_[i] = smaller(m_.max_weight, larger(m_.min_weight, x_[i] * scale));
    }
    const double sum = total();
    const double limit = sum > 1 ? m_.min_weight : m_.max_weight;
    const double share = sum == held_ * limit ? 0 : smaller(1.0, (sum - 1) / (sum - held_ * limit));
    for (int i = 0; i < m_.assets; ++i) product_[i] = 0;
    held_ = 0;
    for (int i = 0; i < m_.assets; ++i) {
      const double weight = x_[i];
      x_[i] = 0;
      if (weight > 0) set(i, smaller(m_.max_weight, larger(m_.min_weight, weight + share * (limit - weight))));
    }
  }

  /// Moves weight from the asset that adds least to the one that adds most, each time by the best amount. One that
  /// falls to 0 keeps its place, as -0, or else the trials of a bisection would replace the genome's choice of assets.
  INCERTA_HOST_DEVICE void polish(double aversion, int steps) {
    for (int step = 0; step < steps; ++step) {
      const bool open = m_.min_weight == 0 && held_ + benched_ < m_.most;
      int to = -1;
      int from = -1;
      double highest = -HUGE_VAL;
      double lowest = HUGE_VAL;
      for (int i = 0; i < m_.assets; ++i) {
        if (x_[i] == 0 && !open && !std::signbit(x_[i])) continue;
        const double slope = m_.means[i] - 2 * aversion * product_[i];
        if (x_[i] < m_.max_weight && slope > highest) highest = slope, to = i;
        if (x_[i] > m_.min_weight && slope < lowest) lowest = slope, from = i;
      }
      if (to < 0 || from < 0 || highest <= lowest) return;
      const double bend = 2 * aversion * (covariance(to, to) + covariance(from, from) - 2 * covariance(to, from));
      const double room = smaller(m_.max_weight - x_[to], x_[from] - m_.min_weight);
      const double amount = highest - lowest >= bend * room ? room : (highest - lowest) / bend;
      if (amount < room && amount < 1e-9) return;
      benched_ -= std::signbit(x_[to]) ? 1 : 0;
      set(to, amount == m_.max_weight - x_[to] ? m_.max_weight : smaller(m_.max_weight, x_[to] + amount));
      set(from, amount == x_[from] - m_.min_weight ? m_.min_weight : larger(m_.min_weight, x_[from] - amount));
      if (x_[from] == 0) x_[from] = -0.0, ++benched_;
    }
  }

  /// What only rounding has left of a weight is no holding.
  INCERTA_HOST_DEVICE void end_polishing() {
    for (int i = 0; i < m_.assets; ++i) {
      if (x_[i] > 0 && x_[i] < 1e-14 && m_.min_weight == 0) set(i, 0);
      x_[i] = std::fabs(x_[i]);
    }
  }

  /// The variance falls as the aversion grows, so bisection finds the most return within a cap.
  INCERTA_HOST_DEVICE void polish_within(double max_variance, int rounds) {
    double bold = std::log(m_.aversion) - 16;
    double wary = bold + 32;
    for (int round = 0; round < rounds; ++round) {
      polish(std::exp((bold + wary) / 2), 8 + held_);
      (variance() > max_variance * (1 - 1e-7) ? bold : wary) = (bold + wary) / 2;
    }
    polish(std::exp(wary), 20 + 4 * held_);
  }

  /// Rounds at random, so that evolution gets to choose, and then spends what is left.
  INCERTA_HOST_DEVICE void buy_lots(double aversion, RandomStream& random) {
    for (int i = 0; i < m_.assets; ++i) {
      if (x_[i] == 0) continue;
      const double lots = smaller(m_.most_lots(i), std::floor(x_[i] / m_.lots[i] + random.uniform()));
      set_lots(i, lots == 0 ? 0 : larger(lots, m_.fewest_lots(i)));
    }
    while (true) {
      const double excess = total() - 1;
      if (!(excess > Mandate::slack)) break;
      const int i = nth(true, random.below(held_));
      const double lots = lots_of(i) - std::ceil(excess / m_.lots[i] / held_);
      set_lots(i, lots < m_.fewest_lots(i) ? 0 : lots);
    }
    while (buy_best_lot(aversion)) {
    }
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double variance() const {
    double sum = 0;
    for (int i = 0; i < m_.assets; ++i) sum += x_[i] * product_[i];
    return larger(sum, 0.0);
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int held() const { return held_; }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE double covariance(int i, int j) const {
    return m_.covariance[Index{i} * m_.assets + j];
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double lots_of(int i) const { return std::round(x_[i] / m_.lots[i]); }
  [[nodiscard]] INCERTA_HOST_DEVICE double total() const {
    double sum = 0;
    for (int i = 0; i < m_.assets; ++i) sum += x_[i];
    return sum;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int nth(bool held, std::uint32_t skipped) const {
    int i = 0;
    while ((x_[i] > 0) != held || skipped-- > 0) ++i;
    return i;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int lightest() const {
    int found = nth(true, 0);
    for (int i = found; i < m_.assets; ++i) found = x_[i] > 0 && x_[i] < x_[found] ? i : found;
    return found;
  }

  INCERTA_HOST_DEVICE void drop(int i) { x_[i] = 0, --held_; }
  INCERTA_HOST_DEVICE void set(int asset, double weight) {
    const double change = weight - x_[asset];
    held_ += (weight > 0 ? 1 : 0) - (x_[asset] > 0 ? 1 : 0);
    x_[asset] = weight;
    for (int i = 0; i < m_.assets; ++i) product_[i] += change * covariance(asset, i);
  }
  INCERTA_HOST_DEVICE void set_lots(int i, double lots) { set(i, smaller(1.0, lots * m_.lots[i])); }

  // It spends up to half of what is left at once, so that cheap lots take few steps.
  INCERTA_HOST_DEVICE bool buy_best_lot(double aversion) {
    const double left = 1 + Mandate::slack - total();
    int best = -1;
    double best_lots = 0;
    double highest = -HUGE_VAL;
    for (int i = 0; i < m_.assets; ++i) {
      if (x_[i] == 0 && held_ == m_.most) continue;
      const double wanted = larger(lots_of(i) + larger(1.0, std::floor(left / 2 / m_.lots[i])), m_.fewest_lots(i));
      const double lots = smaller(wanted, m_.most_lots(i));
      const double cost = (lots - lots_of(i)) * m_.lots[i];
      const double gain = m_.means[i] - aversion * (2 * product_[i] + cost * covariance(i, i));
      if (cost > 0 && cost <= left && gain > highest) highest = gain, best = i, best_lots = lots;
    }
    if (best >= 0) set_lots(best, best_lots);
    return best >= 0;
  }

  const Mandate& m_;
  double* x_;
  double* product_;
  int held_ = 0;
  int benched_ = 0;
};

/// Per genome. `products` is working memory, as large as the genomes.
struct RepairHoldings {
  Mandate mandate;
  RepairBatch<double> batch;
  double* products;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    RandomStream random = batch.random(row);
    Holdings holdings(mandate, &batch.genomes(row, 0), products + row * mandate.assets);
    holdings.choose_assets(random);
    holdings.fit_to_limits();
    // The best whole lots need not be next to the best weights.
    if (mandate.lots == nullptr || random.below(2) == 0) {
      if (mandate.aim == Aim::objective) holdings.polish(mandate.aversion, 20 + 4 * holdings.held());
      if (mandate.aim == Aim::capped_risk) holdings.polish_within(mandate.max_variance, 30);
      if (mandate.aim == Aim::front) {
        const double nearby = holdings.variance() * std::exp(0.5 * random.normal());
        holdings.polish_within(smaller(nearby, mandate.max_variance), 10);
      }
    }
    holdings.end_polishing();
    if (mandate.lots != nullptr) holdings.buy_lots(mandate.aversion, random);
  }
};

/// Per genome. `products` is the genomes times the covariance.
struct ScoreHoldings {
  Mandate mandate;
  Batch<double> batch;
  const double* products;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    double mean = 0;
    double variance = 0;
    for (int i = 0; i < mandate.assets; ++i) {
      mean += batch.genomes(row, i) * mandate.means[i];
      variance += batch.genomes(row, i) * products[row * mandate.assets + i];
    }
    batch.fitness(row) = mandate.aim == Aim::objective ? mean - mandate.aversion * variance : mean;
    if (mandate.aim == Aim::front) batch.objectives(row, 1) = std::sqrt(larger(variance, 0.0));
    batch.violation(row) = larger(variance - mandate.max_variance, 0.0);
  }
};

}  // namespace incerta::inline portfolio
