#pragma once

// Draws are reduced in slices: short enough for sums in float, and many enough to fill a machine when points are few.
// Each slice gives a row of weighted means per point, and those rows are then merged in double.

#include "kernels/core/backend.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/fault.hpp"

namespace incerta::inline uncertainty {

inline constexpr Index longest_slice = 512;

struct Slices {
  Index draws = 0;
  Index length = 1;
  /// [draws]: each draw's share of its slice's weight. Null if draws weigh the same.
  const double* shares = nullptr;
  /// [count]: the draw with the largest share. Null if draws weigh the same.
  const Index* heaviest = nullptr;

  [[nodiscard]] INCERTA_HOST_DEVICE Index count() const { return ceil_div(draws, length); }
  [[nodiscard]] INCERTA_HOST_DEVICE Range draws_of(Index slice) const { return piece_of(draws, length, slice); }
  /// Equal draws count 1 each, not 1 / n, so that sums of hard votes are exact.
  [[nodiscard]] INCERTA_HOST_DEVICE double weight(Index draw) const { return shares != nullptr ? shares[draw] : 1; }
  [[nodiscard]] INCERTA_HOST_DEVICE double weight_sum(Index slice) const {
    return shares != nullptr ? 1 : static_cast<double>(draws_of(slice).count);
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Index heaviest_of(Index slice) const {
    return heaviest != nullptr ? heaviest[slice] : slice * length;
  }
};

/// Per slice: checks the caller's weights, and finds their sum, their shares and the heaviest.
struct NormalizeSliceWeights {
  Input<1> weights;
  Slices slices;
  /// Whether one slice holds all of the call's draws, so that it must have some weight.
  bool is_only_slice;
  double* sums;
  double* shares;
  Index* heaviest;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index slice) const {
    constexpr double greatest_weight = 1e290;  // No sum of these overflows.
    const Range draws = slices.draws_of(slice);
    double sum = 0;
    double most = -1;
    heaviest[slice] = draws.first;
    for (Index draw = draws.first; draw < draws.end(); ++draw) {
      double weight = load_real(weights, draw);
      if (!(weight >= 0 && weight <= greatest_weight)) {
        faults.report(Fault::bad_draw_weight, draw);
        weight = not_a_number;
      }
      sum += weight;
      if (weight > most) {
        most = weight;
        heaviest[slice] = draw;
      }
    }
    if (sum == 0 && is_only_slice) {
      faults.report(Fault::no_draw_weight, 0);
      sum = not_a_number;
    }
    sums[slice] = sum;
    for (Index draw = draws.first; draw < draws.end(); ++draw) {
      shares[draw] = sum == 0 ? 1 / static_cast<double>(draws.count) : load_real(weights, draw) / sum;
    }
  }
};

/// The shares of the old and the new in a weighted mean.
struct MergeWeights {
  double old_share;
  double new_share;

  /// The mean is exact when the two values are equal, and free of cancellation when one share is tiny. Only a skipped
  /// point's mark is negative, and it stays whatever its share.
  INCERTA_HOST_DEVICE double operator()(double old, double added) const {
    if (old < 0 || added < 0) return smaller(old, added);
    return new_share < old_share ? old + new_share * (added - old) : added + old_share * (old - added);
  }
};

/// What a reduction's outputs are.
struct Destination {
  /// Whether they are rows of a summary, which will be merged, and not the caller's.
  bool is_summary = false;
  /// If set, there is one slice, which is merged at once into what the rows hold.
  const MergeWeights* merge = nullptr;
};

/// Runs on one element: adds each slice's weight to `total` in turn, and finds the weights that merge the slice in.
struct PlanMerges {
  Slices slices;
  /// [slices]: each slice's total weight, or null if each draw weighs 1.
  const double* sums;
  double* total;
  MergeWeights* merge_weights;

  INCERTA_HOST_DEVICE void operator()(Index /*only*/) const {
    double before = *total;
    const Index count = slices.count();
    for (Index slice = 0; slice < count; ++slice) {
      const double weight = sums != nullptr ? sums[slice] : static_cast<double>(slices.draws_of(slice).count);
      const double after = before + weight;
      merge_weights[slice] = after == 0 ? MergeWeights{1, 0} : MergeWeights{before / after, weight / after};
      before = after;
    }
    *total = before;
  }
};

/// A merge of the slices' rows, [count, size], into one set of rows, [size].
struct SliceMerge {
  const double* slices;
  const MergeWeights* merge_weights;
  Index count;
  Index size;
  double* into;
  /// The length of a row if `into` has its columns contiguous, and otherwise 0. The slices have their rows so.
  Index transposed_width = 0;
};

/// 1 if the draws so far have some weight. Otherwise it reports that, and gives NaN.
INCERTA_HOST_DEVICE inline double one_if_weighted(double total, Index point, const FaultSink& faults) {
  if (total == 0 && point == 0) faults.report(Fault::no_draw_weight, 0);
  return total > 0 ? 1 : not_a_number;
}

}  // namespace incerta::inline uncertainty
