#include "host/markov/solvers/elimination_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "incerta/context.hpp"

namespace incerta::inline markov {
namespace {

constexpr Index fewest_dense = 48;
constexpr double dense_speedup = 32;
constexpr double bytes_per_link = 40;

double dense_work(Index states) { return std::pow(static_cast<double>(states), 3) / 3 / dense_speedup; }

bool fits_memory(double links, Index dense_states) {
  constexpr double bytes_not_worth_checking = 64e6;
  constexpr double usable_memory = 0.8;
  const double bytes = bytes_per_link * links + sizeof(double) * std::pow(static_cast<double>(dense_states), 2);
  return bytes < bytes_not_worth_checking || bytes < usable_memory * available_host_memory();
}

// For each position, the earlier ones that it has a rate to or from.
SparsityPattern links_to_earlier(const SparseRows& rates, const std::vector<State>& position_of) {
  SparsityPattern links{std::vector<Index>(rates.rows() + 1), std::vector<State>(rates.columns.size())};
  const auto for_each_link = [&](const auto& visit) {
    for (Index state = 0; state < rates.rows(); ++state) {
      for (const State next : columns_of(rates, state)) {
        visit(std::max(position_of[state], position_of[next]), std::min(position_of[state], position_of[next]));
      }
    }
  };
  for_each_link([&](State late, State /*early*/) { ++links.offsets[late]; });
  std::partial_sum(links.offsets.begin(), links.offsets.end(), links.offsets.begin());
  for_each_link([&](State late, State early) { links.positions[--links.offsets[late]] = early; });
  return links;
}

// Eliminating a position links all its later neighbours, so it hands them on to the first of them: its parent.
class EliminationTree {
 public:
  explicit EliminationTree(SparsityPattern links)
      : links_(std::move(links)), parent_(links_.offsets.size() - 1, INT32_MAX), seen_by_(parent_.size(), -1) {}

  // Calls `visit(path)` with paths that together hold the positions below `limit` that `position` is linked to, fill-in
  // included. A path depends only on itself and on later paths. Positions must come in rising order.
  template <class Visit>
  void for_each_path(State position, Index limit, const Visit& visit) {
    seen_by_[position] = position;
    for (Index link = links_.offsets[position]; link < links_.offsets[position + 1]; ++link) {
      path_.clear();
      for (State at = links_.positions[link]; at < limit && seen_by_[at] != position; at = parent_[at]) {
        parent_[at] = std::min(parent_[at], position);
        seen_by_[at] = position;
        path_.push_back(at);
      }
      visit(path_);
    }
  }

 private:
  SparsityPattern links_;
  std::vector<State> parent_;
  std::vector<State> seen_by_;
  std::vector<State> path_;
};

// The column counts: how many later positions each one is linked to, fill-in included. Returns none once the work is
// sure to pass the limit.
std::vector<Index> column_counts(EliminationTree& tree, Index size, double most_work) {
  std::vector<Index> counts(size);
  double least_work = 0;
  for (State position = 0; position < size; ++position) {
    tree.for_each_path(position, size, [&](const std::vector<State>& path) {
      for (const State early : path) {
        least_work += static_cast<double>(2 * counts[early] + 1) / dense_speedup;
        ++counts[early];
      }
    });
    if (least_work > most_work) return {};
  }
  return counts;
}

void fill_patterns(EliminationTree& tree, const std::vector<Index>& counts, EliminationPlan& plan) {
  plan.upper.offsets.resize(plan.sparse_count + 1);
  std::inclusive_scan(counts.begin(), counts.begin() + plan.sparse_count, plan.upper.offsets.begin() + 1);
  plan.upper.positions.resize(plan.upper.offsets.back());
  plan.lower = {{0}, std::vector<State>(plan.upper.offsets.back())};
  plan.lower.offsets.reserve(counts.size() + 1);
  std::vector<Index> next_slot = plan.upper.offsets;
  auto end = plan.lower.positions.begin();
  for (State position = 0; position < std::ssize(counts); ++position) {
    const auto first = end;
    tree.for_each_path(position, plan.sparse_count, [&](const std::vector<State>& path) {
      end = std::reverse_copy(path.begin(), path.end(), end);
      for (const State early : path) plan.upper.positions[next_slot[early]++] = position;
    });
    std::reverse(first, end);
    plan.lower.offsets.push_back(end - plan.lower.positions.begin());
  }
}

}  // namespace

std::optional<EliminationPlan> plan_elimination(const SparseRows& rates, const EliminationLimits& limits) {
  constexpr Index most_ordered_rates = 500'000'000;  // The ordering counts in 32 bits.
  constexpr Index sparse_ratio = 8;  // With more than one entry in this many, no ordering avoids fill-in.
  const Index size = rates.rows();
  const bool keeps_order = size < fewest_dense || std::ssize(rates.columns) > size * size / sparse_ratio;
  if (std::ssize(rates.columns) > most_ordered_rates && !keeps_order) return std::nullopt;
  EliminationPlan plan;
  plan.position_of.resize(size);
  std::iota(plan.position_of.begin(), plan.position_of.end(), 0);
  plan.state_at = keeps_order ? plan.position_of : minimum_degree_order(rates);
  for (State position = 0; position < size; ++position) plan.position_of[plan.state_at[position]] = position;
  if (keeps_order && size >= fewest_dense && limits.allows_dense) {
    plan.lower.offsets.resize(size + 1);
    return dense_work(size) <= limits.work && fits_memory(0, size) ? std::optional(std::move(plan)) : std::nullopt;
  }

  EliminationTree tree(links_to_earlier(rates, plan.position_of));
  const std::vector<Index> counts = column_counts(tree, size, limits.work);
  if (counts.empty()) return std::nullopt;
  double least_work = infinity;
  double links_kept = 0;
  double work = 0;
  double links = 0;
  for (Index position = 0; position <= size; ++position) {
    const Index rest = size - position;
    if ((rest == 0 || (limits.allows_dense && rest >= fewest_dense)) && work + dense_work(rest) < least_work) {
      least_work = work + dense_work(rest);
      links_kept = links;
      plan.sparse_count = position;
    }
    const double count = rest > 0 ? static_cast<double>(counts[position]) : 0;
    work += count * count;
    links += count;
  }
  if (least_work > limits.work || !fits_memory(links_kept, size - plan.sparse_count)) return std::nullopt;
  fill_patterns(tree, counts, plan);
  return plan;
}

// The width is the most states at one depth that close a cycle. Hubs go last, so they are left out.
SearchProfile profile_of(const SparseRows& rates) {
  const double hub_degree = 10 * std::sqrt(static_cast<double>(rates.rows()));  // AMD's threshold for a dense row.
  std::vector<State> parent(rates.rows(), -1);
  std::vector<State> level;
  std::vector<State> next_level;
  SearchProfile profile{};
  for (State first = 0; first < rates.rows(); ++first) {
    if (parent[first] < 0) {
      parent[first] = first;
      level.push_back(first);
    }
    for (Index depth = 1; !level.empty(); ++depth) {
      Index closing = 0;
      for (const State state : level) {
        if (static_cast<double>(columns_of(rates, state).size()) > hub_degree) continue;
        bool closes = false;
        for (const State next : columns_of(rates, state)) {
          closes = closes || (parent[next] >= 0 && next != parent[state]);
          if (parent[next] >= 0) continue;
          parent[next] = state;
          next_level.push_back(next);
        }
        closing += closes ? 1 : 0;
      }
      profile = {std::max(profile.front_width, closing), std::max(profile.depth, depth)};
      level.swap(next_level);
      next_level.clear();
    }
  }
  return profile;
}

}  // namespace incerta::inline markov
