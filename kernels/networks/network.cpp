// Lanes run along the points, and weights are broadcast. A panel of points goes through all layers while its
// activations are in the first-level cache, so the multiply-adds bound it.

#include "kernels/networks/network.hpp"

#include <algorithm>

#include "kernels/core/finite.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/networks/few_points.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/networks/network.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/networks/layer-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline networks {
namespace {

constexpr Index n = lanes<float>;
constexpr Index task_points = 96;
constexpr Index few_points = 6;

// A task: some draws on up to `task_points` points, in panels of `Vectors` vectors.
template <Index Vectors>
class Panels {
 public:
  static constexpr Index panel_points = Vectors * n;

  Panels(const NetworkJob& job, Range points, Index widest, float* workspace)
      : job_(job),
        points_(points),
        hidden_{workspace, workspace + widest * panel_points},
        inputs_(workspace + 2 * widest * panel_points) {
    const Index width = job.widths.front();
    for (Index i = 0; i < round_up(points.count, panel_points); ++i) {
      float* column = inputs_ + i / panel_points * panel_points * width + i % panel_points;
      const Index point = points.first + std::min(i, points.count - 1);
      for (Index input = 0; input < width; ++input)
        column[input * panel_points] = nan_unless_finite(job.inputs(point, input));
    }
  }

  void evaluate(Index draw) const {
    for (Index first = 0; first < points_.count; first += panel_points) {
      const float* outputs = forward(&job_.weights(draw, 0), inputs_ + first * job_.widths.front());
      write(outputs, draw, {points_.first + first, std::min(panel_points, points_.count - first)});
    }
  }

 private:
  const float* forward(const float* parameters, const float* in) const {
    for (std::size_t to = 1; to < job_.widths.size(); ++to) {
      const Index inputs = job_.widths[to - 1];
      const Layer layer{.weights = parameters,
                        .biases = parameters + inputs * job_.widths[to],
                        .inputs = inputs,
                        .units = job_.widths[to]};
      float* out = hidden_[to % 2];
      if (to + 1 == job_.widths.size()) {
        compute_layer<Epilogue::none, Vectors, panel_points>(layer, in, out);
      } else if (job_.activation == Activation::relu) {
        compute_layer<Epilogue::relu, Vectors, panel_points>(layer, in, out);
      } else {
        compute_layer<Epilogue::tanh_or_nan, Vectors, panel_points>(layer, in, out);
      }
      parameters = layer.biases + layer.units;
      in = out;
    }
    return in;
  }

  void write(const float* outputs, Index draw, Range points) const {
    const Index stride = job_.values.strides[1];
    for (Index output = 0; output < job_.widths.back(); ++output, outputs += panel_points) {
      float* to = &job_.values(draw, points.first, output);
      if (stride == 1 && points.count == panel_points) {
        for (Index i = 0; i < panel_points; i += n) store(load(outputs + i), to + i);
      } else {
        for (Index i = 0; i < points.count; ++i) to[i * stride] = outputs[i];
      }
    }
  }

  const NetworkJob& job_;
  Range points_;
  float* hidden_[2];
  float* inputs_;
};

template <Index Vectors>
void evaluate_panels(const NetworkJob& job, Range draws, Range points, Index widest, float* workspace) {
  const Panels<Vectors> panels(job, points, widest, workspace);
  for (Index draw = draws.first; draw < draws.end(); ++draw) panels.evaluate(draw);
}

}  // namespace

void evaluate_network(Cpu cpu, const NetworkJob& job) {
  const Index draws = job.values.shape[0];
  const DrawGroups groups(job.widths, job.prepared != nullptr ? job.all_draws : round_up(draws, DrawGroups::pack));
  // Packing pays only where a group fills its lanes, and stays in cache.
  constexpr Index most_packed_floats = 1 << 17;
  const bool can_pack = draws >= DrawGroups::pack && groups.floats <= most_packed_floats;
  // A later call on fewer points must find its room.
  Scratch::Frame frame(cpu.scratch);
  const Index group_floats =
      2 * (std::ranges::max(job.widths) + DrawGroups::pack) * DrawGroups::pack + (can_pack ? groups.floats : 0);
  frame.leave_room(sizeof(float) * group_floats * cpu.threads);
  if (job.values.shape[1] <= few_points / (job.prepared != nullptr ? 1 : 2) && (job.prepared != nullptr || can_pack))
    return evaluate_few_points(cpu, job, groups);

  const Index blocks = ceil_div(job.values.shape[1], task_points);
  const Index task_draws = ceil_div(draws, cpu.threads == 1 ? 1 : ceil_div(4 * Index{cpu.threads}, blocks));
  const Index widest = *std::max_element(job.widths.begin() + 1, job.widths.end());
  const Index workspace_size = (2 * widest + job.widths.front()) * task_points;
  auto* workspaces = frame.take<float>(workspace_size * cpu.threads);
  parallel_for(cpu, blocks * ceil_div(draws, task_draws), [&](Index task, int worker) {
    const Range points = piece_of(job.values.shape[1], task_points, task % blocks);
    const auto evaluate_task = points.count > 2 * n ? evaluate_panels<3> : evaluate_panels<1>;
    evaluate_task(job, piece_of(draws, task_draws, task / blocks), points, widest,
                  workspaces + worker * workspace_size);
  });
}

}  // namespace incerta::HWY_NAMESPACE::inline networks
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline networks {

HWY_EXPORT(evaluate_network);
void evaluate_network(Cpu cpu, const NetworkJob& job) { HWY_DYNAMIC_DISPATCH(evaluate_network)(cpu, job); }

void require_finite(Cpu cpu, const RequireFinite& check) {
  const Index columns = check.values.shape[1];
  const View<const float, 2>& values = check.values;
  const Index rows_at_once = ceil_div(1 << 16, columns);
  const auto is_finite = [&](Index row, Index count) {
    return values.strides[1] == 1 &&
           all_finite(reinterpret_cast<const std::byte*>(&values(row, 0)), Type::float32, count);
  };
  parallel_for(cpu, ceil_div(values.shape[0], rows_at_once), [&](Index task, int /*worker*/) {
    const Range rows = piece_of(values.shape[0], rows_at_once, task);
    if (values.strides[0] == columns && is_finite(rows.first, rows.count * columns)) return;
    for (Index row = rows.first; row < rows.end(); ++row) {
      if (is_finite(row, columns)) continue;
      for (Index column = 0; column < columns; ++column) check.check(row, column);
    }
  });
}

}  // namespace incerta::inline networks
#endif
