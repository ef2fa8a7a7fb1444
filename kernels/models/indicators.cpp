// A thread takes a chain, with its lanes along the rows of the matrix. The sweeps bound it.

#include "kernels/models/indicators.hpp"

#include "kernels/core/parallel.hpp"
#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/models/indicators.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline models {

INCERTA_FLATTEN void scan_chain(const GibbsJob& job, Index row) { job(SingleThread{}, row); }

}  // namespace incerta::HWY_NAMESPACE::inline models
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline models {

HWY_EXPORT(scan_chain);

void scan_indicators(Cpu cpu, const GibbsJob& job) {
  parallel_for(cpu, job.chains, [&](Index row, int /*worker*/) { HWY_DYNAMIC_DISPATCH(scan_chain)(job, row); });
}

}  // namespace incerta::inline models
#endif
