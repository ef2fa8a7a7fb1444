// __syncthreads, and its forms that count or combine a predicate.

#include "tests/ptx/execute.hpp"
#include "tests/ptx/instructions.hpp"

namespace ptx {
namespace {

// bar.red d, 0, predicate. `Decide` gets the number of threads whose predicate holds, and the number of threads.
template <auto Decide>
void reduce_over_block(Warp& warp, const Instruction& instruction, Mask active) {
  const auto result = Decide(warp.block->barrier_votes, warp.grid->launch.block_size());
  if constexpr (std::is_same_v<decltype(result), const bool>) {
    warp.write_predicate(instruction.operands[0], active, result ? all_lanes : 0);
  } else {
    Lanes<std::uint32_t> results;
    results.fill(result);
    warp.write(instruction.operands[0], active, results);
  }
}

void give_nothing(Warp& /*warp*/, const Instruction& /*instruction*/, Mask /*active*/) {}

}  // namespace

// A barrier's handler runs when the whole block has arrived. One for part of a block has a further operand.
Handler decode_barrier(Mnemonic& mnemonic, Instruction& instruction) {
  if (!mnemonic.is("bar") && !mnemonic.is("barrier")) return nullptr;
  instruction.flow = Flow::barrier;
  mnemonic.take("cta");
  mnemonic.take("aligned");
  if (mnemonic.take("sync")) return instruction.operand_count == 1 ? give_nothing : nullptr;
  if (!mnemonic.take("red") || instruction.operand_count != 3) return nullptr;
  using Count = std::uint64_t;
  if (mnemonic.take("popc")) return reduce_over_block<[](Count votes, Count) { return votes; }>;
  if (mnemonic.take("or")) return reduce_over_block<[](Count votes, Count) { return votes != 0; }>;
  if (mnemonic.take("and")) return reduce_over_block<[](Count votes, Count threads) { return votes == threads; }>;
  return nullptr;
}

void pass_barrier(Block& block) {
  const Warp& waiting = *std::ranges::find_if(block.warps, [](const Warp& warp) { return warp.live != 0; });
  const Launch& launch = waiting.grid->launch;
  const int pc = waiting.paths.front().pc;
  const Instruction& barrier = launch.kernel->instructions[pc];

  std::uint64_t arrived = 0;
  std::int64_t longest_path = 0;
  block.barrier_votes = 0;
  for (const Warp& warp : block.warps) {
    for (const Warp::Path& path : warp.paths) arrived += path.pc == pc ? std::popcount(path.lanes) : 0;
    if (barrier.output_count > 0)
      block.barrier_votes += std::popcount(warp.live & warp.predicate(barrier.last_operand()));
    longest_path = std::max(longest_path, warp.path_length);
  }
  if (arrived != launch.block_size()) {
    fail(launch.block_size() - arrived, " threads never reach a __syncthreads\n  at ", barrier.text, "\n  in block ",
         block.number);
  }
  for (Warp& warp : block.warps) {
    barrier.run(warp, barrier, warp.live);
    warp.paths.assign(1, {pc + 1, warp.live});
    warp.path_length = longest_path;
  }
  block.clock.last_barrier = block.clock.grid->tick();
}

}  // namespace ptx
