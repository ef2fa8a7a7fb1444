// The scheduler of one warp. Lanes that branch apart become separate paths. The path at the lowest place runs first,
// and paths merge when they meet.

#include "tests/ptx/execute.hpp"

#include <climits>
#include <optional>

namespace ptx {
namespace {

using Path = Warp::Path;

struct Turn {
  int pc;
  Mask lanes;
  /// The nearest places below and above at which other lanes could be met.
  int previous_stop = -1;
  int next_stop = INT_MAX;
};

// Takes the lanes that run next out of the warp's paths.
std::optional<Turn> take_turn(Warp& warp) {
  Turn turn{INT_MAX, 0};
  for (const Path& path : warp.paths) {
    if (path.state == Path::State::ready) turn.pc = std::min(turn.pc, path.pc);
  }
  if (turn.pc == INT_MAX) return std::nullopt;
  std::erase_if(warp.paths, [&](const Path& path) {
    if (path.state == Path::State::at_barrier) return false;
    if (path.pc == turn.pc) turn.lanes |= path.lanes;
    if (path.pc < turn.pc) turn.previous_stop = std::max(turn.previous_stop, path.pc);
    if (path.pc > turn.pc) turn.next_stop = std::min(turn.next_stop, path.pc);
    return path.pc == turn.pc;
  });
  return turn;
}

void add_path(Warp& warp, int pc, Mask lanes, Path::State state = Path::State::ready) {
  if (lanes != 0) warp.paths.push_back({pc, lanes, state});
}

// The active lanes that name a lane which has neither arrived nor exited.
Mask lanes_that_must_wait(const Warp& warp, const Instruction& instruction, Mask active) {
  const Mask* named = warp.lanes<Mask>(instruction.last_operand());
  const Mask absent = warp.live & ~active;
  Mask waiting = 0;
  Mask unnamed = 0;
  for (int lane = 0; lane < warp_size; ++lane) {
    waiting |= lane_bit[lane] & -Mask{(named[lane] & absent) != 0};
    unnamed |= lane_bit[lane] & ~named[lane];
  }
  if ((unnamed & active) != 0) {
    fail("thread ", warp.first_thread + std::countr_zero(unnamed & active), " is not in the mask that it gives");
  }
  return waiting & active;
}

// Returns the lanes that go on to the next instruction. The others become paths of their own, or exit.
Mask divert(Warp& warp, const Instruction& instruction, int pc, Mask lanes, Mask active) {
  switch (instruction.flow) {
    case Flow::collective: {
      const Mask waiting = lanes_that_must_wait(warp, instruction, active);
      if (waiting != active) instruction.run(warp, instruction, active & ~waiting);
      add_path(warp, pc, waiting, Path::State::awaits_lanes);
      return lanes & ~waiting;
    }
    case Flow::branch: add_path(warp, instruction.targets[0], active); break;
    case Flow::indexed_branch:
      for_each_lane(active, [&](int lane) {
        const std::uint32_t index = warp.lanes<std::uint32_t>(instruction.operands[0])[lane];
        if (index >= instruction.targets.size()) fail("a branch's index is out of bounds");
        add_path(warp, instruction.targets[index], lane_bit[lane]);
      });
      break;
    case Flow::barrier: add_path(warp, pc, active, Path::State::at_barrier); break;
    default:
      warp.live &= ~active;
      for (Path& path : warp.paths) {
        if (path.state == Path::State::awaits_lanes) path.state = Path::State::ready;
      }
  }
  return lanes & ~active;
}

// Runs a turn's lanes for as long as they stay together and meet no others. Returns whether they have polled memory.
bool run_turn(Warp& warp, const Turn& turn) {
  const Instruction* const instructions = warp.grid->launch.kernel->instructions.data();
  std::int64_t counted = 0;
  std::int64_t fp64 = 0;
  bool has_polled = false;
  int pc = turn.pc;
  Mask lanes = turn.lanes;
  try {
    while (lanes == turn.lanes && pc > turn.previous_stop && pc < turn.next_stop && !has_polled) {
      const Instruction& instruction = instructions[pc];
      const Mask active = instruction.is_guarded ? lanes & warp.predicate(instruction.guard) : lanes;
      counted += instruction.is_counted ? 1 : 0;
      fp64 += instruction.is_counted && instruction.is_fp64 ? 1 : 0;
      if (active == 0) {
        ++pc;
      } else if (instruction.flow <= Flow::poll) {
        instruction.run(warp, instruction, active);
        has_polled = instruction.flow == Flow::poll;
        ++pc;
      } else if (instruction.flow == Flow::branch && active == lanes) {
        pc = instruction.targets[0];
      } else {
        lanes = divert(warp, instruction, pc, lanes, active);
        ++pc;
      }
    }
  } catch (const Fault& fault) {
    fail(fault.what(), "\n  at ", instructions[pc].text, "\n  in block ", warp.block->number);
  }
  add_path(warp, pc, lanes);

  KernelCounts& counts = warp.grid->counts;
  warp.path_length += counted;
  counts.warp_instructions += counted;
  counts.lane_instructions += counted * std::popcount(turn.lanes);
  counts.fp64_operations += fp64 * std::popcount(turn.lanes);
  return has_polled;
}

}  // namespace

bool run_warp(Warp& warp) {
  while (const std::optional<Turn> turn = take_turn(warp)) {
    if (run_turn(warp, *turn)) return true;
  }
  for (const Path& path : warp.paths) {
    if (path.state != Path::State::awaits_lanes) continue;
    fail("some lanes that thread ", warp.first_thread + std::countr_zero(path.lanes),
         " names never reach a warp operation\n  at ", warp.grid->launch.kernel->instructions[path.pc].text,
         "\n  in block ", warp.block->number);
  }
  return false;
}

}  // namespace ptx
