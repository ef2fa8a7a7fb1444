#pragma once

#include "tests/ptx/warp.hpp"

namespace ptx {

enum class AccessKind : std::uint8_t { read, write, update };

/// Finds the `bytes` that each active lane addresses, at `address` plus the instruction's offset, and counts the
/// access. Fails if it is misaligned or out of bounds, reads what was never written, or races with another thread's.
template <AccessKind Kind>
void locate(Warp& warp, const Instruction& instruction, Operand address, unsigned bytes, Mask active,
            Lanes<std::byte*>& places);

}  // namespace ptx
