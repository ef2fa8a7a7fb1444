// A warp per genome. Its lanes read 32 neighbouring weights at once, from cache, and those loads bound it.

#include "kernels/knapsack/knapsack.hpp"

#include "kernels/core/cuda/for_each_warp.cuh"

namespace incerta::inline knapsack {
namespace {

struct PackingWarp : WholeWarp {
  template <class Predicate>
  __device__ Word mask(const Predicate& holds) const {
    return __ballot_sync(whole_warp, holds(member())) | Word{__ballot_sync(whole_warp, holds(member() + warp_lanes))}
                                                            << warp_lanes;
  }

  __device__ Index sum_where(const Word* bits, int words, const Index* amounts) const {
    Index own = 0;
    for (int word = 0; word < words; ++word, amounts += word_items) {
      const Word taken = bits[word] >> member();
      for (int half = 0; half < word_items; half += warp_lanes)
        own += amounts[half + member()] & -static_cast<Index>(taken >> half & 1);
    }
    return incerta::LaneGroup(warp_lanes).reduce(own);
  }
};

}  // namespace

void pack_genomes(Cuda cuda, const PackingJob& job) {
  for_each_warp_with<PackingWarp, Index>(cuda, job.batch.genomes.shape[0], job.capacities, job);
}

}  // namespace incerta::inline knapsack
