#include "bench/batch_fitness.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/batch_fitness.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {

// Both take genomes that are a whole number of vectors.
void count_ones_in_batch(const Batch<Word>& batch) {
  for (Index row = 0; row < batch.genomes.shape[0]; ++row) {
    const Word* genome = &batch.genomes(row, 0);
    auto ones = splat<Word>(0);
    for (Index at = 0; at < batch.genomes.shape[1]; at += lanes<Word>) ones += hn::PopulationCount(load(genome + at));
    batch.fitness(row) = static_cast<double>(static_cast<Index>(sum_of_lanes(ones)));
  }
}

// 10 - 10 cos(2 pi x) = 20 sin(pi f)^2, where f is x less the nearest integer.
void rastrigin_in_batch(const Batch<float>& batch) {
  for (Index row = 0; row < batch.genomes.shape[0]; ++row) {
    const float* genome = &batch.genomes(row, 0);
    auto squares = splat(0.0F);
    auto waves = splat(0.0F);
    for (Index at = 0; at < batch.genomes.shape[1]; at += lanes<float>) {
      const auto x = load(genome + at);
      const auto f = x - hn::Round(x);
      const auto sine =
          f * polynomial(f * f, 3.14159265, -5.16771278, 2.55016404, -0.599264529, 0.0821458866, -0.00737043095);
      squares = hn::MulAdd(x, x, squares);
      waves = hn::MulAdd(sine, sine, waves);
    }
    batch.fitness(row) = -sum_of_lanes(hn::MulAdd(waves, splat(20.0F), squares));
  }
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta {
HWY_EXPORT(count_ones_in_batch);
HWY_EXPORT(rastrigin_in_batch);
void bench::count_ones_in_batch(const Batch<Word>& batch) { HWY_DYNAMIC_DISPATCH(count_ones_in_batch)(batch); }
void bench::rastrigin_in_batch(const Batch<float>& batch) { HWY_DYNAMIC_DISPATCH(rastrigin_in_batch)(batch); }
}  // namespace incerta
#endif
