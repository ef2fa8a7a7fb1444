// Runs each kernel family, and prints answers that are known in closed form.

#include <cstdio>
#include <incerta/incerta.hpp>
#include <incerta/per_row.cuh>
#include <vector>

int main() {
  auto ctx = incerta::Context::automatic();

  // Two draws of y = w x + b, at x = 3, predict 3 and 7.
  const std::vector<float> weights = {1, 0, 2, 1};
  const std::vector<float> x = {3};
  const auto draws = upload(ctx, incerta::view(weights, {2, 2}));
  const auto inputs = upload(ctx, incerta::view(x, {1, 1}));
  const incerta::Array<float> variance(ctx, {1});
  predict_variance(ctx, network_model(ctx, {{1, 1}}, draws, inputs), {.epistemic = variance});

  const std::vector<int> ends = {0, 1};
  const auto nodes = upload(ctx, incerta::view(ends));
  const incerta::Array<double> ranks(ctx, {2});
  pagerank(ctx, incerta::Graph::from_edges(ctx, nodes.slice(0, 0, 1), nodes.slice(0, 1, 1)), ranks, {.damping = 0.5});

  auto cpu = incerta::Context::cpu();
  incerta::Population population(cpu, incerta::Bits{5}, 20);
  const auto square = [](incerta::Row<incerta::Word> genome) { return genome[0] * genome[0]; };
  const double best = evolve(cpu, incerta::per_row(square), population).fitness;

  std::printf("variance %g, rank %.3f, best %g\n", download(ctx, variance)[0], download(ctx, ranks)[0], best);
  try {
    incerta::Context::cuda({.device = 999});
  } catch (const incerta::Error&) {
    std::printf("errors can be caught\n");
  }
}
