#pragma once

// The variance reduction. Means are summed in double, as deviations from the slice's heaviest draw: that draw lies
// within sqrt(512) standard deviations of the mean, so the variance loses at most three digits to cancellation.

#include <cmath>

#include "incerta/uncertainty.hpp"
#include "kernels/uncertainty/draw_array.hpp"
#include "kernels/uncertainty/slices.hpp"

namespace incerta::inline uncertainty {

enum class NoiseForm { none, variance, log_variance };

/// A summary also keeps what rounding drops from each mean: between nearly equal means, that is part of the gap.
struct VarianceRowOutputs : VarianceOutputs {
  Output<1> mean_remainder{};
};

struct VarianceJob {
  DrawArray mean;
  DrawArray noise;
  NoiseForm form;
  Input<1> mask;
  Slices slices;
  /// The outputs are indexed by item: slice * points + point.
  VarianceRowOutputs outputs;
  Destination destination;
  FaultSink faults;

  [[nodiscard]] INCERTA_HOST_DEVICE Index points() const { return mean.points; }
};

/// Splits the variance of every slice of every point. Reads each value once.
void reduce_variance(Cpu cpu, const VarianceJob& job);
void reduce_variance(Cuda cuda, const VarianceJob& job);

/// The most scratch that one CPU thread takes.
inline constexpr Index variance_workspace_bytes = 260 << 10;

/// How many points keep the back end busy.
inline Index variance_points_in_flight(Cpu /*cpu*/) { return Index{1} << 16; }
inline Index variance_points_in_flight(Cuda cuda) { return Index{cuda.multiprocessors} * 2048; }

/// Weighted sums over one slice of one point.
struct Moments {
  double pivot;
  double deviation;
  double square;
  double noise;

  INCERTA_HOST_DEVICE void add_mean(double mean, double weight) {
    const double from_pivot = mean - pivot;
    deviation += weight * from_pivot;
    square += weight * from_pivot * from_pivot;
  }
};

// Limits under which no sum or square overflows.
inline constexpr double greatest_mean = 1e150;
inline constexpr double greatest_variance = 1e300;

INCERTA_HOST_DEVICE inline void write_variance(const VarianceOutputs& outputs, Index item, double mean,
                                               double epistemic, double aleatoric) {
  store_real(outputs.total, aleatoric + epistemic, item);
  store_real(outputs.aleatoric, aleatoric, item);
  store_real(outputs.epistemic, epistemic, item);
  store_real(outputs.mean, mean, item);
}

/// The sums of one point in double throughout, checking each value. They are NaN if one is bad.
INCERTA_HOST_DEVICE inline Moments checked_moments(const VarianceJob& job, Index slice, Index point) {
  const Range draws = job.slices.draws_of(slice);
  const auto value = [point](const DrawArray& values, Index draw) {
    return values.value_at(values.draw_offset(draw) + values.point_offset(point));
  };
  Moments sums{.pivot = value(job.mean, job.slices.heaviest_of(slice)), .deviation = 0, .square = 0, .noise = 0};
  for (Index draw = draws.first; draw < draws.end(); ++draw) {
    const double mean = value(job.mean, draw);
    double variance = job.form == NoiseForm::none ? 0 : value(job.noise, draw);
    if (job.form == NoiseForm::log_variance) variance = std::exp(variance);
    const bool bad_mean = !(std::fabs(mean) <= greatest_mean);
    if (bad_mean || !(variance >= 0 && variance <= greatest_variance)) {
      const Fault bad_noise = variance < 0 ? Fault::negative_variance : Fault::bad_variance;
      job.faults.report(bad_mean ? Fault::bad_mean : bad_noise, draw, point);
      return {.pivot = not_a_number, .deviation = not_a_number, .square = not_a_number, .noise = not_a_number};
    }
    sums.add_mean(mean, job.slices.weight(draw));
    sums.noise += job.slices.weight(draw) * variance;
  }
  return sums;
}

/// Whether sums from a fast pass can be kept. That pass marks a negative variance with NaN, and takes exp in float,
/// where it may overflow or underflow.
INCERTA_HOST_DEVICE inline bool moments_are_valid(const Moments& sums, NoiseForm form) {
  constexpr double least_trusted_noise = 1e-25;
  return std::fabs(sums.pivot) <= greatest_mean && sums.square <= greatest_variance &&
         sums.noise <= greatest_variance && (form != NoiseForm::log_variance || sums.noise > least_trusted_noise);
}

/// What a row of a variance summary holds.
struct VarianceRow {
  double mean;
  double mean_remainder;
  double epistemic;
  double aleatoric;
};

INCERTA_HOST_DEVICE inline VarianceRow row_of(const Moments& sums, double weight_sum) {
  const double share = 1 / weight_sum;
  const double shift = sums.deviation * share;
  const double spread = sums.square * share - shift * shift;
  const double mean = sums.pivot + shift;
  return {.mean = mean,
          .mean_remainder = shift - (mean - sums.pivot),
          .epistemic = spread < 0 ? 0 : spread,
          .aleatoric = sums.noise * share};
}

/// The sums that stand for a point which the mask leaves out.
INCERTA_HOST_DEVICE inline Moments skipped_moments(const VarianceJob& job) {
  return {.pivot = 0, .deviation = 0, .square = 0, .noise = job.destination.is_summary ? skipped_mark : 0};
}

/// Two rows as one, by the law of total variance (the pairwise update of Chan, Golub and LeVeque).
INCERTA_HOST_DEVICE inline VarianceRow merged(const VarianceRow& row, const VarianceRow& added, MergeWeights merge) {
  const double gap = (added.mean - row.mean) + (added.mean_remainder - row.mean_remainder);
  const bool mostly_old = merge.new_share < merge.old_share;
  const double base = mostly_old ? row.mean : added.mean;
  const double shift =
      mostly_old ? row.mean_remainder + merge.new_share * gap : added.mean_remainder - merge.old_share * gap;
  const double mean = base + shift;
  return {.mean = mean,
          .mean_remainder = shift - (mean - base),
          .epistemic = merge(row.epistemic, added.epistemic) + merge.old_share * merge.new_share * gap * gap,
          .aleatoric = merge(row.aleatoric, added.aleatoric)};
}

/// The rows of the summary that a job merges into.
INCERTA_HOST_DEVICE inline VarianceRow* summary_rows(const VarianceJob& job) {
  return reinterpret_cast<VarianceRow*>(job.outputs.mean.data);
}

/// Per point: merges the slices' rows.
struct MergeVariance {
  SliceMerge rows;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    VarianceRow& into = reinterpret_cast<VarianceRow*>(rows.into)[point];
    VarianceRow row = into;
    for (Index slice = 0; slice < rows.count; ++slice) {
      const auto* added = reinterpret_cast<const VarianceRow*>(rows.slices + slice * rows.size);
      row = merged(row, added[point], rows.merge_weights[slice]);
    }
    into = row;
  }
};

/// Per point: writes the split that its row holds.
struct FinishVariance {
  const double* weight;
  const VarianceRow* rows;
  VarianceOutputs outputs;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    const double one = one_if_weighted(*weight, point, faults);
    if (rows[point].aleatoric < 0) return write_variance(outputs, point, 0, 0, 0);
    write_variance(outputs, point, one * rows[point].mean, one * rows[point].epistemic, one * rows[point].aleatoric);
  }
};

}  // namespace incerta::inline uncertainty
