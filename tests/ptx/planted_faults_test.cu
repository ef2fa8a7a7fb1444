// Each case runs twice: corrected, when it must give ones, and with its fault planted, when it must be caught.

#include <cooperative_groups.h>

#include <algorithm>
#include <csignal>

#include "tests/ptx/fixture.cuh"

namespace incerta::test {
namespace {

constexpr unsigned threads = 64;
using FaultyKernel = void (*)(bool planted, const float* ones, float* out);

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
  __syncthreads();
  out[threadIdx.x] *= staged[threadIdx.x ^ 1];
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
  staged[threadIdx.x + (planted ? 1 : 0)] = ones[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = staged[threads - 1 - threadIdx.x];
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

// Each half of a warp synchronises with itself alone.
__global__ void neighbour_in_other_half(bool planted, const float* ones, float* out) {
  auto* staged = dynamic_shared<float>();
  staged[threadIdx.x] = ones[threadIdx.x];
  __syncwarp(threadIdx.x % 32 < 16 ? 0xFFFFU : 0xFFFF0000U);
  out[threadIdx.x] = staged[threadIdx.x ^ (planted ? 16 : 1)];
}

// The writer was the last to read, and the reader before it is in its own warp.
__global__ void write_after_many_reads(bool planted, const float* ones, float* out) {
  __shared__ float value;
  if (threadIdx.x == 0) value = ones[0];
  __syncthreads();
  out[threadIdx.x] = value;
  __syncwarp();
  if (!planted) __syncthreads();
  if (threadIdx.x == threads - 1) value = ones[1];
  __syncthreads();
  out[threadIdx.x] *= value;
}

__global__ void neighbouring_bytes(bool planted, const float* /*ones*/, float* out) {
  auto* flags = dynamic_shared<unsigned char>();
  flags[planted ? threadIdx.x / 2 : threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = flags[threadIdx.x / 2];
}

__global__ void neighbouring_halves(bool planted, const float* /*ones*/, float* out) {
  auto* halves = dynamic_shared<unsigned short>();
  halves[threadIdx.x] = 1;
  if (!planted) __syncwarp();
  out[threadIdx.x] = halves[threadIdx.x & ~1U];
}

__global__ void flag_within_block(bool planted, const float* ones, float* out) {
  __shared__ volatile int is_ready;
  if (threadIdx.x == 0) is_ready = 0;
  __syncthreads();
  if (threadIdx.x == 32) {
    out[32] = ones[0];
    if (!planted) __threadfence_block();
    is_ready = 1;
  } else if (threadIdx.x == 0) {
    while (is_ready == 0) {
    }
    __threadfence_block();
    out[0] = out[32];
  } else {
    out[threadIdx.x] = 1;
  }
}

__global__ void cached_load_of_own_write(bool planted, const float* ones, float* out) {
  out[threadIdx.x] = 1;
  __syncthreads();
  const float seen = __ldg(planted ? &out[0] : &ones[0]);
  __syncthreads();
  out[threadIdx.x] = seen;
}

__global__ void blocks_write_alike(bool planted, const float* ones, float* out) {
  if (planted || threadIdx.x % 2 == blockIdx.x) out[threadIdx.x] = ones[threadIdx.x];
}

__global__ void read_across_blocks(bool planted, const float* ones, float* out) {
  if (blockIdx.x == 0 && threadIdx.x == 0) out[0] = ones[0];
  if (!planted) cooperative_groups::this_grid().sync();
  if (blockIdx.x == 1 && threadIdx.x > 0) out[threadIdx.x] = out[0];
}

// The race is between the second and the third barrier.
__global__ void overwrite_across_blocks(bool planted, const float* ones, float* out) {
  const auto grid = cooperative_groups::this_grid();
  if (blockIdx.x == 0) out[threadIdx.x] = ones[threadIdx.x];
  grid.sync();
  grid.sync();
  const float seen = out[threadIdx.x];
  if (!planted) grid.sync();
  if (blockIdx.x == 1) out[threadIdx.x] = seen * seen;
  grid.sync();
}

__device__ unsigned finished_blocks;

__global__ void last_block_reads(bool planted, const float* ones, float* out) {
  if (threadIdx.x > 0) {
    if (threadIdx.x >= gridDim.x && blockIdx.x == 0) out[threadIdx.x] = 1;
    return;
  }
  out[blockIdx.x] = ones[0];
  if (planted) {
    __threadfence_block();
  } else {
    __threadfence();
  }
  if (atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1) out[0] = out[0] * out[1];
}

__global__ void waits_for_later_block(bool planted, const float* /*ones*/, float* out) {
  if (blockIdx.x == 0) out[threadIdx.x] = 1;
  if (threadIdx.x > 0) return;
  if (blockIdx.x == (planted ? 1 : 0)) {
    atomicExch(&finished_blocks, 1);
  } else {
    while (atomicExch(&finished_blocks, 0) == 0) {
    }
  }
}

__global__ void past_local(bool planted, const float* ones, float* out) {
  float own[8];
  for (int i = 0; i < 8; ++i) own[i] = ones[i];
  out[threadIdx.x] = own[threadIdx.x % 8 + (planted ? 1 : 0)];
}

__global__ void traps(bool planted, const float* ones, float* out) {
  if (planted) __trap();
  out[threadIdx.x] = ones[threadIdx.x];
}

__global__ void reads_the_clock(bool /*planted*/, const float* /*ones*/, float* out) { *out = clock64(); }
__global__ void adds_floats_atomically(bool planted, const float* /*ones*/, float* out) {
  if (planted) atomicAdd(out, 1.0F);
}
__global__ void adds_with_saturation(bool /*planted*/, const float* ones, float* out) {
  int sum = 0;
  asm("add.sat.s32 %0, %1, %1;" : "=r"(sum) : "r"(__float_as_int(*ones)));
  *out = __int_as_float(sum);
}

__global__ void __launch_bounds__(threads) bounded(bool /*planted*/, const float* /*ones*/, float* /*out*/) {}

class PlantedFaults : public Interpreted {
 protected:
  enum class Blocks { one, two, two_at_once };

  bool gives_ones(FaultyKernel kernel, bool planted, Blocks blocks = Blocks::one, const float* input = nullptr) {
    const Array<float> out(ctx, {threads});
    const Grid grid{.blocks = blocks == Blocks::one ? 1U : 2U,
                    .threads = threads,
                    .shared_bytes = threads * sizeof(float),
                    .is_cooperative = blocks == Blocks::two_at_once};
    launch(nullptr, grid, kernel, planted, input != nullptr ? input : ones.data, out.data);
    return std::ranges::all_of(download(ctx, out), [](float value) { return value == 1; });
  }

  void expect_caught(FaultyKernel kernel, const char* message, Blocks blocks = Blocks::one) {
    EXPECT_TRUE(gives_ones(kernel, false, blocks));
    expect_fault([&] { gives_ones(kernel, true, blocks); }, message);
  }

  std::vector<float> host_ones = std::vector<float>(threads, 1);
  Array<float> ones = upload(ctx, view(host_ones));
};

TEST_F(PlantedFaults, AReadBeforeTheBarrier) { expect_caught(read_after_write, "unwritten|data race"); }
TEST_F(PlantedFaults, AWriteBeforeTheBarrier) { expect_caught(write_after_read, "data race"); }
TEST_F(PlantedFaults, AShuffleUsedAsABarrier) { expect_caught(neighbour_in_warp, "data race between a write"); }
TEST_F(PlantedFaults, AnUpdateThatIsNotAtomic) { expect_caught(shared_counter, "data race"); }
TEST_F(PlantedFaults, AWarpBarrierThatLeavesOutTheWriter) { expect_caught(neighbour_in_other_half, "data race"); }
TEST_F(PlantedFaults, AWriteAfterAnotherWarpsRead) {
  expect_caught(write_after_many_reads, "data race between a read");
}
TEST_F(PlantedFaults, TwoWritesOfOneByte) { expect_caught(neighbouring_bytes, "data race"); }

TEST_F(PlantedFaults, AReadOfTheOtherHalfOfAWord) { expect_caught(neighbouring_halves, "data race"); }
TEST_F(PlantedFaults, AFlagWithinABlockWithoutAFence) { expect_caught(flag_within_block, "data race"); }
TEST_F(PlantedFaults, AReadOnlyLoadOfWhatTheLaunchWrote) { expect_caught(cached_load_of_own_write, "read-only load"); }

TEST_F(PlantedFaults, RacesBetweenBlocks) {
  expect_caught(blocks_write_alike, "write by thread 0 of block 0 and a write by thread 0 of block 1", Blocks::two);
  expect_caught(read_across_blocks, "data race", Blocks::two_at_once);
  expect_caught(overwrite_across_blocks, "data race between a read", Blocks::two_at_once);
}

TEST_F(PlantedFaults, AFlagWithoutAFenceForTheGrid) { expect_caught(last_block_reads, "data race", Blocks::two); }
TEST_F(PlantedFaults, WaitingForALaterBlock) { expect_caught(waits_for_later_block, "deadlock", Blocks::two); }

TEST_F(PlantedFaults, AGridBarrierInAnOrdinaryLaunch) {
  expect_fault([&] { gives_ones(read_across_blocks, false, Blocks::two); }, "trapped");
}

TEST_F(PlantedFaults, AReadPastAnAllocation) {
  expect_caught(past_global, "out of bounds: thread 63 .* an allocation");
}
TEST_F(PlantedFaults, AWritePastSharedMemory) { expect_caught(past_shared, "out of bounds: .* shared"); }
TEST_F(PlantedFaults, AWritePastDynamicSharedMemory) { expect_caught(past_dynamic_shared, "out of bounds: .* shared"); }
TEST_F(PlantedFaults, AReadPastLocalMemory) { expect_caught(past_local, "out of bounds: .* local"); }
TEST_F(PlantedFaults, AMisalignedVectorLoad) { expect_caught(misaligned_load, "misaligned"); }

TEST_F(PlantedFaults, AReadBeforeAnAllocation) {
  expect_fault([&] { gives_ones(past_global, false, Blocks::one, ones.data - 1); }, "before the start");
}

TEST_F(PlantedFaults, AUseAfterFree) {
  const float* freed = upload(ctx, view(host_ones)).data;
  expect_fault([&] { gives_ones(past_global, false, Blocks::one, freed); }, "after it was freed");
}

TEST_F(PlantedFaults, AShuffleWithAnExitedLane) { expect_caught(shuffle_after_exit, "has exited"); }
TEST_F(PlantedFaults, ADivergentShuffle) { expect_caught(shuffle_in_branch, "never reach a warp operation"); }
TEST_F(PlantedFaults, ADivergentBarrier) { expect_caught(barrier_in_branch, "24 threads never reach a __syncthreads"); }
TEST_F(PlantedFaults, ATrap) { expect_caught(traps, "trapped"); }

TEST_F(PlantedFaults, AHostPointerInAKernel) {
  expect_fault([&] { gives_ones(past_global, false, Blocks::one, host_ones.data()); }, "host pointer");
}

TEST_F(PlantedFaults, TheHostTouchingDeviceMemory) {
  EXPECT_EXIT(*static_cast<volatile float*>(ones.data) = 2, testing::KilledBySignal(SIGSEGV), "");
}

TEST_F(PlantedFaults, ReadsOfUnwrittenMemory) {
  expect_caught(unwritten_shared, "unwritten memory is read: .* shared");
  expect_caught(unwritten_global, "unwritten memory is read: .* allocation");
  expect_caught(unwritten_under_max, "unwritten memory is read");
}

TEST_F(PlantedFaults, CopiesOfUnwrittenMemoryOrPastAnAllocation) {
  const Array<float> partly_written(ctx, {threads + 1});
  copy(ctx, ones, partly_written.slice(0, 0, threads));
  expect_fault([&] { download(ctx, partly_written); }, "unwritten memory is read: byte 256 ");
  expect_fault([&] { download(ctx, View<float>(ones.data, {threads + 1}, ctx.device())); }, "out of bounds");
}

TEST_F(PlantedFaults, AnUnknownInstructionEvenIfItIsNotReached) {
  expect_fault([&] { gives_ones(adds_floats_atomically, false); }, "unknown instruction: .*add.f32");
  expect_fault([&] { gives_ones(adds_with_saturation, false); }, "unknown instruction: add.sat.s32");
  expect_fault([&] { gives_ones(reads_the_clock, false); }, "unknown name %clock64");
}

TEST_F(PlantedFaults, LaunchesPastTheHardwaresLimits) {
  for (const Grid& grid : {Grid{0, 32}, Grid{1, 1025}, Grid{dim3(1, 65'536), 32}, Grid{1, 32, 227 * 1024 + 1},
                           Grid{.blocks = 100'000, .threads = 32, .is_cooperative = true}}) {
    EXPECT_THROW(launch(nullptr, grid, past_global, false, ones.data, ones.data), Error);
  }
  EXPECT_THROW(launch(nullptr, {1, threads + 1}, bounded, false, ones.data, ones.data), Error);
  bounded<<<1, 1, 48 * 1024 + 1>>>(false, ones.data, ones.data);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
}

TEST_F(PlantedFaults, CallsThatAreIllegalDuringACapture) {
  cudaStream_t captured = nullptr;
  cudaStream_t other = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&captured, cudaStreamDefault));
  check_cuda(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  check_cuda(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
  void* memory = nullptr;
  expect_fault([&] { cudaFreeAsync(ones.data, captured); }, "cudaFreeAsync is illegal during a capture");
  expect_fault([&] { cudaStreamSynchronize(captured); }, "cudaStreamSynchronize is illegal during a capture");
  expect_fault([&] { cudaStreamQuery(captured); }, "cudaStreamQuery is illegal during a capture");
  expect_fault([&] { cudaMalloc(&memory, 4); }, "cudaMalloc is illegal during a capture");
  expect_fault([&] { cudaMallocAsync(&memory, 4, other); }, "unless the thread's capture mode is relaxed");
  expect_fault([&] { cudaMemsetAsync(ones.data, 0, 4, nullptr); }, "on the default stream is illegal");
  cudaStreamCaptureStatus status{};
  EXPECT_EQ(cudaStreamIsCapturing(nullptr, &status), cudaErrorStreamCaptureImplicit);
  EXPECT_EQ(cudaGetLastError(), cudaErrorStreamCaptureImplicit);

  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamEndCapture(captured, &graph));
  cudaGraphDestroy(graph);
  cudaStreamDestroy(captured);
  cudaStreamDestroy(other);
}

}  // namespace
}  // namespace incerta::test
