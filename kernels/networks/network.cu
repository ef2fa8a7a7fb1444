#include "kernels/networks/network.hpp"

#include <algorithm>

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/networks/fused_network.cuh"
#include "kernels/networks/wide_network.cuh"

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

NarrowLayers layers_of(const NetworkJob& job) {
  NarrowLayers layers{{},
                      static_cast<int>(job.widths.size()) - 1,
                      static_cast<int>(round_up(std::ranges::max(job.widths), units_per_warp))};
  std::ranges::transform(job.widths, layers.widths, [](Index width) { return static_cast<int>(width); });
  return layers;
}

template <Activation Kind>
void launch_narrow(Cuda cuda, const NetworkJob& job) {
  const NarrowLayers layers = layers_of(job);
  const auto pitch = static_cast<unsigned>(layers.padded_width);
  const unsigned point_blocks = blocks_for(job.values.shape[1], narrow_points);
  const Grid grid{point_blocks * static_cast<unsigned>(job.values.shape[0]), pitch / units_per_warp * warp_lanes,
                  sizeof(float) * pitch * (narrow_points + pitch)};
  launch(cuda.stream, grid, narrow_network<Kind>, {job.weights, job.inputs, job.values}, layers, point_blocks);
}

bool is_shallow(const NetworkJob& job) {
  return job.widths.size() == 3 && job.widths.front() <= shallow_inputs && job.widths.back() <= shallow_outputs;
}

bool is_narrow(const NetworkJob& job) {
  return job.widths.size() <= narrow_depth + 1 && std::ranges::max(job.widths) <= narrow_width;
}

// Whether a block for each draw and point is better than lanes that run along so few points.
bool has_few_points(const NetworkJob& job) {
  constexpr Index few_points = 8;
  constexpr Index widest_in_shared_memory = 4096;
  constexpr Index small_net = 1 << 14;
  return job.values.shape[1] <= few_points && job.widths.size() <= narrow_depth + 1 &&
         std::ranges::max(job.widths) <= widest_in_shared_memory && job.weights.shape[1] <= small_net;
}

template <Activation Kind>
void launch_each_point(Cuda cuda, const NetworkJob& job) {
  constexpr Index parameters_of_a_warp = 1024;
  const NarrowLayers layers = layers_of(job);
  const auto warps = static_cast<unsigned>(std::min<Index>(ceil_div(job.weights.shape[1], parameters_of_a_warp), 8));
  const Grid grid{dim3(static_cast<unsigned>(job.values.shape[0]), static_cast<unsigned>(job.values.shape[1])),
                  warps * warp_lanes, 2 * sizeof(float) * layers.padded_width};
  launch(cuda.stream, grid, network_on_one_point<Kind>, {job.weights, job.inputs, job.values}, layers);
}

template <Activation Kind>
void evaluate_activated(Cuda cuda, const NetworkJob& job) {
  if (has_few_points(job)) return launch_each_point<Kind>(cuda, job);
  if (is_shallow(job)) {
    if (job.widths.back() <= 2) return launch_shallow<Kind, 2>(cuda, job);
    return launch_shallow<Kind, shallow_outputs>(cuda, job);
  }
  if (is_narrow(job)) return launch_narrow<Kind>(cuda, job);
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

Index prepared_size(Cuda cuda, const NetworkJob& job) {
  return is_shallow(job) || is_narrow(job) ? 0 : job.all_draws * wide_floats(cuda, job);
}

void prepare_weights(Cuda cuda, const NetworkJob& job, float* to) { pack_wide(cuda, job, to); }

void require_finite(Cuda cuda, const RequireFinite& check) {
  for_each_index(cuda, check.values.size(), CheckElement{check});
}

}  // namespace incerta::inline networks
