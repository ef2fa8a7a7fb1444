// Advances and simulates a chain from starts that are on the host.

#include <algorithm>

#include "host/core/tiles.hpp"
#include "host/io/file/words.hpp"
#include "incerta/array.hpp"
#include "incerta/io/chain.hpp"

namespace incerta::io {

std::vector<double> advance_from(Context& ctx, const Chain& chain, const std::vector<NodeWeights>& starts, Index steps,
                                 const Progress<>& progress) {
  std::vector<double> values(std::ssize(starts) * chain.states());
  const View<double, 2> before = view(values, {std::ssize(starts), chain.states()});
  for (Index start = 0; start < std::ssize(starts); ++start) {
    double total = 0;
    for (const auto& [state, weight] : starts[start].entries) total += weight;
    if (!(total > 0)) refuse_option("starts", "the weights of {} sum to zero", shown(starts[start].name));
    for (const auto& [state, weight] : starts[start].entries) {
      if (state < 0 || state >= chain.states()) refuse_option("starts", "{} is not a state", state);
      before(start, state) += weight / total;
    }
  }
  const Array<double, 2> distributions = upload(ctx, before);
  if (!advance(ctx, chain, distributions, steps, distributions, progress)) refuse_to_go_on();
  copy(ctx, distributions, before);
  return values;
}

void simulate_from(Context& ctx, const Chain& chain, const std::vector<std::int32_t>& starts,
                   const std::function<void(Index, const View<const std::int32_t, 2>&)>& sink,
                   const PathOptions& options) {
  constexpr Index most = 1'000'000'000;
  constexpr Index visits_at_once = Index{1} << 24;
  if (options.steps < 0 || options.steps > most) refuse_option("steps", "must be from 0 to {}", most);
  if (options.paths < 1 || options.paths > most) refuse_option("paths", "must be from 1 to {}", most);
  const Index paths = options.paths * std::ssize(starts);
  if (paths > most) refuse_option("paths", "there may be at most {} from all the starts together", most);
  if (options.first_path < 0 || options.first_path > paths) refuse_option("first_path", "must be from 0 to {}", paths);

  const Index length = options.steps + 1;
  for_each_tile(paths - options.first_path, visits_at_once / length, options.progress, [&](Range batch) {
    const Index first = options.first_path + batch.first;
    std::vector<std::int32_t> own(batch.count);
    for (Index i = 0; i < batch.count; ++i) own[i] = starts[(first + i) / options.paths];
    const Array<std::int32_t, 2> visited(ctx, {batch.count, length});
    simulate(ctx, chain, *on_device(ctx, own), visited, {options.seed, first});
    const std::vector<std::int32_t> states = download(ctx, visited);
    if (sink) sink(first, view(states, {batch.count, length}));
  });
}

}  // namespace incerta::io
