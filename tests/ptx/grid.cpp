// Starts the blocks of a launch, and gives their warps turns.

#include <deque>
#include <memory>

#include "tests/ptx/execute.hpp"

namespace ptx {
namespace {

// Room for one block at a time to run in.
class BlockSlot {
 public:
  explicit BlockSlot(Grid& grid) : grid_(grid), kernel_(*grid.launch.kernel) {
    const std::size_t warps = (grid.launch.block_size() + warp_size - 1) / warp_size;
    registers_ = std::make_unique_for_overwrite<CacheLine[]>(warps * kernel_.register_bytes / sizeof(CacheLine));
    block_.clock.grid = &grid.clock;
    block_.local.resize(warps * warp_size * kernel_.local_bytes);
    for (const SharedVariable& variable : kernel_.shared_variables) {
      block_.shared.emplace_back(block_.shared.empty() ? grid.launch.dynamic_shared_bytes : variable.bytes);
    }
    block_.warps.resize(warps);
    for (std::size_t at = 0; at < warps; ++at) {
      Warp& warp = block_.warps[at];
      warp.grid = &grid;
      warp.block = &block_;
      warp.first_thread = static_cast<int>(at) * warp_size;
      warp.registers = reinterpret_cast<std::byte*>(registers_.get()) + at * kernel_.register_bytes;
      warp.constants = reinterpret_cast<const std::byte*>(kernel_.constants.data());
    }
  }
  BlockSlot(const BlockSlot&) = delete;
  BlockSlot& operator=(const BlockSlot&) = delete;
  ~BlockSlot() = default;

  void start(std::uint64_t number) {
    block_.number = number;
    block_.cache.clear();
    block_.clock.last_barrier = grid_.clock.tick();
    block_.clock.acquired = 0;
    block_.clock.releases.clear();
    for (std::size_t at = 0; at < block_.shared.size(); ++at) {
      const Region& region = block_.shared[at];
      std::memset(region.data(), 0xFF, region.size());
      std::memset(region.written(), kernel_.shared_variables[at].may_be_read_unwritten ? 0xFF : 0, region.size());
    }
    std::ranges::fill(block_.local, std::byte{0xFF});  // NaN, where a kernel reads what it has not written.
    for (Warp& warp : block_.warps) {
      const std::uint64_t lanes = std::min<std::uint64_t>(grid_.launch.block_size() - warp.first_thread, warp_size);
      warp.live = all_lanes >> (warp_size - lanes);
      warp.paths.assign(1, {0, warp.live});
      warp.path_length = 0;
      warp.clock.start(block_.clock, number, warp.first_thread / warp_size);
      for (const SpecialRegister& special : kernel_.special_registers) {
        special.value(warp, *reinterpret_cast<Lanes<std::uint32_t>*>(warp.registers + special.operand.index));
      }
    }
  }

  /// Runs until the block ends, or one of its warps has polled memory. Returns whether it has more to do.
  bool run() {
    for (;; pass_barrier(block_)) {
      bool has_polled = false;
      bool is_live = false;
      for (Warp& warp : block_.warps) {
        has_polled = run_warp(warp) || has_polled;
        is_live = is_live || warp.live != 0;
        grid_.counts.longest_path = std::max(grid_.counts.longest_path, warp.path_length);
      }
      if (has_polled || !is_live) return is_live;
    }
  }

 private:
  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
  };

  Grid& grid_;
  const Kernel& kernel_;
  std::unique_ptr<CacheLine[]> registers_;
  Block block_;
};

void run_until_done(Grid& grid, std::deque<BlockSlot>& resident) {
  constexpr int max_idle_rounds = 1 << 20;
  for (int idle_rounds = 0; idle_rounds < max_idle_rounds; idle_rounds = grid.has_stored ? 0 : idle_rounds + 1) {
    grid.has_stored = false;
    bool is_running = false;
    for (BlockSlot& slot : resident) is_running = slot.run() || is_running;
    if (!is_running) return;
  }
  fail("deadlock: threads wait for a write that never comes. Only a cooperative launch may wait for a later block");
}

}  // namespace

KernelCounts run_grid(const Launch& launch, GlobalMemory& memory, GridClock& clock) {
  constexpr std::size_t workspace_bytes = 8;
  Grid grid{launch, memory, clock};
  grid.counts.launches = 1;
  clock.start_launch();
  std::deque<BlockSlot> resident;
  if (launch.is_cooperative) {
    grid.workspace = memory.allocate(workspace_bytes);
    std::memset(memory.for_writing(grid.workspace, workspace_bytes), 0, workspace_bytes);
    for (std::uint64_t block = 0; block < launch.block_count(); ++block) resident.emplace_back(grid).start(block);
    run_until_done(grid, resident);
    memory.free(grid.workspace);
  } else {
    BlockSlot& slot = resident.emplace_back(grid);
    for (std::uint64_t block = 0; block < launch.block_count(); ++block) {
      slot.start(block);
      run_until_done(grid, resident);
    }
  }
  return grid.counts;
}

}  // namespace ptx
