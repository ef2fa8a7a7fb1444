// The batch's random blocks are computed first, a vector at a time. Then each child is blended from its parents while
// a later child's parents are fetched. Philox bounds bit genomes, and the caches bound real ones.

#include "kernels/evolution/breed.hpp"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/evolution/breed.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/core/philox-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {
namespace {

// `mask` has a bit per gene, and room to be read a whole vector at a time.
template <class Gene>
HWY_INLINE void blend(const Gene* first, const Gene* second, const std::uint8_t* mask, Index width,
                      Gene* HWY_RESTRICT child) {
  Index at = 0;
  if constexpr (is_bits<Gene>) {
    for (; at + lanes<Word> <= width; at += lanes<Word>) {
      const auto chosen = load(reinterpret_cast<const Word*>(mask) + at);
      store(hn::OrAnd(hn::AndNot(chosen, load(second + at)), chosen, load(first + at)), child + at);
    }
    for (; at < width; ++at) {
      Word chosen = 0;
      std::memcpy(&chosen, mask + 8 * at, sizeof chosen);
      child[at] = (first[at] & chosen) | (second[at] & ~chosen);
    }
  } else {
    using Lane = hwy::MakeUnsigned<Gene>;
    const auto lane_bits = splat<Lane>(1) << hn::Iota(Tag<Lane>(), 0);
    for (; at + lanes<Gene> <= width; at += lanes<Gene>) {
      std::uint16_t bits = 0;
      std::memcpy(&bits, mask + (at >> 3), sizeof bits);
      const auto chosen =
          hn::RebindMask(Tag<Gene>(), hn::TestBit(splat(static_cast<Lane>(bits >> (at & 7))), lane_bits));
      store(hn::IfThenElse(chosen, load(first + at), load(second + at)), child + at);
    }
    for (; at < width; ++at) child[at] = (mask[at >> 3] >> (at & 7) & 1) != 0 ? first[at] : second[at];
  }
}

template <class Gene>
void splice(const Gene* first, const Gene* second, Index cut, Index width, Gene* HWY_RESTRICT child) {
  const Index whole = cut / genes_per_element<Gene>;
  std::memcpy(child, first, static_cast<std::size_t>(whole) * sizeof(Gene));
  std::memcpy(child + whole, second + whole, static_cast<std::size_t>(width - whole) * sizeof(Gene));
  if constexpr (is_bits<Gene>) {
    if (whole < width) child[whole] ^= (first[whole] ^ second[whole]) & low_bits(cut % 64);
  }
}

template <class Gene>
HWY_INLINE void prefetch_start(const Gene* genome, Index width) {
  constexpr Index line = 64 / sizeof(Gene);
  for (Index at = 0; at < smaller(width, 8 * line); at += line) hwy::Prefetch(genome + at);
}

template <class Gene>
HWY_FLATTEN void breed_batch(Cpu cpu, const Breeding<Gene> breeding, Range children) {
  constexpr Index lookahead = 4;
  const Index width = breeding.bounds.width();
  const Index spans = breeding.spans();
  const Index masks = breeding.crossover == Crossover::uniform ? ceil_div(breeding.bounds.genes, mask_genes) : 0;
  const Index per_child = 1 + masks + spans;
  Scratch::Frame frame(cpu.scratch);
  auto* const blocks = frame.take<PhiloxBlock>(children.count * per_child);
  auto* const pairs = frame.take<Mating>(children.count);

  PhiloxBlock* next = blocks;
  for (Index child = children.first; child < children.end(); ++child) {
    *next++ = breeding.counter(child, mating);
    for (Index block = 0; block < masks; ++block) *next++ = breeding.counter(child, crossover_mask, block);
    for (Index span = 0; span < spans; ++span) *next++ = breeding.counter(child, breeding.mutation_of(span));
  }
  philox_in_place(breeding.seed, blocks, children.count * per_child);

  for (Index i = 0; i < children.count; ++i) {
    RandomStream random = breeding.stream(children.first + i, mating);
    random.start_with(blocks[i * per_child]);
    pairs[i] = breeding.mate(random);
  }

  const auto parent = [&](std::uint32_t individual) { return breeding.parents + individual * width; };
  for (Index i = 0; i < children.count; ++i) {
    const Mating& later = pairs[smaller(i + lookahead, children.count - 1)];
    prefetch_start(parent(later.first), width);
    prefetch_start(parent(later.second), width);

    Gene* child = breeding.children + (children.first + i) * width;
    const PhiloxBlock* mask = blocks + i * per_child + 1;
    if (masks > 0) {
      blend(parent(pairs[i].first), parent(pairs[i].second), reinterpret_cast<const std::uint8_t*>(mask), width, child);
    } else {
      splice(parent(pairs[i].first), parent(pairs[i].second), pairs[i].cut, width, child);
    }
    for (Index span = 0; span < spans; ++span) {
      RandomStream random = breeding.stream(children.first + i, breeding.mutation_of(span));
      random.start_with(mask[masks + span]);
      breeding.mutate(child, span, random);
    }
  }
}

}  // namespace

void breed_bits(Cpu cpu, const Breeding<Word>& breeding, Range children) { breed_batch(cpu, breeding, children); }
void breed_floats(Cpu cpu, const Breeding<float>& breeding, Range children) { breed_batch(cpu, breeding, children); }
void breed_doubles(Cpu cpu, const Breeding<double>& breeding, Range children) { breed_batch(cpu, breeding, children); }

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta {

HWY_EXPORT(breed_bits);
HWY_EXPORT(breed_floats);
HWY_EXPORT(breed_doubles);

template <class Gene>
void breed(Cpu cpu, const Breeding<Gene>& breeding, Range children) {
  if constexpr (is_bits<Gene>) {
    HWY_DYNAMIC_DISPATCH(breed_bits)(cpu, breeding, children);
  } else if constexpr (std::is_same_v<Gene, float>) {
    HWY_DYNAMIC_DISPATCH(breed_floats)(cpu, breeding, children);
  } else {
    HWY_DYNAMIC_DISPATCH(breed_doubles)(cpu, breeding, children);
  }
}

template void breed(Cpu, const Breeding<Word>&, Range);
template void breed(Cpu, const Breeding<float>&, Range);
template void breed(Cpu, const Breeding<double>&, Range);

}  // namespace incerta
#endif
