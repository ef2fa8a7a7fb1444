#pragma once

// The two reductions in the form that summary.hpp drives. Predictions feed them tile by tile.

#include "host/uncertainty/summary.hpp"
#include "incerta/uncertainty.hpp"
#include "kernels/uncertainty/entropy.hpp"
#include "kernels/uncertainty/variance.hpp"

namespace incerta::inline uncertainty {

template <class Outputs>
Outputs part_of(const Outputs& outputs, Range points) {
  const auto cut = [points](const auto& output) { return output.slice(0, points.first, points.count); };
  return {.total = cut(outputs.total),
          .aleatoric = cut(outputs.aleatoric),
          .epistemic = cut(outputs.epistemic),
          .mean = cut(outputs.mean)};
}

void require_outputs(const Context& ctx, const EntropyOutputs& outputs, Index points, Index classes);
void require_outputs(const Context& ctx, const VarianceOutputs& outputs, Index points, bool noise_known);

/// A row holds the mean probabilities, and then the aleatoric part.
struct EntropyReduction {
  Input<3> values;
  Scores scores;
  Precision precision = Precision::automatic;

  [[nodiscard]] Index draws() const { return values.shape[0]; }
  [[nodiscard]] Index points() const { return values.shape[1]; }
  [[nodiscard]] Index classes() const { return values.shape[2]; }
  [[nodiscard]] Index width() const { return classes() + 1; }

  [[nodiscard]] EntropyReduction part(Range draws, Range points) const {
    return {values.slice(0, draws.first, draws.count).slice(1, points.first, points.count), scores, precision};
  }

  template <class Backend>
  [[nodiscard]] Index points_in_flight(Backend backend) const {
    return entropy_points_in_flight(backend, classes());
  }

  [[nodiscard]] EntropyOutputs as_outputs(double* rows, Index count) const {
    return {.aleatoric = View<double>(rows + classes(), {count}, {width()}),
            .mean = View<double, 2>(rows, {count, classes()}, {width(), 1})};
  }

  template <class Backend>
  void reduce(Backend backend, const Slices& slices, const EntropyOutputs& outputs, FaultSink faults) const {
    // One draw has no mutual information, so every point would be retried in double.
    const bool only_double = precision == Precision::full || values.type == Type::float64 || draws() == 1;
    reduce_entropy(backend, {.draws = values,
                             .scores = scores,
                             .in_double = only_double,
                             .slices = slices,
                             .outputs = outputs,
                             .faults = faults});
  }

  template <class Backend>
  static void merge_rows(Backend backend, const SliceMerge& rows) {
    for_each_index(backend, rows.size, MergeEntropy{rows});
  }

  template <class Backend>
  static void finish(Backend backend, Summary summary, const EntropyOutputs& outputs, FaultSink faults) {
    const Index points = summary.points();
    const Index classes = summary.width() - 1;
    Scratch::Frame frame(backend.scratch);
    const View<double> totals(frame.take<double>(points), {points});
    const View<double, 3> means(summary.row(), {1, points, classes}, {0, summary.width(), 1});
    EntropyReduction{means, Scores::probabilities}.reduce(backend, {1, 1}, {.total = totals, .mean = outputs.mean}, {});
    const View<double> aleatoric(summary.row() + classes, {points}, {summary.width()});
    for_each_index(backend, points,
                   FinishEntropy{.weight = summary.weight(),
                                 .totals = totals.data,
                                 .aleatoric = aleatoric,
                                 .outputs = outputs,
                                 .faults = faults});
  }
};

/// A row is a `VarianceRow`.
struct VarianceReduction {
  Input<2> mean;
  Input<2> noise;
  NoiseForm form;

  [[nodiscard]] Index draws() const { return mean.shape[0]; }
  [[nodiscard]] Index points() const { return mean.shape[1]; }
  static constexpr Index width() { return sizeof(VarianceRow) / sizeof(double); }

  [[nodiscard]] VarianceReduction part(Range draws, Range points) const {
    const auto cut = [&](const Input<2>& values) {
      return values.slice(0, draws.first, draws.count).slice(1, points.first, points.count);
    };
    return {cut(mean), cut(noise), form};
  }

  template <class Backend>
  static Index points_in_flight(Backend backend) {
    return variance_points_in_flight(backend);
  }

  static VarianceRowOutputs as_outputs(double* rows, Index count) {
    const auto column = [&](Index at) { return View<double>(rows + at, {count}, {width()}); };
    return {{.aleatoric = column(3), .epistemic = column(2), .mean = column(0)}, column(1)};
  }

  template <class Backend, class Outputs>
  void reduce(Backend backend, const Slices& slices, const Outputs& outputs, FaultSink faults) const {
    reduce_variance(backend, {.mean = mean,
                              .noise = noise,
                              .form = form,
                              .slices = slices,
                              .outputs = VarianceRowOutputs{outputs},
                              .faults = faults});
  }

  template <class Backend>
  static void merge_rows(Backend backend, const SliceMerge& rows) {
    for_each_index(backend, rows.size / width(), MergeVariance{rows});
  }

  template <class Backend>
  static void finish(Backend backend, Summary summary, const VarianceOutputs& outputs, FaultSink faults) {
    const auto* rows = reinterpret_cast<const VarianceRow*>(summary.row());
    for_each_index(backend, summary.points(),
                   FinishVariance{.weight = summary.weight(), .rows = rows, .outputs = outputs, .faults = faults});
  }
};

}  // namespace incerta::inline uncertainty
