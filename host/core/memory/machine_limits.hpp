#pragma once

// The cores and the memory that this process may use. In each function `root` holds proc/ and sys/.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace incerta {

struct CoreQuota {
  /// The cgroup's inode, which is the same in every container that sees it.
  std::uint64_t group = 0;
  int cores = 0;
};

/// The CPU quota of each of this process's cgroups that has one.
std::vector<CoreQuota> core_quotas(const std::filesystem::path& root = "/");
/// The cores that a process with its `own` quotas gets, if each is shared evenly by `all` who list it.
int share_of_quotas(const std::vector<CoreQuota>& own, const std::vector<CoreQuota>& all);

/// The cores, rounded up, that the tightest of this process's cgroups (version 1 or 2) allows.
std::optional<int> cgroup_core_limit(const std::filesystem::path& root = "/");

/// As many of `wanted` threads as leave half of this much address space. OpenMP ends the process if one cannot start.
int threads_within(double addresses, int wanted);

int default_thread_count();

/// The bytes that the machine and the tightest cgroup have left, counting file cache as free.
double memory_left(const std::filesystem::path& root = "/");

/// Whether this many bytes are left.
bool has_host_memory(double bytes);

/// Throws `out_of_memory` if `what` needs more than is left. Linux would grant the memory, and kill the process later.
void require_host_memory(std::string_view what, double bytes);

/// "`what` needs 1.5 GB of memory".
std::string needs_memory(std::string_view what, double bytes);

}  // namespace incerta
