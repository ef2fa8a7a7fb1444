#include "host/core/memory/machine_limits.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>

namespace incerta {
namespace {

namespace fs = std::filesystem;

class Cgroups : public testing::Test {
 protected:
  Cgroups() {
    write("proc/self/mountinfo",
          "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
          "31 30 0:27 /docker/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
          "32 30 0:28 / /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
  }
  ~Cgroups() override { fs::remove_all(root); }

  void write(const char* path, const char* text) const {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }

  fs::path root = fs::temp_directory_path() / ("incerta-cgroups-" + std::to_string(getpid()));
};

TEST_F(Cgroups, TheTightestAncestorBindsInVersionTwo) {
  EXPECT_EQ(cgroup_core_limit(root), std::nullopt);
  write("proc/self/cgroup", "0::/pod/job\n");
  write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_core_limit(root), std::nullopt);
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_core_limit(root), 3);
}

TEST_F(Cgroups, AContainerSeesItsVersionOneQuotaAtTheTop) {
  write("proc/self/cgroup", "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_core_limit(root), std::nullopt);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cgroup_core_limit(root), 1);
}

TEST_F(Cgroups, MemoryLeftIsTheLeastOfTheMachineAndEachGroup) {
  write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 8 kB\n");
  write("proc/self/cgroup", "0::/job\n3:memory:/old\n");
  write("sys/fs/cgroup/job/memory.max", "max\n");
  EXPECT_EQ(memory_left(root), 8192);
  write("sys/fs/cgroup/memory.max", "5000\n");
  write("sys/fs/cgroup/memory.stat", "anon 1000\nfile 3900\nshmem 200\n");
  EXPECT_EQ(memory_left(root), 3800);
  write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "3000\n");
  write("sys/fs/cgroup/memory/old/memory.stat", "rss 1\ntotal_rss 500\n");
  EXPECT_EQ(memory_left(root), 2500);
}

TEST_F(Cgroups, LimitsComeFromTheRealMountAndFromParentsOutOfSight) {
  write("proc/self/mountinfo",
        "30 23 0:26 /pod /mnt/my\\040groups rw - cgroup2 none rw\n31 23 0:27 /old /v1 rw - cgroup none rw,memory\n");
  write("proc/self/cgroup", "0::/pod/job\n3:memory:/old\n");
  write("sys/fs/cgroup/pod/job/memory.max", "1\n");
  write("mnt/my groups/job/memory.high", "7000\n");
  EXPECT_EQ(memory_left(root), 7000);
  write("v1/memory.stat", "hierarchical_memory_limit 6000\n");
  EXPECT_EQ(memory_left(root), 6000);
}

TEST(CoreQuotas, AreSharedByThoseWhoHaveThem) {
  const CoreQuota pod{.group = 1, .cores = 12};
  const CoreQuota job{.group = 2, .cores = 8};
  EXPECT_EQ(share_of_quotas({job}, {job, {.group = 3, .cores = 8}}), 8);
  EXPECT_EQ(share_of_quotas({job, pod}, {job, pod, pod, pod}), 4);
  EXPECT_EQ(share_of_quotas({job}, std::vector(9, job)), 1);
}

TEST(AddressSpace, ThreadsLeaveHalfOfIt) {
  EXPECT_EQ(threads_within(HUGE_VAL, 64), 64);
  EXPECT_EQ(threads_within(1 << 30, 64), 8);
  EXPECT_EQ(threads_within(1 << 20, 64), 1);
  EXPECT_EQ(threads_within(-1e9, 64), 1);
}

}  // namespace
}  // namespace incerta
