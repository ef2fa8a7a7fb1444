#pragma once

#include <filesystem>
#include <optional>

namespace incerta {

/// The cores, rounded up, that the tightest of this process's cgroups (version 1 or 2) allows.
/// `root` holds proc/ and sys/.
std::optional<int> cgroup_core_limit(const std::filesystem::path& root = "/");

int default_thread_count();

}  // namespace incerta
