#include "kernels/networks/training.hpp"

#include "kernels/core/parallel.hpp"

namespace incerta::inline networks {

void teach(Cpu /*cpu*/, const Learners& learners, const Lesson& lesson) {
  for (Index row = 0; row < learners.count; ++row) Learner<SingleThread>(learners, row).take(lesson);
}

void draw_from(Cpu cpu, const Learners& learners, const View<float, 3>& positions) {
  const Index draws = positions.shape[1];
  const auto draw = [&](Index i) {
    Learner<SingleThread>(learners, i / draws).draw(i % draws, &positions(i / draws, i % draws, 0));
  };
  for_each_index(cpu, learners.count * draws, draw, 16);
}

}  // namespace incerta::inline networks
