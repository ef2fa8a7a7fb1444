#include <algorithm>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

// A million with independent objectives give about 2,000 fronts, each with its crowding distances.
Workload rank_individuals(Context& ctx, Index count) {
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
  // A sort, and a search among the fronts.
  const auto individuals = static_cast<double>(count);
  const double comparisons = 1.5 * individuals * std::log2(individuals);
  return {run, {(16 + 12) * individuals, comparisons, comparisons}, individuals};
}

// The yardstick for that: one sort of the same individuals.
Workload sort_a_million(Context& /*ctx*/) {
  RandomStream random(9, 0);
  std::vector<std::pair<double, double>> individuals(1'000'000);
  for (auto& [first, second] : individuals) {
    first = random.uniform();
    second = random.uniform();
  }
  return {[individuals] {
            auto copy = individuals;
            std::sort(copy.begin(), copy.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
            require_close("the least", 1 + copy[0].first, 1, 1e-4);
          },
          {},
          1e6};
}

}  // namespace

void add_fronts(Suite& suite) {
  const Index count = suite.size(1'000'000, 20'000);
  suite.add("fronts", std::to_string(count) + "x2", [=](Context& ctx) { return rank_individuals(ctx, count); });
  if (suite.backend() == Backend::cpu) suite.add("fronts", "std-sort", sort_a_million);
}

}  // namespace incerta::bench
