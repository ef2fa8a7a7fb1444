#include "host/markov/components.hpp"

#include <algorithm>
#include <numeric>

#include "host/markov/chain.hpp"

namespace incerta::inline markov {
namespace {

// Tarjan's search, with its own stack since a path may hold every state. Returns the number of components.
State number_components(const SparseRows& steps, const std::vector<bool>& stops, std::vector<State>& component_of) {
  constexpr std::uint32_t unseen = 0;
  constexpr std::uint32_t finished = UINT32_MAX;
  struct Visit {
    Index next_entry;
    State state;
    std::uint32_t lowest;
  };
  std::vector<std::uint32_t> arrival(steps.rows(), unseen);
  std::vector<Visit> path;
  std::vector<State> open;
  std::uint32_t arrivals = 0;
  State count = 0;
  const auto enter = [&](State state) {
    const bool stopped = !stops.empty() && stops[state];
    path.push_back({steps.offsets[stopped ? state + 1 : state], state, arrival[state] = ++arrivals});
    open.push_back(state);
    for (const State next : columns_of(steps, state).first(std::min<std::size_t>(8, columns_of(steps, state).size()))) {
      __builtin_prefetch(&arrival[next]);
      __builtin_prefetch(&steps.offsets[next]);
    }
  };
  for (State first = 0; first < steps.rows(); ++first) {
    if (arrival[first] == unseen) enter(first);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_entry < steps.offsets[visit.state + 1]) {
        const State next = steps.columns[visit.next_entry++];
        if (arrival[next] == unseen) {
          enter(next);
        } else {
          visit.lowest = std::min(visit.lowest, arrival[next]);
        }
        continue;
      }
      const Visit left = visit;
      path.pop_back();
      if (left.lowest < arrival[left.state]) {
        path.back().lowest = std::min(path.back().lowest, left.lowest);
        continue;
      }
      for (; arrival[left.state] != finished; open.pop_back()) {
        arrival[open.back()] = finished;
        component_of[open.back()] = count;
      }
      ++count;
    }
  }
  return count;
}

// Every step goes from depth d to a depth that is d + 1 modulo the period.
Index period_of(const SparseRows& steps, State first, std::vector<State>& depth, std::vector<State>& queue) {
  Index period = 0;
  depth[first] = 0;
  queue.assign(1, first);
  for (std::size_t at = 0; at < queue.size() && period != 1; ++at) {
    for (const State next : columns_of(steps, queue[at])) {
      if (depth[next] < 0) {
        depth[next] = depth[queue[at]] + 1;
        queue.push_back(next);
      }
      period = std::gcd(period, Index{depth[queue[at]]} + 1 - depth[next]);
    }
  }
  return period;
}

ClosedClasses find_closed_classes(const SparseRows& steps, const Components& components) {
  ClosedClasses classes{std::vector<State>(steps.rows(), -1), {0}, {}, {}};
  std::vector<State> depth(steps.rows(), -1);
  std::vector<State> queue;
  for (State state = 0; state < steps.rows(); ++state) {
    const State component = components.component_of[state];
    const auto members = components[component];
    const auto stays = [&](State next) { return components.component_of[next] == component; };
    const auto never_leaves = [&](State member) { return std::ranges::all_of(columns_of(steps, member), stays); };
    if (members[0] != state || (component > 0 && !std::ranges::all_of(members, never_leaves))) continue;
    for (const State member : members) classes.class_of[member] = static_cast<State>(classes.count());
    classes.members.insert(classes.members.end(), members.begin(), members.end());
    classes.offsets.push_back(std::ssize(classes.members));
    classes.periods.push_back(period_of(steps, state, depth, queue));
  }
  return classes;
}

}  // namespace

Components strong_components(const SparseRows& steps, const std::vector<bool>& stops) {
  Components components{std::vector<State>(steps.rows()), {}, std::vector<State>(steps.rows())};
  std::vector<Index>& offsets = components.offsets;
  offsets.resize(Index{number_components(steps, stops, components.component_of)} + 1);
  for (const State component : components.component_of) ++offsets[component];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (auto state = static_cast<State>(steps.rows()); state-- > 0;) {
    components.members[--offsets[components.component_of[state]]] = state;
  }
  return components;
}

}  // namespace incerta::inline markov

namespace incerta {

const ClosedClasses& closed_classes(const Chain& chain) {
  const Chain::Storage& storage = chain.storage();
  return storage.classes.get([&] { return find_closed_classes(storage.transitions, storage.all_components()); });
}

}  // namespace incerta
