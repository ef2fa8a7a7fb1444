#include "kernels/mixture/expectation.hpp"

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/point_tile.cuh"
#include "kernels/core/cuda/reduce.cuh"
#include "kernels/mixture/points.hpp"

namespace incerta::inline mixture {
namespace {

template <class Real>
struct MixtureTile : BlockPointTile<Real> {
  using Base = BlockPointTile<Real>;
  using Base::Base;
  using Base::pitch;

  // A warp's points are neighbours, so the lines that its first load brings serve the rest. Spare columns repeat the
  // last point.
  __device__ static void load(const Input<2>& points, Range range, const Real* origin, Real* rows) {
    const Index point = range.first + smaller<Index>(block_thread(), range.count - 1);
    for (int j = 0; j < points.shape[1]; ++j)
      rows[j * pitch + block_thread()] = static_cast<Real>(load_real(points, point, j)) - origin[j];
  }

  // Four components at a time share each load of the point.
  __device__ static void diagonal_scores(const WhitenedMixture<Real>& mixture, const Real* rows, Real* scores) {
    for (int first = 0; first < mixture.components; first += 4) {
      Real sums[4] = {};
      for (int j = 0; j < mixture.dimensions; ++j) {
        const Real x = rows[j * pitch + block_thread()];
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          const int at = smaller(first + k, mixture.components - 1) * mixture.dimensions + j;
          const Real distance = x * mixture.whitenings[at] - mixture.whitened[at];
          sums[k] += distance * distance;
        }
      }
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        if (first + k < mixture.components)
          scores[(first + k) * pitch + block_thread()] = mixture.constants[first + k] - sums[k];
      }
    }
  }

  __device__ static void full_scores(const WhitenedMixture<Real>& mixture, const Real* rows, Real* scores) {
    const int size = mixture.dimensions;
    for (int k = 0; k < mixture.components; ++k) {
      Real score = mixture.constants[k];
      for (int j = 0; j < size; ++j) {
        const Real* whitening = mixture.whitenings + (Index{k} * size + j) * size;
        Real distance = -mixture.whitened[k * size + j];
        for (int i = 0; i <= j; ++i) distance += whitening[i] * rows[i * pitch + block_thread()];
        score -= distance * distance;
      }
      scores[k * pitch + block_thread()] = score;
    }
  }

  // A thread per component and dimension. Each lane starts at a point of its own, so that they use different banks.
  __device__ static void diagonal_moments(const WhitenedMixture<Real>& mixture, const Real* rows,
                                          const Real* responsibilities, double* sums) {
    const int size = mixture.dimensions;
    Base::sync();
    Base::each(mixture.components * size, [&](int at) {
      const Real* responsibility = responsibilities + at / size * pitch;
      const Real* x = rows + at % size * pitch;
      const Real centre = mixture.centres[at];
      Real moments[3] = {};
#pragma unroll 8
      for (unsigned step = 0; step < pitch; ++step) {
        const unsigned p = (threadIdx.x + step) % pitch;
        const Real distance = x[p] - centre;
        moments[0] += responsibility[p];
        moments[1] += responsibility[p] * distance;
        moments[2] += responsibility[p] * distance * distance;
      }
      double* own = sums + at / size * mixture.sums_per_component();
      if (at % size == 0) own[0] += moments[0];
      own[1 + at % size] += moments[1];
      own[1 + size + at % size] += moments[2];
    });
    Base::sync();
  }
};

// A block per part, a tile of 128 points at a time. Reads each point once, and is bound by loads from shared memory.
template <class Real>
__global__ void __launch_bounds__(BlockTeam::threads, 1)
    expect_part(const __grid_constant__ ExpectationJob<Real> job, PointTileMemory<Real> memory) {
  Expectation<Real, MixtureTile<Real>>{job, memory.rows()}.run(blockIdx.x);
}

}  // namespace

template <class Real>
void expect(Cuda cuda, const ExpectationJob<Real>& job) {
  Scratch::Frame frame(cuda.scratch);
  const PointTileMemory<Real> memory(frame, job.mixture.tile_rows(), job.parts);
  launch(cuda.stream, {static_cast<unsigned>(job.parts), BlockTeam::threads, memory.shared_bytes()}, expect_part<Real>,
         job, memory);
}

template void expect(Cuda, const ExpectationJob<float>&);
template void expect(Cuda, const ExpectationJob<double>&);

}  // namespace incerta::inline mixture

namespace incerta {

template void for_each_index(Cuda, Index, const AddParts&, Index);
template void for_each_index(Cuda, Index, const CheckPoint&, Index);
template void for_each_index(Cuda, Index, const DrawFromMixture&, Index);
template void reduce_indices(Cuda, Index, const KMeansPlusPlusKey&, SeedCandidate*);

}  // namespace incerta
