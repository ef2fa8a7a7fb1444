#pragma once

// The public calls with their checks, whichever reduction they run.

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/uncertainty/summary.hpp"

namespace incerta::inline uncertainty {

inline Array<double> empty_summary(Context& ctx, Index points, Index width) {
  require_between("points", points, 1, Index{1} << 40);
  require(width <= (Index{1} << 60) / points, "points times classes is too large");
  Array<double> memory(ctx, {Summary::doubles_for(points, width)});
  dispatch(ctx, [&](auto backend) { Summary(memory.data, points, width).clear(backend); });
  wait_unless_deferred(ctx);
  return memory;
}

inline Summary summary_in(const Context& ctx, const Array<double>& memory, Index points, Index width,
                          Summary::Order order = Summary::Order::by_point) {
  require_view(ctx, "the accumulator", memory, {Summary::doubles_for(points, width)});
  return {memory.data, points, width, order};
}

/// A batch is merged only once it has passed its check, so a bad one loses nothing. A long one is reduced apart for
/// that. For a short one, a second summary would cost more than reading it twice.
template <class Reduction>
void add_batch(Context& ctx, const Reduction& reduction, const Input<1>& weights, Summary summary) {
  constexpr Index longest_read_twice = 4;
  require_optional_input(ctx, "weights", weights, {reduction.draws()});
  if (reduction.draws() == 0) return;
  const FaultCheck check(ctx);
  const FaultSink faults = check.sink(summary.points(), summary.width());
  dispatch(ctx, [&]<class Backend>(Backend backend) {
    Scratch::Frame frame(backend.scratch);
    if (reduction.draws() > longest_read_twice) {
      const Summary batch(frame, summary.points(), summary.width());
      batch.clear(backend);
      accumulate(backend, reduction, weights, batch, faults);
      check.verify();
      return merge_summaries<Reduction>(backend, batch, summary);
    }
    const WeightedSlices slice(backend, frame, {reduction.draws(), reduction.draws()}, weights, false, faults);
    bool needs_check = ctx.state().checks == Checks::immediate;
    if constexpr (std::is_same_v<Backend, Cpu>) needs_check = needs_check && !reduction.is_surely_good(backend);
    if (needs_check) reduction.reduce(backend, slice, typename Reduction::Outputs{}, {}, faults);
    check.verify();
    auto* merge = frame.take<MergeWeights>(1);
    for_each_index(backend, 1,
                   PlanMerges{.slices = slice, .sums = slice.sums, .total = summary.weight(), .merge_weights = merge});
    reduction.reduce(backend, slice, reduction.as_outputs(summary.rows()), {.is_summary = true, .merge = merge},
                     faults);
  });
  wait_unless_deferred(ctx);
}

template <class Reduction>
void merge_accumulators(Context& ctx, Summary from, Summary into) {
  dispatch(ctx, [&](auto backend) { merge_summaries<Reduction>(backend, from, into); });
  wait_unless_deferred(ctx);
}

template <class Reduction, class Outputs>
void write_result(Context& ctx, const Reduction& reduction, Summary summary, const Outputs& outputs) {
  const FaultCheck check(ctx);
  dispatch(ctx, [&](auto backend) { reduction.finish(backend, summary, outputs, check.sink(summary.points())); });
  check.verify();
}

/// Checks and reduces draws that all come in one call.
template <class Reduction, class Outputs>
void decompose_checked(Context& ctx, const Reduction& reduction, const Input<1>& weights, const Outputs& outputs) {
  require(reduction.draws() > 0, "there are no draws: the first axis is empty");
  require_optional_input(ctx, "weights", weights, {reduction.draws()});
  const FaultCheck check(ctx);
  dispatch(ctx, [&](auto backend) {
    decompose(backend, reduction, weights, outputs, check.sink(reduction.points(), reduction.width()));
  });
  check.verify();
}

}  // namespace incerta::inline uncertainty
