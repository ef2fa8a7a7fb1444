#pragma once

// The repair and the fitness of portfolios. A genome is the weights; evolution chooses which assets are held, and the
// repair chooses how much of each.

#include <cmath>

#include "incerta/evolution.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::inline portfolio {

/// What a portfolio's weights are fitted to.
enum class PortfolioGoal { objective, capped_risk, front };

/// The assets, the limits on their weights and the goal, as the kernels take them.
struct PortfolioConstraints {
  int assets;
  /// [assets] and [assets, assets]
  const double* means;
  const double* covariance;
  /// [assets]: the weight of one lot. Null if any weight will do.
  const double* lots;
  /// Limits on the number of assets held.
  int fewest;
  int most;
  double min_weight;
  double max_weight;
  PortfolioGoal goal;
  /// The risk aversion of the objective; for another goal, that at which return and risk weigh about the same.
  double aversion;
  double max_variance;

  /// The money that rounding may seem to overspend, as a share of the budget.
  static constexpr double slack = 1e-13;
  [[nodiscard]] INCERTA_HOST_DEVICE double fewest_lots(int i) const {
    return larger(1.0, std::ceil((min_weight - slack) / lots[i]));
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double most_lots(int i) const { return std::floor((max_weight + slack) / lots[i]); }
};

/// One genome: its weights x, and the product of the covariance and x.
class Holdings {
 public:
  INCERTA_HOST_DEVICE Holdings(const PortfolioConstraints& constraints, double* weights, double* product)
      : constraints_(constraints), x_(weights), product_(product) {
    for (int i = 0; i < constraints_.assets; ++i) held_ += x_[i] > 0 ? 1 : 0;
  }

  /// Brings the number of assets within its limits, and at times drops one more: mutation adds assets, but would hardly
  /// ever bring a weight to 0.
  INCERTA_HOST_DEVICE void choose_assets(RandomStream& random) {
    if (held_ > 1 && random.below(3) == 0) drop(random.below(2) == 0 ? lightest() : nth(true, random.below(held_)));
    while (held_ > constraints_.most) drop(random.below(2) == 0 ? lightest() : nth(true, random.below(held_)));
    for (; held_ < constraints_.fewest; ++held_)
      x_[nth(false, random.below(constraints_.assets - held_))] = 1.0 / constraints_.fewest;
  }

  /// Makes the weights sum to 1 within their limits. Each takes a part of the excess in proportion to its room.
  INCERTA_HOST_DEVICE void fit_to_limits() {
    const double scale = 1 / total();
    for (int i = 0; i < constraints_.assets; ++i) {
      if (x_[i] > 0) x_[i] = smaller(constraints_.max_weight, larger(constraints_.min_weight, x_[i] * scale));
    }
    const double sum = total();
    const double limit = sum > 1 ? constraints_.min_weight : constraints_.max_weight;
    const double share = sum == held_ * limit ? 0 : smaller(1.0, (sum - 1) / (sum - held_ * limit));
    for (int i = 0; i < constraints_.assets; ++i) product_[i] = 0;
    held_ = 0;
    for (int i = 0; i < constraints_.assets; ++i) {
      const double weight = x_[i];
      x_[i] = 0;
      if (weight > 0)
        set(i, smaller(constraints_.max_weight, larger(constraints_.min_weight, weight + share * (limit - weight))));
    }
  }

  /// Pairwise coordinate ascent: moves weight from the asset that adds least to the one that adds most, each time by
  /// the best amount. An asset that falls to 0 keeps its place, as -0, or else the trials of a bisection would replace
  /// the genome's choice of assets.
  INCERTA_HOST_DEVICE void optimize_weights(double aversion, int steps) {
    for (int step = 0; step < steps; ++step) {
      const bool may_add_asset = constraints_.min_weight == 0 && held_ + zeroed_ < constraints_.most;
      int to = -1;
      int from = -1;
      double highest = -HUGE_VAL;
      double lowest = HUGE_VAL;
      for (int i = 0; i < constraints_.assets; ++i) {
        if (x_[i] == 0 && !may_add_asset && !std::signbit(x_[i])) continue;
        const double gradient = constraints_.means[i] - 2 * aversion * product_[i];
        if (x_[i] < constraints_.max_weight && gradient > highest) {
          highest = gradient;
          to = i;
        }
        if (x_[i] > constraints_.min_weight && gradient < lowest) {
          lowest = gradient;
          from = i;
        }
      }
      if (to < 0 || from < 0 || highest <= lowest) return;
      const double curvature = 2 * aversion * (covariance(to, to) + covariance(from, from) - 2 * covariance(to, from));
      const double room = smaller(constraints_.max_weight - x_[to], x_[from] - constraints_.min_weight);
      const double amount = highest - lowest >= curvature * room ? room : (highest - lowest) / curvature;
      constexpr double least_move = 1e-9;
      if (amount < room && amount < least_move) return;
      zeroed_ -= std::signbit(x_[to]) ? 1 : 0;
      set(to, amount == constraints_.max_weight - x_[to] ? constraints_.max_weight
                                                         : smaller(constraints_.max_weight, x_[to] + amount));
      set(from, amount == x_[from] - constraints_.min_weight ? constraints_.min_weight
                                                             : larger(constraints_.min_weight, x_[from] - amount));
      if (x_[from] == 0) {
        x_[from] = -0.0;
        ++zeroed_;
      }
    }
  }

  /// Drops the weights that only rounding has left, and turns each -0 back into 0.
  INCERTA_HOST_DEVICE void clear_residues() {
    constexpr double rounding_residue = 1e-14;
    for (int i = 0; i < constraints_.assets; ++i) {
      if (x_[i] > 0 && x_[i] < rounding_residue && constraints_.min_weight == 0) set(i, 0);
      x_[i] = std::fabs(x_[i]);
    }
  }

  /// The variance falls as the aversion grows, so bisection finds the most return within a cap.
  INCERTA_HOST_DEVICE void optimize_within_variance(double max_variance, int rounds) {
    constexpr double log_range = 32;
    constexpr double cap_margin = 1e-7;
    constexpr int trial_steps = 8;
    double log_low = std::log(constraints_.aversion) - log_range / 2;
    double log_high = log_low + log_range;
    for (int round = 0; round < rounds; ++round) {
      const double log_middle = (log_low + log_high) / 2;
      optimize_weights(std::exp(log_middle), trial_steps + held_);
      if (variance() > max_variance * (1 - cap_margin)) {
        log_low = log_middle;
      } else {
        log_high = log_middle;
      }
    }
    optimize_weights(std::exp(log_high), full_steps());
  }

  /// Rounds to whole lots at random, so that evolution gets to choose, and then spends what is left.
  INCERTA_HOST_DEVICE void buy_lots(double aversion, RandomStream& random) {
    for (int i = 0; i < constraints_.assets; ++i) {
      if (x_[i] == 0) continue;
      const double lots =
          smaller(constraints_.most_lots(i), std::floor(x_[i] / constraints_.lots[i] + random.uniform()));
      set_lots(i, lots == 0 ? 0 : larger(lots, constraints_.fewest_lots(i)));
    }
    while (true) {
      const double excess = total() - 1;
      if (!(excess > PortfolioConstraints::slack)) break;
      const int i = nth(true, random.below(held_));
      const double lots = lots_of(i) - std::ceil(excess / constraints_.lots[i] / held_);
      set_lots(i, lots < constraints_.fewest_lots(i) ? 0 : lots);
    }
    while (buy_best_lot(aversion)) {
    }
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double variance() const {
    double sum = 0;
    for (int i = 0; i < constraints_.assets; ++i) sum += x_[i] * product_[i];
    return larger(sum, 0.0);
  }
  /// The steps of `optimize_weights` for weights that are to be kept.
  [[nodiscard]] INCERTA_HOST_DEVICE int full_steps() const { return 20 + 4 * held_; }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE double covariance(int i, int j) const {
    return constraints_.covariance[Index{i} * constraints_.assets + j];
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double lots_of(int i) const { return std::round(x_[i] / constraints_.lots[i]); }
  [[nodiscard]] INCERTA_HOST_DEVICE double total() const {
    double sum = 0;
    for (int i = 0; i < constraints_.assets; ++i) sum += x_[i];
    return sum;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int nth(bool held, std::uint32_t skipped) const {
    int i = 0;
    while ((x_[i] > 0) != held || skipped-- > 0) ++i;
    return i;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int lightest() const {
    int found = nth(true, 0);
    for (int i = found; i < constraints_.assets; ++i) found = x_[i] > 0 && x_[i] < x_[found] ? i : found;
    return found;
  }

  INCERTA_HOST_DEVICE void drop(int i) {
    x_[i] = 0;
    --held_;
  }
  INCERTA_HOST_DEVICE void set(int asset, double weight) {
    const double change = weight - x_[asset];
    held_ += (weight > 0 ? 1 : 0) - (x_[asset] > 0 ? 1 : 0);
    x_[asset] = weight;
    for (int i = 0; i < constraints_.assets; ++i) product_[i] += change * covariance(asset, i);
  }
  INCERTA_HOST_DEVICE void set_lots(int i, double lots) { set(i, smaller(1.0, lots * constraints_.lots[i])); }

  // Buys the asset that gains most, if any fits: up to half of what is left at once, so that cheap lots take few steps.
  INCERTA_HOST_DEVICE bool buy_best_lot(double aversion) {
    const double left = 1 + PortfolioConstraints::slack - total();
    int best = -1;
    double best_lots = 0;
    double highest = -HUGE_VAL;
    for (int i = 0; i < constraints_.assets; ++i) {
      if (x_[i] == 0 && held_ == constraints_.most) continue;
      const double wanted =
          larger(lots_of(i) + larger(1.0, std::floor(left / 2 / constraints_.lots[i])), constraints_.fewest_lots(i));
      const double lots = smaller(wanted, constraints_.most_lots(i));
      const double cost = (lots - lots_of(i)) * constraints_.lots[i];
      const double gain = constraints_.means[i] - aversion * (2 * product_[i] + cost * covariance(i, i));
      if (cost > 0 && cost <= left && gain > highest) {
        highest = gain;
        best = i;
        best_lots = lots;
      }
    }
    if (best >= 0) set_lots(best, best_lots);
    return best >= 0;
  }

  const PortfolioConstraints& constraints_;
  double* x_;
  double* product_;
  int held_ = 0;
  /// The number of weights that are -0.
  int zeroed_ = 0;
};

/// Per genome: chooses its assets and their weights. `products` is working memory, as large as the genomes.
struct RepairHoldings {
  PortfolioConstraints constraints;
  RepairBatch<double> batch;
  double* products;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    constexpr int cap_bisections = 30;
    constexpr int front_bisections = 10;
    constexpr double log_variance_step = 0.5;
    RandomStream random = batch.random(row);
    Holdings holdings(constraints, &batch.genomes(row, 0), products + row * constraints.assets);
    holdings.choose_assets(random);
    holdings.fit_to_limits();
    // The best whole lots need not be next to the best weights.
    if (constraints.lots == nullptr || random.below(2) == 0) {
      if (constraints.goal == PortfolioGoal::objective)
        holdings.optimize_weights(constraints.aversion, holdings.full_steps());
      if (constraints.goal == PortfolioGoal::capped_risk)
        holdings.optimize_within_variance(constraints.max_variance, cap_bisections);
      if (constraints.goal == PortfolioGoal::front) {
        const double nearby = holdings.variance() * std::exp(log_variance_step * random.normal());
        holdings.optimize_within_variance(smaller(nearby, constraints.max_variance), front_bisections);
      }
    }
    holdings.clear_residues();
    if (constraints.lots != nullptr) holdings.buy_lots(constraints.aversion, random);
  }
};

/// Per genome: its objectives and violation. `products` is the genomes times the covariance.
struct ScoreHoldings {
  PortfolioConstraints constraints;
  Batch<double> batch;
  const double* products;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    double mean = 0;
    double variance = 0;
    for (int i = 0; i < constraints.assets; ++i) {
      mean += batch.genomes(row, i) * constraints.means[i];
      variance += batch.genomes(row, i) * products[row * constraints.assets + i];
    }
    batch.fitness(row) = constraints.goal == PortfolioGoal::objective ? mean - constraints.aversion * variance : mean;
    if (constraints.goal == PortfolioGoal::front) batch.objectives(row, 1) = std::sqrt(larger(variance, 0.0));
    batch.violation(row) = larger(variance - constraints.max_variance, 0.0);
  }
};

}  // namespace incerta::inline portfolio
