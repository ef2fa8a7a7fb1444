// A task is 16 sets by 256 members, so each piece of the relation that it reads from memory serves all 16.

#include "kernels/rules/compose.hpp"

#include "kernels/core/parallel.hpp"
#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rules/compose.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline rules {

constexpr Index tile_sets = 16;
constexpr Index tile_members = 256;

INCERTA_FLATTEN void compose_tile(const Composition& job, Range sets, Range members) {
  double best[tile_sets][tile_members] = {};
  const auto count = static_cast<int>(members.count);
  for (Index j = 0; j < job.n; ++j) {
    const double* links = job.relation + j * job.result.shape[1] + members.first;
    for (Index set = 0; set < sets.count; ++set) {
      const double membership = job.sets[(sets.first + set) * job.n + j];
      double* own = best[set];
      if (membership == 0) continue;
      if (job.multiplies) {
        SingleThread::each(count, [=](int i) { own[i] = larger(own[i], links[i] * membership); });
      } else {
        SingleThread::each(count, [=](int i) { own[i] = larger(own[i], smaller(links[i], membership)); });
      }
    }
  }
  for (Index set = 0; set < sets.count; ++set) {
    for (int i = 0; i < count; ++i) store_real(job.result, best[set][i], sets.first + set, members.first + i);
  }
}

}  // namespace incerta::HWY_NAMESPACE::inline rules
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline rules {

HWY_EXPORT(compose_tile);

void compose_sets(Cpu cpu, const Composition& job) {
  using HWY_NAMESPACE::tile_members, HWY_NAMESPACE::tile_sets;
  const Index across = ceil_div(job.result.shape[1], tile_members);
  parallel_for(cpu, across * ceil_div(job.result.shape[0], tile_sets), [&](Index task, int /*worker*/) {
    HWY_DYNAMIC_DISPATCH(compose_tile)
    (job, piece_of(job.result.shape[0], tile_sets, task / across),
     piece_of(job.result.shape[1], tile_members, task % across));
  });
}

}  // namespace incerta::inline rules
#endif
