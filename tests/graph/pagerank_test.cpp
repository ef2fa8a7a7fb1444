#include <algorithm>
#include <atomic>
#include <numeric>

#include "kernels/graph/blocks/blocks.hpp"
#include "tests/graph/graphs.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(PageRank);

TEST_P(PageRank, MatchesClosedForms) {
  // With one link 0 -> 1, x0 = 1 / (2 + d).
  expect_within_bound(rank(ctx, build(ctx, {2, {0}, {1}})), {1 / 2.85, 1.85 / 2.85}, 1e-6);
  expect_within_bound(rank(ctx, build(ctx, {1, {0}, {0}})), {1}, 1e-6);
  expect_within_bound(rank(ctx, build(ctx, {4})), {0.25, 0.25, 0.25, 0.25}, 1e-6);
  expect_within_bound(rank(ctx, build(ctx, {2, {0}, {1}}), {.damping = 0}, {3, 1}), {0.75, 0.25}, 1e-6);
  // A cycle of two, entered at node 0, swings for ever without damping: x0 = 1 / (1 + d).
  expect_within_bound(rank(ctx, build(ctx, {2, {0, 1}, {1, 0}}), {.damping = 0.9}, {1, 0}), {1 / 1.9, 0.9 / 1.9}, 1e-6);
}

TEST_P(PageRank, TheBoundHoldsOnGeneratedGraphs) {
  for_generated_cases([&] {
    const Edges edges = skewed(any_between(1, 60), any_between(0, 200), any_between(0, 1) == 1, any_seed());
    const double damping = static_cast<double>(any_between(5, 93)) / 100;
    const double tolerance = std::pow(10, -any_between(2, 11));
    Numbers teleport;
    if (any_between(0, 1) == 1) {
      for (Index node = 0; node < edges.nodes; ++node) teleport.push_back(static_cast<double>((node + 1) % 3));
    }
    expect_within_bound(rank(ctx, build(ctx, edges), {.damping = damping, .tolerance = tolerance}, teleport),
                        oracle::pagerank(edges, damping, teleport), tolerance);
  });
}

TEST_P(PageRank, HubsAndEveryRowLengthAreSummedAlikeOnAnyThreadCount) {
  Context seven = make_context({.threads = 7});
  for (const bool weighted : {false, true}) {
    const Edges edges = skewed(1500, 140'000, weighted, 1);
    const Ranked got = rank(ctx, build(ctx, edges), {.damping = 0.5});
    expect_within_bound(got, oracle::pagerank(edges, 0.5), 1e-6);
    EXPECT_EQ(rank(seven, build(seven, edges), {.damping = 0.5}).ranks, got.ranks);
  }
}

TEST_P(PageRank, RowsThatEndOnChunkBoundariesAreWhole) {
  Edges edges{8};
  int target = 0;
  for (const int degree : {3072, 2047, 1025, 1025, 1024, 1023}) {
    for (int i = 0; i < degree; ++i) {
      edges.sources.push_back(i * i % 7 + target % 2);
      edges.targets.push_back(target);
    }
    ++target;
  }
  expect_within_bound(rank(ctx, build(ctx, edges), {.tolerance = 1e-12}), oracle::pagerank(edges, 0.85), 1e-12);
}

TEST_P(PageRank, ASlowLeakAtHighDampingIsNotMistakenForConvergence) {
  const Edges edges{3, {0, 0, 1, 2}, {0, 1, 2, 2}, {1000, 1, 1, 1}};
  expect_within_bound(rank(ctx, build(ctx, edges), {.damping = 0.99}), oracle::pagerank(edges, 0.99), 1e-6);
}

// The steps after which plain power iteration proves the tolerance.
Index plain_steps(const Graph& graph, PageRankOptions options, const Numbers& teleport) {
  Context cpu = Context::cpu();
  options.iterations = 1'000'000;
  options.progress = [](const PageRankResult& now) { return !now.converged; };
  return rank(cpu, graph, options, teleport).result.iterations;
}

TEST_P(PageRank, ExtrapolationWinsOnSlowModesAndLosesAtMostAFewSteps) {
  Context cpu = Context::cpu();
  const auto steps_saved = [&](const Edges& edges, double damping, const Numbers& teleport) {
    const Ranked got = rank(ctx, build(ctx, edges), {.damping = damping}, teleport);
    expect_within_bound(got, oracle::pagerank(edges, damping, teleport), 1e-6);
    EXPECT_THAT(got.ranks, testing::Each(testing::Ge(0)));
    return plain_steps(build(cpu, edges), {.damping = damping}, teleport) - got.result.iterations;
  };
  EXPECT_GT(steps_saved({3, {0, 1, 2}, {1, 0, 0}}, 0.999, {}), 10'000);
  // On a long ring every mode is equally slow, so there is nothing to cancel.
  Edges ring{200};
  for (int node = 0; node < 200; ++node) {
    ring.sources.push_back(node);
    ring.targets.push_back((node + 1) % 200);
  }
  Numbers seed(200);
  seed[0] = 1;
  EXPECT_GE(steps_saved(ring, 0.85, seed), -5);
  // Cut short into a path, it drains in 40 plain steps.
  ring.targets[39] = 39;
  const Ranked drained = rank(ctx, build(ctx, ring), {.damping = 0.99}, seed);
  expect_within_bound(drained, oracle::pagerank(ring, 0.99, seed), 1e-6);
  EXPECT_LE(drained.result.iterations, 45);
  for_generated_cases([&] {
    const Index nodes = any_between(2, 80);
    EXPECT_GE(steps_saved(skewed(nodes, nodes * any_between(1, 3), any_between(0, 1) == 1, any_seed()), 0.85, {}), -5);
  });
}

// Every third node leads into a cycle of two, whose swing is one slow mode.
TEST_P(PageRank, ExtrapolationCancelsASlowModeOfThousandsOfNodes) {
  Edges edges{2100};
  for (int node = 0; node < 2100; ++node) {
    edges.sources.push_back(node);
    edges.targets.push_back(node % 3 == 0 ? node + 1 : node - node % 3);
  }
  const Ranked got = rank(ctx, build(ctx, edges), {.damping = 0.99});
  expect_within_bound(got, oracle::pagerank(edges, 0.99, {}), 1e-6);
  EXPECT_LT(got.result.iterations, 100);
}

TEST_P(PageRank, VectorsThatShareAPassAreAcceleratedTogether) {
  const Edges edges{3, {0, 1, 2}, {1, 0, 0}};
  const Numbers teleports{1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 2, 3};
  for (const auto& [damping, tolerance] : {std::pair{0.85, 1e-5}, {0.99, 1e-9}}) {
    const Array<double, 2> ranks(ctx, {4, 3});
    const PageRankResult result = pagerank_each(ctx, build(ctx, edges), put(teleports, {4, 3}), ranks,
                                                {.damping = damping, .tolerance = tolerance});
    const Numbers got = get(ranks);
    EXPECT_LE(result.iterations, 15);
    expect_within_bound({result, {got.end() - 3, got.end()}}, oracle::pagerank(edges, damping, {1, 2, 3}), tolerance);
  }
}

TEST(Extrapolation, CostsOnlyAFractionMoreStepsOnDrainingOrPeriodicGraphs) {
  Context cpu = Context::cpu();
  std::mt19937 generator(1);
  const auto below = [&](int count) { return static_cast<int>(generator() % count); };
  for (int trial = 0; trial < 120; ++trial) {
    const int nodes = 5 + below(300);
    const int reach = 2 + below(40);
    Edges edges{nodes};
    for (int node = 0; node < nodes; ++node) {
      // A path with some self-loops, a tree, or a random map.
      const int targets[] = {std::max(0, node - 1), std::max(0, node - 1 - below(reach)), below(nodes)};
      edges.sources.push_back(node);
      edges.targets.push_back(targets[trial % 3]);
      if (trial % 3 != 0 || below(reach) != 0) continue;
      edges.sources.push_back(node);
      edges.targets.push_back(node);
    }
    const Graph graph = build(cpu, edges);
    const PageRankOptions options{.damping = trial % 2 == 0 ? 0.85 : 0.99, .tolerance = trial % 4 < 2 ? 1e-6 : 1e-9};
    const Index plain = plain_steps(graph, options, {});
    const Index taken = rank(cpu, graph, options).result.iterations;
    EXPECT_LE(taken, (trial % 2 == 0 ? 1.3 : 1.7) * plain + 5) << trial;
  }
}

INCERTA_SUITE(Crawls);

TEST_P(Crawls, TakeFewerStepsThanPlainIterationAndKeepTheBound) {
  Context three = make_context({.threads = 3});
  Context cpu = Context::cpu();
  for (const auto& [weighted, damping, tolerance] : {std::tuple{false, 0.85, 1e-6}, {true, 0.96, 1e-9}}) {
    const Edges edges = crawl(6001, weighted, 1);
    Numbers teleport(weighted ? edges.nodes : 0);
    for (std::size_t node = 0; node < teleport.size(); node += 97) teleport[node] = static_cast<double>(1 + node % 5);
    const PageRankOptions options{.damping = damping, .tolerance = tolerance};
    const Ranked got = rank(ctx, build(ctx, edges), options, teleport);
    expect_within_bound(got, oracle::pagerank(edges, damping, teleport), tolerance);
    // Only the CPU has blocks.
    EXPECT_LT(got.result.iterations * (ctx.backend() == Backend::cpu ? 3 : 1.5),
              plain_steps(build(cpu, edges), options, teleport));
    if (ctx.backend() != Backend::cpu) continue;
    EXPECT_EQ(rank(three, build(three, edges), options, teleport).ranks, got.ranks);
  }
}

TEST(Blocks, AnyWayOfStoppingLeavesATrueBound) {
  Context cpu = Context::cpu();
  const Edges edges = crawl(9000, false, 2);
  const Graph graph = build(cpu, edges);
  const Numbers exact = oracle::pagerank(edges, 0.85);
  const auto stop = [](const PageRankResult& now) { return now.iterations < 4; };
  for (const PageRankOptions& options : {PageRankOptions{.max_iterations = 0},
                                         {.max_iterations = 1},
                                         {.max_iterations = 2},
                                         {.max_iterations = 4},
                                         {.tolerance = 1e-30},
                                         {.progress = stop}}) {
    const Ranked got = rank(cpu, graph, options);
    EXPECT_FALSE(got.result.converged);
    EXPECT_LE(got.result.iterations, std::min<Index>(options.max_iterations, 100));
    EXPECT_LE(oracle::l1_distance(got.ranks, exact), got.result.error_bound);
  }
  EXPECT_EQ(rank(cpu, graph, {.start = view(exact)}).result.iterations, 2);
  EXPECT_LT(oracle::l1_distance(rank(cpu, graph, {.iterations = 5}).ranks, oracle::pagerank(edges, 0.85, {}, 5)), 3e-7);
}

TEST(Blocks, AreChosenByLocality) {
  Context cpu = Context::cpu();
  Edges edges = crawl(40'000, false, 3);
  EXPECT_TRUE(sample_locality(build(cpu, edges).storage()).suits_blocks());
  for (auto* ends : {&edges.sources, &edges.targets}) {
    for (int& node : *ends) node = node * 7919 % 40'000;
  }
  EXPECT_FALSE(sample_locality(build(cpu, edges).storage()).suits_blocks());
}

TEST(ShortMemory, RankingTakesAtMost24BytesANodeWithItsOutput) {
  struct Counting : Allocator {
    std::atomic<Index> held = 0;
    Index most = 0;
    void* allocate(std::size_t bytes) override {
      most = std::max(most, held += static_cast<Index>(bytes));
      return std::aligned_alloc(64, round_up(static_cast<Index>(bytes), 64));
    }
    void deallocate(void* memory, std::size_t bytes) noexcept override {
      held -= static_cast<Index>(bytes);
      std::free(memory);
    }
  };
  constexpr int nodes = 50'000;
  constexpr Index besides = 40'000;
  Context builder = Context::cpu();
  const Edges edges = crawl(nodes, false, 4);
  const Graph graph = build(builder, edges);
  const Numbers exact = oracle::pagerank(edges, 0.7);
  for (const double tolerance : {1e-6, 1e-10}) {
    const auto counting = std::make_shared<Counting>();
    Context cpu = Context::cpu({.threads = 1, .allocator = counting});
    expect_within_bound(rank(cpu, graph, {.damping = 0.7, .tolerance = tolerance, .memory = 16 * nodes}), exact,
                        tolerance);
    EXPECT_LE(counting->most, (tolerance < 1e-6 ? 24 : 16) * nodes + besides);
  }
  EXPECT_THAT(error_of([&] { rank(builder, graph, {.memory = nodes}); }), HasSubstr("ranking needs"));
}

TEST_P(PageRank, UndirectedEdgesGoBothWaysButSelfLoopsCountOnce) {
  for (const bool weighted : {false, true}) {
    const Edges edges = skewed(9, 60, weighted, 2);
    Edges both = edges;
    for (std::size_t i = 0; i < edges.sources.size(); ++i) {
      if (edges.sources[i] == edges.targets[i]) continue;
      both.sources.push_back(edges.targets[i]);
      both.targets.push_back(edges.sources[i]);
      if (weighted) both.weights.push_back(edges.weights[i]);
    }
    ASSERT_LT(both.sources.size(), 120U);
    const Graph graph = build(ctx, edges, true);
    EXPECT_EQ(graph.edges(), std::ssize(both.sources));
    expect_within_bound(rank(ctx, graph), oracle::pagerank(both, 0.85), 1e-6);
  }
}

TEST_P(PageRank, NodesThatTheSeedsCannotReachScoreExactlyZero) {
  const Ranked got = rank(ctx, build(ctx, {4, {0, 2, 3}, {1, 3, 2}}), {}, {1, 0, 0, 0});
  EXPECT_THAT(got.ranks, testing::ElementsAre(testing::Gt(0), testing::Gt(0), 0, 0));
}

TEST_P(PageRank, FixedIterationsAreJacobiStepsFromTheUniformVector) {
  const Edges edges = skewed(30, 70, false, 3);
  Numbers teleport(30);
  teleport[4] = 1;
  for (const Index steps : {0, 1, 6}) {
    const Ranked got = rank(ctx, build(ctx, edges), {.iterations = steps}, teleport);
    EXPECT_EQ(got.result.iterations, steps);
    EXPECT_LT(oracle::l1_distance(got.ranks, oracle::pagerank(edges, 0.85, teleport, steps)), 3e-7);
  }
}

TEST_P(PageRank, NotConvergingIsAResultWithAnHonestBound) {
  const Edges edges = skewed(30, 70, false, 4);
  const Graph graph = build(ctx, edges);
  const auto stop = [](const PageRankResult&) { return false; };
  for (const PageRankOptions& options :
       {PageRankOptions{.max_iterations = 3}, {.tolerance = 1e-30}, {.progress = stop}}) {
    const Ranked got = rank(ctx, graph, options);
    EXPECT_FALSE(got.result.converged);
    EXPECT_LT(got.result.iterations, 300);
    EXPECT_LE(oracle::l1_distance(got.ranks, oracle::pagerank(edges, 0.85)), got.result.error_bound);
  }
  const Array<float> narrow(ctx, {30});
  EXPECT_FALSE(pagerank(ctx, graph, narrow, {.tolerance = 1e-9}).converged);
  const PageRankResult result = pagerank(ctx, graph, narrow);
  expect_within_bound({result, as_doubles(get(narrow))}, oracle::pagerank(edges, 0.85), 1e-6);
}

TEST_P(PageRank, AWarmStartSavesStepsAndKeepsTheBound) {
  Edges edges = skewed(300, 900, false, 5);
  const Ranked before = rank(ctx, build(ctx, edges), {.tolerance = 1e-10});
  EXPECT_EQ(rank(ctx, build(ctx, edges), {.start = put(before.ranks)}).result.iterations,
            ctx.backend() == Backend::cpu ? 1 : 3);
  edges.targets[0] = 299;
  Numbers far_off(300);
  far_off[7] = 1e200;
  for (const Numbers& start : {before.ranks, far_off}) {
    expect_within_bound(rank(ctx, build(ctx, edges), {.start = put(start)}), oracle::pagerank(edges, 0.85), 1e-6);
  }
}

TEST_P(PageRank, EachOfManyPersonalizationsIsWithinTheBound) {
  // A full pass and a lone vector, with float outflows; then a partial pass, with double. The sums of the last graph
  // take several blocks of a GPU.
  for (const auto& [nodes, vectors, tolerance, weighted] :
       {std::tuple{70, Index{9}, 1e-6, false}, {70, 5, 1e-10, true}, {70, 5, 1e-10, false}, {2100, 9, 1e-6, true}}) {
    const Edges edges = skewed(nodes, 4000, weighted, 6);
    Numbers teleports(vectors * nodes);
    for (Index i = 0; i < vectors; ++i) {
      teleports[i * nodes + 7 * i] = 3;
      teleports[i * nodes + nodes - 1 - i] = 3;
    }
    const Array<double, 2> ranks(ctx, {vectors, nodes});
    const PageRankResult result = pagerank_each(ctx, build(ctx, edges), put(teleports, {vectors, nodes}), ranks,
                                                {.damping = 0.6, .tolerance = tolerance});
    const Numbers got = get(ranks);
    for (Index i = 0; i < vectors; ++i) {
      const auto row = [&, nodes = nodes](const Numbers& all) {
        return Numbers(all.begin() + i * nodes, all.begin() + (i + 1) * nodes);
      };
      expect_within_bound({result, row(got)}, oracle::pagerank(edges, 0.6, row(teleports)), tolerance);
    }
  }
}

TEST_P(PageRank, TopKIsBestFirstWithTiesToTheLowerPosition) {
  const Array<int> best(ctx, {6});
  const Array<float> values(ctx, {6});
  top_k(ctx, put<double>({-1, NAN, 0, 7, -0.0, 7, -INFINITY}), best, values);
  EXPECT_THAT(get(best), testing::ElementsAre(3, 5, 2, 4, 0, 6));
  EXPECT_THAT(get(values), testing::ElementsAre(7, 7, 0, 0, -1, -INFINITY));

  std::vector<float> scores = normals(50'001, 1, 30);
  for (float& score : scores) score = std::round(score);
  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return scores[a] > scores[b]; });
  Context three = make_context({.threads = 3});
  for (const auto& [k, memory] : {std::pair{1, 0}, {700, 0}, {20'000, 0}, {50'001, 0}, {50'001, 1}}) {
    const Array<int> found(three, {k});
    top_k(three, upload(three, view(scores)), found, {}, memory);
    EXPECT_EQ(download(three, found), std::vector(order.begin(), order.begin() + k));
  }
}

TEST_P(PageRank, NamesWhatIsWrong) {
  const Graph graph = build(ctx, {2, {0}, {1}});
  EXPECT_THAT(error_of([&] { rank(ctx, graph, {.damping = 1}); }), HasSubstr("damping"));
  EXPECT_THAT(error_of([&] { rank(ctx, graph, {.tolerance = NAN}); }), HasSubstr("tolerance"));
  EXPECT_THAT(error_of([&] { rank(ctx, graph, {}, {0, 0}); }), HasSubstr("sum to zero"));
  EXPECT_THAT(error_of([&] { rank(ctx, graph, {}, {-1, 2}); }), HasSubstr("at node 0"));
  EXPECT_THAT(error_of([&] { rank(ctx, graph, {.start = put<double>({1, NAN})}); }), HasSubstr("starting value"));
  EXPECT_THAT(error_of([&] {
                rank(ctx, graph, {.iterations = 1, .start = put<double>({1, 1})});
              }),
              HasSubstr("no start"));
  EXPECT_THAT(error_of([&] {
                pagerank_each(ctx, graph, put<double>({1, 0, 0, 0}, {2, 2}), Array<float, 2>(ctx, {2, 2}));
              }),
              HasSubstr("sum to zero at vector 1"));
  EXPECT_THAT(error_of([&] { top_k(ctx, put<double>({1}), Array<int>(ctx, {2})); }), HasSubstr("length of best"));
}

}  // namespace
}  // namespace incerta::test
