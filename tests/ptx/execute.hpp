#pragma once

#include "tests/ptx/warp.hpp"

namespace ptx {

/// Runs a warp until each lane has exited or is at the block's barrier, or until it has polled memory.
/// Returns whether it has more to do before that barrier.
bool run_warp(Warp& warp);

/// Lets a block's threads past the barrier at which all of them wait. Fails if some will never come.
void pass_barrier(Block& block);

/// Runs a block at a time, in order, or all at once if the launch is cooperative.
KernelCounts run_grid(const Launch& launch, GlobalMemory& memory, GridClock& clock);

}  // namespace ptx
