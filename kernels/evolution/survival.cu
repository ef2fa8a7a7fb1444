// One cooperative launch ends a generation. Its copies move 16 bytes a thread where genomes allow, so memory bounds a
// large population, and the barriers between phases a small one.

#include "kernels/evolution/survival.hpp"

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/reduce.cuh"
#include "kernels/evolution/crowding.cuh"
#include "kernels/evolution/mating.hpp"
#include "kernels/evolution/ranking.cuh"

namespace incerta::inline evolution {
namespace {

struct SurvivalGrid : GridTeam {
  GridRanker ranker;

  __device__ void rank(const Ranking& ranking) { ranker(*this, ranking); }

  __device__ void copy(const RowCopy& job) const {
    each(job.count, [&](Index i) {
      const Index at = job.sources[i];
      if (at >= 0) job.copy_scores(job.from.rows_of(at), job.from.row_of(at), job.target_of(i));
    });
    if (job.to.words % 4 == 0) {
      copy_genomes<uint4>(job);
    } else {
      copy_genomes<std::uint32_t>(job);
    }
    sync();
  }

  // Threads run along the packs of all rows together, and each has several loads in flight.
  template <class Pack>
  __device__ void copy_genomes(const RowCopy& job) const {
    constexpr int in_flight = 4;
    const auto packs = static_cast<unsigned>(job.to.words * sizeof(std::uint32_t) / sizeof(Pack));
    const auto threads = static_cast<unsigned>(size());
    const unsigned row_step = threads / packs;
    const unsigned pack_step = threads % packs;
    Index i = static_cast<unsigned>(global_thread()) / packs;
    unsigned pack = static_cast<unsigned>(global_thread()) % packs;
    while (i < job.count) {
      Pack values[in_flight];
      Pack* targets[in_flight] = {};
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        if (const Index at = i < job.count ? job.sources[i] : -1; at >= 0) {
          values[k] = reinterpret_cast<const Pack*>(job.from.rows_of(at).genomes)[job.from.row_of(at) * packs + pack];
          targets[k] = reinterpret_cast<Pack*>(job.to.genomes) + job.target_of(i) * packs + pack;
        }
        pack += pack_step;
        i += row_step + (pack >= packs ? 1 : 0);
        pack -= pack >= packs ? packs : 0;
      }
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        if (targets[k] != nullptr) *targets[k] = values[k];
      }
    }
  }
};

__global__ void __launch_bounds__(GridTeam::block_threads, 1)
    select_survivors(SurvivalGrid grid, const __grid_constant__ SurvivalJob job) {
  job.record(grid);
  job.select(grid);
  job.migrate(grid);
}

__global__ void __launch_bounds__(GridTeam::block_threads, 1)
    select_fronts(SurvivalGrid grid, const __grid_constant__ SurvivalJob job,
                  const __grid_constant__ FrontSurvival keep_best_fronts) {
  job.record(grid);
  keep_best_fronts(grid, job);
  job.migrate(grid);
}

__global__ void __launch_bounds__(GridTeam::block_threads, 1) summarize_generation(GridTeam team, SummaryJob job) {
  job(team);
}

// Each phase costs every thread a reduction, so a thread should have several elements to read.
constexpr Index elements_per_thread = 8;

}  // namespace

void survive(Cuda cuda, const SurvivalJob& job) {
  const Pool& pool = job.pool;
  const Index copied = (job.count + 1) * pool.first.words / 4;
  const Index rivals = smaller(pool.generations() * pool.islands.size(0), GridRanker::most_counted);
  const Index compared = job.rule == SurvivalRule::best ? pool.size() * rivals / elements_per_thread : 0;
  const Index elements = std::max({Index{pool.islands.individuals}, copied, compared});
  const bool has_fronts = job.rule == SurvivalRule::best_fronts;
  Scratch::Frame frame(cuda.scratch);
  const GridTeam team(cuda, frame, larger(elements / elements_per_thread, has_fronts ? pool.size() : 0));
  const SurvivalGrid grid{team, {frame, pool, team}};
  if (has_fronts) {
    launch(cuda.stream, team.grid(), select_fronts, grid, job, FrontSurvival(frame, pool));
  } else {
    launch(cuda.stream, team.grid(), select_survivors, grid, job);
  }
}

void summarize(Cuda cuda, const SummaryJob& job) {
  Scratch::Frame frame(cuda.scratch);
  const GridTeam team(cuda, frame, job.individuals / elements_per_thread);
  launch(cuda.stream, team.grid(), summarize_generation, team, job);
}

}  // namespace incerta::inline evolution

namespace incerta {

template void reduce_indices(Cuda, Index, const ArgMax&, Candidate*);
template void for_each_index(Cuda, Index, const RouletteSlot&, Index);

}  // namespace incerta
