#pragma once

// Adam on minibatches, for the methods that train nets instead of sampling them. They differ in how a net's mean
// becomes the position that is evaluated: as it is, with units dropped, or with Gaussian noise.

#include <cmath>

#include "incerta/random.hpp"
#include "kernels/core/random_streams.hpp"
#include "kernels/networks/density.hpp"

namespace incerta::inline networks {

struct TrainingRules {
  Method method;
  std::uint64_t seed;
  Index steps;
  Index points;
  /// Each net holds out a run of this many points, and keeps the last weights that predict them nearly best.
  Index held_out;
  Index nets;
  float dropout_rate;
  float learning_rate;
  /// The minibatches of these first steps are balanced.
  Index balanced_steps;

  /// One pass over a net's own points takes this many steps.
  [[nodiscard]] INCERTA_HOST_DEVICE Index minibatches() const { return ceil_div(points - held_out, most_tile_points); }
  [[nodiscard]] INCERTA_HOST_DEVICE Index scored() const {
    return held_out > 0 ? held_out : smaller<Index>(points, 1024);
  }
};

/// Some of the nets that are being trained.
struct Learners {
  enum Slot : int { mean, best, noise, first_moment, second_moment, log_sd, sd_first_moment, sd_second_moment, slots };

  NetPlan plan;
  TrainingRules rules;
  /// The number among all nets of the first one here.
  Index first;
  Index count;
  /// [count, slots, dimensions]
  float* vectors;
  /// What the density takes and gives.
  float* positions;
  float* gradients;
  double* log_densities;
  Minibatch* minibatches;
  /// [count]: the best score so far.
  double* scores;
};

struct Lesson {
  enum class Task {
    /// Starts each net at random.
    begin,
    /// Takes the gradient of step `step`.
    learn,
    /// Takes the score of the means.
    review,
  };
  Task task;
  Index step;
  /// Whether to ask next for that score, instead of the next step's gradient.
  bool then_review;
};

template <class Team>
class Learner {
 public:
  INCERTA_HOST_DEVICE Learner(const Learners& all, Index row)
      : all_(all), row_(row), net_(all.first + row), size_(all.plan.dimensions()) {}

  INCERTA_HOST_DEVICE void take(const Lesson& lesson) const {
    if (lesson.task == Lesson::Task::begin) begin();
    if (lesson.task == Lesson::Task::learn) learn(lesson.step);
    if (lesson.task == Lesson::Task::review) review();
    if (lesson.then_review) return ask_for_score();
    perturb(vector(Learners::mean), train_step_stream, lesson.step + 1, vector(Learners::noise), position());
    if (Team::leads()) all_.minibatches[row_] = minibatch(lesson.step + 1);
  }

  /// Writes draw `index` of the trained net.
  INCERTA_HOST_DEVICE void draw(Index index, float* to) const {
    perturb(vector(Learners::best), net_draw_stream, index, to, to);
  }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE float* vector(Learners::Slot slot) const {
    return all_.vectors + (row_ * Learners::slots + slot) * size_;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE float* position() const { return all_.positions + row_ * size_; }
  [[nodiscard]] INCERTA_HOST_DEVICE PhiloxBlock random(StreamTag tag, int index, Index step) const {
    return philox(all_.rules.seed, {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(net_),
                                    static_cast<std::uint32_t>(step), tag});
  }

  [[nodiscard]] INCERTA_HOST_DEVICE Index first_held_out() const { return net_ * all_.rules.points / all_.rules.nets; }
  [[nodiscard]] INCERTA_HOST_DEVICE Minibatch minibatch(Index step) const {
    const TrainingRules& rules = all_.rules;
    const Index own = rules.points - rules.held_out;
    const Index index = step % rules.minibatches();
    const Index from = index * own / rules.minibatches();
    const Index count = (index + 1) * own / rules.minibatches() - from;
    return {first_held_out() + rules.held_out + from, count, static_cast<float>(own) / static_cast<float>(count), 1,
            step < rules.balanced_steps};
  }

  INCERTA_HOST_DEVICE void begin() const {
    Team::each(size_, [&](int j) {
      for (int slot = 0; slot < Learners::slots; ++slot) vector(static_cast<Learners::Slot>(slot))[j] = 0;
      const PhiloxBlock bits = random(net_start_stream, j, 0);
      const float start = j < all_.plan.weights ? all_.plan.start_scales[j] * to_normal(bits.x, bits.y) : 0;
      vector(Learners::mean)[j] = vector(Learners::best)[j] = start;
      vector(Learners::log_sd)[j] = -5;
    });
    if (Team::leads()) all_.scores[row_] = -HUGE_VAL;
  }

  // The rate is corrected for the second moment's start at 0, and then falls evenly to 0.
  INCERTA_HOST_DEVICE void learn(Index step) const {
    if (!std::isfinite(all_.log_densities[row_])) return;
    const auto done = static_cast<float>(step);
    const float left = 1 - (done - 1) / static_cast<float>(all_.rules.steps);
    const float rate = all_.rules.learning_rate * left * std::sqrt(1 - std::exp(-0.01F * done));
    const float* gradient = all_.gradients + row_ * size_;
    const float* noise = vector(Learners::noise);
    const bool masked = all_.rules.method == Method::dropout;
    ascend(rate, Learners::mean, Learners::first_moment,
           [=](int j) { return gradient[j] * (masked ? noise[j] : 1.0F); });
    if (all_.rules.method != Method::variational) return;
    ascend(rate, Learners::log_sd, Learners::sd_first_moment, [=](int j) { return gradient[j] * noise[j] + 1; });
  }

  template <class Slope>
  INCERTA_HOST_DEVICE void ascend(float rate, Learners::Slot of, Learners::Slot moments, const Slope& slope) const {
    float* values = vector(of);
    float* first = vector(moments);
    float* second = first + size_;
    Team::each(size_, [=](int j) {
      const float g = larger(-1e15F, smaller(1e15F, slope(j)));
      first[j] += 0.1F * (g - first[j]);
      second[j] += 0.01F * (g * g + 1e-12F - second[j]);
      values[j] += rate * first[j] / std::sqrt(second[j]);
    });
  }

  // Without held-out points the score is that of the training points, and the latest weights are kept.
  INCERTA_HOST_DEVICE void ask_for_score() const {
    Team::each(size_, [&](int j) { position()[j] = vector(Learners::mean)[j]; });
    const Index count = all_.rules.scored();
    if (Team::leads()) all_.minibatches[row_] = {first_held_out(), count, 1 / static_cast<float>(count), 0, false};
  }

  INCERTA_HOST_DEVICE void review() const {
    // Early weights are noisy, and the luckiest of them is no better than the last.
    constexpr double luck = 0.01;
    const double score = all_.log_densities[row_];
    const double best = all_.rules.held_out > 0 ? all_.scores[row_] : -HUGE_VAL;
    Team::sync();
    if (!(score > best - luck)) return;
    Team::each(size_, [&](int j) { vector(Learners::best)[j] = vector(Learners::mean)[j]; });
    if (Team::leads()) all_.scores[row_] = larger(score, best);
  }

  // `noise` gets what is added, or the mask that multiplies. It may be the same memory as `to`.
  INCERTA_HOST_DEVICE void perturb(const float* mean, StreamTag tag, Index step, float* noise, float* to) const {
    if (all_.rules.method == Method::variational) {
      const float* log_sd = vector(Learners::log_sd);
      return Team::each(size_, [&](int j) {
        const PhiloxBlock bits = random(tag, j, step);
        noise[j] = std::exp(log_sd[j]) * to_normal(bits.x, bits.y);
        to[j] = mean[j] + noise[j];
      });
    }
    Team::each(size_, [=](int j) { noise[j] = 1; });
    if (all_.rules.method == Method::dropout) drop_units(tag, step, noise);
    Team::each(size_, [=](int j) { to[j] = mean[j] * noise[j]; });
  }

  // To drop a unit is to zero the weights that leave it.
  INCERTA_HOST_DEVICE void drop_units(StreamTag tag, Index step, float* mask) const {
    const NetPlan& plan = all_.plan;
    const float rate = all_.rules.dropout_rate;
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

  const Learners& all_;
  Index row_;
  Index net_;
  int size_;
};

void teach(Cpu cpu, const Learners& learners, const Lesson& lesson);
void teach(Cuda cuda, const Learners& learners, const Lesson& lesson);

/// Fills `positions` [learners.count, draws, dimensions].
void draw_from(Cpu cpu, const Learners& learners, const View<float, 3>& positions);
void draw_from(Cuda cuda, const Learners& learners, const View<float, 3>& positions);

}  // namespace incerta::inline networks
