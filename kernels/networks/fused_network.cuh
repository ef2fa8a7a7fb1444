#pragma once

// Kernels that take a narrow net through all of its layers at once, so that activations never reach device memory.

#include "incerta/launch.cuh"
#include "kernels/core/cuda/warp.cuh"
#include "kernels/networks/network.hpp"

namespace incerta::inline networks {
namespace {

using Four = Packed<float, 4>;

template <Activation Kind>
__device__ float activate(float x) {
  if constexpr (Kind == Activation::tanh) return tanhf(x);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(x));  // fmaxf would turn NaN into 0.
  return x;
#else
  return x < 0 ? 0 : x;
#endif
}

struct NetworkViews {
  View<const float, 2> weights;
  View<const float, 2> inputs;
  View<float, 3> values;
};

constexpr int shallow_threads = 128;

// Evaluates a net with one hidden layer of any width. A block per draw and run of points; each thread keeps the inputs
// and outputs of `Points` points in registers while the hidden units stream past from shared memory, each broadcast to
// the warp. Writes each output once, and is bound by its multiply-adds.
template <Activation Kind, int Inputs, int Outputs, int Points>
__global__ void __launch_bounds__(shallow_threads)
    shallow_network(NetworkViews net, int hidden, unsigned point_blocks) {
  struct alignas(16) Unit {
    float in[Inputs];
    float out[Outputs];
    float bias;
  };
  __shared__ Unit units[shallow_threads];
  const int inputs = static_cast<int>(net.inputs.shape[1]);
  const int outputs = static_cast<int>(net.values.shape[2]);
  const Index draw = blockIdx.x / point_blocks;
  const Index first_point = Index{blockIdx.x % point_blocks} * shallow_threads * Points + threadIdx.x;
  const float* first_layer = &net.weights(draw, 0);
  const float* last_layer = first_layer + (inputs + 1) * hidden;

  float x[Points][Inputs];
  float y[Points][Outputs];
#pragma unroll
  for (int p = 0; p < Points; ++p) {
    const float* row = &net.inputs(smaller(first_point + p * shallow_threads, net.inputs.shape[0] - 1), 0);
#pragma unroll
    for (int i = 0; i < Inputs; ++i) x[p][i] = i < inputs ? nan_unless_finite(row[i * net.inputs.strides[1]]) : 0;
#pragma unroll
    for (int o = 0; o < Outputs; ++o) y[p][o] = o < outputs ? last_layer[outputs * hidden + o] : 0;
  }

  for (int first = 0; first < hidden; first += shallow_threads) {
    if (first > 0) __syncthreads();
    if (const int own_unit = first + block_thread(); own_unit < hidden) {
      Unit unit{};
#pragma unroll
      for (int i = 0; i < Inputs; ++i) unit.in[i] = i < inputs ? first_layer[own_unit * inputs + i] : 0;
#pragma unroll
      for (int o = 0; o < Outputs; ++o) unit.out[o] = o < outputs ? last_layer[o * hidden + own_unit] : 0;
      unit.bias = first_layer[inputs * hidden + own_unit];
      units[threadIdx.x] = unit;
    }
    __syncthreads();

    const int count = smaller(shallow_threads, hidden - first);
#pragma unroll 2
    for (int u = 0; u < count; ++u) {
      const Unit unit = units[u];
#pragma unroll
      for (int p = 0; p < Points; ++p) {
        float sum = unit.bias;
#pragma unroll
        for (int i = 0; i < Inputs; ++i) sum += unit.in[i] * x[p][i];
        sum = activate<Kind>(sum);
#pragma unroll
        for (int o = 0; o < Outputs; ++o) y[p][o] += unit.out[o] * sum;
      }
    }
  }

#pragma unroll
  for (int p = 0; p < Points; ++p) {
    const Index point = first_point + p * shallow_threads;
#pragma unroll
    for (int o = 0; o < Outputs; ++o) {
      if (point < net.inputs.shape[0] && o < outputs) net.values(draw, point, o) = y[p][o];
    }
  }
}

constexpr int narrow_width = 64;
constexpr int narrow_depth = 16;
constexpr int narrow_points = 4 * warp_lanes;
constexpr int units_per_warp = 8;

struct NarrowLayers {
  int widths[narrow_depth + 1];
  int depth;
  /// The widest layer, rounded up to whole warps' units.
  int padded_width;
};

// Evaluates a narrow net of any depth. A block per draw and 128 points, whose activations stay in shared memory. In
// each layer a warp takes eight units, and a lane four points, so one load from shared memory feeds about ten
// multiply-adds, which bound it.
template <Activation Kind>
__global__ void __launch_bounds__(narrow_width / units_per_warp * warp_lanes)
    narrow_network(NetworkViews net, const __grid_constant__ NarrowLayers layers, unsigned point_blocks) {
  const int lane = block_thread() % warp_lanes;
  const int first_unit = block_thread() / warp_lanes * units_per_warp;
  const int pitch = layers.padded_width;
  Four* activations = dynamic_shared<Four>() + lane;                                      // [pitch, lanes]
  float* weights = dynamic_shared<float>() + pitch * narrow_points + first_unit * pitch;  // [units_per_warp, pitch]
  const Index draw = blockIdx.x / point_blocks;
  const Index first_point = Index{blockIdx.x % point_blocks} * narrow_points + lane;

  for (int i = block_thread() / warp_lanes; i < round_up(layers.widths[0], 4); i += pitch / units_per_warp) {
    Four input{};
#pragma unroll
    for (int p = 0; p < 4; ++p) {
      const Index point = first_point + p * warp_lanes;
      if (i < layers.widths[0] && point < net.inputs.shape[0]) input.at[p] = nan_unless_finite(net.inputs(point, i));
    }
    activations[i * warp_lanes] = input;
  }

  const float* parameters = &net.weights(draw, 0);
  for (int layer = 1; layer <= layers.depth; ++layer) {
    const int inputs = layers.widths[layer - 1];
    const int units = layers.widths[layer];
    const int padded_inputs = first_unit < units ? (inputs + 3) / 4 * 4 : 0;  // Spare warps skip the work.
    Four sums[units_per_warp];
#pragma unroll
    for (int u = 0; u < units_per_warp; ++u) {
      const int unit = first_unit + u;
      const float bias = unit < units ? parameters[units * inputs + unit] : 0;
      sums[u] = {{bias, bias, bias, bias}};
#pragma unroll
      for (int i = lane; i < lane + narrow_width; i += warp_lanes) {
        if (i < padded_inputs) weights[u * pitch + i] = unit < units && i < inputs ? parameters[unit * inputs + i] : 0;
      }
    }
    parameters += (inputs + 1) * units;
    __syncthreads();

    for (int first = 0; first < padded_inputs; first += 4) {
      Four in[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) in[i] = activations[(first + i) * warp_lanes];
#pragma unroll
      for (int u = 0; u < units_per_warp; ++u) {
        const Four weight = *reinterpret_cast<const Four*>(weights + u * pitch + first);
#pragma unroll
        for (int i = 0; i < 16; ++i) sums[u].at[i % 4] += weight.at[i / 4] * in[i / 4].at[i % 4];
      }
    }

    if (layer < layers.depth) __syncthreads();
#pragma unroll
    for (int u = 0; u < units_per_warp; ++u) {
      if (layer < layers.depth) {
#pragma unroll
        for (float& sum : sums[u].at) sum = activate<Kind>(sum);
        activations[(first_unit + u) * warp_lanes] = sums[u];
      } else if (first_unit + u < units) {
#pragma unroll
        for (int p = 0; p < 4; ++p) {
          const Index point = first_point + p * warp_lanes;
          if (point < net.inputs.shape[0]) net.values(draw, point, first_unit + u) = sums[u].at[p];
        }
      }
    }
  }
}

// Evaluates a small net for one draw and point in each block, with the activations in shared memory. A group of lanes
// takes a unit, and reads neighbouring weights. Each weight is read once, so memory bounds it.
template <Activation Kind>
__global__ void network_on_one_point(NetworkViews net, const __grid_constant__ NarrowLayers layers) {
  constexpr int weights_of_a_lane = 8;
  float* in = dynamic_shared<float>();
  float* out = in + layers.padded_width;
  const int threads = static_cast<int>(blockDim.x);
  for (int i = block_thread(); i < layers.widths[0]; i += threads) in[i] = nan_unless_finite(net.inputs(blockIdx.y, i));
  const float* parameters = &net.weights(blockIdx.x, 0);
  for (int layer = 1; layer <= layers.depth; ++layer) {
    const int inputs = layers.widths[layer - 1];
    const int units = layers.widths[layer];
    const int log_size = smaller(32 - __clz((inputs - 1) / weights_of_a_lane), 5);
    const LaneGroup group(1 << log_size);
    __syncthreads();
    for (int first = 0; first < units; first += threads >> log_size) {
      const int unit = first + (block_thread() >> log_size);
      float sum = 0;
      for (int i = group.member(); unit < units && i < inputs; i += group.size())
        sum += parameters[unit * inputs + i] * in[i];
      sum = group.reduce(sum);
      if (unit >= units || group.member() != 0) continue;
      sum += parameters[units * inputs + unit];
      (layer < layers.depth ? out[unit] : net.values(blockIdx.x, blockIdx.y, unit)) =
          layer < layers.depth ? activate<Kind>(sum) : sum;
    }
    parameters += (inputs + 1) * units;
    float* const used = in;
    in = out;
    out = used;
  }
}

}  // namespace
}  // namespace incerta::inline networks
