// The default search behind a C function, so that bbob.py can give it COCO's problems.

#include <numeric>

#include "incerta/incerta.hpp"
#include "incerta/per_row.cuh"

using Objective = void (*)(const double* points, std::int64_t count, double* values);

/// Minimises over [-5, 5] in each variable, on one thread, with the default population and algorithm.
extern "C" __attribute__((visibility("default"))) void minimize(Objective objective, std::int64_t variables,
                                                                std::int64_t evaluations, double target,
                                                                std::uint64_t seed) {
  using namespace incerta;
  Context ctx = Context::cpu({.threads = 1});
  const auto fitness = [=](Context& /*worker*/, const Batch<double>& batch) {
    objective(batch.genomes.data, batch.genomes.shape[0], batch.fitness.data);
  };
  evolve(ctx, fitness, Reals<double>(variables, -5, 5),
         {.evaluations = evaluations,
          .good_enough = target,
          .goal = Goal::minimize,
          .batch_size = default_population,
          .seed = seed});
}

/// Runs CMA-ES on the cheapest of objectives, and returns the evaluations.
extern "C" __attribute__((visibility("default"))) std::int64_t minimize_sphere(std::int64_t variables,
                                                                               std::int64_t evaluations) {
  using namespace incerta;
  Context ctx = Context::cpu({.threads = 1});
  const auto sphere = [](Row<double> x) { return std::inner_product(x.begin(), x.end(), x.begin(), 0.0); };
  return evolve(ctx, per_row(sphere), Reals<double>(variables, -5, 5),
                {.evaluations = evaluations, .goal = Goal::minimize, .algorithm = Algorithm::cma_es})
      .evaluations;
}
