#include "host/core/machine_limits.hpp"

#include <omp.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "incerta/context.hpp"

namespace incerta {
namespace {

namespace fs = std::filesystem;

// No limit is written "max" in version 2 and -1 in version 1.
std::optional<int> quota_in(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

// This process's cgroups and their ancestors, since a limit on any binds. In a container only the top may exist.
std::vector<fs::path> cgroups_of(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> groups;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      groups.push_back(root / "sys/fs/cgroup" / controllers / group);
      if (group.empty()) break;
    }
  }
  return groups;
}

// The number after the word `key`, or at the start if that is empty.
std::optional<double> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  double number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr double kibibyte = 1024;

double memory_left_in(const fs::path& group) {
  const auto stat = [&](std::string_view key) { return number_in(group / "memory.stat", key).value_or(0); };
  if (const auto limit = number_in(group / "memory.max")) return *limit - stat("anon") - stat("shmem");
  return number_in(group / "memory.limit_in_bytes").value_or(unlimited) - stat("total_rss") - stat("total_shmem");
}

double addresses_left() {
  rlimit addresses{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  if (addresses.rlim_cur == RLIM_INFINITY) return unlimited;
  return static_cast<double>(addresses.rlim_cur) - kibibyte * number_in("/proc/self/status", "VmSize:").value_or(0);
}

std::string spelled_bytes(double bytes) {
  std::ostringstream text;
  text.precision(bytes < 1e9 ? 0 : 1);
  text << std::fixed << (bytes < 1e9 ? std::max(1.0, bytes / 1e6) : bytes / 1e9) << (bytes < 1e9 ? " MB" : " GB");
  return text.str();
}

}  // namespace

std::optional<int> cgroup_core_limit(const fs::path& root) {
  std::optional<int> limit;
  for (const fs::path& group : cgroups_of(root, "cpu")) {
    if (const auto cores = quota_in(group)) limit = std::min(limit.value_or(*cores), *cores);
  }
  return limit;
}

int threads_within(double addresses, int wanted) {
  constexpr double stack_and_arena = (8 + 64) << 20;
  return static_cast<int>(std::clamp<double>(1 + addresses / 2 / stack_and_arena, 1, wanted));
}

int default_thread_count() {
  const int wanted = omp_get_max_threads();
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return wanted;
  return threads_within(addresses_left(),
                        std::min({wanted, omp_get_num_procs(), cgroup_core_limit().value_or(wanted)}));
}

double memory_left(const fs::path& root) {
  double left = kibibyte * number_in(root / "proc/meminfo", "MemAvailable:").value_or(unlimited);
  for (const fs::path& group : cgroups_of(root, "memory")) left = std::min(left, memory_left_in(group));
  return left;
}

double available_host_memory() { return std::max(0.0, std::min(memory_left(), addresses_left())); }

std::string needs_memory(std::string_view what, double bytes) {
  return std::string(what) + " needs " + spelled_bytes(bytes) + " of memory";
}

void require_host_memory(std::string_view what, double bytes) {
  if (bytes < 64e6) return;  // Asking takes as long as a small call.
  if (const double left = available_host_memory(); bytes > left) {
    throw Error(ErrorCode::out_of_memory, needs_memory(what, bytes) + ", but " + spelled_bytes(left) + " is free");
  }
}

}  // namespace incerta
