#include "kernels/uncertainty/variance.hpp"

#include "incerta/launch.cuh"
#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/warp.cuh"

namespace incerta::inline uncertainty {
namespace {

constexpr unsigned variance_threads = 128;
constexpr int rows_at_once = 4;

template <NoiseForm Form, class Real>
__device__ Real variance_from(Real noise) {
  if constexpr (Form == NoiseForm::log_variance) return std::exp(noise);
  return noise < 0 ? static_cast<Real>(not_a_number) : noise;
}

__device__ void write_moments(const VarianceJob& job, Index slice, Index point, const Moments& sums) {
  const VarianceRow row = row_of(sums, job.slices.weight_sum(slice));
  const Index item = slice * job.points() + point;
  write_variance(job.outputs, item, row.mean, row.epistemic, row.aleatoric);
  store_real(job.outputs.mean_remainder, row.mean_remainder, item);
}

// A thread per `Width` neighbouring points and slice, with several draws' loads in flight.
// Reads each value once and writes at most 32 bytes a point, so it is bound by memory.
template <class T, NoiseForm Form, int Width>
__global__ void __launch_bounds__(variance_threads, 4) variance_of_points(VarianceJob job) {
  using Pack = Packed<T, Width>;
  using Real = decltype(widen(T{}));
  const Index point = global_thread() * Width;
  if (point >= job.points()) return;
  const Index slice = blockIdx.y;
  const Range draws = job.slices.draws_of(slice);
  const auto load = [point](const Input<2>& values, Index draw) {
    return *reinterpret_cast<const Pack*>(elements<T>(values) + values.offset(draw, point));
  };

  Moments sums[Width];
  const Pack pivots = load(job.mean, job.slices.heaviest_of(slice));
#pragma unroll
  for (int i = 0; i < Width; ++i) sums[i] = {.pivot = widen(pivots.at[i]), .deviation = 0, .square = 0, .noise = 0};

  for (Index first = draws.first; first < draws.end(); first += rows_at_once) {
    Pack means[rows_at_once];
    Pack noises[rows_at_once];
    double weights[rows_at_once];
#pragma unroll
    for (int row = 0; row < rows_at_once; ++row) {
      const Index draw = smaller(first + row, draws.end() - 1);  // Past the end come weightless repeats.
      weights[row] = draw == first + row ? job.slices.weight(draw) : 0;
      means[row] = load(job.mean, draw);
      if constexpr (Form != NoiseForm::none) noises[row] = load(job.noise, draw);
    }
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      Real noise = 0;
#pragma unroll
      for (int row = 0; row < rows_at_once; ++row) {
        sums[i].add_mean(widen(means[row].at[i]), weights[row]);
        if constexpr (Form != NoiseForm::none) {
          noise += static_cast<Real>(weights[row]) * variance_from<Form>(widen(noises[row].at[i]));
        }
      }
      sums[i].noise += noise;
    }
  }

#pragma unroll
  for (int i = 0; i < Width; ++i) {
    if (!moments_are_valid(sums[i], Form)) sums[i] = checked_moments(job, slice, point + i);
    write_moments(job, slice, point + i, sums[i]);
  }
}

// Per slice and point: the slow path, for a mean and a noise of different types.
struct ReduceMixedTypes {
  VarianceJob job;

  __device__ void operator()(Index item) const {
    const Index slice = item / job.points();
    const Index point = item % job.points();
    write_moments(job, slice, point, checked_moments(job, slice, point));
  }
};

template <class T, int Width>
void launch_points(Cuda cuda, const VarianceJob& job) {
  const auto kernel = job.form == NoiseForm::none       ? variance_of_points<T, NoiseForm::none, Width>
                      : job.form == NoiseForm::variance ? variance_of_points<T, NoiseForm::variance, Width>
                                                        : variance_of_points<T, NoiseForm::log_variance, Width>;
  const dim3 blocks(blocks_for(job.points() / Width, variance_threads), static_cast<unsigned>(job.slices.count()));
  launch(cuda.stream, {blocks, variance_threads}, kernel, job);
}

}  // namespace

void reduce_variance(Cuda cuda, const VarianceJob& job) {
  const bool noisy = job.form != NoiseForm::none;
  if (noisy && job.noise.type != job.mean.type) {
    return for_each_index(cuda, job.slices.count() * job.points(), ReduceMixedTypes{job});
  }
  with_real_type(job.mean.type, [&]<class T>(T /*type*/) {
    constexpr int width = sizeof(T) == 8 ? 2 : 4;
    if (is_packable(job.mean, width) && (!noisy || is_packable(job.noise, width))) {
      return launch_points<T, width>(cuda, job);
    }
    launch_points<T, 1>(cuda, job);
  });
}

}  // namespace incerta::inline uncertainty

namespace incerta {

template void for_each_index(Cuda, Index, const MergeVariance&, Index);
template void for_each_index(Cuda, Index, const FinishVariance&, Index);

}  // namespace incerta
