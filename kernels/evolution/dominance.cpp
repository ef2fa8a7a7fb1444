// A tile of points finds its own fronts, and then threads raise the fronts of the later points that it dominates. Lanes
// run along the later points. Bound by the comparisons.

#include "kernels/evolution/dominance.hpp"

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/evolution/dominance.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline evolution {

void raise_fronts(const Dominance& job, Range sources, Range targets) {
  const double* costs = job.costs.data;
  const Index pitch = job.costs.strides[0];
  const Index end = job.costs.shape[0] * pitch;
  for (Index first = targets.first; first < targets.end(); first += lanes<double>) {
    auto fronts = load(job.fronts + first);
    const auto dominated_by = [&, leading = load(costs + first)](Index source) HWY_ATTR {
      auto all = leading >= splat(costs[source]);
      for (Index row = pitch; row < end; row += pitch)
        all = hn::And(all, load(costs + row + first) >= splat(costs[row + source]));
      return all;
    };
    for (Index source = sources.first; source < smaller(sources.end(), first); ++source)
      fronts = hn::Max(fronts, hn::IfThenElseZero(dominated_by(source), splat(job.fronts[source] + 1)));
    store(fronts, job.fronts + first);
    for (Index source = first; source < smaller(sources.end(), first + lanes<double>); ++source) {
      const auto later = hn::Not(hn::FirstN(Tag<double>(), static_cast<std::size_t>(source - first + 1)));
      fronts = hn::Max(fronts, hn::IfThenElseZero(hn::And(later, dominated_by(source)), splat(job.fronts[source] + 1)));
      store(fronts, job.fronts + first);
    }
  }
}

}  // namespace incerta::HWY_NAMESPACE::inline evolution
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline evolution {

HWY_EXPORT(raise_fronts);

void assign_fronts(Cpu cpu, const Dominance& job) {
  constexpr Index tile_points = 512;
  const Index tiles = ceil_div(job.points, tile_points);
  for (Index tile = 0; tile < tiles; ++tile) {
    const Range sources = piece_of(job.points, tile_points, tile);
    HWY_DYNAMIC_DISPATCH(raise_fronts)(job, sources, sources);
    parallel_for(cpu, tiles - tile - 1, [&](Index task, int /*worker*/) {
      HWY_DYNAMIC_DISPATCH(raise_fronts)(job, sources, piece_of(job.points, tile_points, tile + 1 + task));
    });
  }
}

}  // namespace incerta::inline evolution
#endif
