#include <numeric>
#include <set>
#include <span>

#include "kernels/graph/sweep.hpp"
#include "kernels/graph/tiles.hpp"
#include "tests/graph/graphs.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Graphs);

// A graph's arrays on the host, where a test can damage them.
struct Stored {
  std::vector<Index> offsets;
  std::vector<int> sources;
  Numbers probabilities;
  Numbers shares;
  std::vector<int> node_of_row;
  std::vector<int> segment_ends;

  Stored(Context& ctx, const GraphArrays& from)
      : offsets(download(ctx, from.offsets)),
        sources(download(ctx, from.sources)),
        probabilities(download(ctx, from.probabilities)),
        shares(download(ctx, from.shares)),
        node_of_row(download(ctx, from.node_of_row)),
        segment_ends(download(ctx, from.segment_ends)) {}

  [[nodiscard]] GraphArrays arrays() const {
    return {.offsets = view(offsets),
            .sources = view(sources),
            .probabilities = view(probabilities),
            .shares = view(shares),
            .node_of_row = view(node_of_row),
            .segment_ends = view(segment_ends)};
  }
};

TEST_P(Graphs, TakesAnyIntegerTypeAndInterleavedPairs) {
  const auto pairs = put<Index>({0, 1, 1, 2});
  const auto column = [&](Index first) { return View<Index>(pairs.data + first, {2}, {2}, ctx.device()); };
  const Graph graph = Graph::from_edges(ctx, column(0), column(1));
  EXPECT_EQ(rank(ctx, graph).ranks, rank(ctx, Graph::from_edges(ctx, put<unsigned>({0, 1}), put<int>({1, 2}))).ranks);
  EXPECT_EQ(graph.nodes(), 3);
}

TEST_P(Graphs, CompressedRowsAndColumnsGiveTheGraphOfTheirEdges) {
  const Edges edges = skewed(90, 700, true, 1);
  const auto compressed = [&](const std::vector<int>& rows, const std::vector<int>& columns, bool reversed) {
    std::vector<int> offsets{0};
    std::vector<Index> others;
    Numbers weights;
    for (int row = 0; row < edges.nodes; ++row) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] != row) continue;
        others.push_back(columns[i]);
        weights.push_back(edges.weights[i]);
      }
      offsets.push_back(static_cast<int>(others.size()));
    }
    return Graph::from_csr(ctx, put(offsets), put(others), {.weights = put(weights), .reversed = reversed});
  };
  expect_within_bound(rank(ctx, compressed(edges.sources, edges.targets, false)), oracle::pagerank(edges, 0.85), 1e-6);
  expect_within_bound(rank(ctx, compressed(edges.targets, edges.sources, true)), oracle::pagerank(edges, 0.85), 1e-6);
}

TEST_P(Graphs, ArraysCarryAGraphBetweenBackEnds) {
  Context cpu = Context::cpu();
  for (const bool weighted : {false, true}) {
    const Edges edges = skewed(200, 6000, weighted, 2);
    const Numbers exact = oracle::pagerank(edges, 0.5);
    const Graph built = build(ctx, edges);
    const auto from_cpu = std::make_shared<Stored>(cpu, build(cpu, edges).arrays());
    const auto from_here = std::make_shared<Stored>(ctx, built.arrays());
    expect_within_bound(rank(ctx, Graph::from_arrays(ctx, from_cpu->arrays()), {.damping = 0.5}), exact, 1e-6);
    expect_within_bound(rank(cpu, Graph::from_arrays(cpu, from_here->arrays(), from_here), {.damping = 0.5}), exact,
                        1e-6);
    EXPECT_EQ(Graph::from_arrays(ctx, built.arrays(), from_here).arrays().sources.data, built.arrays().sources.data);
  }
}

TEST_P(Graphs, ArraysOfLayout1AreStillRanked) {
  // 0 -> 1, 0 -> 2 and 1 -> 2. The dangling node has the longest row, and so comes first.
  const std::vector<Index> offsets{0, 2, 3, 3};
  const Numbers shares{0, 1, 0.5};
  const std::vector<int> node_of_row{2, 1, 0};
  const std::vector<int> by_row{1, 2, 2};
  const std::vector<int> in_tiles{1 << 11 | 0, 2 << 11 | 0, 2 << 11 | 1};
  const std::vector<int> segment_ends{3};
  GraphArrays arrays{.offsets = view(offsets),
                     .sources = view(by_row),
                     .probabilities = {},
                     .shares = view(shares),
                     .node_of_row = view(node_of_row)};
  const Numbers exact = oracle::pagerank({3, {0, 0, 1}, {1, 2, 2}}, 0.85);
  expect_within_bound(rank(ctx, Graph::from_arrays(ctx, arrays)), exact, 1e-6);
  arrays.sources = view(in_tiles);
  arrays.segment_ends = view(segment_ends);
  expect_within_bound(rank(ctx, Graph::from_arrays(ctx, arrays)), exact, 1e-6);
}

TEST_P(Graphs, DanglingRowsAreLeftOutOfTheCore) {
  const Edges edges = skewed(500, 3000, false, 7);
  const Graph graph = build(ctx, edges);
  EXPECT_EQ(graph.storage().bands.core_rows(), std::ssize(std::set(edges.sources.begin(), edges.sources.end())));
}

// The bytes of each member of a graph's arrays.
using Members = std::array<std::string, 6>;

Members streamed(Context& cpu, const Edges& edges, bool undirected, double memory) {
  const auto read = [&](const EdgeVisitor& visit) {
    constexpr Index part = 70'001;
    for (Index first = 0; first < std::ssize(edges.sources); first += part) {
      const auto own = [&](const auto& all) {
        return view(all).slice(0, first, std::min(part, std::ssize(all) - first));
      };
      visit(own(edges.sources), own(edges.targets), edges.weights.empty() ? Input<1>() : own(edges.weights));
    }
  };
  Members members;
  const auto keep = [&](int member, std::span<const std::byte> piece) {
    members[member].append(reinterpret_cast<const char*>(piece.data()), piece.size());
  };
  stream_graph_arrays(
      cpu, {.nodes = edges.nodes, .read = read, .weighted = !edges.weights.empty(), .undirected = undirected}, keep,
      {.memory = memory});
  return members;
}

TEST(StreamedGraphs, HaveTheArraysOfThoseBuiltInMemory) {
  Context cpu = Context::cpu();
  // The large ones take several buckets, and tiles that lie across them.
  for (const auto& [nodes, count, weighted, memory] : {std::tuple{1, 0, false, 0.0},
                                                       {40, 300, true, 0.0},
                                                       {30'000, 700'000, false, 12e6},
                                                       {9000, 400'000, true, 24e6}}) {
    const Edges edges = skewed(nodes, count, weighted, 8);
    const Graph graph = build(cpu, edges, /*undirected=*/weighted);
    const GraphArrays built = graph.arrays();
    const auto bytes = [](const auto& array) {
      return array.size() == 0
                 ? std::string()
                 : std::string(reinterpret_cast<const char*>(array.data), array.size() * sizeof *array.data);
    };
    const Members want{bytes(built.offsets), bytes(built.sources),     bytes(built.probabilities),
                       bytes(built.shares),  bytes(built.node_of_row), bytes(built.segment_ends)};
    EXPECT_TRUE(streamed(cpu, edges, /*undirected=*/weighted, memory) == want) << nodes;
  }
}

TEST(StreamedGraphs, NameWhatIsWrong) {
  Context cpu = Context::cpu();
  Edges edges = skewed(100, 80'000, false, 9);
  EXPECT_THAT(error_of([&] { streamed(cpu, edges, false, 1000); }), HasSubstr("100 nodes needs"));
  edges.targets[75'000] = 100;
  EXPECT_THAT(error_of([&] { streamed(cpu, edges, false, 0); }), HasSubstr("at edge 75000"));
  std::vector<int> ends{0};
  const auto read = [&](const EdgeVisitor& visit) {
    visit(view(ends), view(ends), {});
    ++ends[0];
  };
  EXPECT_THAT(error_of([&] {
                stream_graph_arrays(cpu, {2, read}, [](int /*member*/, auto /*piece*/) {});
              }),
              HasSubstr("other edges"));
}

TEST_P(Graphs, DamagedArraysAreRefused) {
  Context cpu = Context::cpu();
  const Edges edges = skewed(50, 300, true, 3);
  for (Context* builder : {&cpu, &ctx}) {
    const Stored sound(*builder, build(*builder, edges).arrays());
    const auto opening = [&](const std::function<void(Stored&)>& damage) {
      Stored damaged = sound;
      damage(damaged);
      return error_of([&] { Graph::from_arrays(ctx, damaged.arrays()); });
    };
    EXPECT_THAT(opening([](Stored& graph) { graph.sources[5] = -1; }), HasSubstr("too large at edge"));
    EXPECT_THAT(opening([](Stored& graph) { graph.probabilities[5] = NAN; }), HasSubstr("at edge 5"));
    EXPECT_THAT(opening([](Stored& graph) { graph.offsets[3] = INT64_MAX; }),
                HasSubstr("not the arrays of a built graph"));
    EXPECT_THAT(opening([](Stored& graph) { ++graph.offsets.back(); }), HasSubstr("at row 49"));
    EXPECT_THAT(opening([](Stored& graph) { graph.node_of_row[2] = 50; }), HasSubstr("at row 2"));
    EXPECT_THAT(opening([](Stored& graph) { graph.shares.pop_back(); }), HasSubstr("offsets has shape"));
    EXPECT_THAT(opening([](Stored& graph) { graph.segment_ends.push_back(0); }), HasSubstr("segment_ends has shape"));
  }
}

TEST_P(Graphs, NamesWhatIsWrong) {
  const auto building = [&](const Edges& edges) { return error_of([&] { build(ctx, edges); }); };
  EXPECT_THAT(building({3, {0, 1}, {1, 3}}), HasSubstr("too large at edge 1"));
  EXPECT_THAT(building({0, {-1, 1}, {1, 3}}), HasSubstr("too large at edge 0"));
  EXPECT_THAT(building({3, {0, 1}, {1, 2}, {1, NAN}}), HasSubstr("NaN or infinite at edge 1"));
  EXPECT_THAT(building({3, {1, 1}, {1, 2}, {1e308, 1e308}}), HasSubstr("double holds at node 1"));
  EXPECT_THAT(building({3, {0, 1}, {1}}), HasSubstr("targets has shape [1]"));
  EXPECT_THAT(building({}), HasSubstr("no nodes"));
  EXPECT_THAT(error_of([&] { Graph::from_edges(ctx, put<Index>({Index{1} << 32}), put<Index>({0})); }),
              HasSubstr("too large"));
  const auto compressing = [&](const std::vector<int>& offsets) {
    return error_of([&] { Graph::from_csr(ctx, put(offsets), put<int>({0, 1})); });
  };
  EXPECT_THAT(compressing({1, 2, 2}), HasSubstr("do not rise from 0 to the number of entries at row 0"));
  EXPECT_THAT(compressing({0, 3, 2}), HasSubstr("at row 1"));
  EXPECT_THAT(compressing({0, 1, 1}), HasSubstr("at row 2"));
}

TEST(LargeGraphs, SourcesInSeveralSegmentsAndRowsInSeveralTilesAreWhole) {
  // Every node links to one of three hubs and to the next node, so one step from the uniform vector has a closed form.
  constexpr int nodes = segment_nodes + 70'000;
  Edges edges{nodes};
  for (int node = 0; node < nodes; ++node) {
    edges.sources.insert(edges.sources.end(), {node, node});
    edges.targets.insert(edges.targets.end(), {node % 3 * (nodes / 3), (node + 1) % nodes});
  }
  Context cpu = Context::cpu();
  Numbers start(nodes);
  std::iota(start.begin(), start.end(), 1);
  const double total = std::reduce(start.begin(), start.end());
  Numbers exact(nodes, 0.5 / nodes);
  for (std::size_t i = 0; i < edges.sources.size(); ++i)
    exact[edges.targets[i]] += 0.25 * start[edges.sources[i]] / total;
  const Graph graph = build(cpu, edges);
  const PageRankOptions one_step{.damping = 0.5, .tolerance = 1e-12, .max_iterations = 1, .start = view(start)};
  EXPECT_LT(oracle::l1_distance(rank(cpu, Graph::from_arrays(cpu, graph.arrays()), one_step).ranks, exact), 1e-10);
}

TEST(LargeGraphs, EdgesPast32BitsAreAddressed) {
  // Two hubs end beyond edge 2^32, and the short rows lie after them. Only the offsets exist.
  constexpr Index first_hub = (Index{1} << 32) + 1500;
  const std::vector<Index> offsets{0, first_hub, first_hub + 2000, first_hub + 2100, first_hub + 2103};
  Bands bands{};
  for (Index band = 0; band <= band_count; ++band)
    FindBand{.offsets = offsets.data(), .nodes = 4, .core_rows = 3, .ghosts = 0, .bands = &bands}(band);
  EXPECT_THAT(bands.first_row, testing::ElementsAre(2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4));
  EXPECT_EQ(bands.chunks(), (Index{1} << 22) + 4);

  std::vector<NodeId> row_of_chunk(bands.chunks());
  for (Index chunk = Index{1} << 22; chunk < bands.chunks(); ++chunk)
    FindChunkRow{offsets.data(), 2, row_of_chunk.data()}(chunk);
  EXPECT_THAT(std::span(row_of_chunk).last(4), testing::ElementsAre(0, 0, 1, 1));

  GraphView graph{};
  graph.offsets = offsets.data();
  graph.bands = bands;
  const EdgeTiles tiles(graph);
  Index covered = 0;
  for (Index tile = 0; tile < tiles.count(); ++tile) {
    ASSERT_EQ(tiles[tile].edges.first, covered);
    covered += tiles[tile].edges.count;
  }
  EXPECT_EQ(covered, offsets.back());

  std::vector<ChunkSums> chunks(bands.chunks(), {1, 0});
  chunks[(1 << 22) + 1].next = 0.5;
  Sweep<float, 1> step{};
  step.offsets = offsets.data();
  EXPECT_EQ(step.long_row_inflow(chunks.data(), 0, 0, 0, 1), (1 << 22) + 2);
  EXPECT_EQ(step.long_row_inflow(chunks.data(), 1, 0, 0, 1), 2.5);
}

TEST(LargeGraphs, OneThatCannotFitIsRefusedWithItsNeed) {
  struct Small : Allocator {
    void* allocate(std::size_t bytes) override {
      return bytes < 1 << 20 ? std::aligned_alloc(64, round_up(static_cast<Index>(bytes), 64)) : nullptr;
    }
    void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { std::free(memory); }
  };
  Context cpu = Context::cpu({.allocator = std::make_shared<Small>()});
  const std::vector<int> ends{0};
  EXPECT_THAT(error_of([&] { Graph::from_edges(cpu, view(ends), view(ends), {.nodes = 1'000'000}); }),
              HasSubstr("a graph of 1000000 nodes and 1 edges needs 64 MB of memory"));
  EXPECT_NEAR(Graph::bytes_to_build(Backend::cpu, 1, Index{1} << 40, false) / 0x1p40, 5, 1e-3);
}

}  // namespace
}  // namespace incerta::test
