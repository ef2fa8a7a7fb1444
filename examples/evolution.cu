// Minimises Rastrigin's function of ten variables. nvcc compiles this file for both back ends, and g++ for the CPU.

#include <cmath>
#include <cstdio>
#include <incerta/incerta.hpp>
#include <incerta/per_row.cuh>

struct Rastrigin {
  INCERTA_HOST_DEVICE float operator()(incerta::Row<float> genome) const {
    float sum = 0;
    for (const float x : genome) sum += x * x + 10 - 10 * std::cos(6.2831853F * x);
    return sum;
  }
};

int main() try {
  auto ctx = incerta::Context::automatic();
  const auto result = incerta::evolve(ctx, incerta::per_row(Rastrigin{}), incerta::Reals<float>(10, -5.12F, 5.12F),
                                      {.goal = incerta::Goal::minimize});

  std::printf("best fitness %.4f at", result.fitness);
  for (const float x : result.best) std::printf(" %.3f", x);
  std::printf("\n");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
