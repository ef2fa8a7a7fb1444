#pragma once

// Adam (Kingma and Ba 2015) on minibatches, for the methods that train nets instead of sampling them. They differ in
// how a net's mean becomes the position that is evaluated: as it is (deep ensembles), with units dropped (Monte Carlo
// dropout), or with Gaussian noise (mean-field variational inference).

#include <cmath>

#include "incerta/random.hpp"
#include "kernels/core/random_streams.hpp"
#include "kernels/networks/density.hpp"

namespace incerta::inline networks {

struct TrainingConfig {
  Method method;
  std::uint64_t seed;
  Index steps;
  Index points;
  /// Early stopping: each net holds out a run of this many points, and keeps the last weights that predict them nearly
  /// best.
  Index held_out;
  Index nets;
  float dropout_rate;
  float learning_rate;
  /// This many first steps use `Minibatch::beta_nll`.
  Index beta_nll_steps;

  /// One pass over a net's own points takes this many steps.
  [[nodiscard]] INCERTA_HOST_DEVICE Index minibatches() const { return ceil_div(points - held_out, most_tile_points); }
  [[nodiscard]] INCERTA_HOST_DEVICE Index validation_points() const {
    constexpr Index most_training_points = 1024;
    return held_out > 0 ? held_out : smaller<Index>(points, most_training_points);
  }
};

/// The optimiser's state for a group of nets that train together.
struct AdamStates {
  enum Slot : int { mean, best, noise, first_moment, second_moment, log_sd, sd_first_moment, sd_second_moment, slots };

  NetPlan plan;
  TrainingConfig config;
  /// The index of the group's first net among all nets.
  Index first;
  Index count;
  /// [count, slots, dimensions]
  float* vectors;
  /// The arguments and results of `net_density`, with a row for each net.
  float* positions;
  float* gradients;
  double* log_densities;
  Minibatch* minibatches;
  /// [count]: the best validation score so far.
  double* scores;
};

struct TrainStep {
  enum class Task {
    /// Starts each net at random.
    initialise,
    /// Applies the gradient of step `index`.
    update,
    /// Reads the validation score of the means, and keeps them if it is nearly the best.
    validate,
  };
  Task task;
  Index index;
  /// Whether the next evaluation is of the validation score, instead of the next step's gradient.
  bool validate_next;
};

/// One net of an `AdamStates`.
template <class Team>
class AdamState {
 public:
  INCERTA_HOST_DEVICE AdamState(const AdamStates& all, Index row)
      : all_(all), row_(row), net_(all.first + row), size_(all.plan.dimensions()) {}

  INCERTA_HOST_DEVICE void run(const TrainStep& step) const {
    if (step.task == TrainStep::Task::initialise) initialise();
    if (step.task == TrainStep::Task::update) update(step.index);
    if (step.task == TrainStep::Task::validate) validate();
    if (step.validate_next) return prepare_validation();
    perturb(vector(AdamStates::mean), train_step_stream, step.index + 1, vector(AdamStates::noise), position());
    if (Team::leads()) all_.minibatches[row_] = minibatch(step.index + 1);
  }

  /// Writes draw `index` of the trained net.
  INCERTA_HOST_DEVICE void draw(Index index, float* to) const {
    perturb(vector(AdamStates::best), net_draw_stream, index, to, to);
  }

 private:
  // Adam's beta1 = 0.9 and beta2 = 0.99 are given as complements, since 1 - beta would round differently in float.
  static constexpr float one_minus_beta1 = 0.1F;
  static constexpr float one_minus_beta2 = 0.01F;
  static constexpr float epsilon_squared = 1e-12F;
  // Gradients are clipped so that their squares fit a float.
  static constexpr float gradient_clip = 1e15F;

  [[nodiscard]] INCERTA_HOST_DEVICE float* vector(AdamStates::Slot slot) const {
    return all_.vectors + (row_ * AdamStates::slots + slot) * size_;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE float* position() const { return all_.positions + row_ * size_; }
  [[nodiscard]] INCERTA_HOST_DEVICE PhiloxBlock random(StreamTag tag, int index, Index step) const {
    return philox(all_.config.seed, {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(net_),
                                     static_cast<std::uint32_t>(step), tag});
  }

  [[nodiscard]] INCERTA_HOST_DEVICE Index first_held_out() const {
    return net_ * all_.config.points / all_.config.nets;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Minibatch minibatch(Index step) const {
    const TrainingConfig& config = all_.config;
    const Index own = config.points - config.held_out;
    const Index index = step % config.minibatches();
    const Index from = index * own / config.minibatches();
    const Index count = (index + 1) * own / config.minibatches() - from;
    return {.first = first_held_out() + config.held_out + from,
            .count = count,
            .likelihood_weight = static_cast<float>(own) / static_cast<float>(count),
            .prior_weight = 1,
            .beta_nll = step < config.beta_nll_steps};
  }

  INCERTA_HOST_DEVICE void initialise() const {
    constexpr float initial_log_sd = -5;
    Team::each(size_, [&](int j) {
      for (int slot = 0; slot < AdamStates::slots; ++slot) vector(static_cast<AdamStates::Slot>(slot))[j] = 0;
      const PhiloxBlock bits = random(net_start_stream, j, 0);
      const float start = j < all_.plan.weights ? all_.plan.start_scales[j] * to_normal(bits.x, bits.y) : 0;
      vector(AdamStates::best)[j] = start;
      vector(AdamStates::mean)[j] = start;
      vector(AdamStates::log_sd)[j] = initial_log_sd;
    });
    if (Team::leads()) all_.scores[row_] = -HUGE_VAL;
  }

  // The learning rate includes the second moment's bias correction, and decays linearly to 0.
  INCERTA_HOST_DEVICE void update(Index step) const {
    if (!std::isfinite(all_.log_densities[row_])) return;
    const auto done = static_cast<float>(step);
    const float left = 1 - (done - 1) / static_cast<float>(all_.config.steps);
    const float rate = all_.config.learning_rate * left * std::sqrt(1 - std::exp(-one_minus_beta2 * done));
    const float* gradient = all_.gradients + row_ * size_;
    const float* noise = vector(AdamStates::noise);
    const bool masked = all_.config.method == Method::dropout;
    adam_ascend(rate, AdamStates::mean, AdamStates::first_moment,
                [=](int j) { return gradient[j] * (masked ? noise[j] : 1.0F); });
    if (all_.config.method != Method::variational) return;
    adam_ascend(rate, AdamStates::log_sd, AdamStates::sd_first_moment,
                [=](int j) { return gradient[j] * noise[j] + 1; });
  }

  template <class Gradient>
  INCERTA_HOST_DEVICE void adam_ascend(float rate, AdamStates::Slot of, AdamStates::Slot moments,
                                       const Gradient& gradient_at) const {
    float* values = vector(of);
    float* first = vector(moments);
    float* second = first + size_;
    Team::each(size_, [=](int j) {
      const float g = larger(-gradient_clip, smaller(gradient_clip, gradient_at(j)));
      first[j] += one_minus_beta1 * (g - first[j]);
      second[j] += one_minus_beta2 * (g * g + epsilon_squared - second[j]);
      values[j] += rate * first[j] / std::sqrt(second[j]);
    });
  }

  // Without held-out points the score is that of the training points, and the latest weights are kept.
  INCERTA_HOST_DEVICE void prepare_validation() const {
    Team::each(size_, [&](int j) { position()[j] = vector(AdamStates::mean)[j]; });
    const Index count = all_.config.validation_points();
    if (Team::leads()) {
      all_.minibatches[row_] = {.first = first_held_out(),
                                .count = count,
                                .likelihood_weight = 1 / static_cast<float>(count),
                                .prior_weight = 0,
                                .beta_nll = false};
    }
  }

  INCERTA_HOST_DEVICE void validate() const {
    // Scores are noisy, so later weights win unless they are worse than the best by this many nats a point.
    constexpr double tolerance = 0.01;
    const double score = all_.log_densities[row_];
    const double best = all_.config.held_out > 0 ? all_.scores[row_] : -HUGE_VAL;
    Team::sync();
    if (!(score > best - tolerance)) return;
    Team::each(size_, [&](int j) { vector(AdamStates::best)[j] = vector(AdamStates::mean)[j]; });
    if (Team::leads()) all_.scores[row_] = larger(score, best);
  }

  // `noise` gets what is added, or the mask that multiplies. It may be the same memory as `to`.
  INCERTA_HOST_DEVICE void perturb(const float* mean, StreamTag tag, Index step, float* noise, float* to) const {
    if (all_.config.method == Method::variational) {
      const float* log_sd = vector(AdamStates::log_sd);
      return Team::each(size_, [&](int j) {
        const PhiloxBlock bits = random(tag, j, step);
        noise[j] = std::exp(log_sd[j]) * to_normal(bits.x, bits.y);
        to[j] = mean[j] + noise[j];
      });
    }
    Team::each(size_, [=](int j) { noise[j] = 1; });
    if (all_.config.method == Method::dropout) drop_units(tag, step, noise);
    Team::each(size_, [=](int j) { to[j] = mean[j] * noise[j]; });
  }

  // To drop a unit is to zero the weights that leave it.
  INCERTA_HOST_DEVICE void drop_units(StreamTag tag, Index step, float* mask) const {
    const NetPlan& plan = all_.plan;
    const float rate = all_.config.dropout_rate;
    Team::sync();
    for (int layer = 1, offset = 0; layer < plan.layers; ++layer) {
      const int units = plan.widths[layer];
      offset += (plan.widths[layer - 1] + 1) * units;
      Team::each(units, [&](int unit) {
        const float factor = to_uniform(random(tag, offset + unit, step).x) < rate ? 0 : 1 / (1 - rate);
        for (int next = 0; next < plan.widths[layer + 1]; ++next) mask[offset + next * units + unit] = factor;
      });
    }
    Team::sync();
  }

  const AdamStates& all_;
  Index row_;
  Index net_;
  int size_;
};

void train_step(Cpu cpu, const AdamStates& states, const TrainStep& step);
void train_step(Cuda cuda, const AdamStates& states, const TrainStep& step);

/// Fills `positions` [states.count, draws, dimensions].
void draw_from(Cpu cpu, const AdamStates& states, const View<float, 3>& positions);
void draw_from(Cuda cuda, const AdamStates& states, const View<float, 3>& positions);

}  // namespace incerta::inline networks
