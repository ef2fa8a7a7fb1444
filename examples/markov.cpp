// A gambler with 2 coins bets one at a time, wins 40% of bets, and stops at 0 or 4.

#include <cstdio>
#include <incerta/incerta.hpp>
#include <vector>

int main() try {
  auto ctx = incerta::Context::automatic();
  const std::vector<int> from{0, 1, 1, 2, 2, 3, 3, 4};
  const std::vector<int> to{0, 0, 2, 1, 3, 2, 4, 4};
  const std::vector<double> chances{1, 0.6, 0.4, 0.6, 0.4, 0.6, 0.4, 1};
  const auto chain = incerta::Chain::from_entries(ctx, incerta::upload(ctx, incerta::view(from)),
                                                  incerta::upload(ctx, incerta::view(to)),
                                                  incerta::upload(ctx, incerta::view(chances)));

  incerta::SparseRows endings;
  incerta::absorption(ctx, chain, endings);
  const incerta::ClosedClasses& classes = incerta::closed_classes(chain);
  for (incerta::Index at = endings.offsets[2]; at < endings.offsets[3]; ++at) {
    std::printf("ends with %d coins: %.4f\n", classes.members[classes.offsets[endings.columns[at]]],
                endings.values[at]);
  }

  const incerta::Array<double> times(ctx, {chain.states()});
  incerta::absorption_times(ctx, chain, times);
  std::printf("expected bets: %.4f\n", incerta::download(ctx, times)[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
