#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/markov/chain.hpp"

namespace incerta {
namespace {

// Vose's construction: each entry with less than a slot's probability is topped up from one with more.
AliasTable alias_table(Context& ctx, const SparseRows& steps) {
  std::vector<AliasSlot> slots(steps.values.size());
  std::vector<CompensatedSum> filled;
  std::vector<Index> light;
  std::vector<Index> heavy;
  for (Index row = 0; row < steps.rows(); ++row) {
    const Index first = steps.offsets[row];
    const Index length = steps.offsets[row + 1] - first;
    filled.clear();
    light.clear();
    heavy.clear();
    for (Index i = 0; i < length; ++i) {
      slots[first + i] = {0, steps.columns[first + i], steps.columns[first + i]};
      filled.push_back({steps.values[first + i] * static_cast<double>(length), 0});
      (filled[i].value < 1 ? light : heavy).push_back(i);
    }
    while (!light.empty() && !heavy.empty()) {
      const Index taker = light.back();
      const Index giver = heavy.back();
      light.pop_back();
      slots[first + taker].threshold = static_cast<std::uint64_t>(std::ldexp(larger(0.0, filled[taker].value), 64));
      slots[first + taker].alias = steps.columns[first + giver];
      filled[giver].add(filled[taker].value - 1);
      if (filled[giver].value < 1) {
        heavy.pop_back();
        light.push_back(giver);
      }
    }
  }
  return {upload(ctx, view(steps.offsets)), upload(ctx, view(slots))};
}

}  // namespace

void simulate(Context& ctx, const Chain& chain, const Input<1>& starts, const View<std::int32_t, 2>& paths,
              const SimulateOptions& options) {
  constexpr Index counter_range = Index{1} << 32;
  const Chain::Storage& storage = chain.storage();
  require_device(ctx, "the chain", storage.device);
  require_input(ctx, "starts", starts, starts.shape, Holds::integers);
  require_view(ctx, "paths", paths, {starts.size(), paths.shape[1]});
  require_between("the length of a path", paths.shape[1], 1, counter_range);
  require_between("first_path", options.first_path, 0, counter_range - starts.size());
  if (starts.size() == 0) return;

  const AliasTable& table = storage.aliases.get([&] { return alias_table(ctx, storage.transitions); });
  const FaultCheck check(ctx, Checks::immediate);
  dispatch(ctx, [&](auto backend) {
    walk(backend, Walks{table.offsets.data, table.slots.data, chain.states(), starts, paths, options.seed,
                        options.first_path, check.sink()});
  });
  check.verify();
}

}  // namespace incerta
