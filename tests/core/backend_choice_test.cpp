#include <cmath>

#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

TEST(BackendChoice, AJobTakesAGpuFromItsThresholdIfThereIsOne) {
  const Backend for_large = cuda_devices().empty() ? Backend::cpu : Backend::cuda;
  int kinds = 0;
  for (const BackendThreshold& threshold : backend_thresholds()) {
    SCOPED_TRACE(threshold.name);
    EXPECT_EQ(static_cast<int>(threshold.kind), kinds++);
    EXPECT_EQ(suited_backend({threshold.kind, std::nextafter(threshold.size, 0)}), Backend::cpu);
    EXPECT_EQ(suited_backend({threshold.kind, NAN}), Backend::cpu);
    EXPECT_EQ(suited_backend({threshold.kind, 1e30}), threshold.kind == JobKind::reduction ? Backend::cpu : for_large);
  }
  EXPECT_EQ(kinds, static_cast<int>(JobKind::evolution) + 1);
  EXPECT_THROW(suited_backend({static_cast<JobKind>(kinds), 1}), Error);
}

}  // namespace
}  // namespace incerta::test
