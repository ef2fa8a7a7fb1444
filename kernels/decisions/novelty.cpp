// A thread takes a point, with its lanes along the draws. A pick reads every draw once, so memory bounds it.

#include "kernels/decisions/novelty.hpp"

#include "kernels/core/parallel.hpp"
#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/decisions/novelty.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline decisions {

INCERTA_FLATTEN void update_point(const Novelty& job, Index row) { job(SingleThread{}, row); }

}  // namespace incerta::HWY_NAMESPACE::inline decisions
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline decisions {

HWY_EXPORT(update_point);

void update_novelty(Cpu cpu, const Novelty& job) {
  const auto update = [&](Index row) { HWY_DYNAMIC_DISPATCH(update_point)(job, row); };
  for_each_index(cpu, job.points, update, 256);
}

}  // namespace incerta::inline decisions
#endif
