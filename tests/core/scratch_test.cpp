#include "kernels/core/scratch.hpp"

#include <gtest/gtest.h>

#include "tests/support/watched_allocator.hpp"

namespace incerta::test {
namespace {

// Each step of the loop takes a large buffer after a different number of small ones.
TEST(ScratchMemory, ALoopWithinACallReusesWhatItsStepsTook) {
  const auto allocator = std::make_shared<WatchedAllocator>(Context::cpu());
  Scratch scratch(allocator, Scratch::Growth::replace_block);
  const Scratch::Frame call(scratch);
  for (int round = 0; round < 5; ++round) {
    for (int small = 0; small < 4; ++small) {
      Scratch::Frame step(scratch);
      for (int i = 0; i < small; ++i) step.take<char>(100);
      step.take<char>(1'000'000);
    }
    EXPECT_EQ(allocator->live, 4);
    if (round == 0) allocator->fail_from = allocator->allocations;
  }
}

}  // namespace
}  // namespace incerta::test
