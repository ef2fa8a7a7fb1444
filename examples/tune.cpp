// Evolves a net for a noisy curve, beside random search.

#include <cmath>
#include <cstdio>
#include <incerta/random.hpp>
#include <incerta/tune.hpp>

int main() try {
  auto ctx = incerta::Context::cpu();  // The work is too small for a GPU.
  incerta::RandomStream random(1, 0);
  std::vector<double> x(100);
  std::vector<double> y(100);
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = 6 * random.uniform();
    y[i] = std::sin(x[i]) + 0.1 * random.normal();
  }
  const incerta::TuneResult result =
      incerta::tune_network(ctx, incerta::view(x, {100, 1}), incerta::view(y), {}, {.candidates = 4, .max_steps = 200});
  std::printf("test NLL: evolution %.2f, random search %.2f\n", result.candidates[result.best_evolved].test_nll,
              result.candidates[result.best_random.value_or(0)].test_nll);
  std::printf("the net for `predict` has %ld parameters\n", result.fit.posterior.network.parameter_count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
