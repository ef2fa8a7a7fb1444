#include "host/core/thread_count.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>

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

}  // namespace

std::optional<int> cgroup_core_limit(const fs::path& root) {
  std::optional<int> limit;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A limit on any ancestor binds. In a container only the top of this walk may exist.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const auto cores = quota_in(root / "sys/fs/cgroup" / controllers / group)) {
        limit = std::min(limit.value_or(*cores), *cores);
      }
      if (group.empty()) break;
    }
  }
  return limit;
}

int default_thread_count() {
  const int wanted = omp_get_max_threads();
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return wanted;
  return std::min({wanted, omp_get_num_procs(), cgroup_core_limit().value_or(wanted)});
}

}  // namespace incerta
