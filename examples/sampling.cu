// Samples the mean and the spread of five measurements, on a GPU if there is one.

#include <cmath>
#include <cstdio>
#include <incerta/incerta.hpp>
#include <incerta/per_chain.cuh>

// The position is (mu, log sigma), with flat priors on both.
struct Measurements {
  double values[5];

  INCERTA_HOST_DEVICE double operator()(const double* position, double* gradient) const {
    const double precision = std::exp(-2 * position[1]);
    double log_density = 0;
    gradient[0] = 0;
    gradient[1] = 0;
    for (const double value : values) {
      const double error = value - position[0];
      log_density -= position[1] + error * error * precision / 2;
      gradient[0] += error * precision;
      gradient[1] += error * error * precision - 1;
    }
    return log_density;
  }
};

int main() try {
  auto ctx = incerta::Context::automatic();
  const incerta::Array<double, 3> draws(ctx, {/*chains=*/8, /*draws=*/500, /*dimensions=*/2});
  const auto result =
      incerta::sample(ctx, incerta::per_chain(Measurements{{1.2, 1.9, 1.4, 1.7, 1.3}}), draws, {.warmup = 300});

  const incerta::Diagnosis mu = incerta::diagnose(ctx, draws)[0];
  std::printf("mu: mean %.3f, sd %.3f, R-hat %.3f, bulk ESS %.0f; %ld divergences\n", mu.mean, mu.sd, mu.r_hat,
              mu.bulk_ess, result.divergences);
} catch (const incerta::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
