// What scripts/demo shows: each kernel family on generated data, with its rate.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <incerta/incerta.hpp>
#include <incerta/per_row.cuh>
#include <vector>

namespace {

using incerta::Index;

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The draws are one net with jittered weights, so they agree near the origin and part far from it.
void split_uncertainty(incerta::Context& ctx) {
  constexpr Index draws = 2000;
  constexpr Index points = 20'001;
  const incerta::Network network{{1, 32, 2}, incerta::Activation::relu};
  const Index parameters = network.parameter_count();
  incerta::RandomStream random(1, 0);
  std::vector<float> weights(draws * parameters);
  for (Index i = 0; i < std::ssize(weights); ++i) {
    weights[i] = i < parameters ? 0.2F * random.normal() : weights[i % parameters] + 0.04F * random.normal();
  }
  std::vector<float> x(points);
  for (Index i = 0; i < points; ++i) x[i] = 20.0F * static_cast<float>(i) / (points - 1);

  const auto device_weights = incerta::upload(ctx, incerta::view(weights, {draws, parameters}));
  const auto inputs = incerta::upload(ctx, incerta::view(x, {points, 1}));
  const incerta::Array<float> aleatoric(ctx, {points});
  const incerta::Array<float> epistemic(ctx, {points});
  const incerta::Model model = incerta::network_model(ctx, network, device_weights, inputs);
  const double seconds =
      seconds_of([&] { incerta::predict_variance(ctx, model, {.aleatoric = aleatoric, .epistemic = epistemic}); });

  std::printf("Uncertainty: %ld draws of a 1-32-2 net on %ld points\n", draws, points);
  const auto noise = incerta::download(ctx, aleatoric);
  const auto ignorance = incerta::download(ctx, epistemic);
  for (const Index i : {Index{0}, points / 4, points - 1}) {
    std::printf("  x = %2.0f: variance %7.3f = aleatoric %.3f + epistemic %.3f\n", x[i], noise[i] + ignorance[i],
                noise[i], ignorance[i]);
  }
  std::printf("  %.3f s, %.0f million evaluations/s on %s\n\n", seconds, draws * points / seconds / 1e6,
              ctx.description().c_str());
}

// Low ids draw most of the links, as popular pages do.
void rank_graph(incerta::Context& ctx) {
  constexpr std::uint32_t nodes = 500'000;
  constexpr Index edges = 8'000'000;
  incerta::RandomStream random(2, 0);
  std::vector<std::uint32_t> sources(edges);
  std::vector<std::uint32_t> targets(edges);
  for (Index edge = 0; edge < edges; ++edge) {
    sources[edge] = random.below(nodes);
    targets[edge] = random.below(1 + random.below(1 + random.below(nodes)));
  }
  const auto graph = incerta::Graph::from_edges(ctx, incerta::upload(ctx, incerta::view(sources)),
                                                incerta::upload(ctx, incerta::view(targets)));
  const incerta::Array<double> ranks(ctx, {graph.nodes()});
  incerta::PageRankResult result;
  const double seconds = seconds_of([&] { result = incerta::pagerank(ctx, graph, ranks); });

  const auto scores = incerta::download(ctx, ranks);
  const auto best = std::ranges::max_element(scores);
  std::printf("PageRank: %ld nodes and %ld edges\n", graph.nodes(), graph.edges());
  std::printf("  node %td leads with %.3g; after %ld sweeps the L1 error is at most %.1e\n", best - scores.begin(),
              *best, result.iterations, result.error_bound);
  std::printf("  %.3f s, %.2f billion edges/s on %s\n\n", seconds,
              static_cast<double>(edges * result.iterations) / seconds / 1e9, ctx.description().c_str());
}

struct CountOnes {
  INCERTA_HOST_DEVICE int operator()(incerta::Row<incerta::Word> genome) const {
    int ones = 0;
    for (const incerta::Word word : genome) ones += incerta::count_ones(word);
    return ones;
  }
};

void evolve_population(incerta::Context& ctx) {
  constexpr Index size = 16'384;
  incerta::Population population(ctx, incerta::Bits{1024}, size, 3);
  const auto evolve = [&](Index generations) {
    return incerta::evolve(ctx, incerta::per_row(CountOnes{}), population, {.generations = generations});
  };
  const auto first = evolve(0);
  incerta::EvolveResult<incerta::Word> last;
  const double seconds = seconds_of([&] { last = evolve(200); });

  std::printf("Evolution: %ld genomes of 1024 bits, scored by their ones\n", size);
  std::printf("  the best has %.0f at first, and %.0f after %ld generations\n", first.fitness, last.fitness,
              last.generations);
  std::printf("  %.3f s, %.1f million genomes/s on %s\n", seconds,
              static_cast<double>(last.evaluations - first.evaluations) / seconds / 1e6, ctx.description().c_str());
}

}  // namespace

int main() try {
  auto ctx = incerta::Context::automatic();
  split_uncertainty(ctx);
  rank_graph(ctx);
  evolve_population(ctx);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
