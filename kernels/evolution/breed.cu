#include "kernels/evolution/breed.hpp"

#include <algorithm>

#include "incerta/launch.cuh"
#include "kernels/core/cuda/warp.cuh"

namespace incerta::inline evolution {
namespace {

constexpr unsigned block_threads = 256;

// The mask for the 64 genes from `gene` on, as far as they lie in one word of it.
template <class Gene>
__device__ Word mask_from(const Breeding<Gene>& breeding, const Mating& pair, Index child, unsigned gene) {
  if (breeding.crossover != Crossover::uniform) return cut_mask(pair, gene);
  const PhiloxBlock block = philox(breeding.seed, breeding.counter(child, crossover_mask_stream, gene / mask_genes));
  return mask_half(block, (gene & 64U) != 0) >> (gene & 63U);
}

template <class Gene, int Width>
__device__ Packed<Gene, Width> cross(const Breeding<Gene>& breeding, const Mating& pair, Index child, unsigned pack,
                                     Packed<Gene, Width> first, Packed<Gene, Width> second) {
  const unsigned gene = pack * Width * genes_per_element<Gene>;
  if constexpr (is_bits<Gene>) {
#pragma unroll
    for (int i = 0; i < Width; ++i) {
      // Both words of a pack fall in one Philox block, which the compiler computes once.
      const Word mask = mask_from(breeding, pair, child, gene | 64U * i);
      first.at[i] = (first.at[i] & mask) | (second.at[i] & ~mask);
    }
  } else {
    const Word mask = mask_from(breeding, pair, child, gene);
#pragma unroll
    for (int i = 0; i < Width; ++i) first.at[i] = (mask >> i & 1) != 0 ? first.at[i] : second.at[i];
  }
  return first;
}

// The genes of one pack of an arithmetic child. Where all are real, they are computed in their own precision.
template <class Gene, int Width>
__device__ Packed<Gene, Width> combine(const Breeding<Gene>& breeding, const Mating& pair, Index child, unsigned pack) {
  using Pack = Packed<Gene, Width>;
  const auto pack_of = [&](const Gene* genes) { return reinterpret_cast<const Pack*>(genes)[pack]; };
  const unsigned gene = pack * Width;
  const PhiloxBlock block = philox(breeding.seed, breeding.counter(child, crossover_mask_stream, gene / 4));
  const auto bits = [&](int i) {
    const unsigned word = (gene + i) % 4;
    return word == 0 ? block.x : word == 1 ? block.y : word == 2 ? block.z : block.w;
  };
  const Pack first = pack_of(breeding.parent(pair.first));
  const Pack second = pack_of(breeding.parent(pair.second));
  const Pack third = breeding.differential ? pack_of(breeding.parent(pair.third)) : first;
  Pack result = breeding.differential ? pack_of(breeding.parent(child)) : first;
  const auto is_kept = [&](int i) { return breeding.differential && bits(i) > pair.threshold && gene + i != pair.cut; };
  const auto factor = [&](int i) { return breeding.differential ? pair.weight : breeding.sbx_share(bits(i)); };
  if constexpr (std::is_floating_point_v<Gene>) {
    if (const Gene* limits = breeding.bounds.template real_limits<Gene>(); limits != nullptr) {
      const Pack lower = pack_of(limits);
      const Pack upper = pack_of(limits + breeding.genes);
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        Gene step = factor(i) * (second.at[i] - third.at[i]);
        if (breeding.differential) step = Variation::step_within(first.at[i], step, lower.at[i], upper.at[i]);
        result.at[i] = is_kept(i) ? result.at[i] : smaller(larger(first.at[i] + step, lower.at[i]), upper.at[i]);
      }
      return result;
    }
  }
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    if (is_kept(i)) continue;
    result.at[i] = static_cast<Gene>(
        breeding.differential ? breeding.de_mutant(first.at[i], second.at[i], third.at[i], factor(i), gene + i)
                              : breeding.crossed(first.at[i], second.at[i], factor(i), gene + i));
  }
  return result;
}

template <class Gene>
__device__ void mutate_span(const Breeding<Gene>& breeding, Index child, Index span) {
  RandomStream random(breeding.seed, static_cast<std::uint32_t>(child), breeding.generation,
                      breeding.mutation_of(span));
  const Range genes = piece_of(breeding.bounds.genes, mutation_span, span);
  for (Index gene = genes.first;; ++gene) {
    gene += breeding.gap(log(random.uniform()));
    if (gene >= genes.end()) break;
    const PhiloxBlock bits = philox(breeding.seed, breeding.counter(child, mutation_step_stream, gene));
    breeding.mutate(child, gene, is_bits<Gene> ? 0 : breeding.step_from(bits), bits.z);
  }
}

// A block per run of children, in three phases: a thread per child picks its parents; all threads blend, `Width`
// elements each, so that genomes move in coalesced 16-byte accesses; a thread per span mutates the child while it is
// still in cache. Reads two genomes a child, or four a trial, and writes one, so it is bound by memory.
template <class Gene, int Width, bool IsArithmetic>
__global__ void __launch_bounds__(block_threads, 1)
    breed_children(const __grid_constant__ Breeding<Gene> breeding, Range all, unsigned per_block) {
  __shared__ Mating pairs[block_threads];
  const Range run = piece_of(all.count, per_block, blockIdx.x);
  const Index first_child = all.first + run.first;
  const auto count = static_cast<unsigned>(run.count);

  if (threadIdx.x < count) {
    RandomStream random(breeding.seed, static_cast<std::uint32_t>(first_child + threadIdx.x), breeding.generation,
                        mating_stream);
    pairs[threadIdx.x] = breeding.mate(first_child + threadIdx.x, [&] { return random.bits(); });
    breeding.offspring.clear_scores(first_child + threadIdx.x);
  }
  __syncthreads();

  using Pack = Packed<Gene, Width>;
  const Index width = breeding.bounds.width;
  const auto packs = static_cast<unsigned>(width / Width);
  const auto* __restrict__ parents = reinterpret_cast<const Pack*>(breeding.parents);
  auto* children = reinterpret_cast<Pack*>(breeding.children + first_child * width);
  for (unsigned at = threadIdx.x; at < count * packs; at += block_threads) {
    const unsigned child = at / packs;
    const unsigned pack = at % packs;
    const Mating pair = pairs[child];
    if constexpr (IsArithmetic) {
      children[at] = combine<Gene, Width>(breeding, pair, first_child + child, pack);
    } else {
      children[at] = cross(breeding, pair, first_child + child, pack, parents[Index{pair.first} * packs + pack],
                           parents[Index{pair.second} * packs + pack]);
    }
  }
  __syncthreads();

  const auto spans = breeding.gap_scale > -infinity ? static_cast<unsigned>(breeding.spans()) : 0;
  for (unsigned at = threadIdx.x; at < count * spans; at += block_threads) {
    mutate_span(breeding, first_child + at / spans, at % spans);
  }
}

}  // namespace

template <class Gene>
void breed(Cuda cuda, const Breeding<Gene>& breeding, Range children) {
  constexpr int pack_width = 16 / sizeof(Gene);
  constexpr Index block_bytes = Index{32} << 10;
  const Index width = breeding.bounds.width;
  constexpr Index blocks_per_multiprocessor = 4;
  // Picking parents and mutating take a thread a child, so children come in whole warps.
  const Index to_fill_the_device =
      round_up(ceil_div(children.count, blocks_per_multiprocessor * cuda.multiprocessors), warp_lanes);
  const Index per_block =
      std::clamp<Index>(std::min(block_bytes / (width * Index{sizeof(Gene)}), to_fill_the_device), 1, block_threads);
  const bool is_packed = width % pack_width == 0;
  auto kernel = is_packed ? breed_children<Gene, pack_width, false> : breed_children<Gene, 1, false>;
  if constexpr (!is_bits<Gene>) {
    if (breeding.is_arithmetic())
      kernel = is_packed ? breed_children<Gene, pack_width, true> : breed_children<Gene, 1, true>;
  }
  launch(cuda.stream, {blocks_for(children.count, per_block), block_threads}, kernel, breeding, children,
         static_cast<unsigned>(per_block));
}

template void breed(Cuda, const Breeding<Word>&, Range);
template void breed(Cuda, const Breeding<float>&, Range);
template void breed(Cuda, const Breeding<double>&, Range);
template void breed(Cuda, const Breeding<std::int32_t>&, Range);

}  // namespace incerta::inline evolution
