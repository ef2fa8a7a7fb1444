// Dynamic programming over a core that grows outward from where the greedy choice stops (Pisinger 1997). A state is a
// weight and a value, and is dropped once another dominates it or a bound shows that it cannot beat the best. Each
// remembers its last 64 choices and its ancestor before those, so recovering the items takes about a bit a state.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/knapsack/pieces.hpp"
#include "incerta/context.hpp"

namespace incerta::inline knapsack {
namespace {

using Product = __int128_t;

struct Lineage {
  std::uint64_t changes = 0;
  Index ancestor = 0;
};

struct Load {
  Index weight = 0;
  Index value = 0;
};

struct PackingState : Load, Lineage {};

// No choice has more pieces than the lightest that fit. Charging for each piece and paying for that many is far tighter
// than the fractional bound where values follow weights.
Index bound_by_count(std::vector<Load> loads, Index capacity) {
  std::sort(loads.begin(), loads.end(), [](Load a, Load b) { return a.weight < b.weight; });
  Index most = 0;
  for (Index left = capacity; most < std::ssize(loads) && (left -= loads[most].weight) >= 0;) ++most;
  const auto bound_at = [&](Index charge) {
    const auto end = std::partition(loads.begin(), loads.end(), [=](Load one) { return one.value > charge; });
    auto first = loads.begin();
    auto last = end;
    auto bound = static_cast<long double>(Product{charge} * most);
    Index left = capacity;
    // Selection finds where the greedy choice stops, without a sort.
    while (first != last) {
      const auto middle = first + (last - first) / 2;
      std::nth_element(first, middle, last, [=](Load a, Load b) {
        return Product{a.value - charge} * b.weight > Product{b.value - charge} * a.weight;
      });
      Load half;
      for (auto one = first; one <= middle; ++one) half.weight += one->weight, half.value += one->value - charge;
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
  Index high = std::ranges::max(loads, {}, &Load::value).value;
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    bound_at(middle + 1) < bound_at(middle) ? low = middle + 1 : high = middle;
  }
  return static_cast<Index>(std::min(bound_at(low) * (1 + 1e-15L), 0x1p62L));
}

class CoreSearch {
 public:
  explicit CoreSearch(const Pieces& pieces) : order_(pieces.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(), [&](Index a, Index b) {
      return Product{pieces.values[a]} * pieces.weights[b] > Product{pieces.values[b]} * pieces.weights[a];
    });
    Index divisor = 0;
    for (const Index piece : order_)
      divisor = std::gcd(divisor, loads_.emplace_back(Load{pieces.weights[piece], pieces.values[piece]}).weight);
    capacity_ = pieces.capacities[0] / divisor * divisor;
    for (; stop_ < pieces.size() && greedy_.weight + loads_[stop_].weight <= capacity_; ++stop_)
      greedy_ = {greedy_.weight + loads_[stop_].weight, greedy_.value + loads_[stop_].value};
    inner_ = outer_ = stop_;
    states_.push_back(best_ = {greedy_, {}});
    bound_ = stop_ == pieces.size() ? greedy_.value : bound_by_count(loads_, capacity_);
  }

  [[nodiscard]] bool is_done() const {
    return states_.empty() || best_.value >= bound_ || (inner_ == 0 && outer_ == std::ssize(loads_));
  }
  [[nodiscard]] Index value() const { return best_.value; }
  [[nodiscard]] Index states() const { return std::ssize(states_); }
  /// At most, after the next step.
  [[nodiscard]] double bytes() const {
    return static_cast<double>(6 * states_.size() * sizeof(PackingState) + kept_lineages_ * sizeof(Lineage));
  }

  /// Lets the next piece on one side change, if it could help.
  void widen() {
    const bool adds = inner_ == 0 || (outer_ < std::ssize(loads_) && outer_ - stop_ <= stop_ - inner_);
    const Index piece = adds ? outer_++ : --inner_;
    const Load change = adds ? loads_[piece] : Load{-loads_[piece].weight, -loads_[piece].value};
    if (!could_win({greedy_.weight + change.weight, greedy_.value + change.value}, loads_[stop_])) return;
    if (!changed_.empty() && changed_.size() % 64 == 0) close_lineages();
    const std::uint64_t bit = std::uint64_t{1} << changed_.size() % 64;
    changed_.push_back(piece);
    merge(change, bit);
  }

  void write(Packing& packing) const {
    for (Index place = 0; place < std::ssize(order_); ++place) packing.taken[order_[place]] = place < stop_;
    Lineage lineage = best_;
    for (Index stage = best_stages_ - 1; stage >= 0; --stage) {
      if ((lineage.changes >> stage % 64 & 1) != 0) packing.taken[order_[changed_[stage]]].flip();
      if (stage % 64 == 0 && stage > 0) lineage = lineages_[stage / 64 - 1][lineage.ancestor];
    }
    packing.value = best_.value;
    packing.bound = is_done() ? best_.value : bound_;
  }

 private:
  // If its spare room, or its excess, were traded at this piece's rate.
  [[nodiscard]] bool could_win(Load load, Load rate) const {
    return Product{load.value - best_.value - 1} * rate.weight + Product{capacity_ - load.weight} * rate.value >= 0;
  }

  void close_lineages() {
    std::vector<Lineage>& closed = lineages_.emplace_back(states_.begin(), states_.end());
    kept_lineages_ += closed.size();
    for (Index i = 0; i < std::ssize(states_); ++i) states_[i].changes = 0, states_[i].ancestor = i;
  }

  // Both lists rise in weight, so a state is dominated unless its value passes all before it.
  void merge(Load change, std::uint64_t bit) {
    const Load to_add = outer_ < std::ssize(loads_) ? loads_[outer_] : Load{1, 0};
    const Load to_remove = inner_ > 0 ? loads_[inner_ - 1] : Load{0, 1};
    next_.clear();
    Index top = -1;
    for (auto kept = states_.begin(), moved = kept; kept != states_.end() || moved != states_.end();) {
      const bool moves =
          kept == states_.end() || (moved != states_.end() && moved->weight + change.weight < kept->weight);
      PackingState state = moves ? *moved++ : *kept++;
      if (moves) state.weight += change.weight, state.value += change.value, state.changes |= bit;
      if (state.value <= top) continue;
      top = state.value;
      if (state.weight <= capacity_ && state.value > best_.value) best_ = state, best_stages_ = std::ssize(changed_);
      if (!next_.empty() && next_.back().weight == state.weight) next_.pop_back();
      if (could_win(state, state.weight <= capacity_ ? to_add : to_remove)) next_.push_back(state);
    }
    states_.swap(next_);
  }

  std::vector<Index> order_;
  std::vector<Load> loads_;
  Index capacity_ = 0;
  Index bound_ = 0;
  /// The greedy choice is the places before `stop_`, and the core is [inner_, outer_).
  Load greedy_;
  Index stop_ = 0;
  Index inner_ = 0;
  Index outer_ = 0;
  std::vector<PackingState> states_, next_;
  std::vector<Index> changed_;
  std::vector<std::vector<Lineage>> lineages_;
  std::size_t kept_lineages_ = 0;
  PackingState best_;
  Index best_stages_ = 0;
};

}  // namespace

bool pack_exactly(const Pieces& pieces, bool has_rival, const Budget& budget, const Report& report, Packing& best) {
  constexpr Index work_between_looks = 1 << 16;
  const double memory = has_rival ? std::min(1e9, available_host_memory()) : available_host_memory();
  CoreSearch search(pieces);
  for (Index work = 0, next_look = work_between_looks; !search.is_done(); work += search.states()) {
    if (search.bytes() > memory && !has_rival)
      throw Error(ErrorCode::out_of_memory,
                  "the exact search has outgrown the memory; the automatic method would go on by evolution");
    if (search.bytes() > memory) break;
    if (work >= next_look) {
      if (!report(search.value(), 0) || (has_rival && (work > 1'000'000'000 || budget.share_used() > 0.5))) break;
      next_look = work + work_between_looks;
    }
    search.widen();
  }
  search.write(best);
  return search.is_done();
}

}  // namespace incerta::inline knapsack
