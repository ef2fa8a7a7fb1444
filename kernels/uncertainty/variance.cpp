// Lanes run along the points. A block's sums stay in cache while its draws stream past, a few rows at a time.
// Reads each value once, so it is bound by memory.

#include "kernels/uncertainty/variance.hpp"

#include <algorithm>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/uncertainty/variance.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {
namespace {

constexpr Index block_points = 4096;
constexpr Index rows_at_once = 4;

// `Moments` for a block of points, and room to convert rows that cannot be read in place.
struct Workspace {
  double pivot[block_points];
  double deviation[block_points];
  double square[block_points];
  double noise[block_points];
  std::byte converted[rows_at_once][block_points * sizeof(double)];
};

template <class Real>
struct Rows {
  const Real* values[rows_at_once];
  double weights[rows_at_once];
};

// The last rows of a slice are filled up with weightless repeats.
template <class Real>
Rows<Real> rows_of(const Input<2>& input, const Slices& slices, Range draws, Range points, Workspace& sums) {
  Rows<Real> rows{};
  for (Index i = 0; i < rows_at_once; ++i) {
    const bool real = i < draws.count;
    rows.values[i] = real ? contiguous_run(input, input.offset(draws.first + i, points.first), input.strides[1],
                                           points.count, reinterpret_cast<Real*>(sums.converted[i]))
                          : rows.values[0];
    rows.weights[i] = real ? slices.weight(draws.first + i) : 0;
  }
  return rows;
}

template <class Real>
void add_means(const Rows<Real> rows, Index count, Workspace& sums) {
  for (Index at = 0; at < count; at += lanes<double>) {
    const auto pivot = load(sums.pivot + at);
    auto deviation = load(sums.deviation + at);
    auto square = load(sums.square + at);
    for (Index i = 0; i < rows_at_once; ++i) {
      const auto from_pivot = load_as_double(rows.values[i] + at) - pivot;
      const auto weighted = from_pivot * splat(rows.weights[i]);
      deviation += weighted;
      square = hn::MulAdd(weighted, from_pivot, square);
    }
    store(deviation, sums.deviation + at);
    store(square, sums.square + at);
  }
}

template <NoiseForm Form, class Real>
void add_noise(const Rows<Real> rows, Index count, Workspace& sums) {
  Vector<Real> weights[rows_at_once];
  for (Index i = 0; i < rows_at_once; ++i) weights[i] = splat(static_cast<Real>(rows.weights[i]));
  for (Index at = 0; at < count; at += lanes<Real>) {
    auto sum = splat<Real>(0);
    auto extreme = sum;
    for (Index i = 0; i < rows_at_once; ++i) {
      auto variance = load(rows.values[i] + at);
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
      store(load(sums.noise + at + i) + load_as_double(partial + i), sums.noise + at + i);
    }
  }
}

// `points` is a whole number of vectors.
template <class Real>
void sum_block(const VarianceJob& job, Index slice, Range points, Workspace& sums) {
  const Index pivot = job.mean.offset(job.slices.heaviest_of(slice), points.first);
  convert_run(job.mean, pivot, job.mean.strides[1], points.count, sums.pivot);
  for (double* sum : {sums.deviation, sums.square, sums.noise}) std::fill_n(sum, points.count, 0.0);

  const Range draws = job.slices.draws_of(slice);
  for (Index draw = draws.first; draw < draws.end(); draw += rows_at_once) {
    const Range left{draw, draws.end() - draw};
    add_means(rows_of<Real>(job.mean, job.slices, left, points, sums), points.count, sums);
    if (job.form == NoiseForm::none) continue;
    const Rows<Real> noise = rows_of<Real>(job.noise, job.slices, left, points, sums);
    if (job.form == NoiseForm::variance) {
      add_noise<NoiseForm::variance>(noise, points.count, sums);
    } else {
      add_noise<NoiseForm::log_variance>(noise, points.count, sums);
    }
  }
}

void reduce_block(const VarianceJob& job, Index slice, Range points, Workspace& sums) {
  const Range vectors{points.first, points.count / lanes<float> * lanes<float>};
  if (vectors.count > 0) {
    const bool wide = job.mean.type == Type::float64 || job.noise.type == Type::float64;
    (wide ? sum_block<double> : sum_block<float>)(job, slice, vectors, sums);
  }
  for (Index i = 0; i < points.count; ++i) {
    Moments moments{not_a_number, 0, 0, 0};
    if (i < vectors.count) moments = {sums.pivot[i], sums.deviation[i], sums.square[i], sums.noise[i]};
    if (!moments_stand(moments, job.form)) moments = checked_moments(job, slice, points.first + i);
    write_moments(job, slice, points.first + i, moments);
  }
}

}  // namespace

void reduce_variance(Cpu cpu, const VarianceJob& job) {
  // A point's result does not depend on its block, so blocks may shrink to give every thread some.
  const Index length = std::clamp<Index>(round_up(job.points() / (4 * Index{cpu.threads}), 64), 256, block_points);
  const Index blocks = ceil_div(job.points(), length);
  Scratch::Frame frame(cpu.scratch);
  auto* workspaces = frame.take<Workspace>(cpu.threads);
  parallel_for(cpu, blocks * job.slices.count(), [&](Index task, int worker) {
    reduce_block(job, task / blocks, piece_of(job.points(), length, task % blocks), workspaces[worker]);
  });
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta {

HWY_EXPORT(reduce_variance);
void reduce_variance(Cpu cpu, const VarianceJob& job) { HWY_DYNAMIC_DISPATCH(reduce_variance)(cpu, job); }

}  // namespace incerta
#endif
