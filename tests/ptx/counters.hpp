#pragma once

// What the interpreter counts. They are counts of PTX, which ptxas would still optimise, and say nothing of time.

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace ptx {

/// The work of one kernel's launches, or of all.
struct KernelCounts {
  std::int64_t launches = 0;
  std::int64_t warp_instructions = 0;
  /// Instructions, counted once for each lane that was active.
  std::int64_t lane_instructions = 0;
  /// Arithmetic, comparisons and conversions on doubles, once for each active lane.
  std::int64_t fp64_operations = 0;
  /// The 32-byte sectors of global memory that each warp instruction touched, and the bytes of them that it wanted.
  std::int64_t sectors = 0;
  std::int64_t sector_bytes_used = 0;
  /// The sectors that were loaded, but for those among the last 32 KB that the same block had loaded.
  std::int64_t fetched_sectors = 0;
  /// The passes through shared memory beyond the fewest that the same bytes need.
  std::int64_t bank_conflicts = 0;
  /// The warp instructions that must follow one another, with unlimited multiprocessors.
  std::int64_t longest_path = 0;

  KernelCounts& operator+=(const KernelCounts& other);
  [[nodiscard]] double active_lanes() const;
  /// From 0 to 1.
  [[nodiscard]] double sector_use() const;
  [[nodiscard]] std::int64_t sector_bytes() const { return 32 * sectors; }
  [[nodiscard]] std::int64_t fetched_bytes() const { return 32 * fetched_sectors; }
};

struct Counts : KernelCounts {
  /// Waits for a stream.
  std::int64_t waits = 0;
  /// Of device memory and of pinned host memory.
  std::int64_t allocations = 0;
  std::int64_t default_stream_calls = 0;
  /// That of the PTX which ran last: 90 for sm_90.
  int architecture = 0;
  /// cuBLAS's products count as launches, and add nothing else.
  std::map<std::string, KernelCounts> by_kernel;

  void add(const std::string& kernel, const KernelCounts& counts);
};

/// What all threads ask of the device while `work` runs.
Counts count(const std::function<void()>& work);

}  // namespace ptx
