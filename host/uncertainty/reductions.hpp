#pragma once

// The two reductions in the form that summary.hpp drives. Predictions feed them tile by tile.

#include "host/core/tiles.hpp"
#include "host/uncertainty/draws.hpp"
#include "host/uncertainty/summary.hpp"
#include "incerta/uncertainty.hpp"
#include "kernels/uncertainty/entropy.hpp"
#include "kernels/uncertainty/variance.hpp"

namespace incerta::inline uncertainty {

inline VarianceOutputs part_of(const VarianceOutputs& outputs, Range points) {
  return {.total = rows_of(outputs.total, points),
          .aleatoric = rows_of(outputs.aleatoric, points),
          .epistemic = rows_of(outputs.epistemic, points),
          .mean = rows_of(outputs.mean, points)};
}

inline EntropyOutputs part_of(const EntropyOutputs& outputs, Range points) {
  return {.total = rows_of(outputs.total, points),
          .aleatoric = rows_of(outputs.aleatoric, points),
          .epistemic = rows_of(outputs.epistemic, points),
          .mean = rows_of(outputs.mean, points),
          .top_class = rows_of(outputs.top_class, points),
          .top_probability = rows_of(outputs.top_probability, points),
          .log_probability = rows_of(outputs.log_probability, points)};
}

/// These also refuse outputs that overlap one another, the `draws` or the options' views.
void require_outputs(const Context& ctx, const EntropyOutputs& outputs, Index points, Index classes,
                     const Draws& draws = {}, const DrawOptions& options = {});
void require_outputs(const Context& ctx, const VarianceOutputs& outputs, Index points, bool noise_known,
                     const GaussianDraws& draws = {}, const DrawOptions& options = {});
/// Refuses a number of scores for each point that cannot be of this kind.
void require_classes(Index classes, Scores scores);
void require_temperature(double temperature, Scores scores);

/// A row holds the mean probabilities, and then the aleatoric part.
struct EntropyReduction {
  using Outputs = EntropyOutputs;

  DrawArray values{};
  Scores scores = Scores::probabilities;
  Precision precision = Precision::automatic;
  double temperature = 1;
  Input<1> mask{};
  Input<1> labels{};

  [[nodiscard]] Index draws() const { return values.draws; }
  [[nodiscard]] Index points() const { return values.points; }
  [[nodiscard]] Index classes() const { return is_sigmoid(scores) ? 2 : values.classes; }
  [[nodiscard]] Index width() const { return classes() + 1; }

  [[nodiscard]] EntropyReduction part(Range draws, Range points) const {
    EntropyReduction some = *this;
    some.values = values.part(draws, points);
    some.mask = rows_of(mask, points);
    some.labels = rows_of(labels, points);
    return some;
  }

  template <class Backend>
  [[nodiscard]] Index points_in_flight(Backend backend) const {
    return entropy_points_in_flight(backend, classes());
  }

  static EntropyOutputs as_outputs(const View<double, 2>& rows) {
    const Index classes = rows.shape[1] - 1;
    return {.aleatoric = column_view(rows, classes), .mean = rows.slice(1, 0, classes)};
  }

  template <class Backend>
  void reduce(Backend backend, const Slices& slices, const EntropyOutputs& outputs, Destination destination,
              FaultSink faults) const {
    // A later draw may agree with a lone one, and a merge cannot be tried again.
    const bool needs_double = destination.merge != nullptr || (destination.is_summary && draws() == 1);
    reduce_entropy(backend, {.draws = values,
                             .scores = scores,
                             .in_double = precision == Precision::full || values.type == Type::float64 || needs_double,
                             .inverse_temperature = 1 / temperature,
                             .mask = mask,
                             .labels = labels,
                             .slices = slices,
                             .outputs = outputs,
                             .destination = destination,
                             .faults = faults});
  }

  [[nodiscard]] Index workspace_bytes() const { return entropy_workspace_bytes(classes()); }
  [[nodiscard]] bool has_idle_lanes() const {
    return points() < 4 && classes() <= few_classes && values.draw_offsets == nullptr && values.point_axes == 1;
  }

  /// Whether a quick look shows that no score is bad.
  [[nodiscard]] bool is_surely_good(Cpu cpu) const { return are_logits(scores) && is_dense_and_finite(cpu, values); }

  template <class Backend>
  static void merge_rows(Backend backend, const SliceMerge& rows) {
    for_each_index(backend, rows.size, MergeEntropy{rows});
  }

  template <class Backend>
  void finish(Backend backend, Summary summary, const EntropyOutputs& outputs, FaultSink faults) const {
    const Index points = summary.points();
    const Index classes = summary.width() - 1;
    Scratch::Frame frame(backend.scratch);
    const View<double> totals(frame.take<double>(points), {points});
    const View<double, 2> rows = summary.rows();
    const View<double, 3> means(rows.data, {1, points, classes}, {0, rows.strides[0], rows.strides[1]});
    EntropyOutputs of_mean = outputs;
    of_mean.total = totals;
    of_mean.aleatoric = of_mean.epistemic = {};
    EntropyReduction{.values = DrawArray::of(Input<3>(means)), .labels = labels}.reduce(backend, {1, 1}, of_mean, {},
                                                                                        {});
    for_each_index(backend, points,
                   FinishEntropy{.weight = summary.weight(),
                                 .totals = totals.data,
                                 .aleatoric = column_view(rows, classes),
                                 .classes = classes,
                                 .labels = labels,
                                 .outputs = outputs,
                                 .faults = faults});
  }
};

/// A row is a `VarianceRow`.
struct VarianceReduction {
  using Outputs = VarianceOutputs;

  DrawArray mean{};
  DrawArray noise{};
  NoiseForm form = NoiseForm::none;
  Input<1> mask{};

  [[nodiscard]] Index draws() const { return mean.draws; }
  [[nodiscard]] Index points() const { return mean.points; }
  static constexpr Index width() { return sizeof(VarianceRow) / sizeof(double); }

  [[nodiscard]] VarianceReduction part(Range draws, Range points) const {
    return {mean.part(draws, points), noise.part(draws, points), form, rows_of(mask, points)};
  }

  template <class Backend>
  static Index points_in_flight(Backend backend) {
    return variance_points_in_flight(backend);
  }

  static VarianceRowOutputs as_outputs(const View<double, 2>& rows) {
    const auto column = [&](Index at) { return column_view(rows, at); };
    return {{.aleatoric = column(3), .epistemic = column(2), .mean = column(0)}, column(1)};
  }

  template <class Backend, class AnyOutputs>
  void reduce(Backend backend, const Slices& slices, const AnyOutputs& outputs, Destination destination,
              FaultSink faults) const {
    reduce_variance(backend, {.mean = mean,
                              .noise = noise,
                              .form = form,
                              .mask = mask,
                              .slices = slices,
                              .outputs = VarianceRowOutputs{outputs},
                              .destination = destination,
                              .faults = faults});
  }

  static Index workspace_bytes() { return variance_workspace_bytes; }
  static bool has_idle_lanes() { return false; }
  static bool is_surely_good(Cpu /*cpu*/) { return false; }

  template <class Backend>
  static void merge_rows(Backend backend, const SliceMerge& rows) {
    for_each_index(backend, rows.size / width(), MergeVariance{rows});
  }

  template <class Backend>
  static void finish(Backend backend, Summary summary, const VarianceOutputs& outputs, FaultSink faults) {
    const auto* rows = reinterpret_cast<const VarianceRow*>(summary.rows().data);
    for_each_index(backend, summary.points(),
                   FinishVariance{.weight = summary.weight(), .rows = rows, .outputs = outputs, .faults = faults});
  }
};

}  // namespace incerta::inline uncertainty
