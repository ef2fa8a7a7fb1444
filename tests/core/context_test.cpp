#include <thread>

#include "tests/support/split.hpp"
#include "tests/support/watched_allocator.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Contexts);

// The calls that keep their scratch, on arrays made beforehand.
class Jobs {
 public:
  explicit Jobs(Context& ctx)
      : values_(upload(ctx, view(host_values_, {70, 200, 3}))),
        weights_(upload(ctx, view(host_values_, {6000, 7}))),
        out_(ctx, {200}),
        ends_(upload(ctx, view(host_ends_))),
        graph_(Graph::from_edges(ctx, ends_.slice(0, 0, 3), ends_.slice(0, 1, 3))),
        population_(ctx, Reals<float>(3, 0, 1), 64) {}

  void reduce(Context& ctx, Index draws, Index points) const {
    const auto part = values_.slice(0, 0, draws).slice(1, 0, points);
    const View<float> out = out_.slice(0, 0, points);
    decompose_entropy(ctx, part, Scores::logits, {.total = out});
    decompose_variance(ctx, {View<float, 2>(part.data, {draws, points}, part.device)}, {.epistemic = out});
    const Model model = network_model(ctx, {{1, 2, 1}}, weights_.slice(0, 0, draws),
                                      View<float, 2>(part.data, {points, 1}, part.device));
    predict_variance(ctx, model, {.epistemic = out});
  }

  // The fitness calls the library too: it is the variance of a genome's genes.
  void iterate(Context& ctx) {
    pagerank(ctx, graph_, out_.slice(0, 0, 3), {.tolerance = 0.1});
    const auto spread = [&](Context& worker, const Batch<float>& batch) {
      EXPECT_EQ(worker.threads(), 1);
      const View<const float, 2> genes(batch.genomes.data, {3, batch.genomes.shape[0]}, {1, 3}, worker.device());
      decompose_variance(worker, {genes}, {.epistemic = batch.fitness});
    };
    EXPECT_NEAR(evolve(ctx, spread, population_, {.generations = 2, .elites = 2}).fitness, 0.17, 0.06);
  }

  void run_all(Context& ctx) {
    reduce(ctx, 70, 200);
    iterate(ctx);
  }

  std::vector<float> result(Context& ctx) const { return download(ctx, out_); }

 private:
  std::vector<float> host_values_ = normals(42'000, 1);
  std::vector<int> host_ends_ = {0, 1, 2, 1};
  Array<float, 3> values_;
  Array<float, 2> weights_;
  Array<float> out_;
  Array<int> ends_;
  Graph graph_;
  Population<float> population_;
};

TEST_P(Contexts, ACallNoLargerThanAnEarlierOneAllocatesNothing) {
  Jobs jobs(ctx);
  const auto allocator = std::make_shared<WatchedAllocator>(ctx);
  Context watched = make_context({.allocator = allocator});
  jobs.run_all(watched);
  const Index before = allocator->allocations;
  EXPECT_GT(before, 0);
  jobs.iterate(watched);
  for (const Index draws : {70, 33, 1}) {
    for (const Index points : {200, 97, 96, 1}) jobs.reduce(watched, draws, points);
  }
  EXPECT_EQ(allocator->allocations, before);
}

TEST_P(Contexts, ScratchCanBeReservedAhead) {
  Jobs jobs(ctx);
  jobs.run_all(ctx);
  const auto allocator = std::make_shared<WatchedAllocator>(ctx);
  Context watched = make_context({.allocator = allocator});
  watched.reserve(ctx.scratch_size());
  allocator->fail_from = 0;
  EXPECT_NO_THROW(jobs.run_all(watched));
}

TEST_P(Contexts, AFailedAllocationLeavesAUsableContextAndNoLeak) {
  Jobs reference(ctx);
  reference.run_all(ctx);
  const auto allocator = std::make_shared<WatchedAllocator>(ctx);
  for (const Index failing : {0, 2, 5, 8, 11, 14, 17, 22, 27, 30, 33}) {
    Context watched = make_context({.allocator = allocator});
    allocator->fail_from = allocator->allocations + failing;
    EXPECT_THAT(error_of([&] { Jobs(watched).run_all(watched); }), HasSubstr("out of memory: could not allocate"))
        << failing;
    allocator->fail_from = INT64_MAX;
    if (failing % 11 != 0) continue;
    Jobs jobs(watched);
    jobs.run_all(watched);
    EXPECT_EQ(jobs.result(watched), reference.result(ctx));
  }
  EXPECT_EQ(allocator->live, 0);
}

TEST_P(Contexts, WorkingMemoryDoesNotGrowWithTheDraws) {
  const auto row = put(normals(600, 2));
  const auto scratch_after = [&](Index draws) {
    decompose_variance(ctx, {View<float, 2>(row.data, {draws, 600}, {0, 1}, ctx.device())}, {});
    return ctx.scratch_size().shared;
  };
  // A GPU needs this many draws to occupy all its threads.
  const Index draws = 140'000;
  const std::size_t limit = scratch_after(draws);
  EXPECT_EQ(scratch_after(2 * draws), limit);
}

TEST_P(Contexts, SeparateContextsWorkFromSeparateThreads) {
  std::vector<float> results[3];
  {
    std::vector<std::jthread> threads;
    for (auto& result : results) {
      threads.emplace_back([&result, own = make_context()]() mutable {
        Jobs jobs(own);
        jobs.run_all(own);
        result = jobs.result(own);
      });
    }
  }
  EXPECT_EQ(results[0], results[1]);
  EXPECT_EQ(results[0], results[2]);
}

TEST_P(Contexts, AViewOnTheWrongDeviceIsAnError) {
  std::vector<float> values(4);
  const View<float, 3> elsewhere(values.data(), {1, 1, 4}, ctx.device() == host ? Device{0} : host);
  try {
    decompose_entropy(ctx, elsewhere, Scores::logits, {});
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::wrong_device);
    EXPECT_THAT(error.what(), HasSubstr("draws is on"));
  }
}

TEST_P(Contexts, ArraysMoveAndOutliveTheirContext) {
  const std::vector<int> values = {1, 2, 3};
  Array<int> kept;
  {
    Context brief = make_context();
    kept = upload(brief, view(values));
  }
  EXPECT_EQ(get(kept), values);
  EXPECT_THAT(error_of([&] { Array<double, 2>(ctx, {Index{1} << 40, Index{1} << 40}); }), HasSubstr("out of memory"));
  EXPECT_THAT(error_of([&] { view(values, {2, 2}); }), HasSubstr("does not fit"));
}

TEST(Context, AskingForAMissingDeviceIsAnErrorAndAutomaticStillWorks) {
  EXPECT_THROW(Context::cuda({.device = 4096}), Error);
  EXPECT_THROW(Context::cuda({.device = -1}), Error);
  EXPECT_EQ(Context::automatic().backend(), cuda_devices().empty() ? Backend::cpu : Backend::cuda);
}

}  // namespace
}  // namespace incerta::test
