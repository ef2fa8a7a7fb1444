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

// A thread takes the four genes that share a Philox block.
template <class Gene>
__device__ void combine_genes(const Breeding<Gene>& breeding, const Mating& pair, Index child, unsigned block) {
  const PhiloxBlock random = philox(breeding.seed, breeding.counter(child, crossover_mask_stream, block));
  Index gene = Index{4} * block;
  for (PhiloxBlock left = random; gene < smaller<Index>(Index{4} * block + 4, breeding.genes); ++gene) {
    breeding.children[child * breeding.genes + gene] =
        breeding.combined(pair, child, gene, left.x, breeding.differential ? 0 : breeding.sbx_share(left.x));
    left = {left.y, left.z, left.w, 0};
  }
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
// still in cache. Reads two genomes a child and writes one, so it is bound by memory. A `Width` of 0 computes genes
// instead.
template <class Gene, int Width>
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
  }
  __syncthreads();

  if constexpr (Width == 0) {
    const auto blocks = static_cast<unsigned>(ceil_div(breeding.genes, 4));
    for (unsigned at = threadIdx.x; at < count * blocks; at += block_threads)
      combine_genes(breeding, pairs[at / blocks], first_child + at / blocks, at % blocks);
  } else {
    using Pack = Packed<Gene, Width>;
    const Index width = breeding.bounds.width;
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
  const Index to_fill_the_device = ceil_div(children.count, blocks_per_multiprocessor * cuda.multiprocessors);
  const Index per_block =
      std::clamp<Index>(std::min(block_bytes / (width * Index{sizeof(Gene)}), to_fill_the_device), 1, block_threads);
  auto kernel = width % pack_width == 0 ? breed_children<Gene, pack_width> : breed_children<Gene, 1>;
  if constexpr (!is_bits<Gene>) kernel = breeding.is_arithmetic() ? breed_children<Gene, 0> : kernel;
  launch(cuda.stream, {blocks_for(children.count, per_block), block_threads}, kernel, breeding, children,
         static_cast<unsigned>(per_block));
}

template void breed(Cuda, const Breeding<Word>&, Range);
template void breed(Cuda, const Breeding<float>&, Range);
template void breed(Cuda, const Breeding<double>&, Range);
template void breed(Cuda, const Breeding<std::int32_t>&, Range);

}  // namespace incerta::inline evolution
