#pragma once

// The entropy reduction. A first pass in float takes each point whose mutual information is at least 1e-3 of its total
// entropy; there the difference of the two keeps enough digits. A retry in double takes the rest, and bad input.

#include <cmath>

#include "incerta/uncertainty.hpp"
#include "kernels/uncertainty/slices.hpp"

namespace incerta::inline uncertainty {

struct EntropyJob {
  Input<3> draws;
  Scores scores;
  /// Skips the pass in float.
  bool in_double;
  Slices slices;
  /// The outputs are indexed by item: slice * points + point.
  EntropyOutputs outputs;
  FaultSink faults;

  [[nodiscard]] INCERTA_HOST_DEVICE Index points() const { return draws.shape[1]; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index classes() const { return draws.shape[2]; }
};

/// Splits the entropy of every slice of every point. Reads each score once, or twice where it retries in double.
void reduce_entropy(Cpu cpu, const EntropyJob& job);
void reduce_entropy(Cuda cuda, const EntropyJob& job);

/// How many points keep the back end busy.
Index entropy_points_in_flight(Cpu cpu, Index classes);
Index entropy_points_in_flight(Cuda cuda, Index classes);

/// How far a row of probabilities may be from summing to 1. Rows stored as bfloat16 need most of it.
inline constexpr double probability_slack = 0.01;
/// At most one probability in a row is above this.
inline constexpr double major_probability = 0.75;

/// Sums over a row from which its entropy follows. The leading class is summed apart: added to it, the mass of the
/// others would round away in a confident row, and that mass is what such a row's entropy is made of.
template <class Real>
struct EntropySums {
  Real major;
  Real minor;
  /// The sum of -mass * log(mass), over the minor classes.
  Real moment;

  [[nodiscard]] INCERTA_HOST_DEVICE Real sum() const { return major + minor; }
  INCERTA_HOST_DEVICE friend EntropySums operator+(const EntropySums& a, const EntropySums& b) {
    return {a.major + b.major, a.minor + b.minor, a.moment + b.moment};
  }
  INCERTA_HOST_DEVICE friend EntropySums operator-(const EntropySums& a, const EntropySums& b) {
    return {a.major - b.major, a.minor - b.minor, a.moment - b.moment};
  }
};

/// Whether a result from the pass in float is accurate. NaN is not, nor a total so small that terms may have
/// underflowed. The sums of a long slice carry more rounding, so it needs a wider margin.
INCERTA_HOST_DEVICE inline bool float_suffices(const EntropyJob& job, float total, float aleatoric) {
  constexpr float least_margin = 1e-3F;
  constexpr float short_slice = 128;
  constexpr float least_total = 1e-28F;
  const float margin = least_margin * larger(1.0F, static_cast<float>(job.slices.length) / short_slice);
  return total - aleatoric >= margin * total && total > least_total;
}

INCERTA_HOST_DEVICE inline void write_entropy(const EntropyOutputs& outputs, Index item, double total,
                                              double aleatoric) {
  constexpr double resolution = 0x1p-44;  // The rounding of a slice's sums in double.
  const bool all_noise = total - aleatoric <= resolution * total;
  if (std::isnan(aleatoric)) total = aleatoric;
  store_real(outputs.total, total, item);
  store_real(outputs.aleatoric, all_noise ? total : aleatoric, item);
  store_real(outputs.epistemic, all_noise ? 0 : total - aleatoric, item);
}

/// Finds and reports the first bad value among one point's `draws`.
INCERTA_HOST_DEVICE inline void report_bad_scores(const EntropyJob& job, Range draws, Index point) {
  const bool logits = job.scores == Scores::logits;
  for (Index draw = draws.first; draw < draws.end(); ++draw) {
    double sum = 0;
    bool masked = true;
    for (Index c = 0; c < job.classes(); ++c) {
      const double score = load_real(job.draws, draw, point, c);
      if (std::isnan(score)) return job.faults.report(Fault::nan_score, draw, point, c);
      if (logits && score == infinity) return job.faults.report(Fault::infinite_logit, draw, point, c);
      if (!logits && (score < 0 || score > 1 + probability_slack)) {
        return job.faults.report(Fault::probability_range, draw, point, c);
      }
      sum += score;
      masked = masked && score == -infinity;
    }
    if (masked) return job.faults.report(Fault::all_masked, draw, point);
    constexpr double margin = 1e-9;  // Covers a row on the very edge, which the kernel summed in another order.
    if (!logits && std::fabs(sum - 1) > probability_slack - margin) {
      return job.faults.report(Fault::probability_sum, draw, point);
    }
  }
}

/// Per element of the rows [points, classes + 1], which hold the mean probabilities and then the aleatoric part: merges
/// the slices' means into it.
struct MergeEntropy {
  SliceMerge rows;

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    double mean = rows.into[at];
    for (Index slice = 0; slice < rows.count; ++slice) {
      mean = rows.merge_weights[slice](mean, rows.slices[slice * rows.size + at]);
    }
    rows.into[at] = mean;
  }
};

/// Per point: the split, given the entropy of its row's mean.
struct FinishEntropy {
  const double* weight;
  const double* totals;
  View<const double> aleatoric;
  EntropyOutputs outputs;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    write_entropy(outputs, point, totals[point], aleatoric(point) * one_if_weighted(*weight, point, faults));
  }
};

}  // namespace incerta::inline uncertainty
