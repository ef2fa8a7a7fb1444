// Lanes run along the points. A block's sums stay in cache while its draws stream past, a few rows at a time.
// Reads each value once, so it is bound by memory.

#include "kernels/uncertainty/variance.hpp"

#include <algorithm>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/uncertainty/variance.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline uncertainty {
namespace {

constexpr Index block_points = 4096;
constexpr Index rows_at_once = 4;

// `Moments` for a block of points, and room to convert rows that cannot be read in place.
struct Workspace {
  static constexpr Index pitch = block_points + 56;  // Arrays a power of two apart would collide in the cache.
  double pivot[pitch];
  double deviation[pitch];
  double square[pitch];
  double noise[pitch];
  double converted[rows_at_once][pitch];

  [[nodiscard]] Moments at(Index i) const {
    return {.pivot = pivot[i], .deviation = deviation[i], .square = square[i], .noise = noise[i]};
  }
  void set(Index i, const Moments& sums) {
    pivot[i] = sums.pivot;
    deviation[i] = sums.deviation;
    square[i] = sums.square;
    noise[i] = sums.noise;
  }
};

static_assert(sizeof(Workspace) <= variance_workspace_bytes);

// A few draws of a block, each contiguous. The last of a slice are filled up with weightless repeats.
template <class T>
struct Rows {
  const T* values[rows_at_once];
  double weights[rows_at_once];
  // Where the next few start.
  const std::byte* ahead[rows_at_once];

  HWY_INLINE void prefetch(Index at) const {
    for (const std::byte* row : ahead) hwy::Prefetch(row + at * sizeof(T));
  }
};

// Converts some points of a draw, a run at a time.
template <class Real>
void convert_points(const DrawArray& input, Index draw, Range points, Real* to) {
  with_real_type(input.type, [&]<class T>(T /*type*/) HWY_ATTR {
    if constexpr (sizeof(T) <= sizeof(Real)) {
      const T* values = input.draw_as<T>(draw);
      const Index stride = input.point_strides[0];
      const Index longest = input.point_extents[0];
      const Index next_run = input.point_axes > 1 ? input.point_strides[1] : 0;
      for (Index done = 0; done < points.count;) {
        // Runs along the second axis follow without a division.
        const Index point = points.first + done;
        Index run = input.run_from(point);
        Index offset = input.point_offset(point);
        Index runs = input.point_axes > 1
                         ? input.point_extents[1] - (input.first_point + point) / longest % input.point_extents[1]
                         : 1;
        for (; runs > 0 && done < points.count; --runs, run = longest) {
          convert_run(values + offset, stride, std::min(run, points.count - done), to + done);
          done += run;
          offset += next_run - (longest - run) * stride;
        }
      }
    }
  });
}

// Calls `add(rows)` with the rows in place if they are contiguous, and otherwise converted. `Real` is the least type.
template <class Real, class Add>
void with_rows(const DrawArray& input, const Slices& slices, Range draws, Range points, Workspace& sums,
               const Add& add) {
  const bool in_place = input.point_strides[0] == 1 && input.run_from(points.first) >= points.count &&
                        (std::is_same_v<Real, float> || input.type == Type::float64);
  const Index offset = input.point_offset(points.first);
  const auto add_as = [&]<class T>(T /*type*/) HWY_ATTR {
    Rows<T> rows{};
    for (Index i = 0; i < rows_at_once; ++i) {
      const Index draw = draws.first + std::min(i, draws.count - 1);
      rows.values[i] =
          in_place ? input.draw_as<T>(draw) + offset : reinterpret_cast<T*>(sums.converted[draw - draws.first]);
      rows.weights[i] = i < draws.count ? slices.weight(draw) : 0;
      const Index later =
          i + rows_at_once < draws.count ? input.draw_offset(draw + rows_at_once) : input.draw_offset(draw);
      rows.ahead[i] =
          in_place ? input.data + (later + offset) * sizeof(T) : reinterpret_cast<const std::byte*>(rows.values[i]);
    }
    add(rows);
  };
  if (in_place) return with_real_type(input.type, add_as);
  for (Index i = 0; i < std::min(rows_at_once, draws.count); ++i)
    convert_points(input, draws.first + i, points, reinterpret_cast<Real*>(sums.converted[i]));
  add_as(Real{});
}

template <class T>
void add_means(const Rows<T> rows, Index count, Workspace& sums) {
  for (Index first = 0; first < count; first += lanes<float>) {
    rows.prefetch(first);
    for (Index at = first; at < first + lanes<float>; at += lanes<double>) {
      const auto pivot = load(sums.pivot + at);
      auto deviation = load(sums.deviation + at);
      auto square = load(sums.square + at);
      for (Index i = 0; i < rows_at_once; ++i) {
        const auto from_pivot = load_as<double>(rows.values[i] + at) - pivot;
        const auto weighted = from_pivot * splat(rows.weights[i]);
        deviation += weighted;
        square = hn::MulAdd(weighted, from_pivot, square);
      }
      store(deviation, sums.deviation + at);
      store(square, sums.square + at);
    }
  }
}

template <NoiseForm Form, class T>
void add_noise(const Rows<T> rows, Index count, Workspace& sums) {
  using Real = decltype(widen(T{}));
  Vector<Real> weights[rows_at_once];
  for (Index i = 0; i < rows_at_once; ++i) weights[i] = splat(static_cast<Real>(rows.weights[i]));
  for (Index at = 0; at < count; at += lanes<Real>) {
    rows.prefetch(at);
    auto sum = splat<Real>(0);
    auto extreme = sum;
    for (Index i = 0; i < rows_at_once; ++i) {
      auto variance = load_as<Real>(rows.values[i] + at);
      if constexpr (Form == NoiseForm::log_variance) {
        extreme = hn::Max(extreme, hn::Abs(variance));
        variance = exp_in_range(variance);
      } else {
        extreme = hn::Min(extreme, variance);
      }
      sum = hn::MulAdd(variance, weights[i], sum);
    }
    const auto doubtful = Form == NoiseForm::log_variance ? extreme > splat(exp_limit<Real>) : extreme < splat<Real>(0);
    Real partial[lanes<Real>];
    store(hn::IfThenElse(doubtful, hn::NaN(Tag<Real>()), sum), partial);
    for (Index i = 0; i < lanes<Real>; i += lanes<double>) {
      store(load(sums.noise + at + i) + load_as<double>(partial + i), sums.noise + at + i);
    }
  }
}

// `points` is a whole number of vectors, whose pivots are set.
template <class Real>
void sum_draws_as(const VarianceJob& job, Range draws, Range points, Workspace& sums) {
  for (double* sum : {sums.deviation, sums.square, sums.noise}) std::fill_n(sum, points.count, 0.0);
  for (Index draw = draws.first; draw < draws.end(); draw += rows_at_once) {
    const Range left{draw, draws.end() - draw};
    with_rows<Real>(job.mean, job.slices, left, points, sums,
                    [&](const auto& rows) HWY_ATTR { add_means(rows, points.count, sums); });
    if (job.form == NoiseForm::none) continue;
    with_rows<Real>(job.noise, job.slices, left, points, sums, [&](const auto& rows) HWY_ATTR {
      if (job.form == NoiseForm::variance) return add_noise<NoiseForm::variance>(rows, points.count, sums);
      add_noise<NoiseForm::log_variance>(rows, points.count, sums);
    });
  }
}

void sum_draws(const VarianceJob& job, Range draws, Range points, Workspace& sums) {
  const bool wide = job.mean.type == Type::float64 || job.noise.type == Type::float64;
  if (wide) return sum_draws_as<double>(job, draws, points, sums);
  sum_draws_as<float>(job, draws, points, sums);
}

// Where points are few and rows follow each other, a run of draws counts as one draw of that many times the points.
bool sum_in_runs(const VarianceJob& job, Range draws, Workspace& sums) {
  constexpr Index long_run = 64;
  const Index points = job.points();
  const Index run = draws.count == longest_slice && points < lanes<float> ? long_run : lanes<float>;
  if (points >= 4 * lanes<float> || job.slices.shares != nullptr || draws.count < 4 * run || draws.first % run != 0 ||
      draws.count % run != 0)
    return false;
  VarianceJob folded = job;
  for (DrawArray* values : {&folded.mean, &folded.noise}) {
    const bool is_dense =
        values->point_axes == 1 && values->draw_stride == points && (values->point_strides[0] == 1 || points == 1);
    if (values->data != nullptr && !is_dense) return false;
    values->draw_stride *= run;
    values->points = values->point_extents[0] = run * points;
    values->point_strides[0] = 1;
  }
  for (Index filled = points; filled < run * points; filled *= 2) std::copy_n(sums.pivot, filled, sums.pivot + filled);
  sum_draws(folded, {draws.first / run, draws.count / run}, {0, run * points}, sums);
  for (Index half = run * points / 2; half >= points; half /= 2) {
    for (double* sum : {sums.deviation, sums.square, sums.noise}) {
      Index i = 0;
      for (; i + lanes<double> <= half; i += lanes<double>) store(load(sum + i) + load(sum + half + i), sum + i);
      for (; i < half; ++i) sum[i] += sum[half + i];
    }
  }
  return true;
}

// With few draws, writing is most of the work, so it too runs in vectors, an output at a time.
void write_block(const VarianceJob& job, Index slice, Range points, Workspace& sums) {
  auto& [means, remainders, epistemic, aleatoric] = sums.converted;
  const double weight_sum = job.slices.weight_sum(slice);
  if (job.destination.merge != nullptr) {
    const MergeWeights merge = *job.destination.merge;
    VarianceRow* HWY_RESTRICT rows = summary_rows(job) + points.first;
    for (Index i = 0; i < points.count; ++i) rows[i] = merged(rows[i], row_of(sums.at(i), weight_sum), merge);
    return;
  }
  for (Index i = 0; i < points.count; ++i) {
    const VarianceRow row = row_of(sums.at(i), weight_sum);
    means[i] = row.mean;
    remainders[i] = row.mean_remainder;
    epistemic[i] = row.epistemic;
    aleatoric[i] = row.aleatoric;
    sums.square[i] = row.aleatoric + row.epistemic;
  }
  const auto write = [&](const Output<1> output, const double* values) HWY_ATTR {
    if (!output.given()) return;
    const auto write_as = [&]<class T>(T* first) HWY_ATTR {
      first += output.offset(slice * job.points() + points.first);
      for (Index i = 0; i < points.count; ++i) first[i * output.strides[0]] = static_cast<T>(values[i]);
    };
    if (output.type == Type::float64) {
      write_as(reinterpret_cast<double*>(output.data));
    } else {
      write_as(reinterpret_cast<float*>(output.data));
    }
  };
  const VarianceRowOutputs& to = job.outputs;
  write(to.total, sums.square);
  write(to.aleatoric, aleatoric);
  write(to.epistemic, epistemic);
  write(to.mean, means);
  write(to.mean_remainder, remainders);
}

void reduce_block(const VarianceJob& job, Index slice, Range points, Workspace& sums) {
  const Range draws = job.slices.draws_of(slice);
  convert_points(job.mean, job.slices.heaviest_of(slice), points, sums.pivot);
  const bool in_runs = sum_in_runs(job, draws, sums);
  const Index summed = in_runs ? points.count : points.count / lanes<float> * lanes<float>;
  if (!in_runs && summed > 0) sum_draws(job, draws, {points.first, summed}, sums);
  Index invalid = job.mask.given() ? 1 : 0;
  const NoiseForm form = job.form;
  for (Index i = 0; i < summed; ++i) invalid += moments_are_valid(sums.at(i), form) ? 0 : 1;
  for (Index i = invalid > 0 ? 0 : summed; i < points.count; ++i) {
    if (is_skipped(job.mask, points.first + i)) {
      sums.set(i, skipped_moments(job));
    } else if (i >= summed || !moments_are_valid(sums.at(i), form)) {
      sums.set(i, checked_moments(job, slice, points.first + i));
    }
  }
  write_block(job, slice, points, sums);
}

}  // namespace

void reduce_variance(Cpu cpu, const VarianceJob& job) {
  // A point's result does not depend on its block, so blocks may shrink to give every thread some.
  constexpr Index blocks_per_thread = 4;
  constexpr Index block_multiple = 64;
  constexpr Index shortest_block = 256;
  const Index length = std::clamp<Index>(round_up(job.points() / (blocks_per_thread * cpu.threads), block_multiple),
                                         shortest_block, block_points);
  const Index blocks = ceil_div(job.points(), length);
  Scratch::Frame frame(cpu.scratch);
  auto* workspaces = frame.take<Workspace>(cpu.threads);
  parallel_for(cpu, blocks * job.slices.count(), [&](Index task, int worker) {
    reduce_block(job, task / blocks, piece_of(job.points(), length, task % blocks), workspaces[worker]);
  });
}

}  // namespace incerta::HWY_NAMESPACE::inline uncertainty
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline uncertainty {

HWY_EXPORT(reduce_variance);
void reduce_variance(Cpu cpu, const VarianceJob& job) { HWY_DYNAMIC_DISPATCH(reduce_variance)(cpu, job); }

}  // namespace incerta::inline uncertainty
#endif
