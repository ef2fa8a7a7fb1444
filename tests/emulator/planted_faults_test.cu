// Each case runs twice: corrected, when it must give ones, and with its fault planted, when it must be caught.

#include <gtest/gtest.h>

#include <algorithm>

#include "incerta/array.hpp"
#include "incerta/launch.cuh"

namespace incerta {
namespace {

constexpr unsigned threads = 64;
using Kernel = void (*)(bool planted, const float* ones, float* out);

__global__ void read_after_write(bool planted, const float* ones, float* out) {
  __shared__ float staged[threads];
  staged[threadIdx.x] = ones[threadIdx.x];
  if (!planted) __syncthreads();
  out[threadIdx.x] = fmaxf(1, staged[threads - 1 - threadIdx.x]);
}

__global__ void write_after_read(bool planted, const float* ones, float* out) {
  __shared__ float staged[threads];
  staged[threadIdx.x] = ones[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = staged[threads - 1 - threadIdx.x];
  if (!planted) __syncthreads();
  staged[threadIdx.x] = 1;
}

__global__ void neighbour_in_warp(bool planted, const float* ones, float* out) {
  auto* staged = dynamic_shared<float>();
  staged[threadIdx.x] = ones[threadIdx.x];
  if (planted) {
    __shfl_xor_sync(~0U, 0, 1);
  } else {
    __syncwarp();
  }
  out[threadIdx.x] = staged[threadIdx.x ^ 1];
}

__global__ void shared_counter(bool planted, const float* /*ones*/, float* out) {
  __shared__ unsigned count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  if (planted) {
    ++count;
  } else {
    atomicAdd(&count, 1U);
  }
  __syncthreads();
  out[threadIdx.x] = count == threads ? 1 : 0;
}

__global__ void past_global(bool planted, const float* ones, float* out) {
  out[threadIdx.x] = fmaxf(1, ones[threadIdx.x + (planted ? 1 : 0)]);
}

__global__ void past_shared(bool planted, const float* ones, float* out) {
  __shared__ float staged[threads];
  volatile float* volatile hidden_from_ubsan = staged;
  hidden_from_ubsan[threadIdx.x + (planted ? 1 : 0)] = 1;
  out[threadIdx.x] = ones[threadIdx.x];
}

__global__ void past_dynamic_shared(bool planted, const float* ones, float* out) {
  dynamic_shared<float>()[threadIdx.x + (planted ? 1 : 0)] = 1;
  out[threadIdx.x] = ones[threadIdx.x];
}

__global__ void misaligned_load(bool planted, const float* ones, float* out) {
  const float4 four = *reinterpret_cast<const float4*>(ones + (planted ? 1 : 0));
  out[threadIdx.x] = four.x * four.w;
}

__global__ void shuffle_after_exit(bool planted, const float* ones, float* out) {
  out[threadIdx.x] = 1;
  if (planted && threadIdx.x == threads - 1) return;
  out[threadIdx.x] = __shfl_xor_sync(~0U, ones[threadIdx.x], 1);
}

__global__ void shuffle_in_branch(bool planted, const float* ones, float* out) {
  float value = ones[threadIdx.x];
  if (threadIdx.x % 32 < 16) value = __shfl_xor_sync(planted ? ~0U : 0xFFFFU, value, 1);
  __syncthreads();
  out[threadIdx.x] = value;
}

__global__ void barrier_in_branch(bool planted, const float* ones, float* out) {
  if (!planted || threadIdx.x < 40) __syncthreads();
  out[threadIdx.x] = ones[threadIdx.x];
}

__global__ void unwritten_shared(bool planted, const float* ones, float* out) {
  __shared__ float sums[threads];
  if (!planted) sums[threadIdx.x] = 0;
  sums[threadIdx.x] += ones[threadIdx.x];
  out[threadIdx.x] = sums[threadIdx.x];
}

__global__ void unwritten_global(bool planted, const float* ones, float* out) {
  out[threadIdx.x] = ones[threadIdx.x] + (planted ? out[threadIdx.x] : 0);
}

__global__ void unwritten_under_max(bool planted, const float* ones, float* out) {
  out[threadIdx.x] = fmaxf(ones[threadIdx.x], planted ? out[threadIdx.x] : 0);
}

class Emulator : public testing::Test {
 protected:
  Emulator() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  bool gives_ones(Kernel kernel, bool planted, const float* input = nullptr) {
    const Array<float> out(ctx, {threads});
    launch(nullptr, {1, threads, threads * sizeof(float)}, kernel, planted, input != nullptr ? input : ones.data,
           out.data);
    return std::ranges::all_of(download(ctx, out), [](float value) { return value == 1; });
  }

  // NOLINTNEXTLINE(readability-function-cognitive-complexity): the macro's.
  void expect_caught(Kernel kernel, const char* message) {
    EXPECT_TRUE(gives_ones(kernel, false));
    EXPECT_DEATH(gives_ones(kernel, true), message);
  }

  std::vector<float> host_ones = std::vector<float>(threads, 1);
  Context ctx = Context::cuda();
  Array<float> ones = upload(ctx, view(host_ones));
};

#ifdef __SANITIZE_THREAD__
TEST_F(Emulator, CatchesAReadBeforeTheBarrier) { expect_caught(read_after_write, "data race"); }
TEST_F(Emulator, CatchesAWriteBeforeTheBarrier) { expect_caught(write_after_read, "data race"); }
TEST_F(Emulator, CatchesAShuffleUsedAsABarrier) { expect_caught(neighbour_in_warp, "data race"); }
TEST_F(Emulator, CatchesAnUpdateThatIsNotAtomic) { expect_caught(shared_counter, "data race"); }
#else
TEST_F(Emulator, CatchesAReadPastAnAllocation) { expect_caught(past_global, "AddressSanitizer"); }
TEST_F(Emulator, CatchesAWritePastSharedMemory) { expect_caught(past_shared, "AddressSanitizer"); }
TEST_F(Emulator, CatchesAWritePastDynamicSharedMemory) { expect_caught(past_dynamic_shared, "AddressSanitizer"); }
TEST_F(Emulator, CatchesAMisalignedVectorLoad) { expect_caught(misaligned_load, "misaligned"); }

TEST_F(Emulator, CatchesAUseAfterFree) {
  const float* freed = upload(ctx, view(host_ones)).data;
  EXPECT_DEATH(gives_ones(past_global, false, freed), "AddressSanitizer");
}
#endif

TEST_F(Emulator, RaisesNoAlarmOnCorrectKernels) {
  for (const Kernel kernel : {read_after_write, write_after_read, neighbour_in_warp, shared_counter, past_global,
                              past_shared, past_dynamic_shared, misaligned_load}) {
    EXPECT_TRUE(gives_ones(kernel, false));
  }
}

TEST_F(Emulator, CatchesAShuffleWithAnExitedLane) { expect_caught(shuffle_after_exit, "has exited"); }
TEST_F(Emulator, CatchesADivergentShuffle) { expect_caught(shuffle_in_branch, "never reach a warp operation"); }
TEST_F(Emulator, CatchesADivergentBarrier) { expect_caught(barrier_in_branch, "never reach a __syncthreads"); }
TEST_F(Emulator, CatchesAHostPointerInAKernel) {
  EXPECT_DEATH(gives_ones(past_global, false, host_ones.data()), "host pointer");
}
TEST_F(Emulator, CatchesTheHostTouchingDeviceMemory) {
  EXPECT_DEATH(*static_cast<volatile float*>(ones.data) = 2, "SEGV");
}

TEST_F(Emulator, SpoilsMemoryThatWasNeverWritten) {
  for (const Kernel kernel : {unwritten_shared, unwritten_global}) {
    EXPECT_TRUE(gives_ones(kernel, false));
    EXPECT_FALSE(gives_ones(kernel, true));
  }
  // fmaxf swallows NaN, which is why the two sanitizer builds fill with different bytes.
  EXPECT_EQ(gives_ones(unwritten_under_max, true), emulator::fill_byte() == 0xFF);
}

TEST_F(Emulator, EnforcesTheHardwaresLimits) {
  for (const Grid& grid : {Grid{0, 32}, Grid{1, 1025}, Grid{dim3(1, 65'536), 32}, Grid{1, 32, 48 * 1024 + 1}}) {
    EXPECT_THROW(launch(nullptr, grid, past_global, false, ones.data, ones.data), Error);
  }
}

}  // namespace
}  // namespace incerta
