// Learns a curve from 30 labels, bought five at a time: at random, by the highest epistemic variance, and by the batch
// form that passes over near-duplicates. Most of the pool is crowded at one end, as real pools often are.

#include <cmath>
#include <cstdio>
#include <incerta/incerta.hpp>
#include <vector>

namespace {

using incerta::Index;

constexpr Index pool_size = 400;
constexpr Index bumps = 16;
constexpr Index draws = 64;
constexpr Index batch = 5;

enum class Choice { random, highest, diverse };

double place_of(Index point) { return std::pow(static_cast<double>(point) / (pool_size - 1), 3); }
double truth_at(Index point) { return std::sin(14 * place_of(point)); }
double bump_at(Index point, Index bump) {
  return std::exp(-std::pow(place_of(point) * (bumps - 1) - static_cast<double>(bump), 2) / 2);
}

double curve_at(Index point, const double* weights) {
  double sum = 0;
  for (Index bump = 0; bump < bumps; ++bump) sum += weights[bump] * bump_at(point, bump);
  return sum;
}

std::vector<incerta::Pick> most_doubtful(incerta::Context& ctx, const incerta::LinearRegression& belief, bool diverse,
                                         std::uint64_t seed) {
  const incerta::Array<double, 2> drawn(ctx, {draws, bumps});
  belief.draw(ctx, drawn, {}, seed);
  const std::vector<double> weights = incerta::download(ctx, drawn);
  std::vector<double> means(draws * pool_size);
  for (Index at = 0; at < draws * pool_size; ++at)
    means[at] = curve_at(at % pool_size, &weights[at / pool_size * bumps]);
  return incerta::select_points(ctx, incerta::upload(ctx, incerta::view(means, {draws, pool_size})),
                                {.count = batch, .diverse = diverse});
}

// The mean squared error over the pool.
double learn(incerta::Context& ctx, Choice choice, std::uint32_t seed) {
  incerta::RandomStream random(seed, 0);
  incerta::LinearRegression belief(
      {.mean = std::vector<double>(bumps), .precision = {0.003}, .shape = 3, .scale = 0.005});
  for (int round = 0; round < 6; ++round) {
    std::vector<incerta::Pick> picks(batch);
    for (incerta::Pick& pick : picks) pick.point = random.below(pool_size);
    if (choice != Choice::random) picks = most_doubtful(ctx, belief, choice == Choice::diverse, random.bits());
    std::vector<double> inputs;
    std::vector<double> labels;
    for (const incerta::Pick& pick : picks) {
      for (Index bump = 0; bump < bumps; ++bump) inputs.push_back(bump_at(pick.point, bump));
      labels.push_back(truth_at(pick.point) + 0.05 * random.normal());
    }
    belief = belief.updated(ctx, incerta::upload(ctx, incerta::view(inputs, {batch, bumps})),
                            incerta::upload(ctx, incerta::view(labels)));
  }
  double squares = 0;
  for (Index point = 0; point < pool_size; ++point)
    squares += std::pow(curve_at(point, belief.mean().data()) - truth_at(point), 2);
  return squares / pool_size;
}

}  // namespace

int main() try {
  auto ctx = incerta::Context::cpu();  // The work is too small for a GPU.
  constexpr std::uint32_t seeds = 10;
  const auto error_of = [&](Choice choice) {
    double sum = 0;
    for (std::uint32_t seed = 0; seed < seeds; ++seed) sum += learn(ctx, choice, seed);
    return std::sqrt(sum / seeds);
  };
  const double by_chance = error_of(Choice::random);
  const double by_score = error_of(Choice::highest);
  const double by_batch = error_of(Choice::diverse);
  std::printf("RMSE after 30 labels, over %u seeds: random %.3f, highest variance %.3f, diverse batches %.3f\n", seeds,
              by_chance, by_score, by_batch);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
