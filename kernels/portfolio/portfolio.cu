// A warp per genome, with its lanes across the assets and its weights on chip. Each step reads two rows of the
// covariance, which stays in cache, and waits for one reduction, whose latency bounds it.

#include "kernels/portfolio/portfolio.hpp"

#include "kernels/core/cuda/for_each_warp.cuh"

namespace incerta::inline portfolio {

void fit_portfolios(Cuda cuda, const PortfolioJob& job) {
  for_each_warp_with<WholeWarp, double>(cuda, job.batch.genomes.shape[0], job.team_memory(), job);
}

}  // namespace incerta::inline portfolio
