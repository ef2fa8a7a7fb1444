#include "tests/ptx/races.hpp"

#include <algorithm>

#include "tests/ptx/fault.hpp"

namespace ptx {
namespace {

ThreadId block_of(ThreadId thread) { return thread >> thread_in_block_bits; }

std::string describe(const char* kind, Access access) {
  return concatenate("a ", kind, " by thread ", access.thread() % (1U << thread_in_block_bits), " of block ",
                     block_of(access.thread()));
}

}  // namespace

Time GridClock::tick() {
  if (++now == 0) fail("the race detector's clock has run out after 2^32 synchronisations");
  return now;
}

void GridClock::start_launch() {
  launched = tick();
  releases.clear();
}

void WarpClock::start(BlockClock& block, std::uint64_t block_number, int warp) {
  block_ = &block;
  first_thread_ = ((block_number << thread_in_block_bits) + warp * warp_size) % (1U << thread_id_bits);
}

void WarpClock::synchronize(Mask members) {
  const Time now = block_->grid->tick();
  if (members == all_lanes) {
    whole_warp_synchronized_ = now;
    return;
  }
  Lanes<Time> joined{};
  for_each_lane(members, [&](int member) {
    for (int lane = 0; lane < warp_size; ++lane) joined[lane] = std::max(joined[lane], synchronized_[member][lane]);
  });
  for_each_lane(members, [&](int member) { joined[member] = now; });
  for_each_lane(members, [&](int member) { synchronized_[member] = joined; });
}

void WarpClock::release(Scope scope) {
  const Time now = block_->grid->tick();
  block_->releases.push_back(now);
  if (scope == Scope::grid) block_->grid->releases[block_of(first_thread_)].push_back(now);
}

bool WarpClock::was_released(Access earlier) const {
  const ThreadId block = block_of(earlier.thread());
  const std::vector<Time>& releases =
      block == block_of(first_thread_) ? block_->releases : block_->grid->releases[block];
  const auto release = std::ranges::upper_bound(releases, earlier.time);
  return release != releases.end() && *release <= block_->acquired;
}

void WarpClock::require_synchronized(Access earlier, const char* earlier_kind, Access later,
                                     const char* later_kind) const {
  if ((earlier.bytes() & later.bytes()) == 0 || (earlier.is_strong() && later.is_strong())) return;
  if (earlier.thread() / warp_size == later.thread() / warp_size) {
    const Time pair = synchronized_[later.thread() % warp_size][earlier.thread() % warp_size];
    if (earlier.time < std::max(whole_warp_synchronized_, pair)) return;
  }
  if (was_released(earlier)) return;
  fail("data race between ", describe(earlier_kind, earlier), " and ", describe(later_kind, later));
}

}  // namespace ptx
