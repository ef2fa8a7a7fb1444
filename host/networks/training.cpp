#include "kernels/networks/training.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/dispatch.hpp"
#include "host/networks/density.hpp"
#include "kernels/core/element.hpp"

namespace incerta::inline networks {
namespace {

// Trains nets in groups: on a GPU all are one group, and on the CPU each net is its own.
class EnsembleTrainer {
 public:
  EnsembleTrainer(Context& ctx, const NetworkDensity::Parts& parts, const TrainingConfig& config)
      : ctx_(ctx),
        data_(parts.data),
        scores_(ctx, {config.nets}),
        memory_(ctx.allocator(), Scratch::Growth::none),
        frame_(memory_) {
    const Index count = ctx.backend() == Backend::cpu ? 1 : config.nets;
    const Index size = count * parts.plan.dimensions();
    for (Index first = 0; first < config.nets; first += count) {
      groups_.push_back({.plan = parts.plan,
                         .config = config,
                         .first = first,
                         .count = count,
                         .vectors = frame_.take<float>(AdamStates::slots * size),
                         .positions = frame_.take<float>(size),
                         .gradients = frame_.take<float>(size),
                         .log_densities = frame_.take<double>(count),
                         .minibatches = frame_.take<Minibatch>(count),
                         .scores = scores_.data + first});
      dispatch(ctx, [&](auto backend) {
        train_step(backend, groups_.back(), {.task = TrainStep::Task::initialise, .index = 0, .validate_next = false});
      });
    }
  }

  /// Takes steps (from, to], and returns the nets' mean validation score.
  double train(Index from, Index to) {
    constexpr Index steps_per_validation = 20;
    for_each_batch(ctx_, std::ssize(groups_), [&](Context& worker, Index index) {
      const AdamStates& group = groups_[index];
      dispatch(worker, [&](auto backend) {
        for (Index step = from + 1; step <= to; ++step) {
          const bool validate = step == to || (group.config.held_out > 0 && step % steps_per_validation == 0);
          net_density(backend, job(group, group.gradients, most_tile_points));
          train_step(backend, group, {.task = TrainStep::Task::update, .index = step, .validate_next = validate});
          if (!validate) continue;
          net_density(backend, job(group, nullptr, group.config.validation_points()));
          train_step(backend, group, {.task = TrainStep::Task::validate, .index = step, .validate_next = false});
        }
      });
    });
    const std::vector<double> scores = download(ctx_, scores_);
    return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
  }

  void draw(const View<float, 3>& positions) {
    for (const AdamStates& group : groups_) {
      dispatch(ctx_, [&](auto backend) { draw_from(backend, group, positions.slice(0, group.first, group.count)); });
    }
  }

 private:
  [[nodiscard]] DensityJob job(const AdamStates& group, float* gradients, Index longest) const {
    const Shape<2> shape{group.count, group.plan.dimensions()};
    return {.plan = group.plan,
            .data = data_,
            .batch = {{group.positions, shape}, {group.log_densities, {group.count}}, {gradients, shape}},
            .minibatches = group.minibatches,
            .longest = longest};
  }

  Context& ctx_;
  TrainingRows data_;
  Array<double> scores_;
  Scratch memory_;
  Scratch::Frame frame_;
  std::vector<AdamStates> groups_;
};

}  // namespace

TrainingResult train_nets(Context& ctx, const NetworkDensity& density, const TrainingConfig& config,
                          const View<float, 3>& positions, const Progress<>& progress) {
  constexpr Index most_reports = 100;
  const Index rounds = std::min<Index>(config.steps, most_reports);
  EnsembleTrainer trainer(ctx, density.parts(), config);
  std::vector<double> scores;
  for (Index round = 0; round < rounds; ++round) {
    scores.push_back(trainer.train(round * config.steps / rounds, (round + 1) * config.steps / rounds));
    if (!progress(static_cast<double>(round + 1) / static_cast<double>(rounds))) break;
  }
  trainer.draw(positions);
  if (std::ssize(scores) < rounds) return {not_a_number, Stop::progress};
  return {rounds < 2 ? not_a_number : scores.back() - scores[rounds / 2 - 1], Stop::finished};
}

}  // namespace incerta::inline networks
