#include "host/core/memory/machine_limits.hpp"

#include <omp.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <limits>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "incerta/communicator.hpp"
#include "incerta/context.hpp"

namespace incerta {
namespace {

namespace fs = std::filesystem;

// A cgroup's CPU quota, in cores. An unlimited one is written "max" in version 2 and -1 in version 1.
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

bool lists(const std::string& list, const std::string& word) {
  return ("," + list + ",").find("," + word + ",") != std::string::npos;
}

// mountinfo writes a space as \040.
fs::path unescaped(std::string path) {
  for (std::size_t at = path.find('\\'); at != std::string::npos; at = path.find('\\', at + 1))
    path.replace(at, 4, 1, static_cast<char>(std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8)));
  return path;
}

// Adds a cgroup and its ancestors, as far up as each mount of its hierarchy shows them. `controller` is empty for
// version 2.
void add_mounted(const fs::path& root, const std::string& controller, const fs::path& group,
                 std::vector<fs::path>& groups) {
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream stream(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(stream), {});
    if (fields.size() < 10 || fields.end()[-3] != (controller.empty() ? "cgroup2" : "cgroup")) continue;
    if (!controller.empty() && !lists(fields.back(), controller)) continue;
    fs::path below = group.lexically_relative(unescaped(fields[3]));
    if (below.string().starts_with("..")) continue;
    if (below == ".") below.clear();
    for (;; below = below.parent_path()) {
      groups.push_back(root / unescaped(fields[4]).relative_path() / below);
      if (below.empty()) break;
    }
  }
}

// This process's cgroups and their ancestors, since a limit on any binds.
std::vector<fs::path> cgroups_of(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> groups;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    if (controllers.empty() || lists(controllers, controller))
      add_mounted(root, controllers.empty() ? "" : controller, path, groups);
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
  const auto limit = [&](const char* file) { return number_in(group / file).value_or(unlimited); };
  // Past memory.high the kernel throttles a process nearly to a halt. Version 1 reports the limit of parents that a
  // container cannot see.
  const double inherited = number_in(group / "memory.stat", "hierarchical_memory_limit").value_or(unlimited);
  return std::min(std::min(limit("memory.max"), limit("memory.high")) - stat("anon") - stat("shmem"),
                  std::min(limit("memory.limit_in_bytes"), inherited) - stat("total_rss") - stat("total_shmem"));
}

// What is left of a resource limit, whose use /proc/self/status gives under `key`.
double left_of(int resource, std::string_view key) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return unlimited;
  return static_cast<double>(limit.rlim_cur) - kibibyte * number_in("/proc/self/status", key).value_or(0);
}

double addresses_left() { return std::min(left_of(RLIMIT_AS, "VmSize:"), left_of(RLIMIT_DATA, "VmData:")); }

std::string spelled_bytes(double bytes) {
  std::ostringstream text;
  text.precision(bytes < 1e9 ? 0 : 1);
  text << std::fixed << (bytes < 1e9 ? std::max(1.0, bytes / 1e6) : bytes / 1e9) << (bytes < 1e9 ? " MB" : " GB");
  return text.str();
}

}  // namespace

std::vector<CoreQuota> core_quotas(const fs::path& root) {
  std::vector<CoreQuota> quotas;
  for (const fs::path& group : cgroups_of(root, "cpu")) {
    struct stat status {};
    const auto cores = quota_in(group);
    if (cores && stat(group.c_str(), &status) == 0 && std::ranges::count(quotas, status.st_ino, &CoreQuota::group) == 0)
      quotas.push_back({status.st_ino, *cores});
  }
  return quotas;
}

std::optional<int> cgroup_core_limit(const fs::path& root) {
  const std::vector<CoreQuota> quotas = core_quotas(root);
  return quotas.empty() ? std::nullopt : std::optional(std::ranges::min(quotas, {}, &CoreQuota::cores).cores);
}

int share_of_quotas(const std::vector<CoreQuota>& own, const std::vector<CoreQuota>& all) {
  Index share = INT32_MAX;
  for (const CoreQuota& quota : own)
    share = std::min(share, quota.cores / std::max<Index>(1, std::ranges::count(all, quota.group, &CoreQuota::group)));
  return static_cast<int>(std::max<Index>(1, share));
}

int share_of_cores(int processes, const std::function<void(const void* own, int bytes, void* all)>& gather) {
  constexpr int most_quotas = 16;
  const std::vector<CoreQuota> own = core_quotas();
  std::vector<CoreQuota> padded = own;
  padded.resize(most_quotas);
  std::vector<CoreQuota> all(padded.size() * processes);
  gather(padded.data(), most_quotas * sizeof(CoreQuota), all.data());
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / processes, 1, share_of_quotas(own, all));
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

bool has_host_memory(double bytes) {
  constexpr double least_checked_bytes = 64e6;  // Reading the limits takes as long as a small call.
  return bytes < least_checked_bytes || bytes <= available_host_memory();
}

void require_host_memory(std::string_view what, double bytes) {
  if (has_host_memory(bytes)) return;
  throw Error(ErrorCode::out_of_memory,
              needs_memory(what, bytes) + ", but " + spelled_bytes(available_host_memory()) + " is free");
}

}  // namespace incerta
