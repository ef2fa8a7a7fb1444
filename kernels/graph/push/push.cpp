// A thread per query. Rows get slots as they are reached, and a row's out-edges are turned into slots when it is first
// pushed. Later pushes then stay within a few small arrays, and their updates in cache bound the work.

#include "kernels/graph/push/push.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/graph/push/push.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/core/cpu/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline graph {
namespace {

using SlotVector = Vector<double>;
constexpr int slot_lanes = lanes<double>;
static_assert(slot_lanes <= 8, "a vector's mask is read as one byte");

class Pusher {
 public:
  explicit Pusher(const PushJob& job) : job_(job) {}

  PushOutcome answer(Index query) {
    clear();
    for (Index seed = job_.seeds.offsets[query]; seed < job_.seeds.offsets[query + 1]; ++seed) {
      const Slot slot = slot_of(job_.row_of_node[job_.seeds.nodes[seed]]);
      residuals_[slot] += job_.seeds.weights[seed];
      ++work_;
    }
    for (;;) {
      const Totals totals = add_up();
      const double bound = job_.error_bound(totals.reached, totals.residual, work_);
      if (bound <= job_.tolerance) {
        write_best(query, job_.most_mass(totals.reached, totals.residual));
        return {PushOutcome::answered, bound};
      }
      if (totals.greatest == 0 || !push_round(PushJob::threshold_for(totals.greatest)))
        return {PushOutcome::spread_too_far, 0};
    }
  }

 private:
  using Slot = std::int32_t;
  static constexpr Slot none = -1;

  struct Reached {
    NodeId row;
    /// Where its targets' slots start in `links_`, once it has been pushed.
    std::int32_t first_link;
    Range edges;
    /// The damping times its share.
    double factor;
  };

  struct Totals {
    double reached;
    double residual;
    double greatest;
  };

  void clear() {
    constexpr std::size_t first_table_size = 1024;
    table_.assign(first_table_size, none);
    rows_.clear();
    residuals_.clear();
    per_edge_.clear();
    pushed_.clear();
    links_.clear();
    all_pushed_ = 0;
    work_ = 0;
  }

  // The row's cell in an open-addressed table.
  Slot& cell_of(NodeId row) {
    constexpr std::uint32_t golden_ratio = 0x9E3779B9;
    std::size_t at = std::uint64_t{static_cast<std::uint32_t>(row) * golden_ratio} * table_.size() >> 32;
    while (table_[at] != none && rows_[table_[at]].row != row) at = (at + 1) & (table_.size() - 1);
    return table_[at];
  }

  Slot slot_of(NodeId row) {
    Slot& cell = cell_of(row);
    if (cell != none) return cell;
    const auto slot = static_cast<Slot>(rows_.size());
    cell = slot;
    const Range edges{job_.offsets[row], job_.offsets[row + 1] - job_.offsets[row]};
    const bool links_out = job_.shares[row] != 0 && edges.count > 0;
    rows_.push_back({.row = row, .first_link = none, .edges = edges, .factor = job_.damping * job_.shares[row]});
    if (slot == std::ssize(residuals_)) {
      constexpr int slots_at_once = 8 * slot_lanes;
      for (std::vector<double>* values : {&residuals_, &per_edge_, &pushed_}) values->resize(slot + slots_at_once);
    }
    per_edge_[slot] = links_out ? 1 / static_cast<double>(edges.count) : 0;
    if (3 * rows_.size() > table_.size()) {
      table_.assign(4 * table_.size(), none);
      for (Slot earlier = 0; earlier <= slot; ++earlier) cell_of(rows_[earlier].row) = earlier;
    }
    return slot;
  }

  // A dangling row's residual stays where it is, and counts only as having reached it.
  [[nodiscard]] Totals add_up() const {
    SlotVector all = splat(0.0);
    SlotVector moving = splat(0.0);
    SlotVector greatest = splat(0.0);
    for (std::size_t slot = 0; slot < rows_.size(); slot += slot_lanes) {
      const SlotVector residual = load(&residuals_[slot]);
      const SlotVector per_edge = load(&per_edge_[slot]);
      all += residual;
      moving += hn::IfThenZeroElse(per_edge == splat(0.0), residual);
      greatest = hn::Max(greatest, residual * per_edge);
    }
    return {all_pushed_ + sum_of_lanes(all), sum_of_lanes(moving),
            hn::GetLane(hn::MaxOfLanes(Tag<double>(), greatest))};
  }

  // Returns false if that would be too much work.
  bool push_round(double threshold) {
    const auto slots = static_cast<Slot>(rows_.size());
    work_ += slots;
    for (Slot first = 0; first < slots; first += slot_lanes) {
      std::uint8_t picked[8] = {};
      hn::StoreMaskBits(Tag<double>(), load(&residuals_[first]) * load(&per_edge_[first]) > splat(threshold), picked);
      for (unsigned left = picked[0]; left != 0; left &= left - 1) {
        const Slot slot = first + std::countr_zero(left);
        const bool is_first = rows_[slot].first_link == none;
        work_ += rows_[slot].edges.count * (is_first ? PushJob::lookup_work : 1);
        if (work_ > job_.most_work) return false;
        if (is_first) link(slot);
        push(slot);
      }
    }
    return work_ <= job_.most_work;
  }

  void link(Slot slot) {
    rows_[slot].first_link = static_cast<std::int32_t>(links_.size());
    const std::span targets(job_.targets + rows_[slot].edges.first, rows_[slot].edges.count);
    for (const NodeId target : targets) {
      __builtin_prefetch(job_.offsets + target);
      __builtin_prefetch(job_.shares + target);
    }
    for (const NodeId target : targets) links_.push_back(slot_of(target));
  }

  void push(Slot slot) {
    const Reached row = rows_[slot];
    double* const residuals = residuals_.data();
    const double amount = std::exchange(residuals[slot], 0);
    pushed_[slot] += amount;
    all_pushed_ += amount;
    const double each = amount * row.factor;
    const Slot* links = links_.data() + row.first_link;
    if (job_.probabilities == nullptr) {
      for (Index i = 0; i < row.edges.count; ++i) residuals[links[i]] += each;
    } else {
      for (Index i = 0; i < row.edges.count; ++i) residuals[links[i]] += each * job_.probabilities[row.edges.first + i];
    }
  }

  void write_best(Index query, double mass) {
    order_.clear();
    for (std::size_t slot = 0; slot < rows_.size(); ++slot)
      order_.emplace_back(-(pushed_[slot] + residuals_[slot]) / mass, job_.node_of_row[rows_[slot].row]);
    const Index found = std::min(job_.answers.places(), std::ssize(order_));
    std::partial_sort(order_.begin(), order_.begin() + found, order_.end());
    for (Index place = 0; place < found; ++place)
      job_.answers.write(query, place, order_[place].second, -order_[place].first);
    for (Index place = found; place < job_.answers.places(); ++place) job_.answers.write(query, place, none, 0);
  }

  const PushJob& job_;
  std::vector<Slot> table_;
  /// These four have an element for each slot, and the last three are padded with zeros to whole vectors. `per_edge_`
  /// is 1 / out-degree, or 0 if the row dangles.
  std::vector<Reached> rows_;
  std::vector<double> residuals_;
  std::vector<double> per_edge_;
  std::vector<double> pushed_;
  std::vector<Slot> links_;
  std::vector<std::pair<double, NodeId>> order_;
  double all_pushed_ = 0;
  Index work_ = 0;
};

// Neighbouring workers' vectors would otherwise share a cache line.
struct alignas(128) Worker {
  Pusher pusher;
};

}  // namespace

void push_each(Cpu cpu, const PushJob& job, Index queries, PushOutcome* outcomes) {
  std::vector<Worker> workers(workers_for(cpu, queries), Worker{Pusher(job)});
  parallel_for(cpu, queries, [&](Index query, int worker) { outcomes[query] = workers[worker].pusher.answer(query); });
}

}  // namespace incerta::HWY_NAMESPACE::inline graph
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline graph {

HWY_EXPORT(push_each);

void push_queries(Cpu cpu, const PushJob& job, Index queries, PushOutcome* outcomes) {
  HWY_DYNAMIC_DISPATCH(push_each)(cpu, job, queries, outcomes);
}

}  // namespace incerta::inline graph
#endif
