// Dynamic programming over a core that grows outward from the break item, where the greedy choice stops (Pisinger
// 1997). A state is a weight and a value, and is dropped once another dominates it or a bound shows that it cannot beat
// the best. Each remembers its last 64 choices and its ancestor before those, so recovering the items takes about a bit
// a state.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/knapsack/binary_items.hpp"
#include "incerta/context.hpp"

namespace incerta::inline knapsack {
namespace {

using Product = __int128_t;

struct Backpointer {
  std::uint64_t changes = 0;
  Index ancestor = 0;
};

struct WeightValue {
  Index weight = 0;
  Index value = 0;
};

struct PackingState : WeightValue, Backpointer {};

// An upper bound by Lagrangian relaxation of the cardinality: no choice has more items than the lightest that fit.
// Charging for each item and paying for that many is far tighter than the fractional bound where values follow weights.
Index cardinality_bound(std::vector<WeightValue> items, Index capacity) {
  std::sort(items.begin(), items.end(), [](WeightValue a, WeightValue b) { return a.weight < b.weight; });
  Index most = 0;
  for (Index left = capacity; most < std::ssize(items) && items[most].weight <= left; ++most)
    left -= items[most].weight;
  const auto bound_at = [&](Index charge) {
    const auto end = std::partition(items.begin(), items.end(), [=](WeightValue one) { return one.value > charge; });
    auto first = items.begin();
    auto last = end;
    auto bound = static_cast<long double>(Product{charge} * most);
    Index left = capacity;
    // Selection finds where the greedy choice stops, without a sort.
    while (first != last) {
      const auto middle = first + (last - first) / 2;
      std::nth_element(first, middle, last, [=](WeightValue a, WeightValue b) {
        return Product{a.value - charge} * b.weight > Product{b.value - charge} * a.weight;
      });
      WeightValue half;
      for (auto one = first; one <= middle; ++one) {
        half.weight += one->weight;
        half.value += one->value - charge;
      }
      if (half.weight > left) {
        last = middle;
        continue;
      }
      left -= half.weight;
      bound += static_cast<long double>(half.value);
      first = middle + 1;
    }
    return first == end ? bound
                        : bound + static_cast<long double>(Product{first->value - charge} * left) / first->weight;
  };
  Index low = 0;
  Index high = std::ranges::max(items, {}, &WeightValue::value).value;
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (bound_at(middle + 1) < bound_at(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  constexpr long double rounding_margin = 1e-15L;
  return static_cast<Index>(std::min(bound_at(low) * (1 + rounding_margin), 0x1p62L));
}

class CoreSearch {
 public:
  explicit CoreSearch(const BinaryItems& items) : order_(items.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(), [&](Index a, Index b) {
      return Product{items.values[a]} * items.weights[b] > Product{items.values[b]} * items.weights[a];
    });
    Index divisor = 0;
    for (const Index item : order_) {
      items_.push_back({items.weights[item], items.values[item]});
      divisor = std::gcd(divisor, items.weights[item]);
    }
    capacity_ = items.capacities[0] / divisor * divisor;
    for (; break_item_ < items.size() && greedy_.weight + items_[break_item_].weight <= capacity_; ++break_item_)
      greedy_ = {greedy_.weight + items_[break_item_].weight, greedy_.value + items_[break_item_].value};
    core_first_ = break_item_;
    core_end_ = break_item_;
    best_ = {greedy_, {}};
    states_.push_back(best_);
    bound_ = break_item_ == items.size() ? greedy_.value : cardinality_bound(items_, capacity_);
  }

  [[nodiscard]] bool is_done() const {
    return states_.empty() || best_.value >= bound_ || (core_first_ == 0 && core_end_ == std::ssize(items_));
  }
  [[nodiscard]] Index value() const { return best_.value; }
  [[nodiscard]] Index states() const { return std::ssize(states_); }
  /// The most memory that the search can hold after its next step.
  [[nodiscard]] double bytes() const {
    return static_cast<double>(6 * states_.size() * sizeof(PackingState) + saved_backpointers_ * sizeof(Backpointer));
  }

  /// Lets the next item on one side change, if it could help.
  void expand_core() {
    const bool adds =
        core_first_ == 0 || (core_end_ < std::ssize(items_) && core_end_ - break_item_ <= break_item_ - core_first_);
    const Index item = adds ? core_end_ : core_first_ - 1;
    if (adds) {
      ++core_end_;
    } else {
      --core_first_;
    }
    const WeightValue change = adds ? items_[item] : WeightValue{-items_[item].weight, -items_[item].value};
    if (!could_improve({greedy_.weight + change.weight, greedy_.value + change.value}, items_[break_item_])) return;
    if (!changed_.empty() && changed_.size() % 64 == 0) save_backpointers();
    const std::uint64_t bit = std::uint64_t{1} << changed_.size() % 64;
    changed_.push_back(item);
    merge(change, bit);
  }

  void write(Packing& packing) const {
    for (Index place = 0; place < std::ssize(order_); ++place) packing.taken[order_[place]] = place < break_item_;
    Backpointer backpointer = best_;
    for (Index stage = best_stages_ - 1; stage >= 0; --stage) {
      if ((backpointer.changes >> stage % 64 & 1) != 0) packing.taken[order_[changed_[stage]]].flip();
      if (stage % 64 == 0 && stage > 0) backpointer = backpointers_[stage / 64 - 1][backpointer.ancestor];
    }
    packing.value = best_.value;
    packing.bound = is_done() ? best_.value : bound_;
  }

 private:
  // Whether `state` could beat the best if its spare room, or its excess, were traded at `rate`'s value per weight.
  [[nodiscard]] bool could_improve(WeightValue state, WeightValue rate) const {
    return Product{state.value - best_.value - 1} * rate.weight + Product{capacity_ - state.weight} * rate.value >= 0;
  }

  void save_backpointers() {
    std::vector<Backpointer>& saved = backpointers_.emplace_back(states_.begin(), states_.end());
    saved_backpointers_ += saved.size();
    for (Index i = 0; i < std::ssize(states_); ++i) {
      states_[i].changes = 0;
      states_[i].ancestor = i;
    }
  }

  // Merges the states with their copies moved by `change`. Both lists rise in weight, so a state is dominated unless
  // its value passes all before it.
  void merge(WeightValue change, std::uint64_t bit) {
    const WeightValue to_add = core_end_ < std::ssize(items_) ? items_[core_end_] : WeightValue{1, 0};
    const WeightValue to_remove = core_first_ > 0 ? items_[core_first_ - 1] : WeightValue{0, 1};
    next_.clear();
    Index top = -1;
    for (auto kept = states_.begin(), moved = kept; kept != states_.end() || moved != states_.end();) {
      const bool moves =
          kept == states_.end() || (moved != states_.end() && moved->weight + change.weight < kept->weight);
      PackingState state = moves ? *moved++ : *kept++;
      if (moves) {
        state.weight += change.weight;
        state.value += change.value;
        state.changes |= bit;
      }
      if (state.value <= top) continue;
      top = state.value;
      if (state.weight <= capacity_ && state.value > best_.value) {
        best_ = state;
        best_stages_ = std::ssize(changed_);
      }
      if (!next_.empty() && next_.back().weight == state.weight) next_.pop_back();
      if (could_improve(state, state.weight <= capacity_ ? to_add : to_remove)) next_.push_back(state);
    }
    states_.swap(next_);
  }

  std::vector<Index> order_;
  std::vector<WeightValue> items_;
  Index capacity_ = 0;
  Index bound_ = 0;
  /// The greedy choice is the items before `break_item_`, and the core is [core_first_, core_end_).
  WeightValue greedy_;
  Index break_item_ = 0;
  Index core_first_ = 0;
  Index core_end_ = 0;
  std::vector<PackingState> states_, next_;
  std::vector<Index> changed_;
  std::vector<std::vector<Backpointer>> backpointers_;
  std::size_t saved_backpointers_ = 0;
  PackingState best_;
  Index best_stages_ = 0;
};

}  // namespace

bool pack_exactly(const BinaryItems& items, bool has_fallback, const Budget& budget, const Report& report,
                  Packing& best) {
  constexpr Index work_between_reports = 1 << 16;
  constexpr double bytes_before_fallback = 1e9;
  constexpr Index work_before_fallback = 1'000'000'000;
  constexpr double budget_share_before_fallback = 0.5;
  const double memory =
      has_fallback ? std::min(bytes_before_fallback, available_host_memory()) : available_host_memory();
  CoreSearch search(items);
  for (Index work = 0, next_report = work_between_reports; !search.is_done(); work += search.states()) {
    if (search.bytes() > memory && !has_fallback)
      throw Error(ErrorCode::out_of_memory,
                  "the exact search has outgrown the memory; the automatic method would go on by evolution");
    if (search.bytes() > memory) break;
    if (work >= next_report) {
      if (!report(search.value(), 0)) break;
      if (has_fallback && (work > work_before_fallback || budget.share_used() > budget_share_before_fallback)) break;
      next_report = work + work_between_reports;
    }
    search.expand_core();
  }
  search.write(best);
  return search.is_done();
}

}  // namespace incerta::inline knapsack
