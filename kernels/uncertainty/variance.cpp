// Lanes run along the points. A block's sums stay in cache while its draws stream past, a few rows at a time.
// Reads each value once, so it is bound by memory.

#include "kernels/uncertainty/variance.hpp"

#include <algorithm>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/uncertainty/variance.cpp"
#include <hwy/foreach_target.h>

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

// `points` is a whole number of vectors, whose pivots are set.
template <class Real>
void sum_draws_as(const VarianceJob& job, Range draws, Range points, Workspace& sums) {
  for (double* sum : {sums.deviation, sums.square, sums.noise}) std::fill_n(sum, points.count, 0.0);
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

void sum_draws(const VarianceJob& job, Range draws, Range points, Workspace& sums) {
  const bool wide = job.mean.type == Type::float64 || job.noise.type == Type::float64;
  if (wide) return sum_draws_as<double>(job, draws, points, sums);
  sum_draws_as<float>(job, draws, points, sums);
}

// Where points are few and rows follow each other, a run of draws counts as one draw of that many times the points.
bool sum_in_runs(const VarianceJob& job, Range draws, Workspace& sums) {
  constexpr Index run = lanes<float>;
  const Index points = job.points();
  if (points >= 4 * run || job.slices.shares != nullptr || draws.count < 4 * run || draws.first % run != 0 ||
      draws.count % run != 0)
    return false;
  VarianceJob folded = job;
  for (Input<2>* values : {&folded.mean, &folded.noise}) {
    if (values->given() && (values->strides[0] != points || values->strides[1] != 1)) return false;
    values->strides[0] *= run;
  }
  for (Index i = points; i < run * points; ++i) sums.pivot[i] = sums.pivot[i - points];
  sum_draws(folded, {draws.first / run, draws.count / run}, {0, run * points}, sums);
  for (double* sum : {sums.deviation, sums.square, sums.noise}) {
    for (Index half = run * points / 2; half >= points; half /= 2) {
      for (Index i = 0; i < half; ++i) sum[i] += sum[half + i];
    }
  }
  return true;
}

// With few draws, writing is most of the work, so it too runs in vectors, an output at a time.
void write_block(const VarianceJob& job, Index slice, Range points, Workspace& sums) {
  auto& [means, remainders, epistemic, aleatoric] = sums.converted;
  const double weight_sum = job.slices.weight_sum(slice);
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
  const Index pivots = job.mean.offset(job.slices.heaviest_of(slice), points.first);
  convert_run(job.mean, pivots, job.mean.strides[1], points.count, sums.pivot);
  const bool in_runs = sum_in_runs(job, draws, sums);
  const Index summed = in_runs ? points.count : points.count / lanes<float> * lanes<float>;
  if (!in_runs && summed > 0) sum_draws(job, draws, {points.first, summed}, sums);
  for (Index i = 0; i < points.count; ++i) {
    if (i >= summed || !moments_are_valid(sums.at(i), job.form))
      sums.set(i, checked_moments(job, slice, points.first + i));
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
