#pragma once

// Finds data races by happens-before, as in FastTrack (Flanagan and Freund, 2009), whatever order the threads ran in.
// One logical clock ticks at each synchronisation, and each word of memory remembers two writes and two reads.
// Whatever it reports is a race. It can miss one among single bytes of a word or many readers, or where fences are
// used.

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "tests/ptx/kernel.hpp"

namespace ptx {

using Time = std::uint32_t;

/// A thread's number within its block, under as much of the block's number as fits.
using ThreadId = std::uint32_t;
inline constexpr int thread_in_block_bits = 10;
inline constexpr int thread_id_bits = 27;

/// Packed into eight bytes, since each word of memory keeps four.
struct Access {
  static constexpr std::uint32_t strong_bit = 1U << thread_id_bits;
  static constexpr int bytes_shift = thread_id_bits + 1;

  Time time;
  /// From the top: the bytes of the word that it touched, whether it is strong, and its thread.
  std::uint32_t packed;

  [[nodiscard]] ThreadId thread() const { return packed & (strong_bit - 1); }
  [[nodiscard]] bool is_strong() const { return (packed & strong_bit) != 0; }
  [[nodiscard]] unsigned bytes() const { return packed >> bytes_shift; }
  [[nodiscard]] Access by_lane(int lane) const { return {time, packed + lane}; }
  [[nodiscard]] Access of_bytes(unsigned bytes) const {
    return {time, packed % (1U << bytes_shift) | bytes << bytes_shift};
  }
};

struct AccessHistory {
  Access write;
  /// The write before that one, if that was of only part of the word.
  Access other_write;
  Access read;
  /// Of the reads before that one, the one that a barrier is least likely to order.
  Access other_read;
};

struct GridClock {
  Time now = 0;
  Time launched = 0;
  /// When each block executed a fence or a release for the whole grid.
  std::unordered_map<ThreadId, std::vector<Time>> releases;

  Time tick();
  void start_launch();
};

struct BlockClock {
  GridClock* grid = nullptr;
  Time last_barrier = 0;
  /// The latest volatile or atomic write that the block has seen. What was released before it is visible.
  Time acquired = 0;
  /// When the block executed a fence or a release of any scope.
  std::vector<Time> releases{};
};

class WarpClock {
 public:
  void start(BlockClock& block, std::uint64_t block_number, int warp);
  /// `__syncwarp` among these lanes.
  void synchronize(Mask members);
  void release(Scope scope);

  [[nodiscard]] Access access_by_first_lane(bool is_strong) const {
    return Access{block_->grid->now, first_thread_ | (is_strong ? Access::strong_bit : 0)}.of_bytes(0xF);
  }
  /// Any access before this time is ordered before all of the warp's.
  [[nodiscard]] Time horizon(Space space) const {
    return space == Space::shared ? block_->last_barrier : block_->grid->launched;
  }

  /// Both fail on a race, and otherwise record the access.
  void read(AccessHistory& word, Access access, Time horizon) const {
    require_after_writes(word, access, "read", horizon);
    if (word.read.time >= horizon && word.read.thread() != access.thread()) keep_farther_read(word, access, horizon);
    word.read = access;
  }
  void write(AccessHistory& word, Access access, Time horizon) const {
    require_after_writes(word, access, "write", horizon);
    if (word.read.time >= horizon) require_ordered(word.read, "read", access, "write");
    if (word.other_read.time >= horizon) require_ordered(word.other_read, "read", access, "write");
    if ((word.write.bytes() & ~access.bytes()) != 0) word.other_write = word.write;
    word.write = access;
  }

  /// A strong read takes part in what the write that it sees has released.
  void acquire(const AccessHistory& word) const {
    if (word.write.is_strong()) block_->acquired = std::max(block_->acquired, word.write.time);
  }

 private:
  [[nodiscard]] bool precedes_barrier(Access earlier) const {
    return (earlier.thread() ^ first_thread_) >> thread_in_block_bits == 0 && earlier.time < block_->last_barrier;
  }

  // The more high bits of two threads' numbers differ, the wider the barrier that orders them.
  void keep_farther_read(AccessHistory& word, Access access, Time horizon) const {
    if (precedes_barrier(word.read)) return;
    const bool is_stale = word.other_read.time < horizon || precedes_barrier(word.other_read);
    if (is_stale || (word.read.thread() ^ access.thread()) >= (word.other_read.thread() ^ access.thread())) {
      word.other_read = word.read;
    }
  }

  void require_after_writes(const AccessHistory& word, Access access, const char* kind, Time horizon) const {
    if (word.write.time < horizon) return;
    require_ordered(word.write, "write", access, kind);
    if (word.other_write.time >= horizon) require_ordered(word.other_write, "write", access, kind);
  }

  void require_ordered(Access earlier, const char* earlier_kind, Access later, const char* later_kind) const {
    if (earlier.thread() == later.thread() || precedes_barrier(earlier)) return;
    require_synchronized(earlier, earlier_kind, later, later_kind);
  }
  void require_synchronized(Access earlier, const char* earlier_kind, Access later, const char* later_kind) const;
  [[nodiscard]] bool was_released(Access earlier) const;

  BlockClock* block_ = nullptr;
  ThreadId first_thread_ = 0;
  Time whole_warp_synchronized_ = 0;
  /// Vector clocks: lane i is ordered after what lane j did before [i][j].
  Lanes<Lanes<Time>> synchronized_{};
};

}  // namespace ptx
