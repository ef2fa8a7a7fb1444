// What kernels may use, against answers from the host. These tests run on a real GPU too, which checks the interpreter.

#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <numeric>

#include "incerta/launch.cuh"
#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

class CudaFeatures : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda_devices().empty()) GTEST_SKIP() << "no CUDA device";
    ctx = Context::cuda();
  }

  // Runs `kernel(in, out)`, which writes `outputs` values.
  template <class In, class Out>
  std::vector<Out> run(const Grid& grid, void (*kernel)(const In*, Out*), const std::vector<In>& in, Index outputs) {
    const Array<Out> out(ctx, {outputs});
    launch(ctx.stream(), grid, kernel, upload(ctx, view(in)).data, out.data);
    return download(ctx, out);
  }

  static std::vector<int> small_integers(Index count, unsigned seed) {
    const std::vector<float> values = normals(count, seed, 4);
    return {values.begin(), values.end()};
  }

  Context ctx = Context::cpu();
};

// Writes the running sums of the sorted keys, and then the total of the first 200.
__global__ void sort_scan_and_reduce(const int* in, int* out) {
  using Sort = cub::BlockRadixSort<int, 128, 2>;
  using Scan = cub::BlockScan<int, 128>;
  using Reduce = cub::BlockReduce<int, 128>;
  __shared__ union {
    Sort::TempStorage sort;
    Scan::TempStorage scan;
    Reduce::TempStorage reduce;
  } storage;
  int keys[2] = {in[2 * threadIdx.x], in[2 * threadIdx.x + 1]};
  const int total = Reduce(storage.reduce).Sum(keys[0] + keys[1], 100);
  __syncthreads();
  Sort(storage.sort).Sort(keys);
  __syncthreads();
  Scan(storage.scan).InclusiveSum(keys, keys);
  out[2 * threadIdx.x] = keys[0];
  out[2 * threadIdx.x + 1] = keys[1];
  if (threadIdx.x == 0) out[256] = total;
}

struct Less {
  __device__ bool operator()(int a, int b) const { return a < b; }
};

// CUB reads one key past those that it wrote, and ignores it.
__global__ void merge_sort(const int* in, int* out) {
  using Sort = cub::BlockMergeSort<int, 128, 2>;
  __shared__ Sort::TempStorage temp_storage;
  int keys[2] = {in[2 * threadIdx.x], in[2 * threadIdx.x + 1]};
  Sort(temp_storage).Sort(keys, Less{});
  out[2 * threadIdx.x] = keys[0];
  out[2 * threadIdx.x + 1] = keys[1];
}

TEST_F(CudaFeatures, CubsBlockPrimitives) {
  const std::vector<int> keys = small_integers(256, 1);
  std::vector<int> want = keys;
  std::ranges::sort(want);
  EXPECT_EQ(run({1, 128}, merge_sort, keys, 256), want);
  std::inclusive_scan(want.begin(), want.end(), want.begin());
  want.push_back(std::reduce(keys.begin(), keys.begin() + 200));
  EXPECT_EQ(run({1, 128}, sort_scan_and_reduce, keys, 257), want);
}

constexpr int words_in_60_kb = 15'000;

__global__ void reverse_in_shared(const int* in, int* out) {
  int* staged = dynamic_shared<int>();
  for (unsigned i = threadIdx.x; i < words_in_60_kb; i += blockDim.x) staged[i] = in[i];
  __syncthreads();
  for (unsigned i = threadIdx.x; i < words_in_60_kb; i += blockDim.x) out[i] = staged[words_in_60_kb - 1 - i];
}

// 8 KB of static shared memory and 44 KB of dynamic, each of which would fit alone.
__global__ void pass_through_both(const int* in, int* out) {
  __shared__ int fixed[2048];
  int* sized = dynamic_shared<int>() + 11'000;
  fixed[threadIdx.x * 64] = in[threadIdx.x];
  __syncthreads();
  sized[threadIdx.x] = fixed[(31 - threadIdx.x) * 64];
  __syncthreads();
  out[threadIdx.x] = sized[31 - threadIdx.x];
}

TEST_F(CudaFeatures, SharedMemoryPast48Kilobytes) {
  EXPECT_EQ(run({1, 32, 44 << 10}, pass_through_both, small_integers(32, 1), 32), small_integers(32, 1));
  const std::vector<int> values = small_integers(words_in_60_kb, 2);
  EXPECT_EQ(run({1, 256, sizeof(int) * words_in_60_kb}, reverse_in_shared, values, words_in_60_kb),
            std::vector(values.rbegin(), values.rend()));
}

// Hillis and Steele's scan, with a barrier of the whole grid between its steps.
__global__ void scan_across_blocks(const int* in, int* out) {
  const auto grid = cooperative_groups::this_grid();
  const unsigned own = blockIdx.x * blockDim.x + threadIdx.x;
  out[own] = in[own];
  for (unsigned distance = 1; distance < gridDim.x * blockDim.x; distance *= 2) {
    grid.sync();
    const int earlier = own >= distance ? out[own - distance] : 0;
    grid.sync();
    out[own] += earlier;
  }
}

TEST_F(CudaFeatures, ACooperativeLaunch) {
  const std::vector<int> values = small_integers(7 * 96, 3);
  std::vector<int> want(values.size());
  std::inclusive_scan(values.begin(), values.end(), want.begin());
  EXPECT_EQ(run({.blocks = 7, .threads = 96, .is_cooperative = true}, scan_across_blocks, values, 7 * 96), want);
}

// The kernels below take A [16, 16] and then B [8, 16], and write A * transpose(B). sm_75 lacks their instructions.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
#define INCERTA_FROM_SM_80(...) asm volatile(__VA_ARGS__)
#else
#define INCERTA_FROM_SM_80(...)
#endif

template <class Real>
__device__ void store_rows(const Real* sums, int rows, Real* out) {
  for (int i = 0; i < rows / 4; ++i) out[(threadIdx.x / 4 + 8 * (i / 2)) * 8 + threadIdx.x % 4 * 2 + i % 2] = sums[i];
}

__global__ void multiply_in_tf32(const int* in, float* out) {
  float d[4] = {};
  for (int k = 0; k < 16; k += 8) {
    const auto at = [&](int row, int column) {
      return __float_as_uint(static_cast<float>(in[(threadIdx.x / 4 + row) * 16 + k + threadIdx.x % 4 + column]));
    };
    [[maybe_unused]] const unsigned f[6] = {at(0, 0), at(8, 0), at(0, 4), at(8, 4), at(16, 0), at(16, 4)};
    INCERTA_FROM_SM_80(
        "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(f[0]), "r"(f[1]), "r"(f[2]), "r"(f[3]), "r"(f[4]), "r"(f[5]));
  }
  store_rows(d, 16, out);
}

// The fragments come from shared memory by ldmatrix, and those of B from its transpose.
template <class Half>
__global__ void multiply_in_16_bits(const int* in, float* out) {
  __shared__ __align__(16) Half a[16][16];
  __shared__ __align__(16) Half b[16][8];
  for (unsigned i = threadIdx.x; i < 256; i += 32) a[i / 16][i % 16] = static_cast<float>(in[i]);
  for (unsigned i = threadIdx.x; i < 128; i += 32) b[i % 16][i / 16] = static_cast<float>(in[256 + i]);
  __syncwarp();
  unsigned f[6];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])
               : "l"(&a[threadIdx.x % 16][threadIdx.x / 16 * 8])
               : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.b16 {%0,%1}, [%2];"
               : "=r"(f[4]), "=r"(f[5])
               : "l"(b[threadIdx.x % 16])
               : "memory");
  float d[4] = {};
  if constexpr (std::is_same_v<Half, __half>) {  // NOLINT(bugprone-branch-clone): it does not compare assembly.
    INCERTA_FROM_SM_80(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(f[0]), "r"(f[1]), "r"(f[2]), "r"(f[3]), "r"(f[4]), "r"(f[5]));
  } else {
    INCERTA_FROM_SM_80(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(f[0]), "r"(f[1]), "r"(f[2]), "r"(f[3]), "r"(f[4]), "r"(f[5]));
  }
  store_rows(d, 16, out);
}

__global__ void multiply_in_double(const int* in, double* out) {
  for (int half = 0; half < 2; ++half) {
    double d[2] = {};
    for (int k = 0; k < 16; k += 4) {
      [[maybe_unused]] const double a = in[(threadIdx.x / 4 + 8 * half) * 16 + k + threadIdx.x % 4];
      [[maybe_unused]] const double b = in[(threadIdx.x / 4 + 16) * 16 + k + threadIdx.x % 4];
      INCERTA_FROM_SM_80("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                         : "+d"(d[0]), "+d"(d[1])
                         : "d"(a), "d"(b));
    }
    store_rows(d, 8, out + 64 * half);
  }
}

TEST_F(CudaFeatures, TensorCoresInEachType) {
  cudaFuncAttributes compiled{};
  check_cuda(cudaFuncGetAttributes(&compiled, multiply_in_tf32));
  if (compiled.ptxVersion < 80) GTEST_SKIP() << "these shapes need sm_80";
  const std::vector<int> matrices = small_integers(24 * 16, 4);
  std::vector<double> want(16 * 8);
  for (int at = 0; at < 16 * 8; ++at) {
    want[at] = std::inner_product(&matrices[at / 8 * 16], &matrices[at / 8 * 16] + 16, &matrices[256 + at % 8 * 16], 0);
  }
  EXPECT_EQ(as_doubles(run({1, 32}, multiply_in_tf32, matrices, 128)), want);
  EXPECT_EQ(as_doubles(run({1, 32}, multiply_in_16_bits<__half>, matrices, 128)), want);
  EXPECT_EQ(as_doubles(run({1, 32}, multiply_in_16_bits<__nv_bfloat16>, matrices, 128)), want);
  EXPECT_EQ(run({1, 32}, multiply_in_double, matrices, 128), want);
}

__global__ void round_in_pairs(const float* in, float* out) {
  const float2 halves = __half22float2(__floats2half2_rn(in[0], in[1]));
  const float2 brains = __bfloat1622float2(__floats2bfloat162_rn(in[0], in[1]));
  *reinterpret_cast<float4*>(out) = {halves.x, halves.y, brains.x, brains.y};
}

TEST_F(CudaFeatures, PairsOfHalfFloatsRoundToNearestEven) {
  EXPECT_THAT(run({1, 1}, round_in_pairs, std::vector<float>{2049, -259}, 4),
              testing::ElementsAre(2048, -259, 2048, -260));
}

template <class Real>
struct MathResults {
  Real values[10];

  INCERTA_HOST_DEVICE static MathResults of(Real x) {
    const Real size = std::fabs(x);
    return {{std::exp(x), std::log(size), std::log1p(size), std::tanh(x), std::erfc(x), std::pow(size, x),
             std::sin(x * 0x1p40F), std::cos(x), std::cbrt(x), std::floor(x) / std::sqrt(size)}};
  }
};

template <class Real>
__global__ void evaluate_math(const Real* in, MathResults<Real>* out) {
  out[threadIdx.x] = MathResults<Real>::of(in[threadIdx.x]);
}

// libdevice builds these from directed rounding, approximate instructions, carries and calls.
TEST_F(CudaFeatures, TheMathLibraryIsWithinItsDocumentedError) {
  const auto check = [&]<class Real>(const std::vector<Real>& inputs, double ulps) {
    const auto got = run({1, 256}, evaluate_math<Real>, inputs, 256);
    for (int i = 0; i < 256; ++i) {
      const auto want = MathResults<double>::of(inputs[i]);
      expect_close({got[i].values, got[i].values + 10}, {want.values, want.values + 10},
                   ulps * std::numeric_limits<Real>::epsilon());
    }
  };
  check(normals<float>(256, 5, 2), 4);
  check(normals<double>(256, 6, 2), 5);
}

struct IntegerResults {
  long long values[16];
};

__global__ void evaluate_integers(const long long* in, IntegerResults* out) {
  const long long a = in[threadIdx.x];
  const long long b = in[32 + threadIdx.x];
  const auto x = static_cast<unsigned>(a);
  const auto y = static_cast<unsigned>(b);
  out[threadIdx.x] = {{a / (b >> 40), a % (b >> 40), __mul64hi(a, b), __mulhi(x, y), static_cast<short>(a) >> 3,
                       __clzll(a >> 9 & INT64_MAX), __ffs(x), __brev(x) & 1, __byte_perm(x, y, 0x7150),
                       __funnelshift_l(x, y, 37), __float2int_rd(static_cast<float>(a >> 50) / 8),
                       __double2uint_rz(static_cast<double>(a)), __match_any_sync(~0U, threadIdx.x % 4),
                       __shfl_up_sync(~0U, threadIdx.x, 2, 8), __shfl_sync(~0U, threadIdx.x, 5, 16),
                       __syncthreads_count(threadIdx.x % 3 == 0 ? 1 : 0)}};
}

TEST_F(CudaFeatures, IntegerAndWarpInstructions) {
  const std::vector<double> reals = normals<double>(64, 7, 1e18);
  std::vector<long long> in(reals.begin(), reals.end());
  for (long long& value : in) value += value >> 20;
  const std::vector<IntegerResults> got = run({1, 32}, evaluate_integers, in, 32);
  for (int lane = 0; lane < 32; ++lane) {
    const long long a = in[lane];
    const long long b = in[32 + lane];
    const auto x = static_cast<unsigned>(a);
    const auto y = static_cast<unsigned>(b);
    EXPECT_THAT(got[lane].values,
                testing::ElementsAre(a / (b >> 40), a % (b >> 40), static_cast<long long>(__int128_t{a} * b >> 64),
                                     static_cast<long long>(static_cast<int>(x)) * static_cast<int>(y) >> 32,
                                     static_cast<short>(a) >> 3, std::countl_zero<std::uint64_t>(a >> 9 & INT64_MAX),
                                     std::countr_zero(x) + 1, x >> 31,
                                     (x & 0xFF) | (y & 0xFF00) | (x & 0xFF00) << 8 | (y & 0xFF000000), y << 5 | x >> 27,
                                     a >> 53, a < 0 ? 0 : UINT32_MAX, 0x11111111U << lane % 4,
                                     lane % 8 < 2 ? lane : lane - 2, lane / 16 * 16 + 5, 11));
  }
}

}  // namespace
}  // namespace incerta::test
