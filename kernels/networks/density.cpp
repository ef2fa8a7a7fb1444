// A thread takes a position, with its lanes along the points. A tile goes through the net and back while it is in
// cache, so the multiply-adds bound it.

#include "kernels/networks/density.hpp"

#include "kernels/core/parallel.hpp"
#include "kernels/networks/backpropagation.hpp"
#include "kernels/networks/prior.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/networks/density.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/point_tile-inl.hpp"
#include "kernels/networks/layer-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline networks {
namespace {

struct NetTile : PointTile<float> {
  using PointTile::PointTile;

  template <Epilogue Op>
  void apply(const Layer& layer, const float* in, float* out) const {
    if (layer.inputs == 1) return compute_thin_layer<Op, 1, pitch>(layer, columns(), in, out);
    if (layer.inputs == 2) return compute_thin_layer<Op, 2, pitch>(layer, columns(), in, out);
    int p = 0;
    if (Op == Epilogue::none && layer.units == 2) {
      for (; p + 5 * n <= columns(); p += 5 * n) compute_units<Epilogue::none, 2, 5, pitch>(layer, 0, in + p, out + p);
    }
    for (; p + 3 * n <= columns(); p += 3 * n) compute_layer<Op, 3, pitch>(layer, in + p, out + p);
    for (; p < columns(); p += n) compute_layer<Op, 1, pitch>(layer, in + p, out + p);
  }
};

}  // namespace

INCERTA_FLATTEN void density_of_row(const DensityJob& job, Index row, float* workspace, Index vector_stride) {
  float* scales = workspace;
  float* parameters = scales + vector_stride;
  float* gradient = job.batch.gradient.data != nullptr ? parameters + vector_stride : nullptr;
  const Minibatch part = job.minibatch(row);
  const NetPrior<SingleThread> prior(job.plan, &job.batch.positions(row, 0));
  prior.expand(scales, parameters);
  const Backpropagation<NetTile> net{.plan = job.plan,
                                     .data = job.data,
                                     .points = part,
                                     .parameters = parameters,
                                     .gradient = gradient,
                                     .rows = workspace + 3 * vector_stride};
  const double log_likelihood = net.run(0, 1);
  job.batch.log_density(row) = part.likelihood_weight * log_likelihood + part.prior_weight * prior.log_density();
  if (gradient != nullptr) prior.pull_back(part, scales, parameters, gradient, &job.batch.gradient(row, 0));
}

}  // namespace incerta::HWY_NAMESPACE::inline networks
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline networks {

HWY_EXPORT(density_of_row);

void net_density(Cpu cpu, const DensityJob& job) {
  const Index rows = job.batch.positions.shape[0];
  constexpr Index floats_per_cache_line = 16;
  const Index vector_stride = round_up(job.plan.parameters(), floats_per_cache_line);
  const Index workspace_size = 3 * vector_stride + job.plan.tile_rows() * most_tile_points;
  Scratch::Frame frame(cpu.scratch);
  auto* workspaces = frame.take<float>(workspace_size * workers_for(cpu, rows));
  parallel_for(cpu, rows, [&](Index row, int worker) {
    if (job.batch.wanted(row))
      HWY_DYNAMIC_DISPATCH(density_of_row)(job, row, workspaces + worker * workspace_size, vector_stride);
  });
}

void net_parameters(Cpu cpu, const NetPlan& plan, const View<const float, 2>& positions, float* parameters) {
  const auto expand = [&](Index row) {
    float* to = parameters + row * plan.parameters();
    NetPrior<SingleThread>(plan, &positions(row, 0)).expand(to, to);
  };
  for_each_index(cpu, positions.shape[0], expand, 64);
}

}  // namespace incerta::inline networks
#endif
