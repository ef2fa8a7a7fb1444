#include <algorithm>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

// Independent objectives give about 2,000 fronts, each with its crowding distances.
Workload rank_a_million(Context& ctx) {
  constexpr Index count = 1'000'000;
  RandomStream random(9, 0);
  std::vector<double> values(2 * count);
  for (double& value : values) value = random.uniform();
  const auto objectives = share(upload(ctx, view(values, {count, 2})));
  const auto fronts = share(Array<std::int32_t>(ctx, {count}));
  const auto crowding = share(Array<double>(ctx, {count}));
  const auto run = [=, &ctx] { rank_fronts(ctx, *objectives, {Goal::minimize, Goal::minimize}, *fronts, *crowding); };
  run();
  const std::vector<std::int32_t> got = download(ctx, *fronts);
  for (Index i = 0; i < 20; ++i) {
    std::int32_t want = 0;
    for (Index j = 0; j < count; ++j) {
      if (j != i && values[2 * j] <= values[2 * i] && values[2 * j + 1] <= values[2 * i + 1])
        want = std::max(want, got[j] + 1);
    }
    require_close("a front", got[i], want, 0);
  }
  return {run, 0, count};
}

// The yardstick for that: one sort of the same individuals.
Workload sort_a_million(Context& /*ctx*/) {
  RandomStream random(9, 0);
  std::vector<std::pair<double, double>> individuals(1'000'000);
  for (auto& [first, second] : individuals) first = random.uniform(), second = random.uniform();
  return {[individuals] {
            auto copy = individuals;
            std::sort(copy.begin(), copy.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
            require_close("the least", 1 + copy[0].first, 1, 1e-4);
          },
          0, 1e6};
}

}  // namespace

void add_fronts(Backend backend) {
  add("fronts", backend, "1000000x2", rank_a_million);
  if (backend == Backend::cpu) add("fronts", backend, "std-sort", sort_a_million);
}

}  // namespace incerta::bench
