// Loads, stores, atomics, fences, and conversions of addresses.

#include <algorithm>

#include "tests/ptx/instructions.hpp"
#include "tests/ptx/locate.hpp"

namespace ptx {
namespace {

template <class T>
T read_value(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

// ld {d...}, [address]
template <class T>
void load(Warp& warp, const Instruction& instruction, Mask active) {
  Lanes<std::byte*> places;
  locate<AccessKind::read>(warp, instruction, instruction.last_operand(), instruction.output_count * sizeof(T), active,
                           places);
  for (int element = 0; element < instruction.output_count; ++element) {
    const Operand output = instruction.operands[element];
    const auto fill = [&](auto* to) {
      for_each_lane(active, [&](int lane) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): ld.s8 extends the sign.
        to[lane] = read_value<T>(places[lane] + element * sizeof(T));
      });
    };
    if (output.width == Width::wide) {
      fill(reinterpret_cast<std::uint64_t*>(warp.registers + output.index));
    } else {
      fill(reinterpret_cast<std::uint32_t*>(warp.registers + output.index));
    }
  }
}

// Most kernels' commonest load: a parameter by its name, which is the same for every lane.
template <class T>
void load_named_parameter(Warp& warp, const Instruction& instruction, Mask active) {
  const std::vector<std::byte>& parameters = warp.grid->launch.parameters;
  const std::size_t offset = *warp.lanes<Address>(instruction.last_operand()) + instruction.offset;
  if (offset + instruction.output_count * sizeof(T) > parameters.size()) fail("out of bounds: past the parameters");
  for (int element = 0; element < instruction.output_count; ++element) {
    Lanes<std::uint64_t> values;
    values.fill(read_value<T>(&parameters[offset + element * sizeof(T)]));
    warp.write_bits(instruction.operands[element], active, values);
  }
}

// st [address], {a...}
template <class T>
void store(Warp& warp, const Instruction& instruction, Mask active) {
  const int elements = instruction.operand_count - 1;
  Lanes<std::byte*> places;
  locate<AccessKind::write>(warp, instruction, instruction.operands[0], elements * sizeof(T), active, places);
  for (int element = 0; element < elements; ++element) {
    const Lanes<std::uint64_t> values = warp.read_bits(instruction.operands[1 + element]);
    for_each_lane(active, [&](int lane) {
      const auto value = static_cast<T>(values[lane]);
      std::memcpy(places[lane] + element * sizeof(T), &value, sizeof value);
    });
  }
  warp.grid->has_stored = true;
}

// atom d, [address], b, c; and red, which has no d. Only a compare-and-swap has c.
template <class T, auto Update>
void atomic(Warp& warp, const Instruction& instruction, Mask active) {
  Lanes<std::byte*> places;
  locate<AccessKind::update>(warp, instruction, instruction.operands[instruction.output_count], sizeof(T), active,
                             places);
  const T* b = warp.lanes<T>(instruction.operands[instruction.output_count + 1]);
  const T* c = warp.lanes<T>(instruction.last_operand());
  Lanes<T> old{};
  for_each_lane(active, [&](int lane) {
    old[lane] = read_value<T>(places[lane]);
    const T updated = Update(old[lane], b[lane], c[lane]);
    std::memcpy(places[lane], &updated, sizeof updated);
    if (updated != old[lane]) warp.grid->has_stored = true;
  });
  if (instruction.output_count == 1) warp.write(instruction.operands[0], active, old);
}

// Floating-point atomics are left unknown, since their results depend on the schedule.
template <class T>
Handler decode_atomic(Mnemonic& mnemonic) {
  if constexpr (sizeof(T) >= 4) {
    using Bits = std::make_unsigned_t<T>;
    if (mnemonic.take("add")) return atomic<Bits, [](Bits old, Bits b, Bits) { return old + b; }>;
    if (mnemonic.take("and")) return atomic<Bits, [](Bits old, Bits b, Bits) { return old & b; }>;
    if (mnemonic.take("or")) return atomic<Bits, [](Bits old, Bits b, Bits) { return old | b; }>;
    if (mnemonic.take("xor")) return atomic<Bits, [](Bits old, Bits b, Bits) { return old ^ b; }>;
    if (mnemonic.take("exch")) return atomic<Bits, [](Bits, Bits b, Bits) { return b; }>;
    if (mnemonic.take("cas")) return atomic<Bits, [](Bits old, Bits b, Bits c) { return old == b ? c : old; }>;
    if (mnemonic.take("inc")) return atomic<Bits, [](Bits old, Bits b, Bits) { return old >= b ? 0 : old + 1; }>;
    if (mnemonic.take("min")) return atomic<T, [](T old, T b, T) { return std::min(old, b); }>;
    if (mnemonic.take("max")) return atomic<T, [](T old, T b, T) { return std::max(old, b); }>;
  }
  return nullptr;
}

// Memory moves as integers of the same size.
template <class Choose>
Handler for_element_type(Type type, const Choose& choose) {
  if (type.bits == 8) return type.is_signed() ? choose(std::int8_t{0}) : choose(std::uint8_t{0});
  return for_integer_type(type.is_real() ? Type{Type::Kind::untyped, type.bits} : type, choose);
}

Scope take_scope(Mnemonic& mnemonic) {
  return mnemonic.take_one_of({"cta", "gpu", "gl", "sys"}) == "cta" ? Scope::block : Scope::grid;
}

void take_access_modifiers(Mnemonic& mnemonic, Instruction& instruction) {
  const Space named = mnemonic.take_space();
  const bool is_argument_of_call = named == Space::param && instruction.space == Space::local;
  if (!is_argument_of_call) instruction.space = named;
  instruction.is_counted = named != Space::param;
  const std::string_view order = mnemonic.take_one_of({"volatile", "relaxed", "acquire", "release", "acq_rel"});
  instruction.is_strong = !order.empty() || mnemonic.is("atom") || mnemonic.is("red");
  const Scope scope = take_scope(mnemonic);
  if (order == "release" || order == "acq_rel") instruction.releases = scope;
  instruction.is_noncoherent = mnemonic.take("nc");
  if (instruction.is_strong && instruction.output_count > 0) instruction.flow = Flow::poll;
  mnemonic.take_one_of({"v2", "v4"});
  mnemonic.take_cache_hints();
}

void add_offset(Warp& warp, const Instruction& instruction, Mask active) {
  Lanes<Address> addresses = warp.read_bits(instruction.operands[1]);
  for (Address& address : addresses) address += instruction.offset;
  warp.write_bits(instruction.operands[0], active, addresses);
}

void test_space(Warp& warp, const Instruction& instruction, Mask active) {
  const Address* addresses = warp.lanes<Address>(instruction.operands[1]);
  Mask inside = 0;
  for_each_lane(active,
                [&](int lane) { inside |= space_of(addresses[lane]) == instruction.space ? lane_bit[lane] : 0; });
  warp.write_predicate(instruction.operands[0], active, inside);
}

void fence(Warp& warp, const Instruction& instruction, Mask /*active*/) { warp.clock.release(instruction.releases); }
void do_nothing(Warp& /*warp*/, const Instruction& /*instruction*/, Mask /*active*/) {}

}  // namespace

Handler decode_access(Mnemonic& mnemonic, Instruction& instruction) {
  if (mnemonic.is("ld")) {
    take_access_modifiers(mnemonic, instruction);
    const bool is_named = instruction.space == Space::param && instruction.last_operand().is_constant;
    return for_element_type(instruction.type, [&]<class T>(T) { return is_named ? load_named_parameter<T> : load<T>; });
  }
  if (mnemonic.is("st")) {
    take_access_modifiers(mnemonic, instruction);
    return for_element_type(instruction.type, []<class T>(T) { return store<std::make_unsigned_t<T>>; });
  }
  if (mnemonic.is("atom") || mnemonic.is("red")) {
    take_access_modifiers(mnemonic, instruction);
    return for_integer_type(instruction.type, [&]<class T>(T) { return decode_atomic<T>(mnemonic); });
  }
  if (mnemonic.is("cvta")) {
    const auto window = static_cast<std::int64_t>(window_of(mnemonic.take_space()));
    instruction.offset = mnemonic.take("to") ? -window : window;
    instruction.is_counted = false;
    return add_offset;
  }
  if (mnemonic.is("isspacep")) {
    instruction.space = mnemonic.take_space();
    return test_space;
  }
  if (mnemonic.is("membar") || mnemonic.is("fence")) {
    mnemonic.take_one_of({"sc", "acq_rel"});
    instruction.releases = take_scope(mnemonic);
    return fence;
  }
  if (mnemonic.is("griddepcontrol")) mnemonic.take_one_of({"wait", "launch_dependents"});
  return mnemonic.is("nanosleep") || mnemonic.is("griddepcontrol") ? do_nothing : nullptr;
}

}  // namespace ptx
