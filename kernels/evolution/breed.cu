#include "kernels/evolution/breed.hpp"

#include <algorithm>

#include "incerta/launch.cuh"
#include "kernels/core/warp.cuh"

namespace incerta {
namespace {

constexpr unsigned block_threads = 256;

// The mask for the 64 genes from `gene` on, as far as they lie in one word of it.
template <class Gene>
__device__ Word mask_from(const Breeding<Gene>& breeding, const Mating& pair, Index child, unsigned gene) {
  if (breeding.crossover == Crossover::one_point) return low_bits(Index{pair.cut} - gene);
  const PhiloxBlock block = philox(breeding.seed, breeding.counter(child, crossover_mask, gene / mask_genes));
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

template <class Gene>
__device__ void mutate_span(const Breeding<Gene>& breeding, Index child, Index span) {
  RandomStream random(breeding.seed, static_cast<std::uint32_t>(child), breeding.generation,
                      breeding.mutation_of(span));
  const Range genes = piece_of(breeding.bounds.genes, mutation_span, span);
  for (Index gene = genes.first; (gene += breeding.gap(log(random.uniform()))) < genes.end(); ++gene) {
    const PhiloxBlock bits = philox(breeding.seed, breeding.counter(child, gaussian_step, gene));
    breeding.mutate(child, gene, to_normal(bits.x, bits.y));
  }
}

// A block per run of children, in three phases: a thread per child picks its parents; all threads blend, `Width`
// elements each, so that genomes move in coalesced 16-byte accesses; a thread per span mutates the child while it is
// still in cache. Reads two genomes a child and writes one, so it is bound by memory.
template <class Gene, int Width>
__global__ void __launch_bounds__(block_threads)
    breed_children(Breeding<Gene> breeding, Range all, unsigned per_block) {
  using Pack = Packed<Gene, Width>;
  __shared__ Mating pairs[block_threads];
  const Range run = piece_of(all.count, per_block, blockIdx.x);
  const Index first_child = all.first + run.first;
  const auto count = static_cast<unsigned>(run.count);
  const Index width = breeding.bounds.width();

  if (threadIdx.x < count) {
    RandomStream random(breeding.seed, static_cast<std::uint32_t>(first_child + threadIdx.x), breeding.generation,
                        mating);
    pairs[threadIdx.x] = breeding.mate([&] { return random.bits(); });
  }
  __syncthreads();

  const auto packs = static_cast<unsigned>(width / Width);
  const auto* __restrict__ parents = reinterpret_cast<const Pack*>(breeding.parents);
  auto* children = reinterpret_cast<Pack*>(breeding.children + first_child * width);
  for (unsigned at = threadIdx.x; at < count * packs; at += block_threads) {
    const unsigned child = at / packs;
    const unsigned pack = at % packs;
    const Mating pair = pairs[child];
    children[at] = cross(breeding, pair, first_child + child, pack, parents[Index{pair.first} * packs + pack],
                         parents[Index{pair.second} * packs + pack]);
  }
  __syncthreads();

  const auto spans = static_cast<unsigned>(breeding.spans());
  for (unsigned at = threadIdx.x; at < count * spans; at += block_threads) {
    mutate_span(breeding, first_child + at / spans, at % spans);
  }
}

}  // namespace

template <class Gene>
void breed(Cuda cuda, const Breeding<Gene>& breeding, Range children) {
  constexpr int pack_width = 16 / sizeof(Gene);
  constexpr Index block_bytes = Index{32} << 10;
  const Index width = breeding.bounds.width();
  const Index to_fill_the_device = ceil_div(children.count, 4 * Index{cuda.multiprocessors});
  const Index per_block =
      std::clamp<Index>(std::min(block_bytes / (width * Index{sizeof(Gene)}), to_fill_the_device), 1, block_threads);
  launch(cuda.stream, {blocks_for(children.count, per_block), block_threads},
         width % pack_width == 0 ? breed_children<Gene, pack_width> : breed_children<Gene, 1>, breeding, children,
         static_cast<unsigned>(per_block));
}

template void breed(Cuda, const Breeding<Word>&, Range);
template void breed(Cuda, const Breeding<float>&, Range);
template void breed(Cuda, const Breeding<double>&, Range);

}  // namespace incerta
