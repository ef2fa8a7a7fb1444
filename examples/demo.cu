// What scripts/demo shows: each kernel family on generated data, with its rate.

#include <algorithm>
#include <chrono>
#include <cmath>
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

// A GPU takes a moment to start, and needs much work in each step, so these small jobs may be faster without it.
incerta::Context context_for(incerta::JobKind kind, double size) {
  const bool suits_gpu = incerta::suited_backend({kind, size}) == incerta::Backend::cuda;
  return suits_gpu ? incerta::Context::automatic() : incerta::Context::cpu();
}

// The data lie in [-2, 2], with noise that grows to the right. The net knows the noise there, and nothing beyond.
void split_uncertainty() {
  constexpr Index points = 200;
  constexpr Index chains = 4;
  constexpr Index weights = 66;
  auto ctx = context_for(incerta::JobKind::sampling, chains * weights * points);
  incerta::RandomStream random(1, 0);
  std::vector<double> x(points);
  std::vector<double> y(points);
  for (Index i = 0; i < points; ++i) {
    x[i] = 4 * random.uniform() - 2;
    y[i] = std::sin(2 * x[i]) + (0.3 + 0.1 * x[i]) * random.normal();
  }
  incerta::FitResult fit;
  const double seconds = seconds_of([&] {
    fit = incerta::fit_network(
        ctx, incerta::upload(ctx, incerta::view(x, {points, 1})), incerta::upload(ctx, incerta::view(y)),
        {.hidden = {16}, .prior_sd = 1, .standardize = false}, {.chains = chains, .draws = 250, .warmup = 250});
  });

  const std::vector<double> probes{0, 2, 4};
  const incerta::Array<double> aleatoric(ctx, {3});
  const incerta::Array<double> epistemic(ctx, {3});
  incerta::predict(ctx, fit.posterior, incerta::upload(ctx, incerta::view(probes, {3, 1})),
                   {.aleatoric = aleatoric, .epistemic = epistemic});
  const auto noise = incerta::download(ctx, aleatoric);
  const auto ignorance = incerta::download(ctx, epistemic);
  std::printf("Uncertainty: %ld NUTS draws of a 1-16-2 net, fitted to %ld points in [-2, 2]\n", fit.posterior.draws(),
              points);
  for (Index i = 0; i < 3; ++i) {
    std::printf("  x = %.0f: variance %.4f = aleatoric %.4f + epistemic %.4f\n", probes[i], noise[i] + ignorance[i],
                noise[i], ignorance[i]);
  }
  std::printf("  ignorance grows %.0f-fold from x = 0 to x = 4; R-hat of the predictions is %.3f\n",
              ignorance[2] / ignorance[0], fit.r_hat);
  std::printf("  %.3f s, %.0f thousand gradients/s on %s\n\n", seconds,
              static_cast<double>(fit.gradients) / seconds / 1e3, ctx.description().c_str());
}

// Low ids draw most of the links, as popular pages do.
void rank_graph() {
  constexpr std::uint32_t nodes = 500'000;
  constexpr Index edges = 8'000'000;
  auto ctx = context_for(incerta::JobKind::graph, edges);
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

void evolve_population() {
  constexpr Index size = 16'384;
  constexpr Index words = 16;
  constexpr Index timed_generations = 200;
  auto ctx = context_for(incerta::JobKind::evolution, size * words * timed_generations);
  incerta::Population population(ctx, incerta::Bits{64 * words}, size, 3);
  const auto evolve = [&](Index generations) {
    return incerta::evolve(ctx, incerta::per_row(CountOnes{}), population, {.generations = generations});
  };
  const auto first = evolve(0);
  incerta::EvolveResult<incerta::Word> last;
  const double seconds = seconds_of([&] { last = evolve(timed_generations); });

  std::printf("Evolution: %ld genomes of 1024 bits, scored by their ones\n", size);
  std::printf("  the best has %.0f at first, and %.0f after %ld generations\n", first.fitness, last.fitness,
              last.generations);
  std::printf("  %.3f s, %.1f million genomes/s on %s\n", seconds,
              static_cast<double>(last.evaluations - first.evaluations) / seconds / 1e6, ctx.description().c_str());
}

}  // namespace

int main() try {
  split_uncertainty();
  rank_graph();
  evolve_population();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
