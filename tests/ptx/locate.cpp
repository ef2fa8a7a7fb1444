#include "tests/ptx/locate.hpp"

#include "tests/ptx/transactions.hpp"

namespace ptx {
namespace {

const char* name_of(Space space) {
  if (space == Space::shared) return "a shared variable";
  if (space == Space::local) return "local memory";
  return space == Space::param ? "the parameters" : "an allocation";
}

// An allocation, a shared variable, the parameters, or the local memory of a warp's first thread.
struct Extent {
  Space space;
  Address start;
  std::size_t size;
  std::byte* data;
  /// Null where only one thread can write.
  std::uint8_t* written = nullptr;
  AccessHistory* history = nullptr;
};

Extent extent_at(const Warp& warp, Address address) {
  const Launch& launch = warp.grid->launch;
  const Space space = space_of(address);
  if (space == Space::param) {
    return {space, parameter_window, launch.parameters.size(), const_cast<std::byte*>(launch.parameters.data())};
  }
  if (space == Space::local) {
    const std::size_t bytes = launch.kernel->local_bytes;
    return {space, local_window, bytes, warp.block->local.data() + warp.first_thread * bytes};
  }
  if (space == Space::global) {
    const Region& region = warp.grid->memory.region_at(address);
    return {.space = space,
            .start = address - GlobalMemory::offset_in(region, address),
            .size = region.size(),
            .data = region.data(),
            .written = region.written(),
            .history = region.history()};
  }
  const std::size_t variable = (offset_in_range(address) >> shared_offset_bits) - 1;
  if (variable >= warp.block->shared.size()) fail("out of bounds: outside every shared variable");
  const Region& region = warp.block->shared[variable];
  return {space,
          address >> shared_offset_bits << shared_offset_bits,
          region.size(),
          region.data(),
          region.written(),
          region.history()};
}

[[noreturn]] void fail_at(const char* cause, const Extent& extent, std::size_t offset, unsigned bytes, int thread) {
  fail(cause, ": thread ", thread, " takes ", bytes, " bytes from byte ", offset, " of ", name_of(extent.space), " of ",
       extent.size);
}

template <unsigned Bytes>
constexpr std::array<std::uint8_t, Bytes> all_written = [] {
  std::array<std::uint8_t, Bytes> flags{};
  flags.fill(0xFF);
  return flags;
}();

// Checks and records one lane's access to global or shared memory.
template <AccessKind Kind, unsigned Bytes>
void track(const Warp& warp, const Extent& extent, std::size_t offset, Access access, Time horizon, int lane) {
  std::uint8_t* const written = extent.written + offset;
  if (Kind != AccessKind::write && std::memcmp(written, all_written<Bytes>.data(), Bytes) != 0) {
    fail_at("unwritten memory is read", extent, offset, Bytes, warp.first_thread + lane);
  }
  if (Kind != AccessKind::read) std::memset(written, 0xFF, Bytes);

  if (Bytes < 4) access = access.of_bytes(((1U << Bytes) - 1) << offset % 4);
  AccessHistory* const words = extent.history + offset / 4;
  if (Kind != AccessKind::write && access.is_strong()) warp.clock.acquire(words[0]);
  for (unsigned word = 0; word < (Bytes + 3) / 4; ++word) {
    if (Kind == AccessKind::read) {
      warp.clock.read(words[word], access, horizon);
    } else {
      warp.clock.write(words[word], access, horizon);
    }
  }
}

// Takes lanes for as long as they address one extent, and returns the rest.
template <AccessKind Kind, unsigned Bytes>
Mask locate_in_extent(Warp& warp, const Instruction& instruction, const Lanes<Address>& addresses, Mask lanes,
                      Lanes<std::byte*>& places, SectorSet& sectors) {
  const int first = std::countr_zero(lanes);
  const Extent extent = extent_at(warp, addresses[first]);
  if (Kind != AccessKind::read && extent.space == Space::param) fail("a kernel's parameter is written");
  const Time horizon = warp.clock.horizon(extent.space);
  const std::size_t lane_stride = extent.space == Space::local ? extent.size : 0;
  const Access first_lanes = warp.clock.access_by_first_lane(instruction.is_strong);
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const std::size_t offset = addresses[lane] - extent.start;
    if (offset >= extent.size || extent.size - offset < Bytes) {
      if (lane != first) break;
      fail_at("out of bounds", extent, offset, Bytes, warp.first_thread + lane);
    }
    if (offset % Bytes != 0) fail_at("misaligned", extent, offset, Bytes, warp.first_thread + lane);
    places[lane] = extent.data + lane * lane_stride + offset;
    if (extent.history == nullptr) continue;
    track<Kind, Bytes>(warp, extent, offset, first_lanes.by_lane(lane), horizon, lane);
    if (instruction.is_noncoherent && extent.history[offset / 4].write.time >= horizon && Bytes >= 4) {
      fail_at("a read-only load of what the same launch wrote", extent, offset, Bytes, warp.first_thread + lane);
    }
    sectors.add(addresses[lane], Bytes);
  }
  return lanes;
}

bool is_uniform(const Lanes<Address>& addresses, Mask active) {
  const Address first = addresses[std::countr_zero(active)];
  Address differences = 0;
  for (int lane = 0; lane < warp_size; ++lane) {
    differences |= (addresses[lane] ^ first) & -Address{(active & lane_bit[lane]) != 0};
  }
  return differences == 0;
}

template <AccessKind Kind, unsigned Bytes>
void locate_all(Warp& warp, const Instruction& instruction, const Lanes<Address>& addresses, Mask active,
                Lanes<std::byte*>& places) {
  const int first = std::countr_zero(active);
  const Space space = space_of(addresses[first]);
  // A word remembers two readers, so of a broadcast only the outermost lanes need to be seen.
  const bool is_broadcast = Kind == AccessKind::read && space != Space::local && is_uniform(addresses, active);
  Mask lanes = is_broadcast ? lane_bit[first] | std::bit_floor(active) : active;
  SectorSet sectors;
  while (lanes != 0) lanes = locate_in_extent<Kind, Bytes>(warp, instruction, addresses, lanes, places, sectors);
  if (is_broadcast) places.fill(+places[first]);
  if (space == Space::shared) sectors.count_as_shared(warp.grid->counts);
  if (space == Space::global && instruction.space != Space::constant)
    sectors.count_as_global(warp.grid->counts, Kind == AccessKind::read ? &warp.block->cache : nullptr);
}

}  // namespace

template <AccessKind Kind>
void locate(Warp& warp, const Instruction& instruction, Operand address, unsigned bytes, Mask active,
            Lanes<std::byte*>& places) {
  if (instruction.releases != Scope::none) warp.clock.release(instruction.releases);
  Lanes<Address> addresses = warp.read_bits(address);
  const Address window = window_of(instruction.space);
  const Address kept = window != 0 ? UINT32_MAX : UINT64_MAX;
  for (Address& generic : addresses) generic = window + ((generic + instruction.offset) & kept);
  switch (bytes) {
    case 1: return locate_all<Kind, 1>(warp, instruction, addresses, active, places);
    case 2: return locate_all<Kind, 2>(warp, instruction, addresses, active, places);
    case 4: return locate_all<Kind, 4>(warp, instruction, addresses, active, places);
    case 8: return locate_all<Kind, 8>(warp, instruction, addresses, active, places);
    case 16: return locate_all<Kind, 16>(warp, instruction, addresses, active, places);
    default: fail("unknown instruction: an access of ", bytes, " bytes");
  }
}

template void locate<AccessKind::read>(Warp&, const Instruction&, Operand, unsigned, Mask, Lanes<std::byte*>&);
template void locate<AccessKind::write>(Warp&, const Instruction&, Operand, unsigned, Mask, Lanes<std::byte*>&);
template void locate<AccessKind::update>(Warp&, const Instruction&, Operand, unsigned, Mask, Lanes<std::byte*>&);

}  // namespace ptx
