#include "kernels/graph/sweep.hpp"

#include "kernels/core/cuda/reduce.cuh"
#include "kernels/core/memory.hpp"

namespace incerta::inline graph {
namespace {

constexpr int block_threads = 256;
constexpr int block_warps = block_threads / warp_lanes;
constexpr int gathers_in_flight = 8;

// Which blocks do what: the chunks' come first, and then each band's.
struct Schedule {
  unsigned first_block[band_count + 1];
};

// Neighbouring lanes take the vectors of one edge, so that together they gather one sector.
template <int Width>
__device__ int my_vector() {
  return block_thread() % Width;
}

template <int Width>
__host__ __device__ constexpr int team_lanes(int band) {
  return smaller(warp_lanes, band_lanes(band) * Width);
}

// The sum over the lanes of a team that have the same vector.
template <int Width, class T>
__device__ T reduce_team(T value, int lanes) {
  return LaneGroup(lanes).reduce(value, Plus{}, Width);
}

// Calls `add(position, term)` for this lane's part of `count` edges, in a team of `lanes`.
template <bool Weighted, class Real, int Width, class Add>
__device__ void for_each_inflow(const Sweep<Real, Width>& step, Index first, int count, int lanes, const Add& add) {
  const NodeId* sources = step.sources + first;
  const Real* mine = step.outflows + my_vector<Width>();
  const int stride = lanes / Width;
  for (int start = (block_thread() & (lanes - 1)) / Width; start < count; start += gathers_in_flight * stride) {
    NodeId from[gathers_in_flight];
    Real outflows[gathers_in_flight];
#pragma unroll
    for (int i = 0; i < gathers_in_flight; ++i) {
      // Edges are read once, so they should not push the outflows out of the caches.
      from[i] = start + i * stride < count ? __ldcs(sources + start + i * stride) : -1;
    }
#pragma unroll
    for (int i = 0; i < gathers_in_flight; ++i) outflows[i] = from[i] >= 0 ? __ldg(mine + Index{from[i]} * Width) : 0;
#pragma unroll
    for (int i = 0; i < gathers_in_flight; ++i) {
      double term = outflows[i];
      if (Weighted && from[i] >= 0) term *= __ldcs(step.probabilities + first + start + i * stride);
      add(start + i * stride, term);
    }
  }
}

template <bool Weighted, class Real, int Width>
__device__ void sum_chunk(const Sweep<Real, Width>& step, ChunkSums* sums) {
  const Index chunk = global_thread() / warp_lanes;
  if (chunk >= step.bands.chunks()) return;
  const int lane = block_thread() % warp_lanes;
  const Range edges = piece_of(step.bands.long_edges, chunk_edges, chunk);
  const auto split = static_cast<int>(smaller(edges.count, step.offsets[step.row_of_chunk[chunk] + 1] - edges.first));
  ChunkSums sum{};
  for_each_inflow<Weighted>(step, edges.first, static_cast<int>(edges.count), warp_lanes, [&](int at, double term) {
    if (at < split) {
      sum.first += term;
    } else {
      sum.next += term;
    }
  });
  sum = reduce_team<Width>(sum, warp_lanes);
  if (lane < Width) sums[chunk * Width + lane] = sum;
}

template <int Width>
__device__ void write_block_totals(SweepTotals term, PerVector<SweepTotals, Width>& totals) {
  __shared__ SweepTotals per_warp[block_warps][Width];
  const int lane = block_thread() % warp_lanes;
  term = reduce_team<Width>(term, warp_lanes);
  if (lane < Width) per_warp[block_thread() / warp_lanes][lane] = term;
  __syncthreads();
  if (block_thread() >= Width) return;
  for (int warp = 1; warp < block_warps; ++warp) term = term + per_warp[warp][lane];
  totals.of[lane] = term;
}

// A warp per chunk of the long rows, and a team of 1 to 32 lanes per other row, so that every thread has about the
// same number of gathers. Those bound it: most miss the first-level cache and cost a 32-byte sector of the second.
template <bool Weighted, class Real, int Width>
__global__ void __launch_bounds__(block_threads, 4)
    pull(const __grid_constant__ Sweep<Real, Width> step, const __grid_constant__ Schedule schedule, ChunkSums* chunks,
         PerVector<SweepTotals, Width>* totals) {
  if (blockIdx.x < schedule.first_block[0]) return sum_chunk<Weighted>(step, chunks);
  int band = 0;
  while (blockIdx.x >= schedule.first_block[band + 1]) ++band;
  const int lanes = team_lanes<Width>(band);
  const Index first_team = Index{blockIdx.x - schedule.first_block[band]} * (block_threads / lanes);
  const Index row = step.bands.first_row[band] + first_team + block_thread() / lanes;
  const bool present = row < step.bands.first_row[band + 1];

  double inflow = 0;
  if (present) {
    const Index first = step.offsets[row];
    for_each_inflow<Weighted>(step, first, static_cast<int>(step.offsets[row + 1] - first), lanes,
                              [&](int /*at*/, double term) { inflow += term; });
  }
  inflow = reduce_team<Width>(inflow, lanes);
  const bool leads = present && (block_thread() & (lanes - 1)) < Width;
  write_block_totals(leads ? step.update(row, my_vector<Width>(), inflow) : SweepTotals{},
                     totals[blockIdx.x - schedule.first_block[0]]);
}

// A warp per long row adds up its chunks.
template <class Real, int Width>
__global__ void __launch_bounds__(block_threads)
    finish_long_rows(Sweep<Real, Width> step, const ChunkSums* chunks, PerVector<SweepTotals, Width>* totals) {
  const Index row = global_thread() / warp_lanes;
  if (row >= step.bands.long_rows()) return;
  const int lane = block_thread() % warp_lanes;
  const double part = step.long_row_inflow(chunks, row, my_vector<Width>(), lane / Width, warp_lanes / Width);
  const double inflow = reduce_team<Width>(part, warp_lanes);
  if (lane < Width) totals[row].of[lane] = step.update(row, lane, inflow);
}

}  // namespace

template <class Real, int Width>
void sweep(Cuda cuda, const Sweep<Real, Width>& step) {
  using Totals = PerVector<SweepTotals, Width>;
  const bool of_core = step.swept == SweptRows::core;
  Schedule schedule{{of_core ? blocks_for(step.bands.chunks(), block_warps) : 0}};
  for (int band = 0; band < band_count; ++band) {
    const Index rows = (band < core_bands) == of_core ? step.bands.first_row[band + 1] - step.bands.first_row[band] : 0;
    schedule.first_block[band + 1] =
        schedule.first_block[band] + blocks_for(rows * team_lanes<Width>(band), block_threads);
  }
  const unsigned blocks = schedule.first_block[band_count];
  if (blocks == 0) return set_zero(cuda, step.next_totals, 1);
  const Index long_rows = of_core ? step.bands.long_rows() : 0;
  const Index total_count = long_rows + (blocks - schedule.first_block[0]);

  Scratch::Frame frame(cuda.scratch);
  auto* chunks = long_rows > 0 ? frame.take<ChunkSums>(step.bands.chunks() * Width) : nullptr;
  auto* totals = frame.take<Totals>(total_count);
  launch(cuda.stream, {blocks, block_threads},
         step.probabilities != nullptr ? pull<true, Real, Width> : pull<false, Real, Width>, step, schedule, chunks,
         totals + long_rows);
  if (long_rows > 0) {
    launch(cuda.stream, {blocks_for(long_rows, block_warps), block_threads}, finish_long_rows<Real, Width>, step,
           chunks, totals);
  }
  reduce_indices(cuda, total_count, ReadElement<Totals>{totals}, step.next_totals);
}

template void sweep(Cuda, const Sweep<float, 1>&);
template void sweep(Cuda, const Sweep<double, 1>&);
template void sweep(Cuda, const Sweep<float, vectors_per_pass>&);
template void sweep(Cuda, const Sweep<double, vectors_per_pass>&);

}  // namespace incerta::inline graph
