#pragma once

// A register machine that interprets compiled formulas or rules. Every row takes the same instructions, so rows are the
// lanes of a vector or a warp.

#include "kernels/core/backend.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/expressions/defuzzify.hpp"

namespace incerta::inline expressions {

struct MachineJob {
  const Instruction* code;
  int instructions;
  int registers;
  const AggregateSpec* specs;
  const KnotSpan* spans;
  const TermSegment* segments;
  /// [rows, columns]. The columns of the second, which may be left out, follow those of the first.
  Input<2> inputs[2];
  /// [rows, results], in two parts as the inputs are.
  Output<2> results[2];
  /// The fault to report for a value outside the bounds of its `load`.
  Fault fault;
  FaultSink faults;

  [[nodiscard]] INCERTA_HOST_DEVICE Index rows() const { return inputs[0].shape[0]; }

  /// Takes `count` rows from `first`. Register r of row i is `file[r * stride + i]`, and `lanes.each` covers the rows.
  /// `lanes.call` says whether it had a faster form of a library function.
  template <class Lanes>
  INCERTA_HOST_DEVICE void run(const Lanes& lanes, Index first, int count, double* file, Index stride) const {
    for (const Instruction* in = code; in < code + instructions; ++in) {
      double* to = file + in->to * stride;
      const double* a = file + in->from[0] * stride;
      const double* b = file + in->from[1] * stride;
      const double* c = file + in->from[2] * stride;
      if (in->op == Op::load) {
        load(*in, first, count, to);
        const double padding = to[0];
        for (int i = count; i < lanes.width(); ++i) to[i] = padding;
      } else if (in->op == Op::store) {
        const bool second = in->detail >= results[0].shape[1];
        const Output<2> output = second ? results[1] : results[0];
        const Index column = second ? in->detail - results[0].shape[1] : in->detail;
        for (int i = 0; i < count; ++i) store_real(output, a[i], first + i, column);
      } else if (in->op == Op::defuzzify) {
        for (int i = 0; i < lanes.width(); ++i) {
          const auto degree = [=](int r) { return file[r * stride + i]; };
          to[i] = i < count ? Aggregate<decltype(degree)>(specs[in->detail], spans, segments, degree).defuzzify() : 0;
        }
      } else if (in->op != Op::library || !lanes.call(static_cast<LibraryFunction>(in->detail), a, to)) {
        operate(*in, [&](auto function) { lanes.each([=](int i) { to[i] = function(a[i], b[i], c[i]); }); });
      }
    }
  }

 private:
  INCERTA_HOST_DEVICE void load(const Instruction& in, Index first, int count, double* to) const {
    const bool second = in.detail >= inputs[0].shape[1];
    const bool is_checked = in.k[0] <= in.k[1];
    const Input<2> source = second ? inputs[1] : inputs[0];
    const Index column = second ? in.detail - inputs[0].shape[1] : in.detail;
    if (!is_checked && source.type == Type::float64) {
      const double* values = elements<double>(source) + source.offset(first, column);
      for (int i = 0; i < count; ++i) to[i] = values[i * source.strides[0]];
      return;
    }
    for (int i = 0; i < count; ++i) {
      const double value = load_real(source, first + i, column);
      to[i] = value;
      if (!is_checked || (value >= in.k[0] && value <= in.k[1])) continue;
      faults.report(fault, first + i, in.detail);
      to[i] = 0;
    }
  }
};

void run_machine(Cpu cpu, const MachineJob& job);
void run_machine(Cuda cuda, const MachineJob& job);

}  // namespace incerta::inline expressions
