// A thread takes a point, with its lanes along the draws. Bound by the normal tails, of about 40 operations each.

#include "kernels/calibration/forecast.hpp"

#include "kernels/core/parallel.hpp"
#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/calibration/forecast.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline calibration {

INCERTA_FLATTEN void evaluate_point(const ForecastTile& job, Index row) { job(SingleThread{}, row); }

}  // namespace incerta::HWY_NAMESPACE::inline calibration
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline calibration {

HWY_EXPORT(evaluate_point);

void evaluate_forecasts(Cpu cpu, const ForecastTile& job) {
  parallel_for(cpu, job.points, [&](Index row, int /*worker*/) { HWY_DYNAMIC_DISPATCH(evaluate_point)(job, row); });
}

}  // namespace incerta::inline calibration
#endif
