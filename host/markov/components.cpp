#include "host/markov/components.hpp"

#include <algorithm>
#include <numeric>

#include "host/markov/chain.hpp"

namespace incerta::inline markov {
namespace {

// Tarjan's algorithm (1972), without recursion since a path may hold every state. Returns the number of components.
State number_components(const SparseRows& transitions, const std::vector<bool>& stops,
                        std::vector<State>& component_of) {
  constexpr std::uint32_t unseen = 0;
  constexpr std::uint32_t finished = UINT32_MAX;
  constexpr std::size_t most_prefetched = 8;
  struct DfsFrame {
    Index next_entry;
    State state;
    std::uint32_t lowlink;
  };
  std::vector<std::uint32_t> preorder(transitions.rows(), unseen);
  std::vector<DfsFrame> path;
  std::vector<State> stack;
  std::uint32_t visited = 0;
  State count = 0;
  const auto enter = [&](State state) {
    const bool stopped = !stops.empty() && stops[state];
    ++visited;
    preorder[state] = visited;
    path.push_back(
        {.next_entry = transitions.offsets[stopped ? state + 1 : state], .state = state, .lowlink = visited});
    stack.push_back(state);
    const auto successors = columns_of(transitions, state);
    for (const State next : successors.first(std::min(most_prefetched, successors.size()))) {
      __builtin_prefetch(&preorder[next]);
      __builtin_prefetch(&transitions.offsets[next]);
    }
  };
  for (State first = 0; first < transitions.rows(); ++first) {
    if (preorder[first] == unseen) enter(first);
    while (!path.empty()) {
      DfsFrame& top = path.back();
      if (top.next_entry < transitions.offsets[top.state + 1]) {
        const State next = transitions.columns[top.next_entry++];
        if (preorder[next] == unseen) {
          enter(next);
        } else {
          top.lowlink = std::min(top.lowlink, preorder[next]);
        }
        continue;
      }
      const DfsFrame done = top;
      path.pop_back();
      if (done.lowlink < preorder[done.state]) {
        path.back().lowlink = std::min(path.back().lowlink, done.lowlink);
        continue;
      }
      for (; preorder[done.state] != finished; stack.pop_back()) {
        preorder[stack.back()] = finished;
        component_of[stack.back()] = count;
      }
      ++count;
    }
  }
  return count;
}

// In a breadth-first search of a class, every step goes from depth d to a depth that is d + 1 modulo the period.
Index period_of(const SparseRows& transitions, State first, std::vector<State>& depth, std::vector<State>& queue) {
  Index period = 0;
  depth[first] = 0;
  queue.assign(1, first);
  for (std::size_t at = 0; at < queue.size() && period != 1; ++at) {
    for (const State next : columns_of(transitions, queue[at])) {
      if (depth[next] < 0) {
        depth[next] = depth[queue[at]] + 1;
        queue.push_back(next);
      }
      period = std::gcd(period, Index{depth[queue[at]]} + 1 - depth[next]);
    }
  }
  return period;
}

ClosedClasses find_closed_classes(const SparseRows& transitions, const Components& components) {
  ClosedClasses classes{
      .class_of = std::vector<State>(transitions.rows(), -1), .offsets = {0}, .members = {}, .periods = {}};
  std::vector<State> depth(transitions.rows(), -1);
  std::vector<State> queue;
  for (State state = 0; state < transitions.rows(); ++state) {
    const State component = components.component_of[state];
    const auto members = components[component];
    const auto stays = [&](State next) { return components.component_of[next] == component; };
    const auto never_leaves = [&](State member) { return std::ranges::all_of(columns_of(transitions, member), stays); };
    if (members[0] != state || (component > 0 && !std::ranges::all_of(members, never_leaves))) continue;
    for (const State member : members) classes.class_of[member] = static_cast<State>(classes.count());
    classes.members.insert(classes.members.end(), members.begin(), members.end());
    classes.offsets.push_back(std::ssize(classes.members));
    classes.periods.push_back(period_of(transitions, state, depth, queue));
  }
  return classes;
}

}  // namespace

Components strong_components(const SparseRows& transitions, const std::vector<bool>& stops) {
  Components components{std::vector<State>(transitions.rows()), {}, std::vector<State>(transitions.rows())};
  std::vector<Index>& offsets = components.offsets;
  offsets.resize(Index{number_components(transitions, stops, components.component_of)} + 1);
  for (const State component : components.component_of) ++offsets[component];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (auto state = static_cast<State>(transitions.rows()); state-- > 0;) {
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
