#pragma once

// A net too wide for the fused kernels, a layer at a time through cuBLASLt.
//
// Tensor cores come near float's accuracy if each factor is split into a TF32 number and its remainder:
// a b = a_low b_high + a_high b_low + a_high b_high. Laid side by side, the three are one product. The cores also
// truncate as they add (Ootomo and Yokota, 2022), so the small terms come first, and a long sum is cut in pieces.

#include <algorithm>

#include "kernels/core/cuda/blas.hpp"
#include "kernels/core/cuda/for_each.cuh"
#include "kernels/networks/fused_network.cuh"

namespace incerta::inline networks {
namespace {

// One layer of one draw as cuBLASLt reads it: weights [units, parts, inputs] and then biases, padded with zeros.
struct WideLayer {
  static constexpr Index padding = 8;
  static constexpr Index alignment = 64;

  Index inputs;
  Index units;
  // 3 if the factors are split.
  int parts;

  WideLayer(Cuda cuda, const NetworkJob& job, std::size_t layer)
      : inputs(round_up(job.widths[layer - 1], padding)), units(round_up(job.widths[layer], padding)) {
    // Narrower layers, and GPUs whose TF32 is under four times as fast as their float, lose by it.
    constexpr Index narrowest_split = 256;
    const bool is_fast =
        cuda.compute_capability == 80 || cuda.compute_capability == 90 || cuda.compute_capability == 100;
    parts = job.products == Products::float32 && is_fast && std::min(inputs, units) >= narrowest_split ? 3 : 1;
  }

  [[nodiscard]] INCERTA_HOST_DEVICE Index row() const { return parts * inputs; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index first_bias() const { return round_up(units * row(), alignment); }
  [[nodiscard]] INCERTA_HOST_DEVICE Index floats() const { return first_bias() + round_up(units, alignment); }
};

Index wide_floats(Cuda cuda, const NetworkJob& job) {
  Index floats = 0;
  for (std::size_t layer = 1; layer < job.widths.size(); ++layer) floats += WideLayer(cuda, job, layer).floats();
  return floats;
}

__device__ float round_to_tf32(float x) { return bits_as<float>((bits_as<unsigned>(x) + 0x1000U) & ~0x1FFFU); }

// Per draw, unit and input, and then the bias: packs the weight.
struct PackWideLayer {
  View<const float, 2> weights;
  Index inputs;
  Index units;
  WideLayer layer;
  View<float, 2> packed;

  __device__ void operator()(Index at) const {
    const Index input = at % (layer.inputs + 1);
    const Index unit = at / (layer.inputs + 1) % layer.units;
    const Index draw = at / (layer.inputs + 1) / layer.units;
    if (input == layer.inputs) {
      packed(draw, layer.first_bias() + unit) = unit < units ? weights(draw, units * inputs + unit) : 0;
      return;
    }
    const float weight = unit < units && input < inputs ? weights(draw, unit * inputs + input) : 0;
    float* to = &packed(draw, unit * layer.row() + input);
    to[0] = layer.parts == 1 ? weight : round_to_tf32(weight);
    if (layer.parts == 1) return;
    to[layer.inputs] = round_to_tf32(weight - to[0]);
    to[2 * layer.inputs] = to[0];
  }
};

void pack_wide(Cuda cuda, const NetworkJob& job, float* to) {
  const Index draws = job.weights.shape[0];
  const Index floats = wide_floats(cuda, job);
  Index start = 0;
  for (std::size_t i = 1; i < job.widths.size(); ++i) {
    const WideLayer layer(cuda, job, i);
    const Index parameters = (job.widths[i - 1] + 1) * job.widths[i];
    for_each_index(cuda, draws * layer.units * (layer.inputs + 1),
                   PackWideLayer{job.weights.slice(1, start, parameters),
                                 job.widths[i - 1],
                                 job.widths[i],
                                 layer,
                                 {to, {draws, layer.floats()}, {floats, 1}}});
    start += parameters;
    to += layer.floats();
  }
}

// Stores four inputs of the `next` layer in a row of its activations.
__device__ void store_activations(const Four& values, const WideLayer& next, float* to) {
  if (next.parts == 1) {
    *reinterpret_cast<Four*>(to) = values;
    return;
  }
  Four high;
  Four low;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    high.at[i] = round_to_tf32(values.at[i]);
    low.at[i] = values.at[i] - high.at[i];
  }
  *reinterpret_cast<Four*>(to) = low;
  *reinterpret_cast<Four*>(to + next.inputs) = high;
  *reinterpret_cast<Four*>(to + 2 * next.inputs) = high;
}

// Per point and four inputs: packs them.
struct PackInputs {
  View<const float, 2> inputs;
  WideLayer first;
  float* packed;

  __device__ void operator()(Index at) const {
    const Index point = 4 * at / first.inputs;
    const Index input = 4 * at % first.inputs;
    Four values;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      values.at[i] = input + i < inputs.shape[1] ? nan_unless_finite(inputs(point, input + i)) : 0;
    store_activations(values, first, packed + point * first.row() + input);
  }
};

// Per point: 0, or NaN if an input is not finite. cuBLASLt's relu may turn NaN into 0.
struct MarkBadInputs {
  View<const float, 2> inputs;
  float* marks;

  __device__ void operator()(Index point) const {
    float mark = 0;
    for (Index input = 0; input < inputs.shape[1]; ++input) mark += 0 * inputs(point, input);
    marks[point] = mark;
  }
};

// Adds the biases to a hidden layer's products [draws, points, units], activates them, and stores them for the next.
// A thread per four units; it reads and writes each once.
template <Activation Kind>
__global__ void finish_hidden_layer(View<const float, 3> products, View<const float, 2> biases, WideLayer next,
                                    float* to) {
  const auto units = static_cast<unsigned>(products.shape[2]);
  const unsigned at = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (at >= products.shape[1] * units) return;
  Four sums = *reinterpret_cast<const Four*>(&products(blockIdx.y, 0, at));
  const Four bias = *reinterpret_cast<const Four*>(&biases(blockIdx.y, at % units));
#pragma unroll
  for (int i = 0; i < 4; ++i) sums.at[i] = activate<Kind>(sums.at[i] + bias.at[i]);
  store_activations(sums, next, to + (blockIdx.y * products.shape[1] + at / units) * next.row() + at % units);
}

// The same for the last layer, a thread per output.
__global__ void finish_last_layer(View<const float, 3> products, View<const float, 2> biases, const float* marks,
                                  View<float, 3> to) {
  const auto outputs = static_cast<unsigned>(to.shape[2]);
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned point = at / outputs;
  if (point >= to.shape[1]) return;
  const unsigned output = at % outputs;
  to(blockIdx.y, point, output) =
      products(blockIdx.y, point, output) + biases(blockIdx.y, output) + (marks != nullptr ? marks[point] : 0);
}

// For a part of the job whose activations fit in each of `buffers`.
template <Activation Kind>
void evaluate_layers(Cuda cuda, const NetworkJob& job, const float* packed, float* const (&buffers)[2]) {
  constexpr unsigned threads = 256;
  const Index draws = job.values.shape[0];
  const Index points = job.values.shape[1];
  const Index floats = wide_floats(cuda, job);
  const bool has_epilogue = Kind == Activation::relu && job.products != Products::float32;
  Scratch::Frame frame(cuda.scratch);
  float* marks = has_epilogue ? frame.take<float>(points) : nullptr;
  if (has_epilogue) for_each_index(cuda, points, MarkBadInputs{job.inputs, marks});
  float* activations = buffers[0];
  float* sums = buffers[1];
  WideLayer layer(cuda, job, 1);
  for_each_index(cuda, points * layer.inputs / 4, PackInputs{job.inputs, layer, activations});
  for (std::size_t i = 1;; ++i) {
    const bool is_last = i + 1 == job.widths.size();
    const View<const float, 2> biases(packed + layer.first_bias(), {draws, layer.units}, {floats, 1});
    const View<float, 3> products(sums, {draws, points, layer.units});
    const View<const float, 3> inputs(activations, {draws, points, layer.row()},
                                      {i == 1 ? 0 : points * layer.row(), layer.row(), 1});
    const View<const float, 3> weights(packed, {draws, layer.units, layer.row()}, {floats, layer.row(), 1});
    constexpr Index longest_sum = 1024;
    Index end = layer.parts == 3 ? 2 * layer.inputs + longest_sum : layer.row();
    for (Index first = 0; first < layer.row(); first = end, end += longest_sum) {
      const Index count = std::min(end, layer.row()) - first;
      cuda.blas.multiply_transposed(
          cuda.scratch, {.a = inputs.slice(2, first, count),
                         .b = weights.slice(2, first, count),
                         .c = products,
                         .result = first == 0 ? Blas::Result::replaces : Blas::Result::adds,
                         .factors = job.products == Products::bfloat16                   ? Blas::Factors::bfloat16
                                    : job.products == Products::tf32 || layer.parts == 3 ? Blas::Factors::tf32
                                                                                         : Blas::Factors::float32,
                         .relu_biases = has_epilogue && !is_last ? biases : View<const float, 2>()});
    }
    const auto grid = [&](Index count) {
      return Grid{dim3(blocks_for(count, threads), static_cast<unsigned>(draws)), threads};
    };
    if (is_last)
      return launch(cuda.stream, grid(points * job.widths.back()), finish_last_layer, products, biases, marks,
                    job.values);
    packed += layer.floats();
    layer = WideLayer(cuda, job, i + 1);
    if (has_epilogue) {
      std::swap(activations, sums);
    } else {
      launch(cuda.stream, grid(points * layer.inputs / 4), finish_hidden_layer<Kind>, products, biases, layer,
             activations);
    }
  }
}

template <Activation Kind>
void evaluate_wide(Cuda cuda, const NetworkJob& job) {
  constexpr Index buffer_floats = Index{1} << 25;
  constexpr Index grid_rows = 65'535;
  Index widest = 0;
  for (std::size_t i = 1; i < job.widths.size(); ++i) {
    const WideLayer layer(cuda, job, i);
    widest = std::max({widest, layer.row(), layer.units});
  }
  const Index floats = wide_floats(cuda, job);
  const Index all_draws = job.values.shape[0];
  const Index all_points = job.values.shape[1];
  const Index points = std::clamp<Index>(buffer_floats / widest, 1, all_points);
  const Index most_draws = std::clamp<Index>(job.prepared != nullptr ? all_draws : buffer_floats / floats, 1,
                                             std::min(all_draws, grid_rows));
  const Index draws = std::clamp<Index>(buffer_floats / widest / points, 1, most_draws);
  Scratch::Frame frame(cuda.scratch);
  // These sizes never grow as the points fall.
  const Index room = std::max(widest, std::min(buffer_floats, most_draws * points * widest));
  float* const buffers[] = {frame.take<float>(room), frame.take<float>(room)};
  float* packed = job.prepared != nullptr ? nullptr : frame.take<float>(most_draws * floats);
  for (Index draw = 0; draw < all_draws; draw += draws) {
    NetworkJob part = job;
    part.weights = job.weights.slice(0, draw, std::min(draws, all_draws - draw));
    if (packed != nullptr) pack_wide(cuda, part, packed);
    for (Index point = 0; point < all_points; point += points) {
      part.inputs = job.inputs.slice(0, point, std::min(points, all_points - point));
      part.values = job.values.slice(0, draw, part.weights.shape[0]).slice(1, point, part.inputs.shape[0]);
      evaluate_layers<Kind>(cuda, part, packed != nullptr ? packed : job.prepared + (job.first_draw + draw) * floats,
                            buffers);
    }
  }
}

}  // namespace
}  // namespace incerta::inline networks
