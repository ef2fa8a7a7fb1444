#pragma once

// Quantiles, expected losses and scores of one point's mixture of Gaussians.

#include "incerta/decision.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/core/functions.hpp"

namespace incerta::inline calibration {

/// A probability, and the standard normal's quantile there.
struct QuantileLevel {
  double probability;
  double z;
};

/// What to compute at each point. Any member may be left out.
struct ForecastRequest {
  View<const QuantileLevel> levels{};
  Output<2> quantiles{};
  /// A loss other than `squared` needs one level: the quantile that minimises it.
  Loss::Kind loss = Loss::Kind::squared;
  DecisionValues values{};
  Input<1> targets{};
  ForecastScores scores{};
};

struct ForecastTile {
  static constexpr Index rows = 4;

  /// The index of the tile's first point among all points.
  Index first_point;
  Index points;
  int draws;
  /// [rows, points, draws], overwritten: the means, the noise, the weights and workspace.
  double* values;
  bool log_variances;
  bool weighted;
  double sd_scale;
  ForecastRequest request;
  FaultSink faults;

  template <class Team>
  INCERTA_HOST_DEVICE void operator()(Team team, Index row) const;
};

template <class Team>
class PointForecast {
 public:
  INCERTA_HOST_DEVICE PointForecast(Team team, const ForecastTile& tile, Index row)
      : team_(team),
        tile_(tile),
        point_(tile.first_point + row),
        draws_(tile.draws),
        means_(tile.values + row * draws_),
        sds_(means_ + tile.points * draws_),
        weights_(sds_ + tile.points * draws_),
        workspace_(weights_ + tile.points * draws_) {}

  INCERTA_HOST_DEVICE void run() {
    constexpr double least_sd = 1e-150;
    if (!prepare_draws()) return;
    const ForecastRequest& request = tile_.request;
    const double centre = mean_of([&](int i) { return means_[i]; });
    team_.each(draws_, [&](int i) {
      means_[i] = (means_[i] - centre) * tile_.sd_scale;
      sds_[i] = larger(std::sqrt(sds_[i]) * tile_.sd_scale, least_sd);
    });
    team_.sync();
    const double epistemic = mean_of([&](int i) { return means_[i] * means_[i]; });
    const double variance = epistemic + mean_of([&](int i) { return sds_[i] * sds_[i]; });
    write(request.scores.mean, centre);
    write(request.scores.variance, variance);
    if (request.loss == Loss::Kind::squared) write_values(variance, epistemic);

    for (Index j = 0; j < request.levels.shape[0]; ++j) {
      const QuantileLevel level = request.levels(j);
      const double action = quantile(level, std::sqrt(variance));
      if (team_.leads()) store_real(request.quantiles, centre + action, point_, j);
      if (request.loss == Loss::Kind::squared) continue;
      const double factor = request.loss == Loss::Kind::absolute ? 2 : 1;
      const double loss = pinball(action, level.probability);
      const double loss_given_draw = NormalAt(level.z).density * mean_of([&](int i) { return sds_[i]; });
      write_values(factor * loss, factor * larger(0.0, loss - loss_given_draw));
    }
    if (request.targets.given()) score(load_number(request.targets, point_), centre);
  }

 private:
  template <class Term>
  [[nodiscard]] INCERTA_HOST_DEVICE double mean_of(const Term& term) const {
    return team_.sum(draws_, [&](int i) { return weights_[i] * term(i); });
  }

  INCERTA_HOST_DEVICE void write(const Output<1>& output, double value) const {
    if (team_.leads()) store_real(output, value, point_);
  }

  // Knowing the outcome would leave no loss, so the value of perfect information is the whole expected loss.
  INCERTA_HOST_DEVICE void write_values(double loss, double saved_by_data) const {
    write(tile_.request.values.expected_loss, loss);
    write(tile_.request.values.value_of_information, loss);
    write(tile_.request.values.value_of_data, saved_by_data);
  }

  // Whether the draws are valid. Leaves variances in `sds_`, and weights that sum to 1.
  [[nodiscard]] INCERTA_HOST_DEVICE bool prepare_draws() const {
    constexpr double greatest_exponent = 700;
    constexpr double greatest_mean = 1e150;
    constexpr double greatest_variance = 1e300;
    constexpr double greatest_weight = 1e290;
    if (tile_.log_variances)
      team_.each(draws_, [&](int i) { sds_[i] = sds_[i] < greatest_exponent ? inline_exp(sds_[i]) : infinity; });
    if (!tile_.weighted) team_.each(draws_, [&](int i) { weights_[i] = 1; });
    const auto bad_mean = [&](int i) { return Index{!(std::fabs(means_[i]) <= greatest_mean)}; };
    const auto bad_noise = [&](int i) { return Index{!(sds_[i] <= greatest_variance)} + Index{sds_[i] < 0}; };
    const auto bad_weight = [&](int i) { return Index{!(weights_[i] <= greatest_weight)} + Index{weights_[i] < 0}; };
    if (team_.sum(draws_, [&](int i) { return bad_mean(i) + bad_noise(i) + bad_weight(i); }) > 0) {
      team_.each(draws_, [&](int i) {
        if (bad_mean(i) > 0) tile_.faults.report(Fault::bad_mean, i, point_);
        if (bad_noise(i) > 0)
          tile_.faults.report(sds_[i] < 0 ? Fault::negative_variance : Fault::bad_variance, i, point_);
        if (bad_weight(i) > 0) tile_.faults.report(Fault::bad_draw_weight, i);
      });
      return false;
    }
    const double total = team_.sum(draws_, [&](int i) { return weights_[i]; });
    if (total == 0) tile_.faults.report(Fault::no_draw_weight, 0);
    team_.each(draws_, [&](int i) { weights_[i] /= total; });
    return total > 0;
  }

  // The probability below x, or with a side of -1 above it. Leaves each draw's density in `workspace_`.
  [[nodiscard]] INCERTA_HOST_DEVICE double tail_probability(double x, double side = 1) const {
    return mean_of([&](int i) {
      const double inverse = 1 / sds_[i];
      const double z = side * (x - means_[i]) * inverse;
      const NormalAt normal(z);
      workspace_[i] = normal.density * inverse;
      return z < 0 ? normal.tail : 1 - normal.tail;
    });
  }

  // Newton's method on the nearer tail, kept between the draws' own quantiles.
  [[nodiscard]] INCERTA_HOST_DEVICE double quantile(QuantileLevel level, double sd) const {
    constexpr int most_steps = 1200;
    constexpr int pure_newton_steps = 10;  // After these, every other step bisects.
    constexpr double tolerance = 1e-9;
    const double side = level.probability > 0.5 ? -1 : 1;
    const double wanted = smaller(level.probability, 1 - level.probability);
    double low = -team_.greatest(draws_, [&](int i) { return -means_[i] - level.z * sds_[i]; });
    double high = team_.greatest(draws_, [&](int i) { return means_[i] + level.z * sds_[i]; });
    double x = level.z * sd;
    for (int step = 0; step < most_steps; ++step) {
      if (!(x > low && x < high) || (step > pure_newton_steps && step % 2 == 0)) x = (low + high) / 2;
      if (!(x > low && x < high)) break;
      const double excess = side * (tail_probability(x, side) - wanted);
      if (std::fabs(excess) <= tolerance * wanted) break;
      if (excess > 0) {
        high = x;
      } else {
        low = x;
      }
      x -= excess / mean_of([&](int i) { return workspace_[i]; });
    }
    return x;
  }

  // The normal loss function: what a Gaussian's spread adds to the pinball loss of an error of `gap`, at any level.
  INCERTA_HOST_DEVICE static double normal_loss(double gap, double sd) {
    constexpr double greatest_z = 30;
    const double abs_z = smaller(std::fabs(gap) / sd, greatest_z);
    const NormalAt normal(abs_z);
    return sd * (normal.density - abs_z * normal.tail);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double pinball(double action, double level) const {
    return mean_of([&](int i) {
      const double gap = means_[i] - action;
      return normal_loss(gap, sds_[i]) + larger(level * gap, (level - 1) * gap);
    });
  }

  INCERTA_HOST_DEVICE void score(double target, double centre) const {
    if (!(std::fabs(target) <= greatest_table_value)) return tile_.faults.report(Fault::bad_target, point_);
    constexpr double log_sqrt_two_pi = 0.9189385332046727;
    const ForecastScores& scores = tile_.request.scores;
    const double y = target - centre;
    write(scores.pit, tail_probability(y));
    const double top = team_.greatest(draws_, [&](int i) {
      const double abs_z = smaller(std::fabs(y - means_[i]) / sds_[i], 1e100);
      workspace_[i] = weights_[i] > 0 ? -abs_z * abs_z / 2 : -infinity;
      return workspace_[i];
    });
    const double density = mean_of([&](int i) { return inline_exp(workspace_[i] - top) / sds_[i]; });
    write(scores.log_predictive, top + std::log(density) - log_sqrt_two_pi);
    write(scores.crps, larger(0.0, 2 * pinball(y, 0.5) - half_mean_difference()));
  }

  // E|X - X'| / 2, half of Gini's mean difference, which is the integral of F (1 - F). The trapezoid rule on
  // x = unit * sinh(u) converges geometrically where the mixture is smooth. Where it is not, the closed form over all
  // pairs of draws takes over.
  [[nodiscard]] INCERTA_HOST_DEVICE double half_mean_difference() const {
    constexpr int least_nodes = 32;
    constexpr int most_nodes = 4096;
    constexpr int least_draws = 128;  // With fewer, the closed form is cheap.
    constexpr double greatest_rise = 0.3;
    constexpr double tolerance = 1e-5;
    constexpr double inverse_sqrt_pi = 0.5641895835477563;
    const double unit = mean_of([&](int i) { return sds_[i] + std::fabs(means_[i]); });
    const double extent =
        team_.greatest(draws_, [&](int i) { return weights_[i] > 0 ? std::fabs(means_[i]) + 6 * sds_[i] : 0; });
    const double sharpness =
        team_.greatest(draws_, [&](int i) { return larger(unit, std::fabs(means_[i])) / sds_[i]; });
    const double u_limit = std::asinh(extent / unit);
    double sum = 0;
    double estimate = 0;
    bool agreed = false;
    for (int nodes = 2; draws_ >= larger(least_draws, 2 * nodes); nodes *= 2) {
      double widest_rise = 0;
      double previous = 0;
      for (int node = 1; node < nodes; node += 2) {
        const double u = u_limit * (2.0 * node / nodes - 1);
        const double below = tail_probability(unit * std::sinh(u));
        sum += below * (1 - below) * std::cosh(u);
        widest_rise = larger(widest_rise, below - previous);
        previous = below;
      }
      const double coarser = estimate;
      estimate = sum * unit * 2 * u_limit / nodes;
      // Where nodes are further apart than a draw is wide, one agreement may be luck.
      const bool agrees =
          nodes >= least_nodes && widest_rise < greatest_rise && std::fabs(estimate - coarser) <= tolerance * estimate;
      if ((agrees && (agreed || 2 * u_limit * sharpness <= nodes)) || nodes == most_nodes) return estimate;
      agreed = agrees;
    }
    sum = 0;
    for (int j = 0; j < draws_; ++j) {
      const double others = team_.sum(j, [&](int i) {
        const double gap = means_[i] - means_[j];
        return weights_[i] * (std::fabs(gap) + 2 * normal_loss(gap, std::sqrt(sds_[i] * sds_[i] + sds_[j] * sds_[j])));
      });
      sum += weights_[j] * (others + weights_[j] * sds_[j] * inverse_sqrt_pi);
    }
    return sum;
  }

  Team team_;
  const ForecastTile& tile_;
  Index point_;
  int draws_;
  // `means_` is centred on the mixture's mean.
  double* means_;
  double* sds_;
  double* weights_;
  double* workspace_;
};

template <class Team>
INCERTA_HOST_DEVICE void ForecastTile::operator()(Team team, Index row) const {
  PointForecast<Team>(team, *this, row).run();
}

void evaluate_forecasts(Cpu cpu, const ForecastTile& job);
void evaluate_forecasts(Cuda cuda, const ForecastTile& job);

}  // namespace incerta::inline calibration
