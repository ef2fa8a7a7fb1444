// Philox on vectors of counters. Included once per target.

#if defined(INCERTA_PHILOX_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_PHILOX_INL
#undef INCERTA_PHILOX_INL
#else
#define INCERTA_PHILOX_INL
#endif

#include "incerta/random.hpp"
#include "kernels/core/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {

/// Replaces each counter with `philox(seed, counter)`.
inline void philox_in_place(std::uint64_t seed, PhiloxBlock* blocks, Index count) {
  Index done = 0;
#if HWY_TARGET != HWY_SCALAR
  // Each 32-bit word rides in the low half of a 64-bit lane. The multiply ignores the high half, so it may hold junk.
  using Lane = std::uint64_t;
  using V = Vector<Lane>;
  constexpr Index chains = 3;  // Independent vectors, to hide the multiply's latency.
  const Tag<std::uint32_t> halves;
  const auto multiply = [&](V word, std::uint32_t by)
                            HWY_ATTR { return hn::MulEven(hn::BitCast(halves, word), splat(by)); };
  const auto join = [&](V low, V high) HWY_ATTR {
    return hn::BitCast(Tag<Lane>(),
                       hn::OddEven(hn::BitCast(halves, hn::ShiftLeft<32>(high)), hn::BitCast(halves, low)));
  };

  for (; done + chains * lanes<Lane> <= count; done += chains * lanes<Lane>) {
    auto* words = reinterpret_cast<Lane*>(blocks + done);
    V x[chains];
    V y[chains];
    V z[chains];
    V w[chains];
    for (Index i = 0; i < chains; ++i) {
      // Interleaving permutes the blocks, and interleaving again below puts them back.
      const V first = load(words + 2 * i * lanes<Lane>);
      const V second = load(words + (2 * i + 1) * lanes<Lane>);
      x[i] = hn::InterleaveLower(Tag<Lane>(), first, second);
      z[i] = hn::InterleaveUpper(Tag<Lane>(), first, second);
      y[i] = hn::ShiftRight<32>(x[i]);
      w[i] = hn::ShiftRight<32>(z[i]);
    }
    for (Lane round = 0; round < philox_constants::rounds; ++round) {
      const V key_low = splat(seed + round * philox_constants::key_step_low);
      const V key_high = splat((seed >> 32) + round * philox_constants::key_step_high);
      for (Index i = 0; i < chains; ++i) {
        const V from_x = multiply(x[i], philox_constants::multiplier_x);
        const V from_z = multiply(z[i], philox_constants::multiplier_z);
        x[i] = hn::Xor3(hn::ShiftRight<32>(from_z), y[i], key_low);
        z[i] = hn::Xor3(hn::ShiftRight<32>(from_x), w[i], key_high);
        y[i] = from_z;
        w[i] = from_x;
      }
    }
    for (Index i = 0; i < chains; ++i) {
      const V low = join(x[i], y[i]);
      const V high = join(z[i], w[i]);
      store(hn::InterleaveLower(Tag<Lane>(), low, high), words + 2 * i * lanes<Lane>);
      store(hn::InterleaveUpper(Tag<Lane>(), low, high), words + (2 * i + 1) * lanes<Lane>);
    }
  }
#endif
  for (; done < count; ++done) blocks[done] = philox(seed, blocks[done]);
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
