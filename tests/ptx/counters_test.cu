// Kernels whose counts can be worked out by hand.

#include "tests/ptx/counters.hpp"
#include "tests/ptx/fixture.cuh"

namespace incerta::test {
namespace {

class Counters : public Interpreted {
 protected:
  template <class... Parameters>
  static ptx::Counts counts_of(const Grid& grid, void (*kernel)(Parameters...),
                               std::type_identity_t<Parameters>... arguments) {
    return ptx::count([&] { launch(nullptr, grid, kernel, arguments...); });
  }

  std::vector<double> many_ones = std::vector<double>(8192, 1);
  Array<double> values{ctx, {4096}};
};

__global__ void write_strided(double* values, unsigned stride) { values[threadIdx.x * stride] = 1; }

__global__ void read_twice(double* values, unsigned count) {
  double sum = 0;
  for (unsigned at = threadIdx.x; at < 2 * count; at += blockDim.x) sum += values[at % count];
  if (sum < 0) values[0] = sum;
}

TEST_F(Counters, ASectorIsFetchedAgainByAnotherBlockOrAfterManyOthers) {
  const Array<double> ones = upload(ctx, view(many_ones));
  EXPECT_EQ(counts_of({1, 32}, read_twice, ones.data, 4096).fetched_bytes(), 4096 * 8);
  EXPECT_EQ(counts_of({3, 32}, read_twice, ones.data, 4096).fetched_bytes(), 3 * 4096 * 8);
  EXPECT_EQ(counts_of({1, 32}, read_twice, ones.data, 8192).fetched_bytes(), 2 * 8192 * 8);
}

TEST_F(Counters, AStrideWastesSectors) {
  const ptx::Counts dense = counts_of({1, 64}, write_strided, values.data, 1);
  EXPECT_EQ(dense.sectors, 16);
  EXPECT_EQ(dense.sector_use(), 1);
  const ptx::Counts strided = counts_of({1, 64}, write_strided, values.data, 5);
  EXPECT_EQ(strided.sectors, 64);
  EXPECT_EQ(strided.sector_use(), 0.25);
}

__global__ void write_shared_strided(unsigned stride) { dynamic_shared<float>()[threadIdx.x * stride] = 1; }

TEST_F(Counters, AnEvenStrideMakesBankConflicts) {
  for (const auto [stride, conflicts] : {std::pair{1U, 0}, {2U, 1}, {3U, 0}, {8U, 7}, {32U, 31}, {33U, 0}}) {
    EXPECT_EQ(counts_of({1, 32, 8192}, write_shared_strided, stride).bank_conflicts, conflicts) << stride;
  }
}

// The first `lanes` of each warp take `before` steps, and then all take `after`.
__global__ void iterate_in_double(double* values, unsigned lanes, int before, int after) {
  double x = 1;
  if (threadIdx.x % 32 < lanes) {
#pragma unroll 1
    for (int step = 0; step < before; ++step) x = fma(x, x, 0.5);
  }
#pragma unroll 1
  for (int step = 0; step < after; ++step) x = fma(x, x, 0.25);
  values[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

TEST_F(Counters, DivergentLanesAreIdleUntilTheyReconverge) {
  const ptx::Counts narrow = counts_of({1, 32}, iterate_in_double, values.data, 8, 1000, 0);
  EXPECT_EQ(narrow.fp64_operations, 8 * 1000);
  EXPECT_NEAR(narrow.active_lanes(), 8, 0.2);
  const ptx::Counts both = counts_of({1, 32}, iterate_in_double, values.data, 8, 1000, 1000);
  EXPECT_EQ(both.fp64_operations, (8 + 32) * 1000);
  EXPECT_NEAR(both.active_lanes(), (8 + 32) / 2.0, 0.2);
}

TEST_F(Counters, TheLongestPathAddsUpOverLaunchesButNotOverWarps) {
  const ptx::Counts one = counts_of({1, 32}, iterate_in_double, values.data, 32, 100, 0);
  EXPECT_EQ(one.longest_path, one.warp_instructions);
  EXPECT_NEAR(one.warp_instructions, 4 * 100, 20);  // Multiply-add, increment, compare and branch.
  const ptx::Counts many = ptx::count([&] {
    for (int i = 0; i < 2; ++i) launch(nullptr, {5, 96}, iterate_in_double, values.data, 32, 100, 0);
  });
  EXPECT_EQ(many.warp_instructions, 2 * 15 * one.warp_instructions);
  EXPECT_EQ(many.longest_path, 2 * one.longest_path);
}

TEST_F(Counters, CallsOfTheRuntimeAreCounted) {
  const ptx::Counts counts = ptx::count([&] {
    const Array<double> more(ctx, {1});
    launch(nullptr, {1, 1}, write_strided, more.data, 1);
    download(ctx, more);
    ctx.check();
  });
  EXPECT_EQ(counts.allocations, 1);
  EXPECT_EQ(counts.launches, 1);
  EXPECT_EQ(counts.waits, 2);
  EXPECT_EQ(counts.by_kernel.size(), 1);
}

}  // namespace
}  // namespace incerta::test
