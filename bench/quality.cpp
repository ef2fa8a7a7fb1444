// Solves the standard problems with default operators, and prints a JSON line for each run. quality.py reads them.

#include <chrono>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <numbers>

#include "incerta/incerta.hpp"
#include "incerta/per_row.cuh"

namespace {

using namespace incerta;
constexpr double pi = std::numbers::pi;

double rastrigin(Row<double> x) {
  double sum = 0;
  for (const double value : x) sum += value * value + 10 - 10 * std::cos(2 * pi * value);
  return sum;
}

double rosenbrock(Row<double> x) {
  double sum = 0;
  for (int i = 1; i < x.size; ++i) sum += 100 * std::pow(x[i] - x[i - 1] * x[i - 1], 2) + std::pow(1 - x[i - 1], 2);
  return sum;
}

template <int Number>
Evaluation<2> zdt(Row<double> x) {
  double g = 0;
  for (int i = 1; i < x.size; ++i) g += x[i];
  g = 1 + 9 * g / (x.size - 1);
  const double ratio = x[0] / g;
  const double bend =
      Number == 2 ? ratio * ratio : std::sqrt(ratio) + (Number == 3 ? ratio * std::sin(10 * pi * x[0]) : 0);
  return {{x[0], g * (1 - bend)}};
}

Evaluation<3> dtlz2(Row<double> x) {
  double radius = 1;
  for (int i = 2; i < x.size; ++i) radius += std::pow(x[i] - 0.5, 2);
  const double level = radius * std::cos(x[0] * pi / 2);
  return {{level * std::cos(x[1] * pi / 2), level * std::sin(x[1] * pi / 2), radius * std::sin(x[0] * pi / 2)}};
}

template <class Gene, class Function>
void solve(const char* problem, const Space<Gene>& space, Function function, Algorithm algorithm, Index goals,
           Index evaluations) {
  Context ctx = Context::cpu({.threads = 1});
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto start = std::chrono::steady_clock::now();
    Population population(ctx, space, 100, seed);
    const auto result =
        evolve(ctx, per_row(function), population,
               {.evaluations = evaluations, .goals = std::vector(goals, Goal::minimize), .algorithm = algorithm});
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    const nlohmann::json line{{"problem", problem},
                              {"algorithm", goals > 1                         ? "NSGA-II"
                                            : algorithm == Algorithm::genetic ? "GA"
                                                                              : "DE"},
                              {"evaluations", result.evaluations},
                              {"seconds", seconds.count()},
                              {"genomes", goals > 1 ? result.front : result.best}};
    std::puts(line.dump().c_str());
  }
}

}  // namespace

int main() try {
  for (const Algorithm algorithm : {Algorithm::genetic, Algorithm::differential}) {
    solve("Rastrigin", Reals<double>(20, -5.12, 5.12), rastrigin, algorithm, 1, 40'000);
    solve("Rosenbrock", Reals<double>(20, -5, 10), rosenbrock, algorithm, 1, 40'000);
  }
  solve("ZDT1", Reals<double>(30, 0, 1), zdt<1>, Algorithm::genetic, 2, 25'000);
  solve("ZDT2", Reals<double>(30, 0, 1), zdt<2>, Algorithm::genetic, 2, 25'000);
  solve("ZDT3", Reals<double>(30, 0, 1), zdt<3>, Algorithm::genetic, 2, 25'000);
  solve("DTLZ2", Reals<double>(12, 0, 1), dtlz2, Algorithm::genetic, 3, 25'000);

  constexpr std::size_t cities = 100;
  RandomStream random(1, 0);
  std::vector<double> places(2 * cities);
  for (double& place : places) place = random.uniform();
  std::puts(nlohmann::json{{"cities", places}}.dump().c_str());
  std::vector<double> distances;
  for (std::size_t from = 0; from < 2 * cities; from += 2) {
    for (std::size_t to = 0; to < 2 * cities; to += 2)
      distances.push_back(std::hypot(places[from] - places[to], places[from + 1] - places[to + 1]));
  }
  const auto length = [&](Row<Item> tour) {
    double sum = distances[tour[tour.size - 1] * cities + tour[0]];
    for (int i = 1; i < tour.size; ++i) sum += distances[tour[i - 1] * cities + tour[i]];
    return sum;
  };
  solve("Tour", Permutations{cities}, length, Algorithm::genetic, 1, 50'000);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
