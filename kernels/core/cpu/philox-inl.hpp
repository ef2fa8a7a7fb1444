// Philox on vectors of counters. Included once per target.

#if defined(INCERTA_PHILOX_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_PHILOX_INL
#undef INCERTA_PHILOX_INL
#else
#define INCERTA_PHILOX_INL
#endif

#include "incerta/random.hpp"
#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

inline constexpr Index philox_group = 1;

inline void philox_in_place(std::uint64_t seed, PhiloxBlock* blocks, Index count) {
  for (Index i = 0; i < count; ++i) blocks[i] = philox(seed, blocks[i]);
}

inline void philox_streams(std::uint64_t seed, PhiloxBlock first, Index streams, Index length, PhiloxBlock* blocks) {
  for (Index stream = 0; stream < streams; ++stream, ++first.y) {
    for (first.x = 0; first.x < length; ++first.x) *blocks++ = philox(seed, first);
  }
}

#else

/// Three vectors of counters, which is enough to hide the multiply's latency. Each 32-bit word rides in the low half of
/// a 64-bit lane; the multiply ignores the high half, so that may hold junk.
struct PhiloxLanes {
  using Lane = std::uint64_t;
  using V = Vector<Lane>;
  static constexpr Index chains = 3;
  static constexpr Index n = lanes<Lane>;

  V x[chains];
  V y[chains];
  V z[chains];
  V w[chains];

  /// Interleaving permutes the blocks, and `encrypt_to` puts them back.
  HWY_INLINE void load_from(const PhiloxBlock* blocks) {
    const auto* words = reinterpret_cast<const Lane*>(blocks);
    for (Index i = 0; i < chains; ++i, words += 2 * n) {
      x[i] = hn::InterleaveLower(Tag<Lane>(), load(words), load(words + n));
      z[i] = hn::InterleaveUpper(Tag<Lane>(), load(words), load(words + n));
      y[i] = hn::ShiftRight<32>(x[i]);
      w[i] = hn::ShiftRight<32>(z[i]);
    }
  }

  HWY_INLINE void encrypt_to(std::uint64_t seed, PhiloxBlock* blocks) {
    for (Lane round = 0; round < philox_constants::rounds; ++round) {
      const V key_low = splat(seed + round * philox_constants::key_step_low);
      const V key_high = splat((seed >> 32) + round * philox_constants::key_step_high);
      for (Index i = 0; i < chains; ++i) {
        const V from_x = hn::MulEven(halves(x[i]), splat(philox_constants::multiplier_x));
        const V from_z = hn::MulEven(halves(z[i]), splat(philox_constants::multiplier_z));
        x[i] = hn::Xor3(hn::ShiftRight<32>(from_z), y[i], key_low);
        z[i] = hn::Xor3(hn::ShiftRight<32>(from_x), w[i], key_high);
        y[i] = from_z;
        w[i] = from_x;
      }
    }
    auto* words = reinterpret_cast<Lane*>(blocks);
    for (Index i = 0; i < chains; ++i, words += 2 * n) {
      store(hn::InterleaveLower(Tag<Lane>(), join(x[i], y[i]), join(z[i], w[i])), words);
      store(hn::InterleaveUpper(Tag<Lane>(), join(x[i], y[i]), join(z[i], w[i])), words + n);
    }
  }

 private:
  static HWY_INLINE Vector<std::uint32_t> halves(V words) { return hn::BitCast(Tag<std::uint32_t>(), words); }
  static HWY_INLINE V join(V low, V high) {
    return hn::BitCast(Tag<Lane>(), hn::OddEven(halves(hn::ShiftLeft<32>(high)), halves(low)));
  }
};

/// The functions below work in whole groups of this many blocks, so arrays need room to round their count up to it.
inline constexpr Index philox_group = PhiloxLanes::chains * PhiloxLanes::n;

/// Replaces each counter with `philox(seed, counter)`.
inline void philox_in_place(std::uint64_t seed, PhiloxBlock* blocks, Index count) {
  for (Index done = 0; done < count; done += philox_group) {
    PhiloxLanes group;
    group.load_from(blocks + done);
    group.encrypt_to(seed, blocks + done);
  }
}

/// The first `length` blocks of the streams of `streams` successive individuals. `first` is the first counter.
inline void philox_streams(std::uint64_t seed, PhiloxBlock first, Index streams, Index length, PhiloxBlock* blocks) {
  using Lane = PhiloxLanes::Lane;
  constexpr Index at_once = PhiloxLanes::n;
  const auto period = static_cast<std::uint32_t>(length);
  Lane block_of[at_once];
  Lane individual_of[at_once];
  for (std::uint32_t lane = 0; lane < at_once; ++lane) {
    const std::uint32_t position = lane / 2 + lane % 2 * (at_once / 2);  // Where `encrypt_to` will put this lane.
    block_of[lane] = position % period;
    individual_of[lane] = first.y + position / period;
  }
  auto block = load(block_of);
  auto individual = load(individual_of);
  const auto block_step = splat<Lane>(std::uint32_t{at_once} % period);
  const auto individual_step = splat<Lane>(std::uint32_t{at_once} / period);
  for (Index done = 0; done < streams * length; done += philox_group) {
    PhiloxLanes group;
    for (Index i = 0; i < PhiloxLanes::chains; ++i) {
      group.x[i] = block;
      group.y[i] = individual;
      group.z[i] = splat<Lane>(first.z);
      group.w[i] = splat<Lane>(first.w);
      block += block_step;
      const auto wraps = hn::VecFromMask(Tag<Index>(), hn::BitCast(Tag<Index>(), block) > splat(length - 1));
      block -= hn::BitCast(Tag<Lane>(), wraps) & splat<Lane>(period);
      individual += individual_step - hn::BitCast(Tag<Lane>(), wraps);
    }
    group.encrypt_to(seed, blocks + done);
  }
}

#endif

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
