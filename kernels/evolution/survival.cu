#include "kernels/evolution/survival.hpp"

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/reduce.cuh"
#include "kernels/core/sort_scan.hpp"
#include "kernels/evolution/mating.hpp"

namespace incerta::inline evolution {
namespace {

struct KeyByFitness {
  Pool pool;
  std::uint64_t* sort_keys;

  __device__ void operator()(Index at) const { sort_keys[at] = ~pool.key(at); }
};

struct KeyByIsland {
  Pool pool;
  const Index* by_fitness;
  std::uint64_t* sort_keys;

  __device__ void operator()(Index rank) const { sort_keys[rank] = pool.islands.of(pool.row_of(by_fitness[rank])); }
};

struct TakeBest {
  Pool pool;
  const Index* by_fitness;
  const Index* by_island;
  Index* best;

  __device__ void operator()(Index i) const {
    const Index place = pool.islands.before(pool.islands.of(i)) * pool.generations() + i / pool.islands.count;
    best[i] = by_fitness[by_island != nullptr ? by_island[place] : place];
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

// One stable sort by fitness key, and with islands a second by island.
void rank_islands(Cuda cuda, const Pool& pool, Index count, Index* best) {
  const Index all = pool.islands.individuals * pool.generations();
  Scratch::Frame frame(cuda.scratch);
  auto* sort_keys = frame.take<std::uint64_t>(all);
  auto* by_fitness = frame.take<Index>(all);
  auto* by_island = pool.islands.count > 1 ? frame.take<Index>(all) : nullptr;
  for_each_index(cuda, all, KeyByFitness{pool, sort_keys});
  sort_with_order(cuda, sort_keys, by_fitness, all);
  if (by_island != nullptr) {
    for_each_index(cuda, all, KeyByIsland{pool, by_fitness, sort_keys});
    sort_with_order(cuda, sort_keys, by_island, all);
  }
  for_each_index(cuda, count, TakeBest{.pool = pool, .by_fitness = by_fitness, .by_island = by_island, .best = best});
}

void copy_rows(Cuda cuda, const RowCopy& job) { for_each_index(cuda, job.count * job.to.words, CopyWord{job}); }

}  // namespace incerta::inline evolution

namespace incerta {

template void for_each_index(Cuda, Index, const ComputeFitnessKey&, Index);
template void reduce_indices(Cuda, Index, const ArgMax&, Candidate*);
template void reduce_indices(Cuda, Index, const ArgMaxFeasible&, Candidate*);
template void reduce_indices(Cuda, Index, const IndividualStats&, GenerationStats*);
template void for_each_index(Cuda, Index, const UpdateBestSoFar&, Index);
template void for_each_index(Cuda, Index, const RouletteSlot&, Index);
template void for_each_index(Cuda, Index, const DeSelection&, Index);
template void for_each_index(Cuda, Index, const FindMigrationTarget&, Index);

}  // namespace incerta
