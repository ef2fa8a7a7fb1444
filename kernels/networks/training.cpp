#include "kernels/networks/training.hpp"

#include "kernels/core/parallel.hpp"

namespace incerta::inline networks {

void train_step(Cpu /*cpu*/, const AdamStates& states, const TrainStep& step) {
  for (Index row = 0; row < states.count; ++row) AdamState<SingleThread>(states, row).run(step);
}

void draw_from(Cpu cpu, const AdamStates& states, const View<float, 3>& positions) {
  const Index draws = positions.shape[1];
  const auto draw = [&](Index i) {
    AdamState<SingleThread>(states, i / draws).draw(i % draws, &positions(i / draws, i % draws, 0));
  };
  for_each_index(cpu, states.count * draws, draw, 16);
}

}  // namespace incerta::inline networks
