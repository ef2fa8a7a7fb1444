// Reads up to seven arrays once, with the whole Gram matrix in registers, so it is bound by memory.

#include "kernels/graph/anderson.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/graph/anderson.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline graph {

ResidualGram gram_of_range(const StepWindow window, Range range) {
  Vector<double> sums[ResidualGram::size];
  for (auto& sum : sums) sum = splat(0.0);
  Index at = range.first;
  for (; at + lanes<double> <= range.end(); at += lanes<double>) {
    Vector<double> residuals[window_steps];
#pragma GCC unroll 8
    for (int i = 0; i < window_steps; ++i) {
      residuals[i] = load(window.after[i] + at) - load(window.before[i] + at);
#pragma GCC unroll 8
      for (int j = 0; j <= i; ++j)
        sums[ResidualGram::at(i, j)] = hn::MulAdd(residuals[i], residuals[j], sums[ResidualGram::at(i, j)]);
    }
  }
  ResidualGram gram{};
  for (int i = 0; i < ResidualGram::size; ++i) gram.packed[i] = sum_of_lanes(sums[i]);
  return gram + pairwise_sum({at, range.end() - at}, GramTerms{window});
}

}  // namespace incerta::HWY_NAMESPACE::inline graph
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline graph {

HWY_EXPORT(gram_of_range);

void find_gram(Cpu cpu, Index count, const StepWindow& window, ResidualGram* gram) {
  *gram = reduce_ranges(cpu, count, [&](Range range) { return HWY_DYNAMIC_DISPATCH(gram_of_range)(window, range); });
}

}  // namespace incerta::inline graph
#endif
