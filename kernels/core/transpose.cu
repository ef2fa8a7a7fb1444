#include "kernels/core/transpose.hpp"

#include "incerta/launch.cuh"
#include "kernels/core/cuda/warp.cuh"

namespace incerta {
namespace {

constexpr unsigned transpose_threads = 256;

// A block turns a square of 32 in shared memory, so that its reads and its writes both coalesce. Bound by memory.
__global__ void transpose_squares(Input<2> from, double* to) {
  __shared__ double square[warp_lanes][warp_lanes + 1];
  const Index across = ceil_div(from.shape[1], warp_lanes);
  const Range rows = piece_of(from.shape[0], warp_lanes, blockIdx.x / across);
  const Range columns = piece_of(from.shape[1], warp_lanes, blockIdx.x % across);
  constexpr int warps = transpose_threads / warp_lanes;
  const int lane = block_thread() % warp_lanes;
  for (int row = block_thread() / warp_lanes; row < rows.count && lane < columns.count; row += warps)
    square[row][lane] = load_real(from, rows.first + row, columns.first + lane);
  __syncthreads();
  for (int column = block_thread() / warp_lanes; column < columns.count && lane < rows.count; column += warps)
    to[(columns.first + column) * from.shape[0] + rows.first + lane] = square[lane][column];
}

}  // namespace

void transpose(Cuda cuda, const Input<2>& from, double* to) {
  const unsigned squares = blocks_for(from.shape[0], warp_lanes) * blocks_for(from.shape[1], warp_lanes);
  if (squares > 0) launch(cuda.stream, {squares, transpose_threads}, transpose_squares, from, to);
}

}  // namespace incerta
