#include "kernels/networks/training.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/dispatch.hpp"
#include "host/networks/density.hpp"
#include "kernels/core/element.hpp"

namespace incerta::inline networks {
namespace {

// The nets, in the groups that train together: one on a GPU, and one to a net on the CPU.
class School {
 public:
  School(Context& ctx, const NetworkDensity::Parts& parts, const TrainingRules& rules)
      : ctx_(ctx),
        data_(parts.data),
        scores_(ctx, {rules.nets}),
        memory_(ctx.allocator(), Scratch::Growth::none),
        frame_(memory_) {
    const Index count = ctx.backend() == Backend::cpu ? 1 : rules.nets;
    const Index size = count * parts.plan.dimensions();
    for (Index first = 0; first < rules.nets; first += count) {
      groups_.push_back({parts.plan, rules, first, count, frame_.take<float>(Learners::slots * size),
                         frame_.take<float>(size), frame_.take<float>(size), frame_.take<double>(count),
                         frame_.take<Minibatch>(count), scores_.data + first});
      dispatch(ctx, [&](auto backend) { teach(backend, groups_.back(), {Lesson::Task::begin, 0, false}); });
    }
  }

  /// Takes steps (from, to], and returns the nets' mean score.
  double train(Index from, Index to) {
    constexpr Index steps_per_review = 20;
    for_each_batch(ctx_, std::ssize(groups_), [&](Context& worker, Index index) {
      const Learners& group = groups_[index];
      dispatch(worker, [&](auto backend) {
        for (Index step = from + 1; step <= to; ++step) {
          const bool review = step == to || (group.rules.held_out > 0 && step % steps_per_review == 0);
          net_density(backend, job(group, group.gradients, most_tile_points));
          teach(backend, group, {Lesson::Task::learn, step, review});
          if (!review) continue;
          net_density(backend, job(group, nullptr, group.rules.scored()));
          teach(backend, group, {Lesson::Task::review, step, false});
        }
      });
    });
    const std::vector<double> scores = download(ctx_, scores_);
    return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
  }

  void draw(const View<float, 3>& positions) {
    for (const Learners& group : groups_) {
      dispatch(ctx_, [&](auto backend) { draw_from(backend, group, positions.slice(0, group.first, group.count)); });
    }
  }

 private:
  [[nodiscard]] DensityJob job(const Learners& group, float* gradients, Index longest) const {
    const Shape<2> shape{group.count, group.plan.dimensions()};
    return {group.plan,
            data_,
            {{group.positions, shape}, {group.log_densities, {group.count}}, {gradients, shape}},
            group.minibatches,
            longest};
  }

  Context& ctx_;
  TrainingRows data_;
  Array<double> scores_;
  Scratch memory_;
  Scratch::Frame frame_;
  std::vector<Learners> groups_;
};

}  // namespace

TrainingResult train_nets(Context& ctx, const NetworkDensity& density, const TrainingRules& rules,
                          const View<float, 3>& positions, const Progress<>& progress) {
  const Index rounds = std::min<Index>(rules.steps, 100);
  School school(ctx, density.parts(), rules);
  std::vector<double> scores;
  for (Index round = 0; round < rounds; ++round) {
    scores.push_back(school.train(round * rules.steps / rounds, (round + 1) * rules.steps / rounds));
    if (!progress(static_cast<double>(round + 1) / static_cast<double>(rounds))) break;
  }
  school.draw(positions);
  if (std::ssize(scores) < rounds) return {not_a_number, Stop::progress};
  return {rounds < 2 ? not_a_number : scores.back() - scores[rounds / 2 - 1], Stop::finished};
}

}  // namespace incerta::inline networks
