#pragma once

// The modifiers that floating-point arithmetic and conversions share.

#include <cfenv>
#include <cmath>
#include <limits>

#include "tests/ptx/kernel.hpp"

namespace ptx {

/// Takes .ftz, .sat and a rounding modifier such as .rz or .rzi, and returns the last, or an empty view.
inline std::string_view take_rounding(Mnemonic& mnemonic, Instruction& instruction) {
  instruction.flushes_subnormals = mnemonic.take("ftz");
  instruction.saturates = mnemonic.take("sat");
  const std::string_view mode = mnemonic.take_one_of({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
  if (mode.starts_with("rz")) instruction.rounding = FE_TOWARDZERO;
  if (mode.starts_with("rm")) instruction.rounding = FE_DOWNWARD;
  if (mode.starts_with("rp")) instruction.rounding = FE_UPWARD;
  return mode;
}

/// Sets the host's rounding mode for as long as it lives.
class RoundingMode {
 public:
  explicit RoundingMode(int mode) : is_default_(mode == FE_TONEAREST) {
    if (!is_default_) std::fesetround(mode);
  }
  RoundingMode(const RoundingMode&) = delete;
  RoundingMode& operator=(const RoundingMode&) = delete;
  ~RoundingMode() {
    if (!is_default_) std::fesetround(FE_TONEAREST);
  }

 private:
  bool is_default_;
};

template <class T>
T flush_subnormal(T x) {
  return std::fabs(x) < std::numeric_limits<T>::min() ? std::copysign(T{0}, x) : x;
}

/// Clamps to [0, 1]. NaN gives 0.
template <class T>
T saturate(T x) {
  return x > 1 ? 1 : x > 0 ? x : 0;
}

}  // namespace ptx
