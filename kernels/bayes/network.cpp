// Lanes run along the points, and weights are broadcast. A panel of points goes through all layers while its
// activations are in the first-level cache, so the multiply-adds bound it.

#include "kernels/bayes/network.hpp"

#include <algorithm>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bayes/network.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {
namespace {

using V = Vector<float>;
constexpr Index n = lanes<float>;
constexpr Index task_points = 96;

enum class Then { nothing, relu, tanh };

// One layer of one draw. Activations are stored [units, the panel's points].
struct Layer {
  const float* weights;
  const float* biases;
  Index inputs;
  Index units;
};

template <Then Step>
HWY_INLINE V activate(V x) {
  if constexpr (Step == Then::relu) return hn::IfThenZeroElse(x < splat(0.0F), x);
  if constexpr (Step == Then::tanh) return hyperbolic_tangent(x);
  return x;
}

// `Units` by `Vectors` sums stay in registers. With few of them, the inputs are dealt among `Chains` sets of sums,
// so that there are still enough independent multiply-adds.
template <Then Step, Index Units, Index Vectors, Index Chains = 1>
HWY_INLINE void compute_units(const Layer& layer, Index first, const float* HWY_RESTRICT in, float* HWY_RESTRICT out) {
  const float* weights = layer.weights + first * layer.inputs;
  V sums[Chains][Units][Vectors];
  for (Index chain = 0; chain < Chains; ++chain) {
    for (Index u = 0; u < Units; ++u) {
      for (Index v = 0; v < Vectors; ++v) sums[chain][u][v] = splat(chain == 0 ? layer.biases[first + u] : 0.0F);
    }
  }
  const auto add_input = [&](Index chain, Index input) HWY_ATTR {
    V values[Vectors];
    for (Index v = 0; v < Vectors; ++v) values[v] = load(in + (input * Vectors + v) * n);
    for (Index u = 0; u < Units; ++u) {
      const V weight = splat(weights[u * layer.inputs + input]);
      for (Index v = 0; v < Vectors; ++v) sums[chain][u][v] = hn::MulAdd(weight, values[v], sums[chain][u][v]);
    }
  };
  Index input = 0;
  for (; input + Chains <= layer.inputs; input += Chains) {
    for (Index chain = 0; chain < Chains; ++chain) add_input(chain, input + chain);
  }
  if constexpr (Chains > 1) {
    for (; input < layer.inputs; ++input) add_input(0, input);
  }
  for (Index u = 0; u < Units; ++u) {
    for (Index v = 0; v < Vectors; ++v) {
      for (Index chain = 1; chain < Chains; ++chain) sums[0][u][v] += sums[chain][u][v];
      store(activate<Step>(sums[0][u][v]), out + ((first + u) * Vectors + v) * n);
    }
  }
}

template <Then Step, Index Vectors>
HWY_NOINLINE void compute_layer(const Layer layer, const float* HWY_RESTRICT in, float* HWY_RESTRICT out) {
  Index unit = 0;
  for (; unit + 4 <= layer.units; unit += 4) compute_units<Step, 4, Vectors>(layer, unit, in, out);
  if (unit + 2 <= layer.units) {
    compute_units<Step, 2, Vectors, 2>(layer, unit, in, out);
    unit += 2;
  }
  if (unit < layer.units) compute_units<Step, 1, Vectors, 4>(layer, unit, in, out);
}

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
      const float* outputs = through_layers(&job_.weights(draw, 0), inputs_ + first * job_.widths.front());
      write(outputs, draw, {points_.first + first, std::min(panel_points, points_.count - first)});
    }
  }

 private:
  const float* through_layers(const float* parameters, const float* in) const {
    for (std::size_t to = 1; to < job_.widths.size(); ++to) {
      const Index inputs = job_.widths[to - 1];
      const Layer layer{parameters, parameters + inputs * job_.widths[to], inputs, job_.widths[to]};
      float* out = hidden_[to % 2];
      if (to + 1 == job_.widths.size()) {
        compute_layer<Then::nothing, Vectors>(layer, in, out);
      } else if (job_.activation == Activation::relu) {
        compute_layer<Then::relu, Vectors>(layer, in, out);
      } else {
        compute_layer<Then::tanh, Vectors>(layer, in, out);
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
  const Index blocks = ceil_div(job.values.shape[1], task_points);
  const Index task_draws = ceil_div(draws, cpu.threads == 1 ? 1 : ceil_div(4 * Index{cpu.threads}, blocks));
  const Index widest = *std::max_element(job.widths.begin() + 1, job.widths.end());
  const Index room = (2 * widest + job.widths.front()) * task_points;
  Scratch::Frame frame(cpu.scratch);
  auto* workspaces = frame.take<float>(room * cpu.threads);
  parallel_for(cpu, blocks * ceil_div(draws, task_draws), [&](Index task, int worker) {
    const Range points = piece_of(job.values.shape[1], task_points, task % blocks);
    (points.count > 2 * n ? evaluate_panels<3> : evaluate_panels<1>)(job, piece_of(draws, task_draws, task / blocks),
                                                                     points, widest, workspaces + worker * room);
  });
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta {

HWY_EXPORT(evaluate_network);
void evaluate_network(Cpu cpu, const NetworkJob& job) { HWY_DYNAMIC_DISPATCH(evaluate_network)(cpu, job); }

void require_finite(Cpu cpu, const RequireFinite& check) {
  const Index columns = check.values.shape[1];
  const auto check_row = [check, columns](Index row) {
    for (Index column = 0; column < columns; ++column) check.check(row, column);
  };
  for_each_index(cpu, check.values.shape[0], check_row, ceil_div(1 << 16, columns));
}

}  // namespace incerta
#endif
