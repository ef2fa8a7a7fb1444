#include "kernels/networks/network.hpp"

#include <algorithm>

#include "kernels/core/cuda/blas.hpp"
#include "kernels/core/cuda/for_each.cuh"
#include "kernels/networks/fused_network.cuh"

namespace incerta::inline networks {
namespace {

constexpr Index shallow_inputs = 32;
constexpr Index shallow_outputs = 12;

template <Activation Kind, int Inputs, int Outputs>
void launch_shallow(Cuda cuda, const NetworkJob& job) {
  constexpr int points = Inputs + Outputs <= 10 ? 8 : Inputs + Outputs <= 20 ? 4 : 2;
  const unsigned point_blocks = blocks_for(job.values.shape[1], Index{shallow_threads} * points);
  launch(cuda.stream, {point_blocks * static_cast<unsigned>(job.values.shape[0]), shallow_threads},
         shallow_network<Kind, Inputs, Outputs, points>, {job.weights, job.inputs, job.values},
         static_cast<int>(job.widths[1]), point_blocks);
}

template <Activation Kind, int Outputs>
void launch_shallow(Cuda cuda, const NetworkJob& job) {
  const Index inputs = job.widths.front();
  if (inputs <= 4) return launch_shallow<Kind, 4, Outputs>(cuda, job);
  if (inputs <= 8) return launch_shallow<Kind, 8, Outputs>(cuda, job);
  if (inputs <= 16) return launch_shallow<Kind, 16, Outputs>(cuda, job);
  launch_shallow<Kind, shallow_inputs, Outputs>(cuda, job);
}

template <Activation Kind>
void launch_narrow(Cuda cuda, const NetworkJob& job) {
  NarrowLayers layers{{},
                      static_cast<int>(job.widths.size()) - 1,
                      static_cast<int>(round_up(std::ranges::max(job.widths), units_per_warp))};
  std::ranges::transform(job.widths, layers.widths, [](Index width) { return static_cast<int>(width); });
  const auto pitch = static_cast<unsigned>(layers.padded_width);
  const unsigned point_blocks = blocks_for(job.values.shape[1], narrow_points);
  const Grid grid{point_blocks * static_cast<unsigned>(job.values.shape[0]), pitch / units_per_warp * warp_lanes,
                  sizeof(float) * pitch * (narrow_points + pitch)};
  launch(cuda.stream, grid, narrow_network<Kind>, {job.weights, job.inputs, job.values}, layers, point_blocks);
}

// Adds the biases to a layer's products [draws, points, units], activates them if it is hidden, and writes them to
// `to`, which may be the same memory. A thread per `Width` units; it reads and writes each once.
template <Activation Kind, bool Hidden, int Width>
__global__ void finish_layer(const float* products, View<const float, 2> biases, View<float, 3> to) {
  const auto units = static_cast<unsigned>(to.shape[2]);
  const unsigned at = (blockIdx.x * blockDim.x + threadIdx.x) * Width;
  if (at >= to.shape[1] * units) return;
  const unsigned unit = at % units;
  auto sums = *reinterpret_cast<const Packed<float, Width>*>(products + blockIdx.y * to.shape[1] * units + at);
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    sums.at[i] += biases(blockIdx.y, unit + i);
    if constexpr (Hidden) sums.at[i] = activate<Kind>(sums.at[i]);
  }
  *reinterpret_cast<Packed<float, Width>*>(&to(blockIdx.y, at / units, unit)) = sums;
}

struct PackInputs {
  View<const float, 2> inputs;
  float* packed;

  __device__ void operator()(Index at) const {
    packed[at] = nan_unless_finite(inputs(at / inputs.shape[1], at % inputs.shape[1]));
  }
};

// Evaluates layer by layer through cuBLAS, for a part of the job whose activations fit in each of `buffers`.
template <Activation Kind>
void evaluate_layers(Cuda cuda, const NetworkJob& job, float* const (&buffers)[2]) {
  constexpr unsigned threads = 256;
  const Index draws = job.values.shape[0];
  const Index points = job.values.shape[1];
  const Index draw_stride = job.weights.strides[0];
  for_each_index(cuda, job.inputs.size(), PackInputs{job.inputs, buffers[0]});
  View<const float, 3> in(buffers[0], {draws, points, job.widths[0]}, {0, job.widths[0], 1});
  const float* parameters = job.weights.data;
  for (std::size_t layer = 1; layer < job.widths.size(); ++layer) {
    const Index inputs = job.widths[layer - 1];
    const Index units = job.widths[layer];
    const View<float, 3> out(buffers[layer % 2], {draws, points, units});
    cuda.blas.multiply_transposed(in, {parameters, {draws, units, inputs}, {draw_stride, inputs, 1}}, out);
    parameters += units * inputs;

    const bool hidden = layer + 1 < job.widths.size();
    const bool packable = hidden && units % 4 == 0;
    const auto kernel = packable ? finish_layer<Kind, true, 4>
                        : hidden ? finish_layer<Kind, true, 1>
                                 : finish_layer<Kind, false, 1>;
    const dim3 blocks(blocks_for(points * units / (packable ? 4 : 1), threads), static_cast<unsigned>(draws));
    launch(cuda.stream, {blocks, threads}, kernel, out.data, {parameters, {draws, units}, {draw_stride, 1}},
           hidden ? out : job.values);
    parameters += units;
    in = out;
  }
}

template <Activation Kind>
void evaluate_wide(Cuda cuda, const NetworkJob& job) {
  constexpr Index buffer_floats = Index{1} << 25;
  constexpr Index grid_rows = 65'535;
  const Index widest = std::ranges::max(job.widths);
  const Index all_draws = job.values.shape[0];
  const Index all_points = job.values.shape[1];
  const Index points = std::clamp<Index>(buffer_floats / widest, 1, all_points);
  const Index draws = std::clamp<Index>(buffer_floats / widest / points, 1, std::min(all_draws, grid_rows));
  Scratch::Frame frame(cuda.scratch);
  float* const buffers[] = {frame.take<float>(draws * points * widest), frame.take<float>(draws * points * widest)};
  for (Index point = 0; point < all_points; point += points) {
    for (Index draw = 0; draw < all_draws; draw += draws) {
      const Index draw_count = std::min(draws, all_draws - draw);
      const Index point_count = std::min(points, all_points - point);
      evaluate_layers<Kind>(cuda,
                            {.widths = job.widths,
                             .activation = Kind,
                             .weights = job.weights.slice(0, draw, draw_count),
                             .inputs = job.inputs.slice(0, point, point_count),
                             .values = job.values.slice(0, draw, draw_count).slice(1, point, point_count)},
                            buffers);
    }
  }
}

template <Activation Kind>
void evaluate_activated(Cuda cuda, const NetworkJob& job) {
  if (job.widths.size() == 3 && job.widths.front() <= shallow_inputs && job.widths.back() <= shallow_outputs) {
    if (job.widths.back() <= 2) return launch_shallow<Kind, 2>(cuda, job);
    return launch_shallow<Kind, shallow_outputs>(cuda, job);
  }
  if (job.widths.size() <= narrow_depth + 1 && std::ranges::max(job.widths) <= narrow_width) {
    return launch_narrow<Kind>(cuda, job);
  }
  evaluate_wide<Kind>(cuda, job);
}

struct CheckElement {
  RequireFinite check;

  __device__ void operator()(Index at) const { check.check(at / check.values.shape[1], at % check.values.shape[1]); }
};

}  // namespace

void evaluate_network(Cuda cuda, const NetworkJob& job) {
  if (job.activation == Activation::relu) return evaluate_activated<Activation::relu>(cuda, job);
  evaluate_activated<Activation::tanh>(cuda, job);
}

void require_finite(Cuda cuda, const RequireFinite& check) {
  for_each_index(cuda, check.values.size(), CheckElement{check});
}

}  // namespace incerta::inline networks
