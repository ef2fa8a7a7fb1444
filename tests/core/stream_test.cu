// How the library behaves inside a program that has its own stream.

#include <curand_philox4x32_x.h>

#include "incerta/launch.cuh"
#include "tests/support/split.hpp"
#include "tests/support/watched_allocator.hpp"

namespace incerta::test {
namespace {

class OwnStream : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda_devices().empty()) GTEST_SKIP() << "no CUDA device";
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  }
  void TearDown() override {
    if (stream != nullptr) cudaStreamDestroy(stream);
  }

  cudaStream_t stream = nullptr;
};

__global__ void draw_with_curand(uint2 key, uint4* blocks) {
  blocks[threadIdx.x] = curand_Philox4x32_10({threadIdx.x, 1, 2 * threadIdx.x, ~threadIdx.x}, key);
}

TEST_F(OwnStream, TheHostsPhiloxGivesCurandsIntegers) {
  Context ctx = Context::cuda({.stream = stream});
  const Array<uint4> blocks(ctx, {32});
  launch(stream, {1, 32}, draw_with_curand, {5, 6}, blocks.data);
  std::uint32_t i = 0;
  for (const uint4 got : download(ctx, blocks)) {
    const PhiloxBlock want = philox(0x600000005, {i, 1, 2 * i, ~i});
    EXPECT_TRUE(got.x == want.x && got.y == want.y && got.z == want.z && got.w == want.w) << i;
    ++i;
  }
}

TEST_F(OwnStream, DeferredReductionsReplayFromAGraphEvenAfterScratchGrows) {
  Context ctx = Context::cuda({.stream = stream, .checks = Checks::deferred});
  std::vector<float> logits = normals(70 * 3 * 4, 1);
  const auto draws = upload(ctx, view(logits, {70, 3, 4}));
  const View<float, 2> means(draws.data, {70, 12}, ctx.device());
  const SplitArrays entropy(ctx, 3, 4);
  const Array<double> variance(ctx, {12});
  const View<float, 2> weights(draws.data, {12, 70}, ctx.device());
  const Array<double> predicted(ctx, {1});
  // So wide a net on so many rows goes through cuBLASLt.
  const NetworkPosterior fitted{.network = {{69, 2}},
                                .inputs = std::vector<ColumnScale>(69),
                                .target = {},
                                .weights = normals(3 * 140, 3, 0.1),
                                .label_noise = {}};
  const PosteriorPredictor predictor(ctx, fitted);
  const Array<double> served(ctx, {12});
  const auto reduce = [&] {
    decompose_entropy(ctx, draws, Scores::logits, entropy.entropy());
    predictor.predict(ctx, weights.slice(1, 0, 69), {.epistemic = served});
    decompose_variance(ctx, {means}, {.epistemic = variance});
    predict_variance(ctx, network_model(ctx, {{69, 1}}, weights, weights.slice(0, 0, 1).slice(1, 0, 69)),
                     {.epistemic = predicted});
  };
  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_THAT(error_of(reduce), HasSubstr("run it once first"));
  check_cuda(cudaStreamEndCapture(stream, &graph));
  cudaGraphDestroy(graph);

  reduce();
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  reduce();
  check_cuda(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t replay = nullptr;
  check_cuda(cudaGraphInstantiate(&replay, graph, 0));
  ctx.reserve({.shared = 2 * ctx.scratch_size().shared});

  logits = normals(70 * 3 * 4, 2);
  copy(ctx, view(logits, {70, 3, 4}), draws);
  check_cuda(cudaGraphLaunch(replay, stream));
  ctx.check();
  expect_entropies(entropy.get(), oracle::entropy(as_doubles(logits), 70, 4, true));
  expect_close(download(ctx, variance), oracle::variance(as_doubles(logits), as_doubles(logits), 70).epistemic, 1e-9);

  const auto outputs = oracle::network({69, 1}, true, logits, 12, {logits.begin(), logits.begin() + 69});
  expect_close(download(ctx, predicted), oracle::variance(outputs, outputs, 12).epistemic, 1e-5);

  const auto heads = oracle::network({69, 2}, true, fitted.weights, 3, {logits.begin(), logits.begin() + 69});
  expect_close({download(ctx, served)[0]}, oracle::variance_of_heads(heads, 3).epistemic, 1e-4);

  logits[13] = NAN;
  copy(ctx, view(logits, {70, 3, 4}), draws);
  check_cuda(cudaGraphLaunch(replay, stream));
  EXPECT_THAT(error_of([&] { ctx.check(); }), HasSubstr("NaN"));
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_F(OwnStream, AccumulatorsFedOnAnotherStreamMerge) {
  Context ours = Context::cuda({.stream = stream});
  Context theirs = Context::cuda();
  const std::vector<float> means = normals(2 * 3000, 4);
  const auto draws = upload(ours, view(means, {2, 3000}));
  VarianceAccumulator sum(ours, 3000);
  {
    VarianceAccumulator part(theirs, 3000);
    sum.add(ours, {draws.slice(0, 0, 1)});
    part.add(theirs, {draws.slice(0, 1, 1)});
    EXPECT_EQ(cudaStreamQuery(theirs.stream()), cudaSuccess);
    sum.merge(ours, part);
    EXPECT_EQ(cudaStreamQuery(stream), cudaSuccess);
  }
  const Array<double> spread(ours, {3000});
  sum.result(ours, {.epistemic = spread});
  expect_close(download(ours, spread), oracle::variance(as_doubles(means), as_doubles(means), 2).epistemic, 1e-9);
}

TEST_F(OwnStream, MoreMemoryThanTheDeviceHasIsRefused) {
  Context ctx = Context::cuda({.stream = stream});
  EXPECT_THAT(error_of([&] { Array<float>(ctx, {Index{1} << 44}); }), HasSubstr("out of memory"));
  const std::vector<float> logits = {0, 0};
  EXPECT_NO_THROW(decompose_entropy(ctx, upload(ctx, view(logits, {1, 1, 2})), Scores::logits, {}));
}

TEST_F(OwnStream, ThePoolKeepsFreedMemoryUnlessTheProgramHasSaidHowMuch) {
  cudaMemPool_t pool = nullptr;
  check_cuda(cudaDeviceGetMemPool(&pool, 0));
  const auto threshold_after = [&](std::uint64_t threshold) {
    check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    Context ctx = Context::cuda({.stream = stream});
    const Array<float> first(ctx, {1});
    check_cuda(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    return threshold;
  };
  EXPECT_EQ(threshold_after(1 << 20), 1 << 20);
  EXPECT_EQ(threshold_after(0), cuda_devices()[0].memory_bytes / 16);
}

// Captures what `work` enqueues, and expects the capture to end well.
void capture_and_discard(cudaStream_t stream, const std::function<void()>& work) {
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamEndCapture(stream, &graph));
  cudaGraphDestroy(graph);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(OwnStream, AnArrayThatEndsDuringACaptureIsFreedAfterIt) {
  const auto allocator = std::make_shared<WatchedAllocator>(Context::cuda({.stream = stream}));
  for (const auto& source : {std::shared_ptr<Allocator>(allocator), {}}) {
    Context ctx = Context::cuda({.stream = stream, .allocator = source});
    Array<float> doomed(ctx, {10});
    capture_and_discard(stream, [&] { doomed = {}; });
    EXPECT_EQ(allocator->live, source ? 1 : 0);
  }
  EXPECT_EQ(allocator->live, 0);
}

TEST_F(OwnStream, ACallThatWouldWaitIsRefusedAndLeavesTheCaptureWhole) {
  Context ctx = Context::cuda({.stream = stream});
  capture_and_discard(stream, [&] { EXPECT_THAT(error_of([&] { ctx.check(); }), HasSubstr("cannot wait")); });
}

TEST_F(OwnStream, AnotherContextWorksOnWhileItIsCaptured) {
  capture_and_discard(stream, [] {
    Context ctx = Context::cuda();
    const std::vector<int> values{1, 2, 3};
    EXPECT_EQ(download(ctx, upload(ctx, view(values))), values);
  });
}

TEST_F(OwnStream, TheDefaultStreamIsLeftAloneWhileABlockingOneIsCaptured) {
  cudaStream_t blocking = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&blocking, cudaStreamDefault));
  Context ctx = Context::cuda();
  Array<float> doomed(ctx, {10});
  capture_and_discard(blocking, [&] {
    doomed = {};
    EXPECT_THAT(error_of([&] { Array<float>(ctx, {1}); }), HasSubstr("give the context its own"));
  });
  EXPECT_NO_THROW(Array<float>(ctx, {1}));
  cudaStreamDestroy(blocking);
}

}  // namespace
}  // namespace incerta::test
