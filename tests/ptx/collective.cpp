// What the lanes of a warp do together: shuffles, votes, reductions and __syncwarp. The last operand names the members,
// and the scheduler has gathered all of them that have not exited.

#include <algorithm>
#include <functional>

#include "tests/ptx/instructions.hpp"

namespace ptx {
namespace {

// Calls `body(members)` for each group of active lanes that name one another.
template <class Body>
void for_each_group(const Warp& warp, const Instruction& instruction, Mask active, const Body& body) {
  const Mask* named = warp.lanes<Mask>(instruction.last_operand());
  while (active != 0) {
    const Mask members = named[std::countr_zero(active)] & active;
    body(members);
    active &= ~members;
  }
}

enum class Shuffle : std::uint8_t { up, down, butterfly, index };

// shfl.sync d|p, a, b, c, members. The low bits of c limit the source lane, and its second byte splits the warp.
template <Shuffle Mode>
void shuffle(Warp& warp, const Instruction& instruction, Mask active) {
  const Operand* inputs = &instruction.operands[instruction.output_count];
  const auto* values = warp.lanes<std::uint32_t>(inputs[0]);
  const auto* b = warp.lanes<int>(inputs[1]);
  const auto* c = warp.lanes<int>(inputs[2]);
  const auto* members = warp.lanes<Mask>(inputs[3]);
  Lanes<int> sources;
  Mask in_range = 0;
  Mask unanswered = 0;
  for (int lane = 0; lane < warp_size; ++lane) {
    const int distance = b[lane] & 31;
    const int segment = c[lane] >> 8 & 31;
    const int limit = (lane & segment) | (c[lane] & 31 & ~segment);
    int source = (lane & segment) | (distance & ~segment);
    if (Mode == Shuffle::up) source = lane - distance;
    if (Mode == Shuffle::down) source = lane + distance;
    if (Mode == Shuffle::butterfly) source = lane ^ distance;
    const bool is_valid = Mode == Shuffle::up ? source >= limit : source <= limit;
    sources[lane] = is_valid ? source : lane;
    in_range |= lane_bit[lane] & -Mask{is_valid};
    unanswered |= lane_bit[lane] & (((members[lane] & active) >> sources[lane] & 1) - 1);
  }
  if ((unanswered & active) != 0) {
    const int lane = std::countr_zero(unanswered & active);
    fail("thread ", warp.first_thread + lane, " shuffles from lane ", sources[lane],
         (warp.live & lane_bit[sources[lane]]) == 0 ? ", which has exited" : ", which is not in its mask");
  }
  Lanes<std::uint32_t> results;
  for (int lane = 0; lane < warp_size; ++lane) results[lane] = values[sources[lane]];
  warp.write(instruction.operands[0], active, results);
  if (instruction.output_count == 2) warp.write_predicate(instruction.operands[1], active, in_range);
}

// Gives each lane of a group the one value that `result_of(members)` returns.
template <class ResultOf>
void write_group_results(Warp& warp, const Instruction& instruction, Mask active, const ResultOf& result_of) {
  for_each_group(warp, instruction, active, [&](Mask members) {
    const auto result = result_of(members);
    if constexpr (std::is_same_v<decltype(result), const bool>) {
      warp.write_predicate(instruction.operands[0], members, result ? all_lanes : 0);
    } else {
      Lanes<std::remove_const_t<decltype(result)>> results;
      results.fill(result);
      warp.write(instruction.operands[0], members, results);
    }
  });
}

template <auto Decide>
void vote(Warp& warp, const Instruction& instruction, Mask active) {
  const Mask votes = warp.predicate(instruction.operands[1]);
  write_group_results(warp, instruction, active, [&](Mask members) { return Decide(votes & members, members); });
}

template <class T, auto Combine>
void reduce(Warp& warp, const Instruction& instruction, Mask active) {
  const T* values = warp.lanes<T>(instruction.operands[1]);
  write_group_results(warp, instruction, active, [&](Mask members) {
    T total = values[std::countr_zero(members)];
    for_each_lane(members & (members - 1), [&](int lane) { total = Combine(total, values[lane]); });
    return total;
  });
}

void match_any(Warp& warp, const Instruction& instruction, Mask active) {
  const Lanes<std::uint64_t> values = warp.read_bits(instruction.operands[1]);
  Lanes<Mask> matches{};
  for_each_group(warp, instruction, active, [&](Mask members) {
    for_each_lane(members, [&](int lane) {
      for_each_lane(members, [&](int other) { matches[lane] |= values[other] == values[lane] ? lane_bit[other] : 0; });
    });
  });
  warp.write(instruction.operands[0], active, matches);
}

void synchronize_lanes(Warp& warp, const Instruction& instruction, Mask active) {
  const Mask* named = warp.lanes<Mask>(instruction.last_operand());
  for_each_group(warp, instruction, active, [&](Mask members) {
    // A named lane that has exited counts as having arrived.
    warp.clock.synchronize(members | (named[std::countr_zero(members)] & ~warp.live));
  });
}

void read_active_mask(Warp& warp, const Instruction& instruction, Mask active) {
  Lanes<Mask> masks;
  masks.fill(active);
  warp.write(instruction.operands[0], active, masks);
}

Handler decode_shuffle(Mnemonic& mnemonic) {
  if (mnemonic.take("up")) return shuffle<Shuffle::up>;
  if (mnemonic.take("down")) return shuffle<Shuffle::down>;
  if (mnemonic.take("bfly")) return shuffle<Shuffle::butterfly>;
  return mnemonic.take("idx") ? shuffle<Shuffle::index> : nullptr;
}

Handler decode_vote(Mnemonic& mnemonic) {
  if (mnemonic.take("ballot")) return vote<[](Mask votes, Mask) { return votes; }>;
  if (mnemonic.take("any")) return vote<[](Mask votes, Mask) { return votes != 0; }>;
  if (mnemonic.take("all")) return vote<[](Mask votes, Mask members) { return votes == members; }>;
  if (mnemonic.take("uni")) return vote<[](Mask votes, Mask members) { return votes == 0 || votes == members; }>;
  return nullptr;
}

template <class T>
Handler decode_reduction(Mnemonic& mnemonic) {
  if (mnemonic.take("add")) return reduce<std::uint32_t, std::plus<>{}>;
  if (mnemonic.take("and")) return reduce<std::uint32_t, std::bit_and<>{}>;
  if (mnemonic.take("or")) return reduce<std::uint32_t, std::bit_or<>{}>;
  if (mnemonic.take("xor")) return reduce<std::uint32_t, std::bit_xor<>{}>;
  if (mnemonic.take("min")) return reduce<T, [](T a, T b) { return std::min(a, b); }>;
  if (mnemonic.take("max")) return reduce<T, [](T a, T b) { return std::max(a, b); }>;
  return nullptr;
}

Handler decode_with_members(Mnemonic& mnemonic, Type type) {
  if (mnemonic.is("shfl")) return decode_shuffle(mnemonic);
  if (mnemonic.is("vote")) return decode_vote(mnemonic);
  if (mnemonic.is("match") && mnemonic.take("any")) return match_any;
  if (mnemonic.is("bar") && mnemonic.take("warp")) return synchronize_lanes;
  if (!mnemonic.is("redux") || type.is_real()) return nullptr;
  return type.is_signed() ? decode_reduction<std::int32_t>(mnemonic) : decode_reduction<std::uint32_t>(mnemonic);
}

}  // namespace

Handler decode_collective(Mnemonic& mnemonic, Instruction& instruction) {
  if (mnemonic.is("activemask")) return read_active_mask;
  const Handler handler = decode_with_members(mnemonic, instruction.type);
  if (handler == nullptr || !mnemonic.take("sync")) return nullptr;
  instruction.flow = Flow::collective;
  return handler;
}

}  // namespace ptx
