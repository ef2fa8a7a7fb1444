// Vectors run along the assets. The search for the best pair of them bounds it.

#include "kernels/portfolio/portfolio.hpp"

#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/portfolio/portfolio.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline portfolio {

INCERTA_FLATTEN void fit_rows(const PortfolioJob& job, double* memory) {
  for (Index row = 0; row < job.batch.genomes.shape[0]; ++row) job(SingleThread{}, row, memory);
}

}  // namespace incerta::HWY_NAMESPACE::inline portfolio
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline portfolio {

HWY_EXPORT(fit_rows);

void fit_portfolios(Cpu cpu, const PortfolioJob& job) {
  Scratch::Frame frame(cpu.scratch);
  HWY_DYNAMIC_DISPATCH(fit_rows)(job, frame.take<double>(job.team_memory()));
}

}  // namespace incerta::inline portfolio
#endif
