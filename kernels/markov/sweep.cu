#include "kernels/markov/sweep.hpp"

#include "kernels/core/for_each.cuh"
#include "kernels/core/reduce.cuh"

namespace incerta {
namespace {

constexpr int block_threads = 256;
constexpr int block_warps = block_threads / warp_lanes;
constexpr int gathers_in_flight = 8;

// Which blocks do what: the chunks' come first, and then each band's.
struct Schedule {
  unsigned first_block[band_count + 1];
};

// Calls `add(position, term)` for every `stride`th of `count` edges, from position `skip` on.
template <bool Weighted, class Real, class Add>
__device__ void for_each_inflow(const Sweep<Real>& step, Index first, int count, int skip, int stride, const Add& add) {
  const NodeId* sources = step.sources + first;
  for (int start = skip; start < count; start += gathers_in_flight * stride) {
    NodeId from[gathers_in_flight];
    Real outflows[gathers_in_flight];
#pragma unroll
    for (int i = 0; i < gathers_in_flight; ++i) {
      // Edges are read once, so they should not push the outflows out of the caches.
      from[i] = start + i * stride < count ? __ldcs(sources + start + i * stride) : -1;
    }
#pragma unroll
    for (int i = 0; i < gathers_in_flight; ++i) outflows[i] = from[i] >= 0 ? __ldg(step.outflows + from[i]) : 0;
#pragma unroll
    for (int i = 0; i < gathers_in_flight; ++i) {
      double term = outflows[i];
      if (Weighted && from[i] >= 0) term *= __ldcs(step.probabilities + first + start + i * stride);
      add(start + i * stride, term);
    }
  }
}

template <bool Weighted, class Real>
__device__ void sum_chunk(const Sweep<Real>& step, ChunkSums* sums) {
  const Index chunk = global_thread() / warp_lanes;
  if (chunk >= step.bands.chunks()) return;
  const int lane = block_thread() % warp_lanes;
  const Range edges = piece_of(step.bands.long_edges, chunk_edges, chunk);
  const auto split = static_cast<int>(smaller(edges.count, step.offsets[step.row_of_chunk[chunk] + 1] - edges.first));
  ChunkSums sum{};
  for_each_inflow<Weighted>(step, edges.first, static_cast<int>(edges.count), lane, warp_lanes,
                            [&](int at, double term) {
                              if (at < split) {
                                sum.first += term;
                              } else {
                                sum.next += term;
                              }
                            });
  sum = reduce_lanes(sum, warp_lanes);
  if (lane == 0) sums[chunk] = sum;
}

// A warp per chunk of the long rows, and a team of 1 to 32 lanes per other row, so that every thread has about the
// same number of gathers. Those bound it: most miss the first-level cache and cost a 32-byte sector of the second.
template <bool Weighted, class Real>
__global__ void __launch_bounds__(block_threads)
    pull(const __grid_constant__ Sweep<Real> step, const __grid_constant__ Schedule schedule, ChunkSums* chunks,
         SweepTotals* totals) {
  if (blockIdx.x < schedule.first_block[0]) return sum_chunk<Weighted>(step, chunks);
  int band = 0;
  while (blockIdx.x >= schedule.first_block[band + 1]) ++band;
  const int lanes = band_lanes(band);
  const int member = block_thread() & (lanes - 1);
  const Index thread = Index{blockIdx.x - schedule.first_block[band]} * block_threads + threadIdx.x;
  const Index row = step.bands.first_row[band] + (thread >> (band_count - 1 - band));
  const bool present = row < step.bands.first_row[band + 1];

  double inflow = 0;
  if (present) {
    const Index first = step.offsets[row];
    for_each_inflow<Weighted>(step, first, static_cast<int>(step.offsets[row + 1] - first), member, lanes,
                              [&](int /*at*/, double term) { inflow += term; });
  }
  inflow = reduce_lanes(inflow, lanes);
  const SweepTotals sum =
      reduce_block(present && member == 0 ? step.update(row, inflow, step.jumping_mass()) : SweepTotals{});
  if (threadIdx.x == 0) totals[blockIdx.x - schedule.first_block[0]] = sum;
}

// A warp per long row adds up its chunks.
template <class Real>
__global__ void __launch_bounds__(block_threads)
    finish_long_rows(Sweep<Real> step, const ChunkSums* chunks, SweepTotals* totals) {
  const Index row = global_thread() / warp_lanes;
  if (row >= step.bands.long_rows()) return;
  const int lane = block_thread() % warp_lanes;
  const double inflow = reduce_lanes(step.long_row_inflow(chunks, row, lane, warp_lanes), warp_lanes);
  if (lane == 0) totals[row] = step.update(row, inflow, step.jumping_mass());
}

template <class Real>
void sweep_rows(Cuda cuda, const Sweep<Real>& step) {
  Schedule schedule{{blocks_for(step.bands.chunks(), block_warps)}};
  for (int band = 0; band < band_count; ++band) {
    const Index rows = step.bands.first_row[band + 1] - step.bands.first_row[band];
    schedule.first_block[band + 1] = schedule.first_block[band] + blocks_for(rows * band_lanes(band), block_threads);
  }
  const unsigned blocks = schedule.first_block[band_count];
  const Index long_rows = step.bands.long_rows();
  const Index total_count = long_rows + (blocks - schedule.first_block[0]);

  Scratch::Frame frame(cuda.scratch);
  auto* chunks = long_rows > 0 ? frame.take<ChunkSums>(step.bands.chunks()) : nullptr;
  auto* totals = frame.take<SweepTotals>(total_count);
  launch(cuda.stream, {blocks, block_threads}, step.probabilities != nullptr ? pull<true, Real> : pull<false, Real>,
         step, schedule, chunks, totals + long_rows);
  if (long_rows > 0) {
    launch(cuda.stream, {blocks_for(long_rows, block_warps), block_threads}, finish_long_rows<Real>, step, chunks,
           totals);
  }
  reduce_indices(cuda, total_count, ReadElement<SweepTotals>{totals}, step.totals);
}

}  // namespace

void sweep(Cuda cuda, const Sweep<float>& step) { sweep_rows(cuda, step); }
void sweep(Cuda cuda, const Sweep<double>& step) { sweep_rows(cuda, step); }

template void reduce_indices(Cuda, Index, const PlacePersonalization&, double*);
template void reduce_indices(Cuda, Index, const StartRanks<float>&, SweepTotals*);
template void reduce_indices(Cuda, Index, const StartRanks<double>&, SweepTotals*);
template void for_each_index(Cuda, Index, const WriteRanks&, Index);

}  // namespace incerta
