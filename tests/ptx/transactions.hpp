#pragma once

// What one warp's access costs the memory system: sectors of global memory, or passes through the shared banks.

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <unordered_set>

#include "tests/ptx/counters.hpp"
#include "tests/ptx/memory.hpp"

namespace ptx {

/// The last sectors that a block has loaded: 32 KB, which is less than its share of a first-level cache.
class RecentSectors {
 public:
  void clear() {
    order_.clear();
    held_.clear();
  }

  /// Says whether the sector had to be fetched.
  bool load(Address sector) {
    constexpr std::size_t capacity = 1024;
    if (!held_.insert(sector).second) return false;
    order_.push_back(sector);
    if (order_.size() > capacity) {
      held_.erase(order_.front());
      order_.pop_front();
    }
    return true;
  }

 private:
  std::deque<Address> order_;
  std::unordered_set<Address> held_;
};

/// The distinct 32-byte sectors that the lanes of one instruction touch, and which bytes of each.
class SectorSet {
 public:
  /// An aligned access lies within one sector.
  void add(Address address, unsigned bytes) {
    const Address sector = address / sector_bytes;
    const auto touched = static_cast<std::uint32_t>(((std::uint64_t{1} << bytes) - 1) << address % sector_bytes);
    int at = count_ - 1;
    if (count_ == 0 || sectors_[at] != sector) at = place_of(sector);
    bytes_[at] |= touched;
  }

  /// `cache` is null unless the access is a load.
  void count_as_global(KernelCounts& counts, RecentSectors* cache) const {
    for (int at = 0; cache != nullptr && at < count_; ++at) counts.fetched_sectors += cache->load(sectors_[at]) ? 1 : 0;
    counts.sectors += count_;
    for (int at = 0; at < count_; ++at) counts.sector_bytes_used += std::popcount(bytes_[at]);
  }

  /// There are 32 banks of four bytes, and a pass serves one word of each.
  void count_as_shared(KernelCounts& counts) const {
    if (count_ <= 1) return;
    constexpr int banks = 32;
    constexpr int sector_words = sector_bytes / 4;
    std::array<std::uint8_t, banks> words_in_bank{};
    for (int at = 0; at < count_; ++at) {
      std::uint8_t* const first = &words_in_bank[sectors_[at] * sector_words % banks];
      for (int word = 0; word < sector_words; ++word) first[word] += (bytes_[at] >> 4 * word & 0xF) != 0 ? 1 : 0;
    }
    int words = 0;
    int passes = 0;
    for (const int in_bank : words_in_bank) {
      words += in_bank;
      passes = std::max(passes, in_bank);
    }
    counts.bank_conflicts += passes - (words + banks - 1) / banks;
  }

 private:
  static constexpr int sector_bytes = 32;

  int place_of(Address sector) {
    // Most accesses are in rising order, and need no search.
    if (sector <= greatest_) {
      const auto place = std::find(sectors_.begin(), sectors_.begin() + count_, sector) - sectors_.begin();
      if (place < count_) return static_cast<int>(place);
    }
    greatest_ = std::max(greatest_, sector);
    sectors_[count_] = sector;
    bytes_[count_] = 0;
    return count_++;
  }

  Lanes<Address> sectors_;
  Lanes<std::uint32_t> bytes_;
  int count_ = 0;
  Address greatest_ = 0;
};

}  // namespace ptx
