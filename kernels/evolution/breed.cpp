// A batch goes through selection, crossover and mutation in turn, with its random blocks computed a vector at a time.
// Philox bounds bit genomes, and the caches bound real ones.

#include "kernels/evolution/breed.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/evolution/breed.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "kernels/core/cpu/philox-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline evolution {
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
void splice(const Gene* first, const Gene* second, const Mating& pair, Index width, Gene* HWY_RESTRICT child) {
  if constexpr (is_bits<Gene>) {
    for (Index at = 0; at < width; ++at) child[at] = second[at] ^ ((first[at] ^ second[at]) & cut_mask(pair, 64 * at));
  } else {
    std::copy(first, first + pair.cut, child);
    std::copy(second + pair.cut, second + pair.end, child + pair.cut);
    std::copy(first + pair.end, first + width, child + pair.end);
  }
}

HWY_NOINLINE void choose_parents(Scratch& scratch, const ParentSelector selector, Range children, Mating* pairs) {
  Scratch::Frame frame(scratch);
  const Index length = selector.blocks();
  auto* blocks = frame.take<PhiloxBlock>(children.count * length + philox_group);
  philox_streams(selector.seed, selector.counter(children.first, mating_stream), children.count, length, blocks);
  const auto* words = reinterpret_cast<const std::uint32_t*>(blocks);
  // Other cores wrote many of a large population's keys, and a tournament would wait for each in turn.
  constexpr std::uint32_t small_population = 1024;
  for (Index i = 0; i < 4 * children.count * length && selector.islands.individuals > small_population; ++i)
    hwy::Prefetch(selector.keys + to_below(words[i], selector.islands.individuals));
  for (Index i = 0; i < children.count; ++i) {
    const std::uint32_t* next = words + 4 * i * length;
    pairs[i] = selector.mate(children.first + i, [&next] { return *next++; });
  }
}

// `Variation::sbx_share`, a vector at a time.
void sbx_shares(float spread_power, const std::uint32_t* words, Index count, float* shares) {
  for (Index at = 0; at < count; at += lanes<float>) {
    const auto bits = load(words + at);
    const auto has = [&](std::uint32_t bit)
                         HWY_ATTR { return hn::RebindMask(Tag<float>(), hn::TestBit(bits, splat(bit))); };
    const auto whole = hn::BitCast(Tag<std::int32_t>(), hn::ShiftRight<8>(bits) | splat(1U));
    const auto log_spread =
        hn::Log(Tag<float>(), hn::ConvertTo(Tag<float>(), whole) * splat(0x1p-24F)) * splat(spread_power);
    const auto half = exp_in_range(hn::IfThenElse(has(4), hn::Neg(log_spread), log_spread)) * splat(0.5F);
    store(hn::IfThenZeroElse(has(1), splat(0.5F) + hn::IfThenElse(has(2), half, hn::Neg(half))), shares + at);
  }
}

// `Breeding::combined` where every gene is real, as loops that vectorise.
template <class Gene>
void combine_reals(const Breeding<Gene>& breeding, const Mating pair, Index child, const std::uint32_t* bits,
                   const float* shares) {
  const Gene* first = breeding.parent(pair.first);
  const Gene* second = breeding.parent(pair.second);
  const double* lower = breeding.bounds.lower;
  const double* upper = breeding.bounds.upper;
  Gene* to = breeding.children + child * breeding.bounds.width;
  const auto moved = [=](int gene, double distance) HWY_ATTR {
    return static_cast<Gene>(smaller(larger(first[gene] + distance, lower[gene]), upper[gene]));
  };
  const auto genes = static_cast<int>(breeding.genes);
  if (!breeding.differential) {
    return SingleThread::each(genes, [=](int gene) HWY_ATTR {
      to[gene] = moved(gene, shares[gene] * (static_cast<double>(second[gene]) - first[gene]));
    });
  }
  const Gene* third = breeding.parent(pair.third);
  const Gene* own = breeding.parent(child);
  SingleThread::each(genes, [=](int gene) HWY_ATTR {
    const double step = pair.weight * (static_cast<double>(second[gene]) - third[gene]);
    const Gene choices[] = {own[gene],
                            moved(gene, Variation::step_within<double>(first[gene], step, lower[gene], upper[gene]))};
    to[gene] = ((bits[gene] <= pair.threshold) | (gene == static_cast<int>(pair.cut))) ? choices[1] : choices[0];
  });
}

template <class Gene>
HWY_NOINLINE INCERTA_FLATTEN void combine(Scratch& scratch, const Breeding<Gene> breeding, Range children,
                                          const Mating* pairs) {
  const Index genes = breeding.genes;
  const Index length = ceil_div(genes, 4);
  constexpr Index blocks_per_group = 256;
  const Index group = ceil_div(blocks_per_group, length);
  Scratch::Frame frame(scratch);
  auto* blocks = frame.take<PhiloxBlock>(group * length + philox_group + lanes<float>);
  auto* shares = frame.take<float>(4 * group * length + lanes<float>);
  const auto* words = reinterpret_cast<const std::uint32_t*>(blocks);
  for (Index first = 0; first < children.count; first += group) {
    const Index count = smaller(group, children.count - first);
    philox_streams(breeding.seed, breeding.counter(children.first + first, crossover_mask_stream), count, length,
                   blocks);
    if (!breeding.differential) sbx_shares(breeding.spread_power, words, 4 * count * length, shares);
    for (Index i = first, at = 0; i < first + count; ++i, at += 4 * length) {
      const Index child = children.first + i;
      if (std::is_floating_point_v<Gene> && breeding.bounds.kinds == nullptr) {
        combine_reals(breeding, pairs[i], child, words + at, shares + at);
        continue;
      }
      for (Index gene = 0; gene < genes; ++gene) {
        breeding.children[child * genes + gene] =
            breeding.combined(pairs[i], child, gene, words[at + gene], breeding.differential ? 0 : shares[at + gene]);
      }
    }
  }
}

template <class Gene>
inline constexpr Index per_cache_line = 64 / sizeof(Gene);

// This function must be inlined: GCC takes a function that only prefetches to have no effect, and drops the call.
template <class Gene>
HWY_INLINE void prefetch_genomes(const Breeding<Gene>& breeding, const Mating& pair, const Gene* child) {
  const Index width = breeding.bounds.width;
  constexpr Index most_lines = 16;
  for (Index at = 0; at < smaller(width, most_lines * per_cache_line<Gene>); at += per_cache_line<Gene>) {
    hwy::Prefetch(breeding.parents + pair.first * width + at);
    hwy::Prefetch(breeding.parents + pair.second * width + at);
    hwy::Prefetch(child + at);
  }
}

// Children go in small groups. While one group's masks are drawn, the next group's genomes are on their way.
template <class Gene>
HWY_NOINLINE void cross(Scratch& scratch, const Breeding<Gene> breeding, Range children, const Mating* pairs) {
  const Index width = breeding.bounds.width;
  constexpr Index lines_per_group = 48;
  const Index group = larger<Index>(1, lines_per_group * per_cache_line<Gene> / larger(width, per_cache_line<Gene>));
  const Index length = breeding.crossover == Crossover::uniform ? ceil_div(breeding.bounds.genes, mask_genes) : 0;
  Scratch::Frame frame(scratch);
  auto* masks = frame.take<PhiloxBlock>(group * length + philox_group);
  const auto parent = [&](std::uint32_t individual) { return breeding.parents + individual * width; };
  const auto child = [&](Index i) { return breeding.children + (children.first + i) * width; };

  for (Index i = 0; i < smaller(group, children.count); ++i) prefetch_genomes(breeding, pairs[i], child(i));
  for (Index first = 0; first < children.count; first += group) {
    const Index count = smaller(group, children.count - first);
    if (length > 0)
      philox_streams(breeding.seed, breeding.counter(children.first + first, crossover_mask_stream), count, length,
                     masks);
    for (Index i = first; i < first + count; ++i) {
      if (i + group < children.count) prefetch_genomes(breeding, pairs[i + group], child(i + group));
      const auto* mask = reinterpret_cast<const std::uint8_t*>(masks + (i - first) * length);
      if (length > 0) {
        blend(parent(pairs[i].first), parent(pairs[i].second), mask, width, child(i));
      } else {
        splice(parent(pairs[i].first), parent(pairs[i].second), pairs[i], width, child(i));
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
        cursors_(frame_.take<Cursor>(count_)),
        blocks_(frame_.take<PhiloxBlock>(count_ + philox_group)),
        steps_(frame_.take<PhiloxBlock>(count_ + philox_group)),
        gaps_(frame_.take<double>(count_ + lanes<float>)),
        sizes_(frame_.take<float>(2 * (count_ + lanes<float>))) {
    Cursor* next = cursors_;
    for (Index child = children.first; child < children.end(); ++child) {
      for (Index span = 0; span < breeding.spans(); ++span) {
        const Range genes = piece_of(breeding.bounds.genes, mutation_span, span);
        *next++ = {.child = static_cast<std::uint32_t>(child),
                   .gene = static_cast<std::uint32_t>(genes.first),
                   .end = static_cast<std::uint32_t>(genes.end()),
                   .block = 0};
      }
    }
  }

  HWY_NOINLINE void apply() {
    for (Index round = 0; count_ > 0; ++round) {
      if (round % 4 == 0) draw_gap_blocks(round / 4);
      jump(round % 4);
      if constexpr (!is_bits<Gene>) draw_steps();
      const Breeding<Gene> breeding = breeding_;
      for (Index i = 0, count = count_; i < count; ++i) {
        const std::uint32_t gene = cursors_[i].gene++;
        breeding.mutate(cursors_[i].child, gene, is_bits<Gene> ? 0 : sizes_[i], is_bits<Gene> ? 0 : steps_[i].z);
      }
    }
  }

 private:
  // How far mutation has come in one span of a child.
  struct Cursor {
    std::uint32_t child;
    std::uint32_t gene;
    std::uint32_t end;
    std::uint32_t block;
  };

  void draw_gap_blocks(Index block) {
    for (Index i = 0, count = count_; i < count; ++i) {
      blocks_[i] =
          breeding_.counter(cursors_[i].child, breeding_.mutation_of((cursors_[i].end - 1) / mutation_span), block);
      cursors_[i].block = static_cast<std::uint32_t>(i);
    }
    philox_in_place(breeding_.seed, blocks_, count_);
  }

  // `Breeding::gap`, a vector at a time.
  void jump(Index word) {
    const Index count = count_;
    Cursor* const cursors = cursors_;
    double* const gaps = gaps_;
    const auto* bits = reinterpret_cast<const std::uint32_t*>(blocks_) + word;
    store(splat(1.0), gaps + count);
    for (Index i = 0; i < count; ++i) gaps[i] = to_uniform(bits[4 * Index{cursors[i].block}]);
    const auto scale = splat(breeding_.gap_scale);
    for (Index i = 0; i < count; i += lanes<double>) {
      store(hn::Min(hn::Log(Tag<double>(), load(gaps + i)) * scale, splat<double>(mutation_span)), gaps + i);
    }
    Index kept = 0;
    for (Index i = 0; i < count; ++i) {
      Cursor cursor = cursors[i];
      cursor.gene += static_cast<std::uint32_t>(gaps[i]);
      cursors[kept] = cursor;
      kept += cursor.gene < cursor.end ? 1 : 0;
    }
    count_ = kept;
  }

  // `Variation::step_from`, a vector at a time.
  void draw_steps() {
    const Index count = count_;
    float* const turns = sizes_ + count + lanes<float>;
    for (Index i = 0; i < count; ++i)
      steps_[i] = breeding_.counter(cursors_[i].child, mutation_step_stream, cursors_[i].gene);
    philox_in_place(breeding_.seed, steps_, count);
    store(splat(1.0F), sizes_ + count);
    store(splat(1.0F), turns + count);
    for (Index i = 0; i < count; ++i) {
      sizes_[i] = static_cast<float>(to_uniform(steps_[i].x));
      turns[i] = static_cast<float>(to_uniform(steps_[i].y));
    }
    for (Index i = 0; i < count; i += lanes<float>) {
      const auto log = hn::Log(Tag<float>(), load(sizes_ + i));
      if (breeding_.mutation_kind == Mutation::gaussian) {
        constexpr float two_pi = 6.2831853F;
        const auto radius = splat(breeding_.mutation_scale) * hn::Sqrt(splat(-2.0F) * log);
        store(radius * hn::Cos(Tag<float>(), splat(two_pi) * load(turns + i)), sizes_ + i);
      } else {
        store(
            hn::CopySign(splat(1.0F) - exp_in_range(log * splat(breeding_.step_power)), load(turns + i) - splat(0.5F)),
            sizes_ + i);
      }
    }
  }

  const Breeding<Gene> breeding_;
  Scratch::Frame frame_;
  Index count_;
  Cursor* cursors_;
  PhiloxBlock* blocks_;
  PhiloxBlock* steps_;
  double* gaps_;
  float* sizes_;
};

template <class Gene>
void breed_batch(Cpu cpu, const Breeding<Gene>& breeding, Range children) {
  Scratch::Frame frame(cpu.scratch);
  auto* const pairs = frame.take<Mating>(children.count);
  choose_parents(cpu.scratch, breeding, children, pairs);
  if constexpr (!is_bits<Gene>) {
    if (breeding.is_arithmetic()) combine(cpu.scratch, breeding, children, pairs);
  }
  if (!breeding.is_arithmetic()) cross(cpu.scratch, breeding, children, pairs);
  if (breeding.gap_scale > -infinity) Mutations<Gene>(cpu.scratch, breeding, children).apply();
  const Individuals scores = breeding.offspring.from(children.first);
  std::fill_n(scores.objectives, children.count * scores.goals, not_a_number);
  std::fill_n(scores.violations, children.count, 0.0);
}

}  // namespace

void breed_bits(Cpu cpu, const Breeding<Word>& breeding, Range children) { breed_batch(cpu, breeding, children); }
void breed_floats(Cpu cpu, const Breeding<float>& breeding, Range children) { breed_batch(cpu, breeding, children); }
void breed_doubles(Cpu cpu, const Breeding<double>& breeding, Range children) { breed_batch(cpu, breeding, children); }
void breed_integers(Cpu cpu, const Breeding<std::int32_t>& breeding, Range children) {
  breed_batch(cpu, breeding, children);
}

}  // namespace incerta::HWY_NAMESPACE::inline evolution
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline evolution {

HWY_EXPORT(breed_bits);
HWY_EXPORT(breed_floats);
HWY_EXPORT(breed_doubles);
HWY_EXPORT(breed_integers);

template <class Gene>
void breed(Cpu cpu, const Breeding<Gene>& breeding, Range children) {
  if constexpr (is_bits<Gene>) {
    HWY_DYNAMIC_DISPATCH(breed_bits)(cpu, breeding, children);
  } else if constexpr (std::is_same_v<Gene, float>) {
    HWY_DYNAMIC_DISPATCH(breed_floats)(cpu, breeding, children);
  } else if constexpr (std::is_same_v<Gene, std::int32_t>) {
    HWY_DYNAMIC_DISPATCH(breed_integers)(cpu, breeding, children);
  } else {
    HWY_DYNAMIC_DISPATCH(breed_doubles)(cpu, breeding, children);
  }
}

template void breed(Cpu, const Breeding<Word>&, Range);
template void breed(Cpu, const Breeding<float>&, Range);
template void breed(Cpu, const Breeding<double>&, Range);
template void breed(Cpu, const Breeding<std::int32_t>&, Range);

}  // namespace incerta::inline evolution
#endif
