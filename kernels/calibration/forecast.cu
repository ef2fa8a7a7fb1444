#include "kernels/calibration/forecast.hpp"

#include "kernels/core/cuda/for_each_warp.cuh"

namespace incerta::inline calibration {

// A warp takes a point, and its lanes stride over the draws. Bound by double-precision arithmetic.
void evaluate_forecasts(Cuda cuda, const ForecastTile& job) { for_each_warp(cuda, job.points, job); }

}  // namespace incerta::inline calibration
