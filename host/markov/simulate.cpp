#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/markov/chain.hpp"

namespace incerta {
namespace {

// Vose's construction (1991): each entry with less than a slot's probability is topped up from one with more.
AliasTable alias_table(Context& ctx, const SparseRows& transitions) {
  std::vector<AliasSlot> slots(transitions.values.size());
  std::vector<CompensatedSum> scaled;
  std::vector<Index> small;
  std::vector<Index> large;
  for (Index row = 0; row < transitions.rows(); ++row) {
    const Index first = transitions.offsets[row];
    const Index length = transitions.offsets[row + 1] - first;
    scaled.clear();
    small.clear();
    large.clear();
    for (Index i = 0; i < length; ++i) {
      slots[first + i] = {0, transitions.columns[first + i], transitions.columns[first + i]};
      scaled.push_back({transitions.values[first + i] * static_cast<double>(length), 0});
      std::vector<Index>& worklist = scaled[i].value < 1 ? small : large;
      worklist.push_back(i);
    }
    while (!small.empty() && !large.empty()) {
      const Index underfull = small.back();
      const Index overfull = large.back();
      small.pop_back();
      slots[first + underfull].threshold =
          static_cast<std::uint64_t>(std::ldexp(larger(0.0, scaled[underfull].value), 64));
      slots[first + underfull].alias = transitions.columns[first + overfull];
      scaled[overfull].add(scaled[underfull].value - 1);
      if (scaled[overfull].value < 1) {
        large.pop_back();
        small.push_back(overfull);
      }
    }
  }
  return {upload(ctx, view(transitions.offsets)), upload(ctx, view(slots))};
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
    walk(backend, WalkJob{.offsets = table.offsets.data,
                          .slots = table.slots.data,
                          .states = chain.states(),
                          .starts = starts,
                          .paths = paths,
                          .seed = options.seed,
                          .first_path = options.first_path,
                          .faults = check.sink()});
  });
  check.verify();
}

}  // namespace incerta
