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

__device__ __noinline__ void write_moments(const VarianceJob& job, Index slice, Index point, Moments sums,
                                           bool are_valid) {
  if (is_skipped(job.mask, point)) {
    sums = skipped_moments(job);
  } else if (!are_valid) {
    sums = checked_moments(job, slice, point);
  }
  const VarianceRow row = row_of(sums, job.slices.weight_sum(slice));
  if (job.destination.merge != nullptr) {
    summary_rows(job)[point] = merged(summary_rows(job)[point], row, *job.destination.merge);
    return;
  }
  const Index item = slice * job.points() + point;
  write_variance(job.outputs, item, row.mean, row.epistemic, row.aleatoric);
  store_real(job.outputs.mean_remainder, row.mean_remainder, item);
}

// A thread per `Width` neighbouring points and slice, with several draws' loads in flight.
// Reads each value once and writes at most 32 bytes a point, so it is bound by memory.
template <class T, NoiseForm Form, int Width>
__global__ void __launch_bounds__(variance_threads, 4) variance_of_points(const __grid_constant__ VarianceJob job) {
  using Pack = Packed<T, Width>;
  using Real = decltype(widen(T{}));
  const Index point = global_thread() * Width;
  if (point >= job.points()) return;
  const Index slice = blockIdx.y;
  const Range draws = job.slices.draws_of(slice);
  const Index mean_offset = job.mean.point_offset(point);
  const Index noise_offset = Form == NoiseForm::none ? 0 : job.noise.point_offset(point);
  const auto load = [](const DrawArray& values, Index offset, Index draw) {
    return *reinterpret_cast<const Pack*>(values.draw_as<T>(draw) + offset);
  };

  Moments sums[Width];
  const Pack pivots = load(job.mean, mean_offset, job.slices.heaviest_of(slice));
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
      means[row] = load(job.mean, mean_offset, draw);
      if constexpr (Form != NoiseForm::none) noises[row] = load(job.noise, noise_offset, draw);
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
  for (int i = 0; i < Width; ++i) write_moments(job, slice, point + i, sums[i], moments_are_valid(sums[i], Form));
}

// Per slice and point: the slow path, for a mean and a noise of different types.
struct ReduceMixedTypes {
  VarianceJob job;

  __device__ void operator()(Index item) const {
    const Index slice = item / job.points();
    const Index point = item % job.points();
    write_moments(job, slice, point, {}, false);
  }
};

bool has_packed_points(const DrawArray& values, Index width) {
  return values.point_strides[0] == 1 && (values.point_extents[0] | values.first_point | values.points) % width == 0 &&
         values.is_aligned(width, 1);
}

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
    if (has_packed_points(job.mean, width) && (!noisy || has_packed_points(job.noise, width))) {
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
