#pragma once

// The passes that turn decoded instructions into a kernel that is ready to run.

#include <vector>

#include "tests/ptx/kernel.hpp"

namespace ptx {

/// Instructions that run in a row. Only the last may branch, and its targets are numbers of basic blocks.
/// Unless it always branches or exits, the next block follows.
using BasicBlock = std::vector<Instruction>;

/// Fuses a product into the sum that takes it, wherever ptxas may.
void fuse_multiply_adds(std::vector<BasicBlock>& blocks, std::size_t register_count);

/// Gives each register a place in a warp's file, and returns the file's size. Those that live within one basic block
/// share places, so that the file stays in the host's cache.
std::size_t place_registers(std::vector<BasicBlock>& blocks, std::vector<SpecialRegister>& special,
                            std::size_t register_count);

/// Joins the blocks so that each comes after all that lead to it, and each loop's before its exits. Running the lanes
/// with the lowest place first then brings them together where a GPU would.
std::vector<Instruction> lay_out(std::vector<BasicBlock> blocks);

}  // namespace ptx
