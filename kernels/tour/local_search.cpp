// Bound by the square roots and by branches on their results. It is compiled for each vector target for the sake of an
// instruction that rounds, which the baseline lacks.

#include "kernels/tour/local_search.hpp"

#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tour/local_search.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline tour {

INCERTA_FLATTEN void improve_rows(const TourJob& job, int* memory) {
  for (Index row = 0; row < job.batch.genomes.shape[0]; ++row) job(SingleThread{}, row, memory);
}

}  // namespace incerta::HWY_NAMESPACE::inline tour
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline tour {

HWY_EXPORT(improve_rows);

void improve_tours(Cpu cpu, const TourJob& job) {
  Scratch::Frame frame(cpu.scratch);
  HWY_DYNAMIC_DISPATCH(improve_rows)(job, frame.take<int>(2 * Index{job.map.cities}));
}

}  // namespace incerta::inline tour
#endif
