#include <algorithm>
#include <numeric>

#include "tests/graph/graphs.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(SeedQueries);

struct Answer {
  PageRankResult result;
  std::vector<int> nodes;
  Numbers scores;
};

Answer ask(Context& ctx, const Graph& graph, const std::vector<int>& seeds, Index k, QueryOptions options = {},
           const Numbers& weights = {}) {
  const auto placed = on_device(ctx, weights);
  options.weights = *placed;
  const Array<int> best(ctx, {k});
  const Array<double> scores(ctx, {k});
  const PageRankResult result = pagerank_top(ctx, graph, upload(ctx, view(seeds)), best, scores, options);
  return {result, download(ctx, best), download(ctx, scores)};
}

// The listed scores are within the bound together, and no other node beats the last by more.
void expect_best_of(const Answer& got, Numbers exact, double tolerance) {
  EXPECT_TRUE(got.result.converged);
  EXPECT_LE(got.result.error_bound, tolerance);
  EXPECT_TRUE(std::ranges::is_sorted(got.scores, std::greater()));
  double error = 0;
  for (std::size_t place = 0; place < got.nodes.size(); ++place) {
    EXPECT_EQ(got.nodes[place] < 0, got.scores[place] == 0);
    if (got.nodes[place] >= 0) error += std::fabs(std::exchange(exact[got.nodes[place]], 0) - got.scores[place]);
  }
  if (got.nodes.back() < 0) error += std::reduce(exact.begin(), exact.end());
  EXPECT_LE(error, got.result.error_bound);
  EXPECT_LE(std::ranges::max(exact), got.scores.back() + got.result.error_bound);
}

Numbers exact_for(const Edges& edges, double damping, const std::vector<int>& seeds, const Numbers& weights = {}) {
  Numbers teleport(edges.nodes);
  for (std::size_t i = 0; i < seeds.size(); ++i) teleport[seeds[i]] += weights.empty() ? 1 : weights[i];
  return oracle::pagerank(edges, damping, teleport);
}

TEST_P(SeedQueries, MatchClosedFormsAndPadWithMinusOne) {
  const Graph graph = build(ctx, {4, {0, 0, 3}, {2, 1, 0}});
  const Answer got = ask(ctx, graph, {0}, 5);
  EXPECT_THAT(got.nodes, testing::ElementsAre(0, 1, 2, -1, -1));
  expect_best_of(got, {1 / 1.85, 0.425 / 1.85, 0.425 / 1.85, 0}, 1e-4);
  expect_best_of(ask(ctx, graph, {1}, 1), {0, 1, 0, 0}, 1e-4);
  expect_best_of(ask(ctx, graph, {3, 0, 3}, 4, {.damping = 0}), {1.0 / 3, 0, 0, 2.0 / 3}, 1e-4);
}

TEST_P(SeedQueries, TheBoundHoldsOnGeneratedGraphs) {
  for_generated_cases([&] {
    const auto nodes = static_cast<int>(any_between(1, 60));
    const Edges edges = skewed(nodes, any_between(0, 200), any_between(0, 1) == 1, any_seed());
    const QueryOptions options{.damping = static_cast<double>(any_between(5, 90)) / 100,
                               .tolerance = std::pow(10, -any_between(2, 7))};
    const std::vector<int> seeds{static_cast<int>(any_between(0, nodes - 1)),
                                 static_cast<int>(any_between(0, nodes - 1))};
    const Numbers weights{static_cast<double>(any_between(0, 3)), 1e-3};
    const Answer got = ask(ctx, build(ctx, edges), seeds, any_between(1, 64), options, weights);
    EXPECT_EQ(got.result.iterations, 0);
    expect_best_of(got, exact_for(edges, options.damping, seeds, weights), options.tolerance);
  });
}

TEST_P(SeedQueries, ThoseThatCannotBePushedAreSolvedWhole) {
  const Edges edges = skewed(200, 1500, true, 1);
  const Numbers exact = exact_for(edges, 0.5, {3});
  // The index does not fit; and pushing cannot prove so much.
  for (const QueryOptions& options :
       {QueryOptions{.damping = 0.5, .memory = 12'000}, {.damping = 0.5, .tolerance = 1e-12}}) {
    const Answer got = ask(ctx, build(ctx, edges), {3}, 300, options);
    EXPECT_GT(got.result.iterations, 0);
    expect_best_of(got, exact, options.tolerance);
  }
}

TEST_P(SeedQueries, ABatchGivesEachQueryItsOwnBits) {
  // The second query reaches more rows than a GPU's first table holds.
  Edges edges = crawl(5000, false, 2);
  edges.nodes = 9000;
  for (int node = 5000; node < 9000; ++node) {
    edges.sources.push_back(1);
    edges.targets.push_back(node);
  }
  const std::vector<int> offsets{0, 2, 3, 4};
  const std::vector<int> seeds{210, 4220, 1, 230};
  const QueryOptions options{.damping = 0.5, .tolerance = 1e-2};
  const Graph graph = build(ctx, edges);
  Context three = make_context({.threads = 3});
  const Array<int, 2> best(three, {3, 6});
  const Array<double, 2> scores(three, {3, 6});
  pagerank_top_each(three, build(three, edges), upload(three, view(offsets)), upload(three, view(seeds)), best, scores,
                    options);
  std::vector<int> nodes;
  Numbers values;
  for (int query = 0; query < 3; ++query) {
    const std::vector own(seeds.begin() + offsets[query], seeds.begin() + offsets[query + 1]);
    const Answer alone = ask(ctx, graph, own, 6, options);
    EXPECT_EQ(alone.result.iterations, 0);
    expect_best_of(alone, exact_for(edges, 0.5, own), 1e-2);
    nodes.insert(nodes.end(), alone.nodes.begin(), alone.nodes.end());
    values.insert(values.end(), alone.scores.begin(), alone.scores.end());
  }
  EXPECT_EQ(download(three, best), nodes);
  EXPECT_EQ(download(three, scores), values);
}

TEST_P(SeedQueries, NameWhatIsWrong) {
  const Graph graph = build(ctx, {2, {0}, {1}});
  EXPECT_THAT(error_of([&] { ask(ctx, graph, {0, 2}, 1); }), HasSubstr("at seed 1"));
  EXPECT_THAT(error_of([&] { ask(ctx, graph, {0}, 1, {}, {NAN}); }), HasSubstr("weight is negative, NaN"));
  EXPECT_THAT(error_of([&] { ask(ctx, graph, {0}, 1, {}, {0}); }), HasSubstr("no seed with a weight"));
  EXPECT_THAT(error_of([&] { ask(ctx, graph, {0}, 1, {.damping = 1}); }), HasSubstr("damping"));
  EXPECT_THAT(error_of([&] {
                pagerank_top_each(ctx, graph, put<int>({0, 2}), put<int>({0}), Array<int, 2>(ctx, {1, 1}));
              }),
              HasSubstr("offsets must rise"));
}

}  // namespace
}  // namespace incerta::test
