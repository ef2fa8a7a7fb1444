#pragma once

// Reductions over a fixed tree. A value is combined with `+`, and its value-initialised state is the identity.

#include <type_traits>

#include "kernels/core/parallel.hpp"

namespace incerta {

template <class Function>
using TermOf = std::invoke_result_t<const Function&, Index>;

template <class T>
struct ReadElement {
  const T* values;

  INCERTA_HOST_DEVICE T operator()(Index i) const { return values[i]; }
};

/// Rounding error grows with the logarithm of the count.
template <class Function>
TermOf<Function> pairwise_sum(Range range, const Function& term) {
  constexpr Index leaf = 64;
  if (range.count > leaf) {
    const Index half = round_up(range.count / 2, leaf);
    const auto left = pairwise_sum({range.first, half}, term);
    return left + pairwise_sum({range.first + half, range.count - half}, term);
  }
  TermOf<Function> sum{};
  const Function local = term;  // A copy that stores cannot alias stays in registers.
  for (Index i = range.first; i < range.end(); ++i) sum = sum + local(i);
  return sum;
}

/// Adds up `sum_of(range)` over ranges that cover [0, count), and that do not depend on the threads.
template <class Function>
auto reduce_ranges(Cpu cpu, Index count, const Function& sum_of) {
  using Sum = std::invoke_result_t<const Function&, Range>;
  constexpr Index grain = 8192;
  const Index tasks = ceil_div(count, grain);
  Scratch::Frame frame(cpu.scratch);
  auto* partial = frame.take<Sum>(tasks);
  parallel_for(cpu, tasks, [&](Index task, int /*worker*/) { partial[task] = sum_of(piece_of(count, grain, task)); });
  return pairwise_sum({0, tasks}, ReadElement<Sum>{partial});
}

/// Writes term(0) + ... + term(count - 1) to `result` on the back end's device. Each term is evaluated once.
template <class Function>
void reduce_indices(Cpu cpu, Index count, const Function& term, TermOf<Function>* result) {
  *result = reduce_ranges(cpu, count, [&](Range range) { return pairwise_sum(range, term); });
}

/// Defined in reduce.cuh. A .cu file instantiates it for each function object that host code passes.
template <class Function>
void reduce_indices(Cuda cuda, Index count, const Function& term, TermOf<Function>* result);

}  // namespace incerta
