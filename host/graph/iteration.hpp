#pragma once

// A fixed-point iteration with Anderson acceleration, for any kind of step, back end and number of ranks.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "host/graph/anderson.hpp"
#include "host/graph/halo.hpp"

namespace incerta::inline graph {

/// The rows that an iteration runs over. Steps visit only the first `core_rows`.
struct IterationRows {
  Index rows;
  Index core_rows;
  const double* shares;
  /// Null unless ranks share the graph.
  const GraphPartition* partition;
  const HaloRows* halo;

  [[nodiscard]] Index ghosts() const { return partition != nullptr ? partition->first_ghost.back() : 0; }
};

/// Which steps to keep for mixing. Those that are not kept write in place, which touches far less memory.
enum class History { none, once_slow, all };

/// The state of an iteration on `Width` vectors, whose outflows are `Real`.
template <class Real, int Width, class Backend>
class Iteration {
 public:
  using Vectors = StepVectors<Real, Width>;

  /// `ranks` is [rows, Width], and may hold `start`.
  Iteration(Backend backend, const IterationRows& rows, RowDistribution start, double* ranks, History history)
      : backend_(backend),
        frame_(backend.scratch),
        rows_(rows),
        all_ranks_(ranks),
        history_(take_history(history != History::none)),
        kept_(history) {
    // An edge of weight 0 may come from a dangling row.
    set_zero(backend_, spare_outflows_ + rows.core_rows * Width, (rows.rows - rows.core_rows) * Width);
    reduce_indices(
        backend_, rows.rows,
        StartRanks<Real, Width>{.start = start, .shares = rows.shares, .ranks = ranks, .outflows = outflows_}, totals_);
    if (rows.partition != nullptr) halo_.emplace(backend, frame_, *rows.partition, *rows.halo, rows.rows);
    exchange();
  }

  /// Waits for the totals of the current ranks.
  PerVector<SweepTotals, Width> totals() { return read_back(backend_, totals_); }

  /// Calls `step(vectors)` this many times, and waits to say how far the last one moved any vector. The dangling rows
  /// count as one, which has the mass that the others lack.
  template <class Step>
  double advance(Index steps, const Step& step) {
    for (Index i = 0; i < steps; ++i) {
      const double* before = history_.ranks();
      std::swap(outflows_, spare_outflows_);
      std::swap(totals_, spare_totals_);
      step(Vectors{.outflows = spare_outflows_,
                   .next_outflows = outflows_,
                   .ranks = before,
                   .next_ranks = kept_ == History::all ? history_.begin_step() : history_.ranks(),
                   .totals = spare_totals_,
                   .next_totals = totals_});
      exchange();
    }
    const auto both = read_back(backend_, reinterpret_cast<const std::array<Totals, 2>*>(both_totals_));
    after_ = both[totals_ - both_totals_];
    before_ = both[spare_totals_ - both_totals_];
    const double change = largest_change([&](int i) { return after_.of[i].linking - before_.of[i].linking; });
    rate_ = std::pow(change / change_, 1 / static_cast<double>(steps));
    change_ = change;
    taken_ += steps;
    // The first steps only shed the start vector, and say nothing of the rate.
    if (kept_ == History::once_slow && taken_ >= steps_between_mixings && is_slow()) kept_ = History::all;
    return change;
  }

  /// Completes the last step, with a `step` over the dangling rows. Returns its change as `advance` does, but with the
  /// mass that those rows really got. More steps may follow.
  template <class Step>
  double complete_step(const Step& step) {
    Scratch::Frame frame(backend_.scratch);
    auto* totals = frame.take<Totals>(1);
    step(Vectors{.outflows = spare_outflows_,
                 .next_outflows = outflows_,
                 .ranks = all_ranks_,
                 .next_ranks = all_ranks_,
                 .totals = spare_totals_,
                 .next_totals = totals});
    const Totals last = sum_over_ranks(read_back(backend_, totals));
    return largest_change(
        [&](int i) { return after_.of[i].dangling + last.of[i].dangling - (1 - before_.of[i].linking); });
  }

  /// Goes on from a mixture of the last steps if that is due and should pay, and says whether it did. A step must
  /// follow.
  bool accelerate() {
    if (taken_ % steps_between_mixings != 0 || history_.steps() < steps_between_mixings || !is_slow()) return false;
    const StepWindow window = history_.window();
    Scratch::Frame frame(backend_.scratch);
    auto* gram = frame.take<ResidualGram>(1);
    find_gram(backend_, rows_.core_rows * Width, window, gram);
    const auto mixing = choose_mixing(sum_over_ranks(read_back(backend_, gram)), history_.steps(), taken_);
    if (!mixing) return false;
    reduce_indices(backend_, rows_.core_rows,
                   MixSteps<Real, Width>{.window = window,
                                         .mixing = *mixing,
                                         .shares = rows_.shares,
                                         .ranks = history_.begin_mixing(),
                                         .outflows = outflows_},
                   totals_);
    exchange();
    return true;
  }

  /// Ends the iteration, with its result in the constructor's `ranks`. After a mixing some may be slightly negative.
  void finish() {
    if (history_.ranks() != all_ranks_) copy_values(backend_, history_.ranks(), all_ranks_, rows_.core_rows * Width);
    if (halo_) halo_->reassemble_hub(all_ranks_);
  }

 private:
  using Totals = PerVector<SweepTotals, Width>;

  StepHistory take_history(bool accelerates) {
    const Index length =
        std::max<Index>(1, rows_.core_rows) * Width;  // The history tells arrays apart by their addresses.
    std::array<double*, StepHistory::arrays_to_mix> arrays{all_ranks_};
    for (std::size_t i = 1; accelerates && i < arrays.size(); ++i) arrays[i] = frame_.take<double>(length);
    return StepHistory(arrays);
  }

  // Steps that shrink the change faster than this gain less than a mixing costs.
  [[nodiscard]] bool is_slow() const {
    constexpr double least_slow_rate = 0.3;
    return rate_ > least_slow_rate;
  }

  void exchange() {
    if (halo_) halo_->exchange(history_.ranks(), rows_.core_rows, outflows_, totals_);
  }

  template <class T>
  [[nodiscard]] T sum_over_ranks(const T& own) const {
    return halo_ ? rows_.partition->communicator->sum(own) : own;
  }

  template <class DanglingChange>
  [[nodiscard]] double largest_change(const DanglingChange& dangling_change) const {
    double largest = 0;
    for (int i = 0; i < Width; ++i) {
      const double change = after_.of[i].change + std::fabs(dangling_change(i));
      if (std::isnan(change) || change > largest) largest = change;
    }
    return largest;
  }

  Backend backend_;
  Scratch::Frame frame_;
  IterationRows rows_;
  double* all_ranks_;
  StepHistory history_;
  History kept_;
  /// The spare ones are those from which the last step started.
  Real* outflows_ = frame_.take<Real>((rows_.rows + rows_.ghosts()) * Width);
  Real* spare_outflows_ = frame_.take<Real>((rows_.rows + rows_.ghosts()) * Width);
  Totals* both_totals_ = frame_.take<Totals>(2);
  Totals* totals_ = both_totals_;
  Totals* spare_totals_ = both_totals_ + 1;
  std::optional<Halo<Real, Width, Backend>> halo_;
  /// The totals around the last step, its change, and the factor by which a step shrinks that.
  Totals before_{};
  Totals after_{};
  double change_ = 2;
  double rate_ = 1;
  Index taken_ = 0;
};

}  // namespace incerta::inline graph
