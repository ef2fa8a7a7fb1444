#pragma once

// Quantiles, expected losses and scores of one point's mixture of Gaussians.

#include "incerta/decision.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/core/functions.hpp"

namespace incerta::inline calibration {

/// A probability, and the standard normal's quantile there.
struct Level {
  double probability;
  double z;
};

/// What is asked of each point. Any of it may be left out.
struct ForecastQuestions {
  View<const Level> levels{};
  Output<2> quantiles{};
  /// With its one level, unless it is squared.
  Loss::Kind loss = Loss::Kind::squared;
  DecisionValues values{};
  Input<1> targets{};
  ForecastScores scores{};
};

struct ForecastTile {
  static constexpr Index rows = 4;

  /// The place of its points among all.
  Index first_point;
  Index points;
  int draws;
  /// [rows, points, draws], overwritten: the means, the noise, the weights and workspace.
  double* values;
  bool log_variances;
  bool weighted;
  double stretch;
  ForecastQuestions asked;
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
        spare_(weights_ + tile.points * draws_) {}

  INCERTA_HOST_DEVICE void run() {
    if (!accept_draws()) return;
    const ForecastQuestions& asked = tile_.asked;
    const double centre = mean_of([&](int i) { return means_[i]; });
    team_.each(draws_, [&](int i) {
      means_[i] = (means_[i] - centre) * tile_.stretch;
      sds_[i] = larger(std::sqrt(sds_[i]) * tile_.stretch, 1e-150);
    });
    team_.sync();
    const double epistemic = mean_of([&](int i) { return means_[i] * means_[i]; });
    const double variance = epistemic + mean_of([&](int i) { return sds_[i] * sds_[i]; });
    write(asked.scores.mean, centre);
    write(asked.scores.variance, variance);
    if (asked.loss == Loss::Kind::squared) write_values(variance, epistemic);

    for (Index j = 0; j < asked.levels.shape[0]; ++j) {
      const Level level = asked.levels(j);
      const double action = quantile(level, std::sqrt(variance));
      if (team_.leads()) store_real(asked.quantiles, centre + action, point_, j);
      if (asked.loss == Loss::Kind::squared) continue;
      const double factor = asked.loss == Loss::Kind::absolute ? 2 : 1;
      const double loss = pinball(action, level.probability);
      const double informed = NormalAt(level.z).density * mean_of([&](int i) { return sds_[i]; });
      write_values(factor * loss, factor * larger(0.0, loss - informed));
    }
    if (asked.targets.given()) score(load_number(asked.targets, point_), centre);
  }

 private:
  template <class Term>
  [[nodiscard]] INCERTA_HOST_DEVICE double mean_of(const Term& term) const {
    return team_.sum(draws_, [&](int i) { return weights_[i] * term(i); });
  }

  INCERTA_HOST_DEVICE void write(const Output<1>& output, double value) const {
    if (team_.leads()) store_real(output, value, point_);
  }

  // Whoever knew the outcome would lose nothing.
  INCERTA_HOST_DEVICE void write_values(double loss, double saved_by_data) const {
    write(tile_.asked.values.expected_loss, loss);
    write(tile_.asked.values.value_of_information, loss);
    write(tile_.asked.values.value_of_data, saved_by_data);
  }

  // Leaves variances in `sds_`, and weights that sum to 1.
  [[nodiscard]] INCERTA_HOST_DEVICE bool accept_draws() const {
    if (tile_.log_variances)
      team_.each(draws_, [&](int i) { sds_[i] = sds_[i] < 700 ? inline_exp(sds_[i]) : infinity; });
    if (!tile_.weighted) team_.each(draws_, [&](int i) { weights_[i] = 1; });
    const auto bad_mean = [&](int i) { return Index{!(std::fabs(means_[i]) <= 1e150)}; };
    const auto bad_noise = [&](int i) { return Index{!(sds_[i] <= 1e300)} + Index{sds_[i] < 0}; };
    const auto bad_weight = [&](int i) { return Index{!(weights_[i] <= 1e290)} + Index{weights_[i] < 0}; };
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

  // The probability below x, or with a side of -1 above it. Leaves each draw's density in `spare_`.
  [[nodiscard]] INCERTA_HOST_DEVICE double beyond(double x, double side = 1) const {
    return mean_of([&](int i) {
      const double inverse = 1 / sds_[i];
      const double z = side * (x - means_[i]) * inverse;
      const NormalAt normal(z);
      spare_[i] = normal.density * inverse;
      return z < 0 ? normal.tail : 1 - normal.tail;
    });
  }

  // Newton's method on the nearer tail, kept between the draws' own quantiles.
  [[nodiscard]] INCERTA_HOST_DEVICE double quantile(Level level, double sd) const {
    const double side = level.probability > 0.5 ? -1 : 1;
    const double wanted = smaller(level.probability, 1 - level.probability);
    double low = -team_.greatest(draws_, [&](int i) { return -means_[i] - level.z * sds_[i]; });
    double high = team_.greatest(draws_, [&](int i) { return means_[i] + level.z * sds_[i]; });
    double x = level.z * sd;
    for (int step = 0; step < 1200; ++step) {
      if (!(x > low && x < high) || (step > 10 && step % 2 == 0)) x = (low + high) / 2;
      if (!(x > low && x < high)) break;
      const double excess = side * (beyond(x, side) - wanted);
      if (std::fabs(excess) <= 1e-9 * wanted) break;
      (excess > 0 ? high : low) = x;
      x -= excess / mean_of([&](int i) { return spare_[i]; });
    }
    return x;
  }

  // What a Gaussian's spread adds to the pinball loss of a miss by `gap`, at any level.
  INCERTA_HOST_DEVICE static double blur(double gap, double sd) {
    const double size = smaller(std::fabs(gap) / sd, 30.0);
    const NormalAt normal(size);
    return sd * (normal.density - size * normal.tail);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double pinball(double action, double level) const {
    return mean_of([&](int i) {
      const double gap = means_[i] - action;
      return blur(gap, sds_[i]) + larger(level * gap, (level - 1) * gap);
    });
  }

  INCERTA_HOST_DEVICE void score(double target, double centre) const {
    if (!(std::fabs(target) <= greatest_table_value)) return tile_.faults.report(Fault::bad_target, point_);
    const ForecastScores& scores = tile_.asked.scores;
    const double y = target - centre;
    write(scores.pit, beyond(y));
    const double top = team_.greatest(draws_, [&](int i) {
      const double size = smaller(std::fabs(y - means_[i]) / sds_[i], 1e100);
      return spare_[i] = weights_[i] > 0 ? -size * size / 2 : -infinity;
    });
    const double density = mean_of([&](int i) { return inline_exp(spare_[i] - top) / sds_[i]; });
    write(scores.log_predictive, top + std::log(density) - 0.9189385332046727);
    write(scores.crps, larger(0.0, 2 * pinball(y, 0.5) - half_mean_gap()));
  }

  // E|X - X'| / 2, which is the integral of F (1 - F). The trapezoid rule on x = unit * sinh(u) converges geometrically
  // where the mixture is smooth. Where it is not, the closed form over all pairs of draws takes over.
  [[nodiscard]] INCERTA_HOST_DEVICE double half_mean_gap() const {
    constexpr int most_nodes = 4096;
    const double unit = mean_of([&](int i) { return sds_[i] + std::fabs(means_[i]); });
    const double far =
        team_.greatest(draws_, [&](int i) { return weights_[i] > 0 ? std::fabs(means_[i]) + 6 * sds_[i] : 0; });
    const double sharpness =
        team_.greatest(draws_, [&](int i) { return larger(unit, std::fabs(means_[i])) / sds_[i]; });
    const double reach = std::asinh(far / unit);
    double sum = 0;
    double estimate = 0;
    bool agreed = false;
    for (int nodes = 2; draws_ >= larger(128, 2 * nodes); nodes *= 2) {
      double widest_rise = 0;
      double previous = 0;
      for (int node = 1; node < nodes; node += 2) {
        const double u = reach * (2.0 * node / nodes - 1);
        const double below = beyond(unit * std::sinh(u));
        sum += below * (1 - below) * std::cosh(u);
        widest_rise = larger(widest_rise, below - previous);
        previous = below;
      }
      const double coarser = estimate;
      estimate = sum * unit * 2 * reach / nodes;
      // Where nodes are further apart than a draw is wide, one agreement may be luck.
      const bool agrees = nodes >= 32 && widest_rise < 0.3 && std::fabs(estimate - coarser) <= 1e-5 * estimate;
      if ((agrees && (agreed || 2 * reach * sharpness <= nodes)) || nodes == most_nodes) return estimate;
      agreed = agrees;
    }
    sum = 0;
    for (int j = 0; j < draws_; ++j) {
      const double others = team_.sum(j, [&](int i) {
        const double gap = means_[i] - means_[j];
        return weights_[i] * (std::fabs(gap) + 2 * blur(gap, std::sqrt(sds_[i] * sds_[i] + sds_[j] * sds_[j])));
      });
      sum += weights_[j] * (others + weights_[j] * sds_[j] * 0.5641895835477563);
    }
    return sum;
  }

  Team team_;
  const ForecastTile& tile_;
  Index point_;
  int draws_;
  // The means are kept less the mixture's own.
  double* means_;
  double* sds_;
  double* weights_;
  double* spare_;
};

template <class Team>
INCERTA_HOST_DEVICE void ForecastTile::operator()(Team team, Index row) const {
  PointForecast<Team>(team, *this, row).run();
}

void read_forecasts(Cpu cpu, const ForecastTile& job);
void read_forecasts(Cuda cuda, const ForecastTile& job);

}  // namespace incerta::inline calibration
