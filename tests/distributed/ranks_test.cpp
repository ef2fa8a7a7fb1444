// Runs under mpirun. Every rank works out the one-process answer for itself, and compares.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "incerta/incerta.hpp"
#include "incerta/mpi.hpp"

namespace incerta::test {
namespace {

// Stands in for an MPI that takes device memory, by doing the copies itself.
class DeviceAware : public MpiCommunicator {
 public:
  explicit DeviceAware(Context& ctx) : MpiCommunicator(MPI_COMM_WORLD), ctx_(ctx) {}
  [[nodiscard]] bool takes_device_memory() const override { return true; }
  Index device_transfers = 0;

 protected:
  void transfer(const Sends& sends, const Receives& receives, Device device) override {
    if (device == host) return MpiCommunicator::transfer(sends, receives, host);
    ++device_transfers;
    std::vector<std::vector<std::byte>> going;
    std::vector<std::vector<std::byte>> coming;
    for (int peer = 0; peer < size(); ++peer) {
      going.push_back(download(ctx_, View<const std::byte>(sends[peer].data(), {std::ssize(sends[peer])}, device)));
      coming.emplace_back(receives[peer].size());
    }
    MpiCommunicator::transfer({going.begin(), going.end()}, {coming.begin(), coming.end()}, host);
    for (int peer = 0; peer < size(); ++peer)
      copy(ctx_, view(coming[peer]), View<std::byte>(receives[peer].data(), {std::ssize(receives[peer])}, device));
  }

 private:
  Context& ctx_;
};

struct Edges {
  Index nodes;
  std::vector<Index> sources{}, targets{};
  std::vector<double> weights{};
};

// The last two nodes have no edges out, and this share of all edges goes to `hub`.
Edges random_edges(Index nodes, Index count, Index hub, double hub_share) {
  RandomStream random(nodes, 0);
  Edges edges{nodes};
  for (Index edge = 0; edge < count; ++edge) {
    edges.sources.push_back(random.below(std::max<Index>(1, nodes - 2)));
    edges.targets.push_back(random.uniform() < hub_share ? hub : random.below(nodes));
    edges.weights.push_back(random.below(4));
  }
  return edges;
}

class Ranks : public testing::TestWithParam<Backend> {
 protected:
  // Messages are split at an odd length, as those past 2^31 bytes are.
  MpiCommunicator world{MPI_COMM_WORLD, 1001};
  Context ctx = GetParam() == Backend::cuda ? world.context() : Context::cpu({.threads = 1});
  Context alone = Context::cpu({.threads = 1});

  // The first rank of several starts without edges.
  Graph shared(Communicator& ranks, const Edges& edges, bool weighted, bool undirected = false) {
    const Index holders = std::max(1, ranks.size() - 1);
    const auto start = [&](Index rank) {
      return std::ssize(edges.sources) * std::max<Index>(0, rank + holders - ranks.size()) / holders;
    };
    const auto own = [&](const auto& all) {
      return view(all).slice(0, start(ranks.rank()), start(ranks.rank() + 1) - start(ranks.rank()));
    };
    return Graph::from_shares(ctx, ranks, own(edges.sources), own(edges.targets),
                              {edges.nodes, weighted ? Input<1>(own(edges.weights)) : Input<1>(), undirected});
  }

  void expect_same_ranks(Communicator& ranks, const Edges& edges, bool weighted, bool undirected,
                         PageRankOptions options) {
    const Graph graph = shared(ranks, edges, weighted, undirected);
    const Array<double> own(ctx, {graph.nodes()});
    const PageRankResult result = pagerank(ctx, graph, own, options);
    const std::vector<double> got = ranks.join(download(ctx, own));
    std::vector<double> want(edges.nodes);
    const Graph whole =
        Graph::from_edges(alone, view(edges.sources), view(edges.targets),
                          {edges.nodes, weighted ? Input<1>(view(edges.weights)) : Input<1>(), undirected});
    const double tolerance = std::exchange(options.tolerance, 1e-12);
    pagerank(alone, whole, view(want), options);
    EXPECT_EQ(ranks.sum(graph.edges()), whole.edges());
    ASSERT_EQ(got.size(), want.size());
    const double error = std::inner_product(got.begin(), got.end(), want.begin(), 0.0, std::plus(),
                                            [](double a, double b) { return std::fabs(a - b); });
    EXPECT_LE(error, options.iterations ? 1e-13 : result.error_bound + 1e-12);
    EXPECT_TRUE(options.iterations || result.error_bound <= tolerance);
  }
};

INSTANTIATE_TEST_SUITE_P(On, Ranks,
                         testing::ValuesIn(cuda_devices().empty() ? std::vector{Backend::cpu}
                                                                  : std::vector{Backend::cpu, Backend::cuda}));

TEST_P(Ranks, PageRankMatchesOneProcess) {
  expect_same_ranks(world, random_edges(300, 900, 0, 0), false, false, {});
  expect_same_ranks(world, random_edges(200, 300, 0, 0), true, true, {.tolerance = 1e-11});
  expect_same_ranks(world, random_edges(50, 200, 0, 0), true, false, {.tolerance = 1e-11, .iterations = 3});
}

// On the CPU each rank sweeps blocks. The hub either links out or dangles.
TEST_P(Ranks, AGraphWithLocalityMatchesOneProcess) {
  if (GetParam() == Backend::cuda) GTEST_SKIP() << "a GPU has no blocks";
  constexpr Index nodes = 40'000;
  for (const Index hub : {nodes / 2, nodes / 2 + 1}) {
    RandomStream random(1, 0);
    Edges edges{nodes};
    for (Index edge = 0; edge < 5 * nodes; ++edge) {
      const Index source = edge / 5;
      if (source % 10 == 1) continue;
      edges.sources.push_back(source);
      edges.targets.push_back(random.uniform() < 0.3 ? hub : source / 40 * 40 + random.below(40));
      edges.weights.push_back(random.below(4));
    }
    expect_same_ranks(world, edges, hub % 2 == 0, false, {});
    expect_same_ranks(world, edges, hub % 2 == 1, false, {.tolerance = 1e-10});
  }
}

TEST_P(Ranks, ThereMayBeMoreRanksThanNodes) {
  expect_same_ranks(world, {2, {0}, {1}, {1}}, false, false, {});
  expect_same_ranks(world, {1, {0}, {0}, {2}}, true, false, {});
}

TEST_P(Ranks, AHubWithMostEdgesIsSharedEvenly) {
  for (const Index hub : {0, 57, 99}) {
    const Edges edges = random_edges(100, 4000, hub, 0.9);
    expect_same_ranks(world, edges, hub == 57, false, {.tolerance = hub == 0 ? 1e-6 : 1e-11});
    EXPECT_LE(shared(world, edges, false).edges(), 4400 / world.size());
  }
}

TEST_P(Ranks, PersonalizedVectorsShareTheirPasses) {
  const Edges edges = random_edges(40, 600, 3, 0.7);
  const Graph graph = shared(world, edges, true);
  std::vector<double> seeds(5 * 40);
  std::vector<double> own_seeds(5 * graph.nodes());
  for (Index set = 0; set < 5; ++set) {
    seeds[set * 40 + 9 * set] = 1;
    if (const Index own = 9 * set - graph.first_node(); own >= 0 && own < graph.nodes())
      own_seeds[set * graph.nodes() + own] = 1;
  }
  const Array<double, 2> own(ctx, {5, graph.nodes()});
  pagerank_each(ctx, graph, upload(ctx, view(own_seeds, {5, graph.nodes()})), own);
  std::vector<double> want(5 * 40);
  pagerank_each(alone, Graph::from_edges(alone, view(edges.sources), view(edges.targets), {40, view(edges.weights)}),
                view(seeds, {5, 40}), view(want, {5, 40}));
  const std::vector<double> got = download(ctx, own);
  for (Index at = 0; at < std::ssize(got); ++at)
    EXPECT_NEAR(got[at], want[at / graph.nodes() * 40 + graph.first_node() + at % graph.nodes()], 2e-6);
}

TEST_P(Ranks, DeviceMemoryGoesStraightToAnMpiThatTakesIt) {
  DeviceAware direct(ctx);
  expect_same_ranks(direct, random_edges(60, 300, 5, 0.5), false, false, {});
  EXPECT_EQ(direct.device_transfers > 0, GetParam() == Backend::cuda);
}

TEST_P(Ranks, AnErrorOnOneRankIsThrownOnAllAndTheyGoOn) {
  const auto message_of = [](const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  const bool last = world.rank() + 1 == world.size();
  const std::vector<Index> ids{0, last ? -1 : 1};
  EXPECT_THAT(message_of([&] { Graph::from_shares(ctx, world, view(ids), view(ids)); }),
              testing::HasSubstr("a node id is negative"));
  const Fitness<Word> fails = [&](Context& /*ctx*/, const Batch<Word>& batch) {
    if (last && batch.generation == 2) throw std::runtime_error("the rig is on fire");
  };
  Population<Word> population(ctx, Bits{8});
  EXPECT_THAT(message_of([&] { evolve(ctx, world, fails, population); }), testing::HasSubstr("the rig is on fire"));
  EXPECT_EQ(world.sum(1), world.size());
}

TEST_P(Ranks, TheyStayInStepWhateverEachCatchesOrThrowsAgain) {
  for (int rethrower = 0; rethrower < world.size(); ++rethrower) {
    const auto work = [&] {
      try {
        world.together([&] {
          if (world.rank() == 0) throw std::runtime_error("first");
          world.sum(1);
        });
      } catch (const std::exception&) {
        if (world.rank() == rethrower) throw std::runtime_error("second");
        if (world.rank() % 2 == 0) throw;
      }
      world.sum(1);
    };
    EXPECT_ANY_THROW(world.together(work));
    EXPECT_EQ(world.sum(1), world.size());
  }
}

TEST_P(Ranks, ACallThatOnlyOneRankMakesIsAnErrorOnAll) {
  if (world.size() == 1) GTEST_SKIP();
  const auto only_first_sums = [&] {
    if (world.rank() == 0) world.sum(1);
  };
  EXPECT_THROW(world.together(only_first_sums), Error);
  EXPECT_EQ(world.sum(1), world.size());
}

TEST_P(Ranks, OptionsThatDifferBetweenRanksAreRefused) {
  if (world.size() == 1) GTEST_SKIP();
  const std::vector<Index> ends{0, 1};
  const bool odd_one = world.rank() == 1;
  EXPECT_THROW(Graph::from_shares(ctx, world, view(ends), view(ends), {.undirected = odd_one}), Error);
  const Graph graph = Graph::from_shares(ctx, world, view(ends), view(ends));
  const Array<double> ranks(ctx, {graph.nodes()});
  EXPECT_THROW(pagerank(ctx, graph, ranks, {.damping = odd_one ? 0.5 : 0.85}), Error);
}

TEST_P(Ranks, IslandsEvolveToTheSameBitsAsInOneProcess) {
  Index evaluated = 0;
  const Fitness<double> fitness = [&](Context& worker, const Batch<double>& batch) {
    const std::vector<double> genes = download(worker, batch.genomes);
    std::vector<double> scores(batch.objectives.size());
    for (Index at = 0; at < std::ssize(scores); ++at) {
      const Index row = at / batch.objectives.shape[1];
      scores[at] =
          -std::hypot(genes[2 * row] - static_cast<double>(at % batch.objectives.shape[1]), genes[2 * row + 1]) +
          batch.random(row).uniform() / 100;
    }
    copy(worker, View<double, 2>(scores.data(), batch.objectives.shape), batch.objectives);
    evaluated += batch.genomes.shape[0];
  };
  const std::pair<Index, EvolveOptions> cases[] = {
      {27, {.generations = 7, .islands = 3, .migration_interval = 2}},
      {21, {.generations = 7, .elites = 1, .islands = 2, .migration_interval = 3}},
      {41, {.generations = 60}},
      {3, {.generations = 4, .goals = {Goal::maximize, Goal::maximize}}}};
  for (const auto& [size, options] : cases) {
    Population<double> one(ctx, {2, -3, 3}, size, 5);
    Population<double> many(ctx, {2, -3, 3}, size, 5);
    const EvolveResult<double> want = evolve(ctx, fitness, one, options);
    evaluated = 0;
    EXPECT_EQ(evolve(ctx, world, fitness, many, options).best, want.best);
    EXPECT_EQ(download(ctx, many.genomes()), download(ctx, one.genomes()));
    EXPECT_EQ(world.sum(evaluated), want.evaluations);
  }
}

TEST_P(Ranks, AccumulatorsMergeToTheSplitOfAllDraws) {
  // Rank r has r draws, and the last one more.
  const Index first = world.rank() * (world.rank() - 1) / 2;
  const Index count = world.rank() + (world.rank() + 1 == world.size() ? 2 : 0);
  const Index draws = world.sum(count);
  RandomStream random(3, 0);
  std::vector<double> values(draws * 6);
  for (double& value : values) value = random.uniform();
  const Array<double, 3> all = upload(ctx, view(values, {draws, 2, 3}));
  const View<double, 2> flat(all.data, {draws, 6}, ctx.device());
  const Array<double> got(ctx, {6});
  const Array<double> want(ctx, {6});

  EntropyAccumulator entropy(ctx, 2, 3);
  entropy.add(ctx, all.slice(0, first, count), Scores::logits);
  entropy.merge(ctx, world);
  entropy.result(ctx, {.total = got.slice(0, 0, 2), .aleatoric = got.slice(0, 2, 2), .epistemic = got.slice(0, 4, 2)});
  decompose_entropy(ctx, all, Scores::logits,
                    {.total = want.slice(0, 0, 2), .aleatoric = want.slice(0, 2, 2), .epistemic = want.slice(0, 4, 2)});
  EXPECT_THAT(download(ctx, got), testing::Pointwise(testing::DoubleNear(1e-13), download(ctx, want)));

  VarianceAccumulator variance(ctx, 6);
  variance.add(ctx, {flat.slice(0, first, count), flat.slice(0, first, count)});
  variance.merge(ctx, world);
  variance.result(ctx, {.total = got});
  decompose_variance(ctx, {flat, flat}, {.total = want});
  EXPECT_THAT(download(ctx, got), testing::Pointwise(testing::DoubleNear(1e-13), download(ctx, want)));
}

}  // namespace
}  // namespace incerta::test

int main(int argc, char** argv) {
  const bool forbids_threads = std::string_view(argv[argc - 1]) == "--thread-single";
  int provided = 0;
  MPI_Init_thread(&argc, &argv, forbids_threads ? MPI_THREAD_SINGLE : MPI_THREAD_FUNNELED, &provided);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
