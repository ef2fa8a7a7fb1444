#include "kernels/evolution/survival.hpp"

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/reduce.cuh"
#include "kernels/core/sort_scan.hpp"
#include "kernels/evolution/mating.hpp"

namespace incerta::inline evolution {
namespace {

struct KeyByMerit {
  Pool pool;
  std::uint64_t* keys;

  __device__ void operator()(Index at) const { keys[at] = ~pool.merit(at); }
};

struct KeyByIsland {
  Pool pool;
  const Index* by_merit;
  std::uint64_t* keys;

  __device__ void operator()(Index rank) const { keys[rank] = pool.islands.of(pool.row_of(by_merit[rank])); }
};

struct TakeBest {
  Pool pool;
  const Index* by_merit;
  const Index* by_island;
  Index* best;

  __device__ void operator()(Index i) const {
    const Index place = pool.islands.before(pool.islands.of(i)) * pool.generations() + i / pool.islands.count;
    best[i] = by_merit[by_island != nullptr ? by_island[place] : place];
  }
};

// A thread per word, so that genomes move in coalesced accesses.
struct CopyWord {
  RowCopy job;

  __device__ void operator()(Index at) const {
    const Index i = at / job.to.words;
    const Index word = at % job.to.words;
    if (job.sources[i] < 0) return;
    const Individuals rows = job.from.rows_of(job.sources[i]);
    const Index source = job.from.row_of(job.sources[i]);
    const Index target = job.targets != nullptr ? job.targets[i] : i;
    job.to.genomes[target * rows.words + word] = rows.genomes[source * rows.words + word];
    if (word == 0) job.copy_scores(rows, source, target);
  }
};

}  // namespace

// One stable sort by merit, and with islands a second by island.
void rank_islands(Cuda cuda, const Pool& pool, Index count, Index* best) {
  const Index all = pool.islands.individuals * pool.generations();
  Scratch::Frame frame(cuda.scratch);
  auto* keys = frame.take<std::uint64_t>(all);
  auto* by_merit = frame.take<Index>(all);
  auto* by_island = pool.islands.count > 1 ? frame.take<Index>(all) : nullptr;
  for_each_index(cuda, all, KeyByMerit{pool, keys});
  sort_with_order(cuda, keys, by_merit, all);
  if (by_island != nullptr) {
    for_each_index(cuda, all, KeyByIsland{pool, by_merit, keys});
    sort_with_order(cuda, keys, by_island, all);
  }
  for_each_index(cuda, count, TakeBest{pool, by_merit, by_island, best});
}

void copy_rows(Cuda cuda, const RowCopy& job) { for_each_index(cuda, job.count * job.to.words, CopyWord{job}); }

}  // namespace incerta::inline evolution

namespace incerta {

template void for_each_index(Cuda, Index, const Appraise&, Index);
template void reduce_indices(Cuda, Index, const Nominate&, Candidate*);
template void reduce_indices(Cuda, Index, const NominateFeasible&, Candidate*);
template void reduce_indices(Cuda, Index, const CountIndividual&, Census*);
template void for_each_index(Cuda, Index, const UpdateRecord&, Index);
template void for_each_index(Cuda, Index, const SizeSlot&, Index);
template void for_each_index(Cuda, Index, const Duel&, Index);
template void for_each_index(Cuda, Index, const Displace&, Index);

}  // namespace incerta
