// Vectors run along the items, with a genome's bits as their masks. Bound by the loads of the weights.

#include "kernels/knapsack/knapsack.hpp"

#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/knapsack/knapsack.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline knapsack {

struct PackingThread : SingleThread {
  template <class Predicate>
  static Word mask(const Predicate& holds) {
    Word bits = 0;
    for (Word i = 0; i < word_items; ++i) bits |= static_cast<Word>(holds(static_cast<int>(i))) << i;
    return bits;
  }

  static Index sum_where(const Word* bits, int words, const Index* amounts) {
    const auto lane_bits = splat<Index>(1) << hn::Iota(Tag<Index>(), 0);
    auto sums = splat<Index>(0);
    for (int word = 0; word < words; ++word, amounts += word_items) {
      const auto own = splat(static_cast<Index>(bits[word]));
      for (int first = 0; first < word_items; first += lanes<Index>)
        sums += hn::IfThenElseZero(hn::TestBit(own, hn::ShiftLeftSame(lane_bits, first)), load(amounts + first));
    }
    return sum_of_lanes(sums);
  }
};

INCERTA_FLATTEN void pack_rows(const PackingJob& job) {
  Index left[most_capacities];
  for (Index row = 0; row < job.batch.genomes.shape[0]; ++row) job(PackingThread{}, row, left);
}

}  // namespace incerta::HWY_NAMESPACE::inline knapsack
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline knapsack {

HWY_EXPORT(pack_rows);

void pack_genomes(Cpu /*cpu*/, const PackingJob& job) { HWY_DYNAMIC_DISPATCH(pack_rows)(job); }

}  // namespace incerta::inline knapsack
#endif
