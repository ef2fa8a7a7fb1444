#pragma once

// Turns a function of one genome into a `Fitness`. Compiled by nvcc it serves both back ends; by another compiler,
// the CPU alone.

#include <type_traits>

#include "incerta/evolution.hpp"

#if defined(__CUDACC__) || defined(INCERTA_EMULATED_KERNELS)
#include "incerta/launch.cuh"
#define INCERTA_PER_ROW_KERNELS 1
#endif

namespace incerta {

/// One genome: its genes, or its words of 64 bits.
template <class Gene>
struct Row {
  const Gene* data;
  int size;

  INCERTA_HOST_DEVICE Gene operator[](int at) const { return data[at]; }
  [[nodiscard]] INCERTA_HOST_DEVICE const Gene* begin() const { return data; }
  [[nodiscard]] INCERTA_HOST_DEVICE const Gene* end() const { return data + size; }
};

// A program may hold both forms, so they need different symbols.
#ifdef INCERTA_PER_ROW_KERNELS
inline namespace both_back_ends {
#else
inline namespace cpu_only {
#endif
namespace rows {

template <class Function, class Gene>
INCERTA_HOST_DEVICE void score(const Function& function, const Batch<Gene>& batch, Index row, const Gene* genes) {
  const Row<Gene> genome{genes, static_cast<int>(batch.genomes.shape[1])};
  if constexpr (std::is_invocable_v<const Function&, Row<Gene>, RandomStream&>) {
    RandomStream random = batch.random(row);
    batch.fitness(row) = static_cast<double>(function(genome, random));
  } else {
    batch.fitness(row) = static_cast<double>(function(genome));
  }
}

#ifdef INCERTA_PER_ROW_KERNELS

// A thread per genome. The block first copies its genomes to shared memory with coalesced loads, at an odd pitch so
// that threads reading the same gene use different banks. Reads each gene once.
template <class Function, class Gene>
__global__ void score_staged(Function function, Batch<Gene> batch, int pitch) {
  constexpr int loads_in_flight = 8;
  const int width = static_cast<int>(batch.genomes.shape[1]);
  const int threads = static_cast<int>(blockDim.x);
  const int thread = static_cast<int>(threadIdx.x);
  const Index first = Index{blockIdx.x} * threads;
  const Index left = batch.genomes.shape[0] - first;
  const int count = (left < threads ? static_cast<int>(left) : threads) * width;
  const Gene* genes = &batch.genomes(first, 0);
  Gene* staged = dynamic_shared<Gene>();

  const float rows_per_gene = 1.0F / static_cast<float>(width);  // Exact enough for what shared memory holds.
  for (int start = thread; start < count; start += loads_in_flight * threads) {
    Gene loaded[loads_in_flight];
    for (int i = 0; i < loads_in_flight; ++i) {
      const int at = start + i * threads;
      loaded[i] = at < count ? genes[at] : Gene{};
    }
    for (int i = 0; i < loads_in_flight; ++i) {
      const int at = start + i * threads;
      const int row = static_cast<int>((static_cast<float>(at) + 0.5F) * rows_per_gene);
      if (at < count) staged[at + row * (pitch - width)] = loaded[i];
    }
  }
  __syncthreads();
  if (thread < left) score(function, batch, first + thread, staged + thread * pitch);
}

// A thread per genome, for genomes too long to stage.
template <class Function, class Gene>
__global__ void score_in_place(Function function, Batch<Gene> batch) {
  const Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row < batch.genomes.shape[0]) score(function, batch, row, &batch.genomes(row, 0));
}

template <class Function, class Gene>
void score_on_device(Stream stream, const Function& function, const Batch<Gene>& batch) {
  constexpr std::size_t shared_limit = std::size_t{48} << 10;
  const Index pitch = batch.genomes.shape[1] | 1;
  const std::size_t row_bytes = static_cast<std::size_t>(pitch) * sizeof(Gene);
  const unsigned threads = 128 * row_bytes <= shared_limit / 2 ? 128 : 32;
  const auto blocks = static_cast<unsigned>((batch.genomes.shape[0] + threads - 1) / threads);
  if (threads * row_bytes <= shared_limit) {
    launch(stream, {blocks, threads, threads * row_bytes}, score_staged<Function, Gene>, function, batch,
           static_cast<int>(pitch));
  } else {
    launch(stream, {blocks, threads}, score_in_place<Function, Gene>, function, batch);
  }
}

#endif

}  // namespace rows

/// `function` is a trivially copyable object with a const INCERTA_HOST_DEVICE call operator that takes a `Row<Gene>`,
/// and optionally a `RandomStream&`, and returns the fitness.
template <class Function>
auto per_row(Function function) {
  return [function](Context& ctx, const auto& batch) {
    if (ctx.backend() == Backend::cpu) {
      for (Index row = 0; row < batch.genomes.shape[0]; ++row) {
        rows::score(function, batch, row, &batch.genomes(row, 0));
      }
      return;
    }
#ifdef INCERTA_PER_ROW_KERNELS
    rows::score_on_device(ctx.stream(), function, batch);
#else
    throw Error(ErrorCode::unavailable, "per_row runs on CUDA only from a file that nvcc compiled");
#endif
  };
}

}  // inline namespace
}  // namespace incerta
