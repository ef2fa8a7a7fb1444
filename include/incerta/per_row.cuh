#pragma once

// Turns a function of one genome into a `Fitness` or a `Repair`. Compiled by nvcc it serves both back ends; by another
// compiler, it runs on the host under either.

#include <type_traits>
#include <utility>

#include "incerta/evolution.hpp"
#include "incerta/on_host.hpp"

#ifdef __CUDACC__
#include "incerta/launch.cuh"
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

template <class Gene>
struct MutableRow {
  Gene* data;
  int size;

  INCERTA_HOST_DEVICE Gene& operator[](int at) const { return data[at]; }
  [[nodiscard]] INCERTA_HOST_DEVICE Gene* begin() const { return data; }
  [[nodiscard]] INCERTA_HOST_DEVICE Gene* end() const { return data + size; }
};

/// What a function returns if it has constraints, or several objectives.
template <int Objectives = 1>
struct Evaluation {
  double objectives[Objectives];
  double violation = 0;
};

// A program may include this header under both nvcc and another compiler, so the two forms need different symbols.
#ifdef __CUDACC__
inline namespace both_back_ends {
#else
inline namespace cpu_only {
#endif
namespace rows {

template <class Function, class Genome, class AnyBatch>
INCERTA_HOST_DEVICE auto call(const Function& function, Genome genome, const AnyBatch& batch, Index row) {
  if constexpr (std::is_invocable_v<const Function&, Genome, RandomStream&>) {
    RandomStream random = batch.random(row);
    return function(genome, random);
  } else {
    return function(genome);
  }
}

template <class Result>
inline constexpr Index objectives_in = 1;
template <int Count>
inline constexpr Index objectives_in<Evaluation<Count>> = Count;

template <class Function, class Gene>
using ResultOf = decltype(call(std::declval<Function>(), Row<Gene>{}, Batch<Gene>{}, 0));

template <class Function, class Gene>
INCERTA_HOST_DEVICE void score(const Function& function, const Batch<Gene>& batch, Index row, const Gene* genes) {
  const auto result = call(function, Row<Gene>{genes, static_cast<int>(batch.genomes.shape[1])}, batch, row);
  if constexpr (std::is_arithmetic_v<decltype(result)>) {
    batch.fitness(row) = static_cast<double>(result);
  } else {
    for (Index k = 0; k < objectives_in<ResultOf<Function, Gene>>; ++k) batch.objectives(row, k) = result.objectives[k];
    batch.violation(row) = result.violation;
  }
}

template <class Function, class Gene>
INCERTA_HOST_DEVICE void repair(const Function& function, const RepairBatch<Gene>& batch, Index row) {
  call(function, MutableRow<Gene>{&batch.genomes(row, 0), static_cast<int>(batch.genomes.shape[1])}, batch, row);
}

#ifdef __CUDACC__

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
__global__ void repair_in_place(Function function, RepairBatch<Gene> batch) {
  const Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row < batch.genomes.shape[0]) repair(function, batch, row);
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

/// Makes a `Fitness` from `function`: a trivially copyable object with a const INCERTA_HOST_DEVICE call operator that
/// takes a `Row<Gene>`, and optionally a `RandomStream&`, and returns the fitness or an `Evaluation`.
template <class Function>
auto per_row(Function function) {
  return [function]<class Gene>(Context& ctx, const Batch<Gene>& batch) {
    if (batch.objectives.shape[1] != rows::objectives_in<rows::ResultOf<Function, Gene>>)
      throw Error(ErrorCode::invalid_argument, "the function must return one objective for each of the options' goals");
#ifdef __CUDACC__
    if (ctx.backend() == Backend::cuda) return rows::score_on_device(ctx.stream(), function, batch);
#endif
    detail::call_on_host(ctx, batch, [&](Context& /*worker*/, const Batch<Gene>& part) {
      for (Index row = 0; row < part.genomes.shape[0]; ++row) rows::score(function, part, row, &part.genomes(row, 0));
    });
  };
}

/// Makes a `Repair` from a function like `per_row`'s that changes a `MutableRow<Gene>` and returns nothing.
template <class Function>
auto repair_per_row(Function function) {
  return [function]<class Gene>(Context& ctx, const RepairBatch<Gene>& batch) {
#ifdef __CUDACC__
    if (ctx.backend() == Backend::cuda) {
      constexpr unsigned threads = 64;
      return launch(ctx.stream(), {static_cast<unsigned>((batch.genomes.shape[0] + threads - 1) / threads), threads},
                    rows::repair_in_place<Function, Gene>, function, batch);
    }
#endif
    detail::call_on_host(ctx, batch, [&](Context& /*worker*/, const RepairBatch<Gene>& part) {
      for (Index row = 0; row < part.genomes.shape[0]; ++row) rows::repair(function, part, row);
    });
  };
}

}  // inline namespace
}  // namespace incerta
