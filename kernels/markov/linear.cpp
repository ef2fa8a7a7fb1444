// Reads up to four vectors and writes one, so it is bound by the cache that holds them.

#include "kernels/markov/linear.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/markov/linear.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline markov {

PerVector<double, 2> combine_range(const LinearCombination combination, Range range) {
  auto squared = splat(0.0);
  auto with = splat(0.0);
  Index at = range.first;
  for (; at + lanes<double> <= range.end(); at += lanes<double>) {
    auto sum = splat(0.0);
#pragma GCC unroll 3
    for (const ScaledVector& term : combination.terms) {
      if (term.of != nullptr) sum = hn::MulAdd(splat(term.factor), load(term.of + at), sum);
    }
    store(sum, combination.to + at);
    squared = hn::MulAdd(sum, sum, squared);
    if (combination.with != nullptr) with = hn::MulAdd(sum, load(combination.with + at), with);
  }
  return PerVector<double, 2>{{sum_of_lanes(squared), sum_of_lanes(with)}} +
         pairwise_sum({at, range.end() - at}, combination);
}

}  // namespace incerta::HWY_NAMESPACE::inline markov
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline markov {

HWY_EXPORT(combine_range);

void combine_vectors(Cpu cpu, Index count, const LinearCombination& sum, PerVector<double, 2>* products) {
  *products = reduce_ranges(cpu, count, [&](Range range) { return HWY_DYNAMIC_DISPATCH(combine_range)(sum, range); });
}

}  // namespace incerta::inline markov
#endif
