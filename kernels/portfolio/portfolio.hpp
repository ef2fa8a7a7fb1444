#pragma once

// The repair and the fitness of portfolios. A genome is the weights; evolution chooses which assets are held, and the
// repair chooses how much of each. A team works on one genome, with its members across the assets.

#include <cmath>

#include "incerta/evolution.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/random_streams.hpp"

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

/// One genome: its weights x, and the product of the covariance and x. All members of the team make each choice alike.
template <class Team>
class Holdings {
 public:
  /// `memory` is [3, assets].
  INCERTA_HOST_DEVICE Holdings(Team team, const PortfolioConstraints& constraints, const double* genome, double* memory)
      : team_(team), constraints_(constraints), x_(memory), product_(memory + constraints.assets) {
    each([&](int i) { x_[i] = genome[i]; });
    count_held();
  }

  /// Brings the number of assets within its limits, and at times drops one more: mutation adds assets, but would hardly
  /// ever bring a weight to 0.
  INCERTA_HOST_DEVICE void choose_assets(RandomStream& random) {
    for (bool drops = held_ > 1 && random.below(3) == 0; drops || held_ > constraints_.most; drops = false) {
      write(random.below(2) == 0 ? lightest() : any(true, random), 0);
      --held_;
    }
    for (; held_ < constraints_.fewest; ++held_) write(any(false, random), 1.0 / constraints_.fewest);
  }

  /// Makes the weights sum to 1 within their limits. Each takes a part of the excess in proportion to its room.
  INCERTA_HOST_DEVICE void fit_to_limits() {
    const auto within = [least = constraints_.min_weight, most = constraints_.max_weight](double weight) {
      return smaller(most, larger(least, weight));
    };
    const double scale = 1 / total();
    each([&](int i) { x_[i] = x_[i] > 0 ? within(x_[i] * scale) : 0; });
    const double sum = total();
    const double limit = sum > 1 ? constraints_.min_weight : constraints_.max_weight;
    const double share = sum == held_ * limit ? 0 : smaller(1.0, (sum - 1) / (sum - held_ * limit));
    each([&](int i) {
      x_[i] = x_[i] > 0 ? within(x_[i] + share * (limit - x_[i])) : 0;
      product_[i] = 0;
    });
    count_held();
    for (int asset = 0; asset < constraints_.assets; ++asset) {
      if (x_[asset] > 0) add_risk(asset, x_[asset]);
    }
  }

  /// Pairwise coordinate ascent: moves weight from the asset that adds least to the one that adds most, each time by
  /// the best amount. An asset that falls to 0 keeps its place, as -0, or else the trials of a bisection would replace
  /// the genome's choice of assets.
  INCERTA_HOST_DEVICE void optimize_weights(double aversion, int steps) {
    const double least = constraints_.min_weight;
    const double most = constraints_.max_weight;
    for (int step = 0; step < steps; ++step) {
      const bool may_add_asset = least == 0 && held_ + zeroed_ < constraints_.most;
      const auto gradient = [=, this](int i) { return constraints_.means[i] - 2 * aversion * product_[i]; };
      const auto [highest, to] = best([=, this](int i) {
        const bool is_open = may_add_asset | (bits_as<std::int64_t>(x_[i]) != 0);
        const double own = gradient(i);
        return (is_open & (x_[i] < most)) ? own : -infinity;
      });
      const auto [negated_lowest, from] = best([=, this](int i) {
        const double own = -gradient(i);
        return x_[i] > least ? own : -infinity;
      });
      const double slope = highest + negated_lowest;
      if (!(slope > 0)) return;
      const double curvature = 2 * aversion * (covariance(to, to) + covariance(from, from) - 2 * covariance(to, from));
      const double gaining = x_[to];
      const double losing = x_[from];
      const double room = smaller(most - gaining, losing - least);
      const double amount = slope >= curvature * room ? room : slope / curvature;
      constexpr double least_move = 1e-9;
      if (amount < room && amount < least_move) return;
      const double left = amount == losing - least ? least : larger(least, losing - amount);
      zeroed_ += (left == 0 ? 1 : 0) - (std::signbit(gaining) ? 1 : 0);
      set(to, amount == most - gaining ? most : smaller(most, gaining + amount));
      set(from, left == 0 ? -0.0 : left);
    }
  }

  /// Drops the weights that only rounding has left, and turns each -0 back into 0.
  INCERTA_HOST_DEVICE void clear_residues() {
    const double least = constraints_.min_weight == 0 ? 1e-14 : 0;
    each([&](int i) { x_[i] = x_[i] < least ? 0 : std::fabs(x_[i]); });
    count_held();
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
      const int i = any(true, random);
      const double lots = lots_of(i) - std::ceil(excess / constraints_.lots[i] / held_);
      set_lots(i, lots < constraints_.fewest_lots(i) ? 0 : lots);
    }
    while (buy_best_lot(aversion)) {
    }
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double mean() const {
    return team_.sum(constraints_.assets, [this](int i) { return x_[i] * constraints_.means[i]; });
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double variance() const {
    return larger(team_.sum(constraints_.assets, [this](int i) { return x_[i] * product_[i]; }), 0.0);
  }
  /// The steps of `optimize_weights` for weights that are to be kept.
  [[nodiscard]] INCERTA_HOST_DEVICE int full_steps() const { return 20 + 4 * held_; }
  INCERTA_HOST_DEVICE void store(double* genome) const {
    each([&](int i) { genome[i] = x_[i]; });
  }

 private:
  struct Choice {
    double score = -infinity;
    int asset = 0;

    INCERTA_HOST_DEVICE friend Choice operator+(const Choice& a, const Choice& b) {
      return b.score > a.score || (b.score == a.score && b.asset < a.asset) ? b : a;
    }
  };

  // An asset's product is only ever touched by its own member, so the weights alone need barriers.
  template <class Body>
  INCERTA_HOST_DEVICE void each(const Body& body) const {
    team_.sync();
    team_.each(constraints_.assets, body);
    team_.sync();
  }
  // The first asset with the greatest score. One thread finds the score first, since that loop runs in vectors.
  template <class Score>
  INCERTA_HOST_DEVICE Choice best(const Score& score) const {
    if (team_.size() > 1) return team_.fold(constraints_.assets, [&](int i) { return Choice{score(i), i}; });
    double* scores = product_ + constraints_.assets;
    team_.each(constraints_.assets, [&](int i) { scores[i] = score(i); });
    Choice found{team_.greatest(constraints_.assets, [=](int i) { return scores[i]; })};
    while (found.asset + 1 < constraints_.assets && scores[found.asset] < found.score) ++found.asset;
    return found;
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double covariance(int i, int j) const {
    return constraints_.covariance[Index{i} * constraints_.assets + j];
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double lots_of(int i) const { return std::round(x_[i] / constraints_.lots[i]); }
  [[nodiscard]] INCERTA_HOST_DEVICE double total() const {
    return team_.sum(constraints_.assets, [this](int i) { return x_[i]; });
  }
  INCERTA_HOST_DEVICE void count_held() {
    held_ = team_.sum(constraints_.assets, [this](int i) { return x_[i] > 0 ? 1 : 0; });
  }
  // One of the assets that are held, or of those that are not, at random.
  INCERTA_HOST_DEVICE int any(bool held, RandomStream& random) const {
    return best([=, this, salt = random.bits()](int i) {
             const double order = static_cast<std::int32_t>(mix_bits(salt + i));
             return (x_[i] > 0) == held ? order : -infinity;
           })
        .asset;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int lightest() const {
    return best([this](int i) { return x_[i] > 0 ? -x_[i] : -infinity; }).asset;
  }

  INCERTA_HOST_DEVICE void write(int asset, double weight) const {
    team_.sync();
    if (team_.leads()) x_[asset] = weight;
    team_.sync();
  }
  INCERTA_HOST_DEVICE void add_risk(int asset, double weight) const {
    const double* row = constraints_.covariance + Index{asset} * constraints_.assets;
    team_.each(constraints_.assets, [=, product = product_](int i) { product[i] += weight * row[i]; });
  }
  INCERTA_HOST_DEVICE void set(int asset, double weight) {
    const double before = x_[asset];
    held_ += (weight > 0 ? 1 : 0) - (before > 0 ? 1 : 0);
    write(asset, weight);
    add_risk(asset, weight - before);
  }
  INCERTA_HOST_DEVICE void set_lots(int i, double lots) { set(i, smaller(1.0, lots * constraints_.lots[i])); }

  // Buys the asset that gains most, if any fits: up to half of what is left at once, so that cheap lots take few steps.
  INCERTA_HOST_DEVICE bool buy_best_lot(double aversion) {
    const double left = 1 + PortfolioConstraints::slack - total();
    const auto lots_after = [&](int i) {
      const double more = lots_of(i) + larger(1.0, std::floor(left / 2 / constraints_.lots[i]));
      return smaller(larger(more, constraints_.fewest_lots(i)), constraints_.most_lots(i));
    };
    const auto [gain, asset] = team_.fold(constraints_.assets, [&](int i) {
      if (x_[i] == 0 && held_ == constraints_.most) return Choice{};
      const double cost = (lots_after(i) - lots_of(i)) * constraints_.lots[i];
      if (!(cost > 0 && cost <= left)) return Choice{};
      return Choice{constraints_.means[i] - aversion * (2 * product_[i] + cost * covariance(i, i)), i};
    });
    if (gain > -infinity) set_lots(asset, lots_after(asset));
    return gain > -infinity;
  }

  Team team_;
  const PortfolioConstraints& constraints_;
  double* x_;
  double* product_;
  int held_ = 0;
  /// The number of weights that are -0.
  int zeroed_ = 0;
};

/// Per genome: chooses its assets and their weights, and gives its objectives and violation.
struct PortfolioJob {
  PortfolioConstraints constraints;
  RepairBatch<double> batch;

  [[nodiscard]] Index team_memory() const { return 3 * Index{constraints.assets}; }

  template <class Team>
  INCERTA_HOST_DEVICE void operator()(Team team, Index row, double* memory) const {
    constexpr int cap_bisections = 30;
    constexpr int front_bisections = 10;
    constexpr double log_variance_step = 0.5;
    RandomStream random = batch.random(row);
    Holdings holdings(team, constraints, &batch.genomes(row, 0), memory);
    holdings.choose_assets(random);
    holdings.fit_to_limits();
    // The best whole lots need not be next to the best weights.
    if (constraints.lots == nullptr || random.below(2) == 0) {
      if (constraints.goal == PortfolioGoal::objective) {
        holdings.optimize_weights(constraints.aversion, holdings.full_steps());
      } else {
        const bool is_front = constraints.goal == PortfolioGoal::front;
        const double nearby = is_front ? holdings.variance() * std::exp(log_variance_step * random.normal()) : infinity;
        holdings.optimize_within_variance(smaller(nearby, constraints.max_variance),
                                          is_front ? front_bisections : cap_bisections);
      }
    }
    holdings.clear_residues();
    if (constraints.lots != nullptr) holdings.buy_lots(constraints.aversion, random);
    holdings.store(&batch.genomes(row, 0));

    const double mean = holdings.mean();
    const double variance = holdings.variance();
    if (!team.leads()) return;
    batch.fitness(row) = constraints.goal == PortfolioGoal::objective ? mean - constraints.aversion * variance : mean;
    if (constraints.goal == PortfolioGoal::front) batch.objectives(row, 1) = std::sqrt(variance);
    batch.violation(row) = larger(variance - constraints.max_variance, 0.0);
  }
};

/// The CPU works on the calling thread, since its callers run batches side by side.
void fit_portfolios(Cpu cpu, const PortfolioJob& job);
void fit_portfolios(Cuda cuda, const PortfolioJob& job);

}  // namespace incerta::inline portfolio
