// A batch goes through selection, crossover and mutation in turn, with its random blocks computed a vector at a time.
// Philox bounds bit genomes, and the caches bound real ones.

#include "kernels/evolution/breed.hpp"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/evolution/breed.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "kernels/core/philox-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {
namespace {

// `mask` has a bit per gene.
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
    const auto blend_vector = [&](Vector<Lane> bits, int shift, Index to) HWY_ATTR {
      const auto chosen = hn::RebindMask(Tag<Gene>(), hn::TestBit(bits, hn::ShiftLeftSame(lane_bits, shift)));
      store(hn::IfThenElse(chosen, load(first + to), load(second + to)), child + to);
    };
    const auto* words = reinterpret_cast<const std::uint32_t*>(mask);
    for (; at + 32 <= width; at += 32) {
      const auto bits = splat<Lane>(words[at / 32]);
      for (int shift = 0; shift < 32; shift += lanes<Gene>) blend_vector(bits, shift, at + shift);
    }
    for (; at + lanes<Gene> <= width; at += lanes<Gene>) blend_vector(splat<Lane>(words[at / 32] >> at % 32), 0, at);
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
HWY_NOINLINE void choose_parents(Scratch& scratch, const Breeding<Gene> breeding, Range children, Mating* pairs) {
  Scratch::Frame frame(scratch);
  const Index length = breeding.mating_blocks();
  auto* blocks = frame.take<PhiloxBlock>(children.count * length + philox_group);
  philox_streams(breeding.seed, breeding.counter(children.first, mating), children.count, length, blocks);
  const auto* words = reinterpret_cast<const std::uint32_t*>(blocks);
  // Other cores wrote much of the fitness, and a tournament would wait for each value in turn.
  for (Index i = 0; i < 4 * children.count * length; ++i) {
    hwy::Prefetch(breeding.merits.fitness + to_below(words[i], static_cast<std::uint32_t>(breeding.size)));
  }
  for (Index i = 0; i < children.count; ++i) {
    const std::uint32_t* next = words + 4 * i * length;
    pairs[i] = breeding.mate([&next] { return *next++; });
  }
}

template <class Gene>
inline constexpr Index line = 64 / sizeof(Gene);

// It must be inlined: GCC takes a function that only prefetches to have no effect, and drops the call.
template <class Gene>
HWY_INLINE void fetch_family(const Breeding<Gene>& breeding, const Mating& pair, const Gene* child) {
  const Index width = breeding.bounds.width();
  for (Index at = 0; at < smaller(width, 16 * line<Gene>); at += line<Gene>) {
    hwy::Prefetch(breeding.parents + pair.first * width + at);
    hwy::Prefetch(breeding.parents + pair.second * width + at);
    hwy::Prefetch(child + at);
  }
}

// Children go in small groups. While one group's masks are drawn, the next group's genomes are on their way.
template <class Gene>
HWY_NOINLINE void cross(Scratch& scratch, const Breeding<Gene> breeding, Range children, const Mating* pairs) {
  const Index width = breeding.bounds.width();
  const Index group = larger<Index>(1, 48 * line<Gene> / larger(width, line<Gene>));
  const Index length = breeding.crossover == Crossover::uniform ? ceil_div(breeding.bounds.genes, mask_genes) : 0;
  Scratch::Frame frame(scratch);
  auto* masks = frame.take<PhiloxBlock>(group * length + philox_group);
  const auto parent = [&](std::uint32_t individual) { return breeding.parents + individual * width; };
  const auto child = [&](Index i) { return breeding.children + (children.first + i) * width; };

  for (Index i = 0; i < smaller(group, children.count); ++i) fetch_family(breeding, pairs[i], child(i));
  for (Index first = 0; first < children.count; first += group) {
    const Index count = smaller(group, children.count - first);
    if (length > 0)
      philox_streams(breeding.seed, breeding.counter(children.first + first, crossover_mask), count, length, masks);
    for (Index i = first; i < first + count; ++i) {
      if (i + group < children.count) fetch_family(breeding, pairs[i + group], child(i + group));
      const auto* mask = reinterpret_cast<const std::uint8_t*>(masks + (i - first) * length);
      if (length > 0) {
        blend(parent(pairs[i].first), parent(pairs[i].second), mask, width, child(i));
      } else {
        splice(parent(pairs[i].first), parent(pairs[i].second), pairs[i].cut, width, child(i));
      }
    }
  }
}

// All spans jump to their next mutation together, a round at a time, and those that jump past their end drop out.
// So there is no branch to mispredict, and logarithms are taken a vector at a time.
template <class Gene>
class Mutations {
 public:
  Mutations(Scratch& scratch, const Breeding<Gene>& breeding, Range children)
      : breeding_(breeding),
        frame_(scratch),
        count_(children.count * breeding.spans()),
        walks_(frame_.take<Walk>(count_)),
        blocks_(frame_.take<PhiloxBlock>(count_ + philox_group)),
        steps_(frame_.take<PhiloxBlock>(count_ + philox_group)),
        gaps_(frame_.take<double>(count_ + lanes<float>)),
        normals_(frame_.take<float>(2 * (count_ + lanes<float>))) {
    Walk* next = walks_;
    for (Index child = children.first; child < children.end(); ++child) {
      for (Index span = 0; span < breeding.spans(); ++span) {
        const Range genes = piece_of(breeding.bounds.genes, mutation_span, span);
        *next++ = {static_cast<std::uint32_t>(child), static_cast<std::uint32_t>(genes.first),
                   static_cast<std::uint32_t>(genes.end()), 0};
      }
    }
  }

  HWY_NOINLINE void apply() {
    for (Index round = 0; count_ > 0; ++round) {
      if (round % 4 == 0) draw_gap_blocks(round / 4);
      jump(round % 4);
      if constexpr (!is_bits<Gene>) draw_normals();
      const Breeding<Gene> breeding = breeding_;
      for (Index i = 0, count = count_; i < count; ++i)
        breeding.mutate(walks_[i].child, walks_[i].gene++, is_bits<Gene> ? 0 : normals_[i]);
    }
  }

 private:
  struct Walk {
    std::uint32_t child;
    std::uint32_t gene;
    std::uint32_t end;
    std::uint32_t block;
  };

  void draw_gap_blocks(Index block) {
    for (Index i = 0, count = count_; i < count; ++i) {
      blocks_[i] =
          breeding_.counter(walks_[i].child, breeding_.mutation_of((walks_[i].end - 1) / mutation_span), block);
      walks_[i].block = static_cast<std::uint32_t>(i);
    }
    philox_in_place(breeding_.seed, blocks_, count_);
  }

  // `Breeding::gap`, a vector at a time.
  void jump(Index word) {
    const Index count = count_;
    Walk* const walks = walks_;
    double* const gaps = gaps_;
    const auto* bits = reinterpret_cast<const std::uint32_t*>(blocks_) + word;
    store(splat(1.0), gaps + count);
    for (Index i = 0; i < count; ++i) gaps[i] = to_uniform(bits[4 * Index{walks[i].block}]);
    const auto scale = splat(breeding_.gap_scale);
    for (Index i = 0; i < count; i += lanes<double>) {
      store(hn::Min(hn::Log(Tag<double>(), load(gaps + i)) * scale, splat<double>(mutation_span)), gaps + i);
    }
    Index kept = 0;
    for (Index i = 0; i < count; ++i) {
      Walk walk = walks[i];
      walk.gene += static_cast<std::uint32_t>(gaps[i]);
      walks[kept] = walk;
      kept += walk.gene < walk.end ? 1 : 0;
    }
    count_ = kept;
  }

  // `to_normal`, a vector at a time.
  void draw_normals() {
    const Index count = count_;
    float* const turns = normals_ + count + lanes<float>;
    for (Index i = 0; i < count; ++i) steps_[i] = breeding_.counter(walks_[i].child, gaussian_step, walks_[i].gene);
    philox_in_place(breeding_.seed, steps_, count);
    store(splat(1.0F), normals_ + count);
    store(splat(1.0F), turns + count);
    for (Index i = 0; i < count; ++i) {
      normals_[i] = static_cast<float>(to_uniform(steps_[i].x));
      turns[i] = static_cast<float>(to_uniform(steps_[i].y));
    }
    for (Index i = 0; i < count; i += lanes<float>) {
      const auto radius = hn::Sqrt(splat(-2.0F) * hn::Log(Tag<float>(), load(normals_ + i)));
      store(radius * hn::Cos(Tag<float>(), splat(6.2831853F) * load(turns + i)), normals_ + i);
    }
  }

  const Breeding<Gene> breeding_;
  Scratch::Frame frame_;
  Index count_;
  Walk* walks_;
  PhiloxBlock* blocks_;
  PhiloxBlock* steps_;
  double* gaps_;
  float* normals_;
};

template <class Gene>
void breed_batch(Cpu cpu, const Breeding<Gene>& breeding, Range children) {
  Scratch::Frame frame(cpu.scratch);
  auto* const pairs = frame.take<Mating>(children.count);
  choose_parents(cpu.scratch, breeding, children, pairs);
  cross(cpu.scratch, breeding, children, pairs);
  Mutations<Gene>(cpu.scratch, breeding, children).apply();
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
