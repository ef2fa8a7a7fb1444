#pragma once

// What the entropy and variance reductions share: cutting draws into slices, and merging those into a summary.
//
// A `Reduction` views some draws of some points, and supplies the arithmetic:
//   draws(), points(), width()               the sizes; a point's row in a summary has `width` doubles
//   part(draws, points)                      the same reduction of a part
//   points_in_flight(backend)                how many points keep the back end busy
//   reduce(backend, slices, outputs, destination, faults)   the split of each slice of each point
//   workspace_bytes()                        the scratch of one CPU thread
//   has_idle_lanes()                         whether its points are too few for the CPU's vectors
//   is_surely_good(cpu)                      whether a quick look can spare a check of its values
//   as_outputs(rows)                         outputs that fill rows of a summary
//   merge_rows(backend, rows)                merges the slices' rows into a summary's
//   finish(backend, summary, outputs, faults)

#include <algorithm>

#include "kernels/core/memory.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/uncertainty/slices.hpp"

namespace incerta::inline uncertainty {

/// The draws seen so far: their total weight, and then a row of weighted means per point. All zero when empty.
class Summary {
 public:
  enum class Order { by_point, by_column };

  Summary(double* memory, Index points, Index width, Order order = Order::by_point)
      : memory_(memory), points_(points), width_(width), order_(order) {}
  Summary(Scratch::Frame& frame, Index points, Index width, Order order = Order::by_point)
      : Summary(frame.take<double>(doubles_for(points, width)), points, width, order) {}

  static Index doubles_for(Index points, Index width) { return 1 + points * width; }

  [[nodiscard]] double* weight() const { return memory_; }
  [[nodiscard]] View<double, 2> rows() const {
    return {memory_ + 1, {points_, width_}, order_ == Order::by_point ? Shape<2>{width_, 1} : Shape<2>{1, points_}};
  }
  [[nodiscard]] Order order() const { return order_; }
  [[nodiscard]] Index points() const { return points_; }
  [[nodiscard]] Index width() const { return width_; }

  template <class Backend>
  void clear(Backend backend) const {
    set_zero(backend, memory_, doubles_for(points_, width_));
  }

 private:
  double* memory_;
  Index points_;
  Index width_;
  Order order_;
};

/// Fewer draws than this are never sliced.
inline constexpr Index fewest_sliced = 32;

// A GPU gains blocks from short slices, which pays for the extra launches.
template <class Reduction>
Index shortest_slice(Cuda /*cuda*/, const Reduction& /*reduction*/, bool /*is_weighted*/) {
  return fewest_sliced;
}

// The CPU gains from them only where they take the place of points in its vectors.
template <class Reduction>
Index shortest_slice(Cpu /*cpu*/, const Reduction& reduction, bool is_weighted) {
  constexpr Index slices_to_fill_vectors = 16;
  if (is_weighted || reduction.draws() <= fewest_sliced || !reduction.has_idle_lanes()) return longest_slice;
  return std::min(ceil_div(reduction.draws(), slices_to_fill_vectors), longest_slice);
}

/// How draws are cut. It depends on shapes alone, never on the thread count, so neither do the results.
struct SlicePlan {
  Index length;
  /// Slices and points reduced by one launch.
  Index slices;
  Index points;
  /// At least `slices * points`, and never less for a larger call, so that a smaller call's scratch always fits.
  Index rows;

  template <class Backend, class Reduction>
  SlicePlan(Backend backend, const Reduction& reduction, bool is_weighted) {
    const Index shortest = shortest_slice(backend, reduction, is_weighted);
    constexpr Index most_slices = 256;
    const Index in_flight = reduction.points_in_flight(backend);
    const Index wanted = std::clamp<Index>(in_flight / reduction.points(), 1, most_slices);
    length = std::clamp(ceil_div(reduction.draws(), wanted), shortest, longest_slice);
    slices = std::min(wanted, ceil_div(reduction.draws(), length));
    points = std::min(reduction.points(), 4 * in_flight);
    const Index slices_if_short = std::min(most_slices, ceil_div(reduction.draws(), shortest));
    rows = std::min(std::max(in_flight, points), points * slices_if_short);
  }
};

/// Slices with their weights summed and normalised.
struct WeightedSlices : Slices {
  /// [count]: each slice's total weight, or null if each draw weighs 1.
  double* sums = nullptr;

  template <class Backend>
  WeightedSlices(Backend backend, Scratch::Frame& frame, Slices plain, const Input<1>& weights, bool is_only_slice,
                 FaultSink faults)
      : Slices(plain) {
    if (!weights.given()) return;
    sums = frame.take<double>(count());
    const NormalizeSliceWeights normalize{.weights = weights,
                                          .slices = plain,
                                          .is_only_slice = is_only_slice,
                                          .sums = sums,
                                          .shares = frame.take<double>(draws),
                                          .heaviest = frame.take<Index>(count()),
                                          .faults = faults};
    constexpr Index slices_worth_a_task = 16;
    for_each_index(backend, count(), normalize, slices_worth_a_task);
    shares = normalize.shares;
    heaviest = normalize.heaviest;
  }
};

/// Adds the reduction's draws to `summary`, which is ordered by point.
template <class Backend, class Reduction>
void accumulate(Backend backend, const Reduction& reduction, const Input<1>& weights, Summary summary,
                FaultSink faults) {
  if (reduction.draws() == 0) return;
  const SlicePlan plan(backend, reduction, weights.given());
  const Index round_draws = plan.slices * plan.length;
  for (Index round = 0; round < ceil_div(reduction.draws(), round_draws); ++round) {
    const Range draws = piece_of(reduction.draws(), round_draws, round);
    Scratch::Frame frame(backend.scratch);
    const WeightedSlices slices(backend, frame, {draws.count, plan.length}, weights.slice(0, draws.first, draws.count),
                                false, faults.shifted(draws.first, 0));
    auto* merge_weights = frame.take<MergeWeights>(slices.count());
    for_each_index(
        backend, 1,
        PlanMerges{.slices = slices, .sums = slices.sums, .total = summary.weight(), .merge_weights = merge_weights});

    auto* rows = frame.take<double>(plan.rows * summary.width());
    for (Index tile = 0; tile < ceil_div(reduction.points(), plan.points); ++tile) {
      const Range points = piece_of(reduction.points(), plan.points, tile);
      reduction.part(draws, points)
          .reduce(backend, slices, reduction.as_outputs({rows, {slices.count() * points.count, summary.width()}}),
                  {.is_summary = true}, faults.shifted(draws.first, points.first));
      Reduction::merge_rows(backend, {.slices = rows,
                                      .merge_weights = merge_weights,
                                      .count = slices.count(),
                                      .size = points.count * summary.width(),
                                      .into = &summary.rows()(points.first, 0)});
    }
  }
}

/// Adds the draws that `from` has seen to `into`. It is ordered alike, or by point.
template <class Reduction, class Backend>
void merge_summaries(Backend backend, Summary from, Summary into) {
  Scratch::Frame frame(backend.scratch);
  auto* merge = frame.take<MergeWeights>(1);
  for_each_index(backend, 1,
                 PlanMerges{.slices = {1, 1}, .sums = from.weight(), .total = into.weight(), .merge_weights = merge});
  Reduction::merge_rows(backend, {.slices = from.rows().data,
                                  .merge_weights = merge,
                                  .count = 1,
                                  .size = into.points() * into.width(),
                                  .into = into.rows().data,
                                  .transposed_width = from.order() == into.order() ? 0 : into.width()});
}

/// Makes the scratch hold so many `rows` of slices and summaries, and whatever else a reduction takes with them.
template <class Reduction>
void leave_room_for_slices(Cpu cpu, Scratch::Frame& frame, const Reduction& reduction, Index rows) {
  constexpr Index small_array_bytes = 96 << 10;  // They include the short slices of points too few for a vector.
  frame.leave_room(Index{sizeof(double)} * rows * (reduction.width() + 1) + small_array_bytes +
                   reduction.workspace_bytes() * cpu.threads);
}

/// Writes the split of all of the reduction's draws.
template <class Backend, class Reduction, class Outputs>
void decompose(Backend backend, const Reduction& reduction, const Input<1>& weights, const Outputs& outputs,
               FaultSink faults) {
  if (reduction.points() == 0) return;
  const SlicePlan plan(backend, reduction, weights.given());
  const Range draws{0, reduction.draws()};
  Scratch::Frame frame(backend.scratch);
  const bool is_sliced = draws.count > plan.length;
  // A call with fewer points or draws may be sliced differently.
  if constexpr (std::is_same_v<Backend, Cpu>) {
    if (draws.count > fewest_sliced)
      leave_room_for_slices(backend, frame, reduction,
                            draws.count > longest_slice
                                ? std::min(plan.points * ceil_div(draws.count, longest_slice),
                                           std::max(plan.points, reduction.points_in_flight(backend))) +
                                      plan.points
                                : 0);
  } else if (!is_sliced && draws.count > fewest_sliced) {
    constexpr Index small_array_doubles = 8 << 10;
    frame.take<double>((plan.rows + plan.points) * (reduction.width() + 1) + small_array_doubles);
  }
  if (!is_sliced) {
    const WeightedSlices slice(backend, frame, {draws.count, draws.count}, weights, true, faults);
    return reduction.reduce(backend, slice, outputs, {}, faults);
  }
  auto* memory = frame.take<double>(Summary::doubles_for(plan.points, reduction.width()));
  for (Index tile = 0; tile < ceil_div(reduction.points(), plan.points); ++tile) {
    const Range points = piece_of(reduction.points(), plan.points, tile);
    const Summary summary(memory, points.count, reduction.width());
    summary.clear(backend);
    const Reduction part = reduction.part(draws, points);
    accumulate(backend, part, weights, summary, faults.shifted(0, points.first));
    part.finish(backend, summary, part_of(outputs, points), faults.shifted(0, points.first));
  }
}

}  // namespace incerta::inline uncertainty
