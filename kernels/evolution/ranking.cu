#include "kernels/evolution/ranking.hpp"

#include "incerta/evolution.hpp"
#include "kernels/core/for_each.cuh"
#include "kernels/core/reduce.cuh"
#include "kernels/core/sort_scan.hpp"

namespace incerta {
namespace {

struct KeyByMerit {
  Merits merits;
  std::uint64_t* keys;

  __device__ void operator()(Index individual) const { keys[individual] = ~merits(individual); }
};

struct TakeBest {
  const std::uint64_t* keys;
  const Index* order;
  Candidate* best;

  __device__ void operator()(Index rank) const { best[rank] = {~keys[rank], order[rank]}; }
};

}  // namespace

void rank_best(Cuda cuda, Merits merits, Index size, Index count, Candidate* best) {
  Scratch::Frame frame(cuda.scratch);
  auto* keys = frame.take<std::uint64_t>(size);
  auto* order = frame.take<Index>(size);
  for_each_index(cuda, size, KeyByMerit{merits, keys});
  sort_with_order(cuda, keys, order, size);
  for_each_index(cuda, count, TakeBest{keys, order, best});
}

template void reduce_indices(Cuda, Index, const Nominate&, Candidate*);
template void for_each_index(Cuda, Index, const SizeSlot&, Index);
template void for_each_index(Cuda, Index, const CopyElites<Word>&, Index);
template void for_each_index(Cuda, Index, const CopyElites<float>&, Index);
template void for_each_index(Cuda, Index, const CopyElites<double>&, Index);
template void for_each_index(Cuda, Index, const UpdateRecord<Word>&, Index);
template void for_each_index(Cuda, Index, const UpdateRecord<float>&, Index);
template void for_each_index(Cuda, Index, const UpdateRecord<double>&, Index);

}  // namespace incerta
