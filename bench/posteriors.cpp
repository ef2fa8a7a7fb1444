#include <cmath>
#include <cstdlib>
#include <fstream>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

// A 1-16-2 tanh net with standard normal priors, on 200 points of a sine with noise that grows to the right.
NetworkDensity net66(Context& ctx) {
  constexpr Index points = 200;
  RandomStream random(7, 0);
  std::vector<float> table(2 * points);
  for (Index i = 0; i < points; ++i) {
    const auto x = static_cast<float>(4 * random.uniform() - 2);
    table[i] = x;
    table[points + i] = std::sin(2 * x) + (0.3F + 0.1F * x) * random.normal();
  }
  if (const char* folder = std::getenv("INCERTA_BENCH_DATA")) {
    std::ofstream(std::string(folder) + "/net66.f32")
        .write(reinterpret_cast<const char*>(table.data()), sizeof(float) * 2 * points);
  }
  const Array<float> data = upload(ctx, view(table));
  return {ctx,
          View<float, 2>(data.data, {points, 1}, ctx.device()),
          data.slice(0, points, points),
          {.hidden = {16}, .prior_sd = 1, .standardize = false}};
}

// Warm-up is timed too. Effective draws are those of the mean at x = 0.
Workload whole_draws(Context& shared, Index chains, Index length, int max_depth) {
  const auto own = share(Context::cpu({.threads = 1}));
  Context& ctx = shared.backend() == Backend::cpu ? *own : shared;
  const NetworkDensity density = net66(ctx);
  const auto draws = share(Array<float, 3>(ctx, {chains, length, density.dimensions()}));
  const auto run = [=, &ctx, keep = own] {
    return sample<float>(ctx, density, *draws, {.warmup = length, .max_depth = max_depth});
  };
  const auto gradients = static_cast<double>(run().gradients);

  const std::vector<float> origin{0};
  const Array<double, 3> means(ctx, {chains * length, 1, 1});
  const Array<double> noise(ctx, {1});
  predict(ctx, density.posterior(ctx, *draws), upload(ctx, view(origin, {1, 1})),
          {.aleatoric = noise, .draw_means = means});
  const Diagnosis mean = diagnose(ctx, View<double, 3>(means.data, {chains, length, 1}, ctx.device()))[0];
  require_close("1 + the mean at 0", 1 + mean.mean, 1, 0.15);
  require_close("the noise at 0", download(ctx, noise)[0], 0.09, 0.35);
  // A gradient is 36,000 multiply-adds and 3,200 tanh of eight operations.
  const Least least{.bytes = 4.0 * static_cast<double>(draws->size()), .operations = gradients * (36'000 + 8 * 3200)};
  return {run, least, 0, {}, {{"gradients_per_second", gradients}, {"effective_draws_per_second", mean.bulk_ess}}};
}

// Each run takes the first step, from unit variances about the first points.
Workload diagonal_step(Context& ctx, Index points) {
  constexpr Index size = 16;
  constexpr Index components = 32;
  RandomStream random(3, 0);
  std::vector<float> centres(components * size);
  for (float& centre : centres) centre = random.normal();
  std::vector<float> values(points * size);
  for (Index i = 0; i < points * size; ++i) values[i] = centres[i % (components * size)] + random.normal();
  const GaussianMixture start{Covariance::diagonal,
                              std::vector(components, 1.0 / components),
                              {values.begin(), values.begin() + components * size},
                              std::vector(components * size, 1.0)};
  const auto data = share(upload(ctx, view(values, {points, size})));

  const auto count = static_cast<double>(points);
  double total = 0;
  double squares = 0;
  for (Index i = 0; i < points; ++i) {
    double density = 0;
    for (Index k = 0; k < components; ++k) {
      double distance = 0;
      for (Index j = 0; j < size; ++j) distance += std::pow(values[i * size + j] - start.means[k * size + j], 2);
      density += std::exp(-distance / 2);
    }
    total += std::log(density / components) - size * 0.9189385332046727;
    squares += std::pow(values[i * size], 2);
  }
  GaussianMixture stepped = start;
  require_close("the mean log likelihood", em_step(ctx, *data, stepped), total / count, 1e-6);
  double moment = 0;
  for (Index k = 0; k < components; ++k)
    moment += stepped.weights[k] * (stepped.covariances[k * size] + std::pow(stepped.means[k * size], 2));
  require_close("a second moment", moment, squares / count, 1e-5);
  return {[=, &ctx] {
            GaussianMixture mixture = start;
            em_step(ctx, *data, mixture);
          },
          {.bytes = count * sizeof(float) * size, .operations = count * 4 * size * components},
          count};
}

}  // namespace

void add_posteriors(Suite& suite) {
  const bool on_cpu = suite.backend() == Backend::cpu;
  const Index chains = on_cpu ? 1 : suite.size(4096, 2);
  const auto max_depth = static_cast<int>(suite.size(10, 4));
  const Index points = suite.size(1'000'000, 50'000);
  suite.add("nuts", "net66", [=](Context& ctx) { return whole_draws(ctx, chains, on_cpu ? 1000 : 100, max_depth); });
  suite.add("em", "diagonal", [=](Context& ctx) { return diagonal_step(ctx, points); });
}

}  // namespace incerta::bench
