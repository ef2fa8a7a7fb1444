#pragma once

// The entropy reduction. Each point takes the first of three methods that proves accurate for it.
//
// Direct, in float: the entropy of each draw and of their mean. Their difference keeps enough digits if it is at least
// 1e-3 of them.
//
// Pivoted, in float, for draws that agree: with q the probabilities of one draw, the pivot,
//   mutual information = mean of KL(p || q) - KL(mean of p || q),  KL(p || q) = sum of q f(p / q - 1),
// where f(r) = (1 + r) log(1 + r) - r. The ratios p / q - 1 come from differences of scores, and no term is negative,
// so nothing of first order cancels.
//
// Direct, in double: for the rest, and for bad input.

#include <cmath>

#include "incerta/uncertainty.hpp"
#include "kernels/uncertainty/draw_array.hpp"
#include "kernels/uncertainty/slices.hpp"

namespace incerta::inline uncertainty {

enum class Method : std::uint8_t {
  none,
  direct,
  pivoted,
  in_double,
  /// Slices that agree can be merged only if their means are right to double's digits. So for a summary the pivoted
  /// method leaves mean / q - 1 and the mutual information in the row, and this one completes it from q in double.
  anchored,
};

struct EntropyJob {
  DrawArray draws;
  Scores scores;
  /// Skips the methods in float.
  bool in_double;
  double inverse_temperature;
  Input<1> mask;
  /// Given only if their probabilities must keep their digits, however small.
  Input<1> labels;
  Slices slices;
  /// The outputs are indexed by item: slice * points + point.
  EntropyOutputs outputs;
  Destination destination;
  FaultSink faults;

  [[nodiscard]] INCERTA_HOST_DEVICE Index points() const { return draws.points; }
  [[nodiscard]] INCERTA_HOST_DEVICE bool has_logits() const { return are_logits(scores); }
  [[nodiscard]] INCERTA_HOST_DEVICE bool is_sigmoid() const { return incerta::is_sigmoid(scores); }
  [[nodiscard]] INCERTA_HOST_DEVICE Index classes() const { return is_sigmoid() ? 2 : draws.classes; }
  /// Whether the total is the one draw's entropy.
  [[nodiscard]] INCERTA_HOST_DEVICE bool has_one_draw() const { return draws.draws == 1; }
  [[nodiscard]] INCERTA_HOST_DEVICE bool wants_top() const {
    return outputs.top_class.given() || outputs.top_probability.given();
  }
};

/// Splits the entropy of every slice of every point. Reads each score once, and again where a method fails.
void reduce_entropy(Cpu cpu, const EntropyJob& job);
void reduce_entropy(Cuda cuda, const EntropyJob& job);

/// The most scratch that one CPU thread takes for contiguous classes.
Index entropy_workspace_bytes(Index classes);

/// How many points keep the back end busy.
Index entropy_points_in_flight(Cpu cpu, Index classes);
Index entropy_points_in_flight(Cuda cuda, Index classes);

/// Up to this many classes, the CPU runs its vectors along the points.
inline constexpr Index few_classes = 128;

/// How far a row of probabilities may be from summing to 1. Rows stored as bfloat16 need most of it.
inline constexpr double probability_slack = 0.01;
/// At most one probability in a row is above this.
inline constexpr double major_probability = 0.75;
/// Below this, terms of a total or of a probability in float may have underflowed.
inline constexpr float least_in_float = 1e-28F;

/// Draws are taken to agree if the odds between two classes mostly differ by less than this in their logarithm.
/// It decides only which method is tried first.
inline constexpr float agreeing_log_odds = 0.15F;
/// A class whose logit is this far behind the pivot's leader counts as having no probability there.
inline constexpr float pivot_reach = 88;
/// The pivoted method fails if a class gains more than this on the pivot's leader, so such a class stays negligible.
inline constexpr float greatest_log_ratio = 8;
/// It fails if the leader gains or loses more than this, since each ratio is rounded at that size.
inline constexpr float greatest_shift = 32;
/// It fails for a logit so large that `pivot_reach` would round away.
inline constexpr float greatest_pivot_logit = 1e6F;
/// It fails for a mean under a quarter of the pivot's probability, which would lose digits.
inline constexpr float least_mean_ratio = -0.75F;

/// Up to this size, (e^u - 1 - u) / u^2 is the polynomial with these coefficients, to 2e-6 of itself.
inline constexpr float small_log_ratio = 0.5F;
inline constexpr double expm1_c0 = 0.500000012;
inline constexpr double expm1_c1 = 0.166662791;
inline constexpr double expm1_c2 = 0.0416657947;
inline constexpr double expm1_c3 = 0.00839533730;
inline constexpr double expm1_c4 = 0.00139818948;

template <class Real>
struct EntropySplit {
  Real total;
  Real aleatoric;
  Real epistemic;
};

/// The least share of a sum that its difference from another must keep in float. A long slice carries more rounding.
INCERTA_HOST_DEVICE inline float float_margin(const Slices& slices) {
  constexpr float least_margin = 1e-3F;
  constexpr float short_slice = 128;
  return least_margin * larger(1.0F, static_cast<float>(slices.length) / short_slice);
}

/// Whether a result of the direct method in float is accurate. NaN is not.
INCERTA_HOST_DEVICE inline bool direct_suffices(float margin, float total, float epistemic) {
  return epistemic >= margin * total && total > least_in_float;
}

/// What bounds the error of the pivoted method, as means over the draws.
struct PivotedError {
  /// The largest of the sums that were subtracted.
  float divergence;
  /// The square of what the pivot's leader gained, which was subtracted from each class's gain after rounding.
  float squared_shift;
};

INCERTA_HOST_DEVICE inline bool pivoted_suffices(float margin, float total, float epistemic, PivotedError error) {
  constexpr float shift_margin = 3e-10F;  // A shift's rounding is then under 1/400 of the spread.
  constexpr float safe_total = 1e-14F;    // Negligible classes cannot matter beside either of these.
  constexpr float safe_epistemic = 1e-26F;
  return epistemic >= margin * error.divergence && error.divergence <= 2 * total && 4 * epistemic <= total &&
         epistemic >= shift_margin * error.squared_shift * smaller(total, 1.0F) && total > least_in_float &&
         (total > safe_total || epistemic > safe_epistemic);
}

/// Drops an epistemic part that is within the rounding of a slice's sums in double, and spreads NaN to all parts.
template <class Real>
INCERTA_HOST_DEVICE EntropySplit<Real> resolved(EntropySplit<Real> split) {
  constexpr auto resolution = static_cast<Real>(0x1p-44);
  const Real total = split.total + 0 * split.aleatoric;
  constexpr auto least_normal = static_cast<Real>(std::is_same_v<Real, float> ? 0 : 0x1p-1022);
  const bool all_noise = split.epistemic <= resolution * total + least_normal;
  return {total, all_noise ? total : split.aleatoric + 0 * total, all_noise ? 0 : split.epistemic + 0 * total};
}

/// A point's label, or -1 after reporting that it is none of the classes.
INCERTA_HOST_DEVICE inline Index checked_label(const Input<1>& labels, Index point, Index classes,
                                               const FaultSink& faults) {
  const Index label = load_integer(labels, point);
  if (label >= 0 && label < classes) return label;
  faults.report(Fault::bad_point_label, 0, point);
  return -1;
}

/// A bad label is reported only with its log probability, since a later batch may skip its point.
INCERTA_HOST_DEVICE inline Index label_of(const EntropyJob& job, Index point) {
  return checked_label(job.labels, point, job.classes(),
                       job.outputs.log_probability.given() ? job.faults : FaultSink());
}

template <class Real>
INCERTA_HOST_DEVICE void write_entropy(const EntropyOutputs& outputs, Index item, EntropySplit<Real> split) {
  store_real(outputs.total, split.total, item);
  store_real(outputs.aleatoric, split.aleatoric, item);
  store_real(outputs.epistemic, split.epistemic, item);
}

/// Writes all but the mean for a point that the mask leaves out.
INCERTA_HOST_DEVICE inline void write_skipped(const EntropyOutputs& outputs, Index item, bool is_summary) {
  write_entropy<float>(outputs, item, {});
  if (is_summary) store_real(outputs.aleatoric, skipped_mark, item);
  store_integer(outputs.top_class, -1, item);
  store_real(outputs.top_probability, 0.0F, item);
  store_real(outputs.log_probability, 0.0F, item);
}

/// Finds and reports the first bad value among every `step`th of one point's `draws`.
INCERTA_HOST_DEVICE inline void report_bad_scores(const EntropyJob& job, Range draws, Index point, Index step = 1) {
  const double greatest = job.is_sigmoid() ? 1 : 1 + probability_slack;
  const Index offset = job.draws.point_offset(point);
  for (Index draw = draws.first; draw < draws.end(); draw += step) {
    double sum = 0;
    bool masked = true;
    for (Index c = 0; c < job.draws.classes; ++c) {
      const double score = job.draws.value_at(job.draws.draw_offset(draw) + offset + c * job.draws.class_stride);
      if (std::isnan(score)) return job.faults.report(Fault::nan_score, draw, point, c);
      if (job.scores == Scores::logits && score == infinity)
        return job.faults.report(Fault::infinite_logit, draw, point, c);
      if (!job.has_logits() && (score < 0 || score > greatest))
        return job.faults.report(Fault::probability_range, draw, point, c);
      sum += score;
      masked = masked && score == -infinity;
    }
    if (job.scores == Scores::logits && masked) return job.faults.report(Fault::all_masked, draw, point);
    constexpr double margin = 1e-9;  // Covers a row on the very edge, which the kernel summed in another order.
    if (job.scores == Scores::probabilities && std::fabs(sum - 1) > probability_slack - margin)
      return job.faults.report(Fault::probability_sum, draw, point);
  }
}

/// Per element of the rows [points, classes + 1], which hold the mean probabilities and then the aleatoric part: merges
/// the slices' means into it.
struct MergeEntropy {
  SliceMerge rows;

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    const Index width = rows.transposed_width;
    double& into = rows.into[width == 0 ? at : at % width * (rows.size / width) + at / width];
    double mean = into;
    for (Index slice = 0; slice < rows.count; ++slice) {
      mean = rows.merge_weights[slice](mean, rows.slices[slice * rows.size + at]);
    }
    into = mean;
  }
};

/// Per point: the split, given the entropy of its row's mean.
struct FinishEntropy {
  const double* weight;
  const double* totals;
  View<const double> aleatoric;
  Index classes;
  Input<1> labels;
  EntropyOutputs outputs;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    const double noise = aleatoric(point) * one_if_weighted(*weight, point, faults);
    if (noise < 0) {
      for (Index c = 0; outputs.mean.given() && c < classes; ++c) store_real(outputs.mean, 0.0F, point, c);
      return write_skipped(outputs, point, false);
    }
    if (outputs.log_probability.given()) checked_label(labels, point, classes, faults);
    write_entropy(outputs, point, resolved<double>({totals[point], noise, totals[point] - noise}));
  }
};

}  // namespace incerta::inline uncertainty
