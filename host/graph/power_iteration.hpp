#pragma once

// One pass of PageRank. Where the plan has blocks, Gauss-Seidel brings the ranks near the answer first. Synchronous
// sweeps then finish, and the error bound rests on those alone.

#include "host/graph/iteration.hpp"
#include "host/graph/ranking_plan.hpp"

namespace incerta::inline graph {

template <class Real, int Width, class Backend>
class PowerIteration {
 public:
  PowerIteration(Backend backend, const Graph::Storage& graph, const RankingPlan& plan, const PageRankOptions& options,
                 RowDistribution teleport)
      : backend_(backend), graph_(graph), plan_(plan), options_(options), teleport_(teleport) {}

  /// Iterates from `start`, and leaves the result in `ranks` [rows, Width].
  PageRankResult run(RowDistribution start, double* ranks) {
    if constexpr (Width == 1 && std::is_same_v<Backend, Cpu>) {
      if (plan_.blocks != nullptr && limit_ > 1) start = sweep_blocks_from(start, ranks);
    }
    sweep_from(start, ranks);
    result_.converged = result_.error_bound <= options_.tolerance;
    if (!is_fixed() && result_.error_bound > goal_ && result_.stopped_by == Stop::finished)
      result_.stopped_by = Stop::iterations;
    if (graph_.partition) result_.bytes_a_step = graph_.partition->rows.sent.size() * Width * Index{sizeof(Real)};
    return result_;
  }

 private:
  using Vectors = StepVectors<Real, Width>;

  // The bound only approaches its floor, so the goal must lie above that.
  static constexpr double floor_margin = 1.01;

  [[nodiscard]] bool is_fixed() const { return options_.iterations.has_value(); }

  // Waiting for a GPU costs as much as a sweep of a small graph.
  [[nodiscard]] Index steps_between_checks() const {
    constexpr Index small_graph_edges = Index{1} << 24;
    const bool is_small = !graph_.partition && graph_.edges() < small_graph_edges;
    if (!std::is_same_v<Backend, Cuda> || !is_small) return 1;
    return is_fixed() ? 2 * steps_between_mixings : steps_between_mixings;
  }

  // Past the steps that the damping alone could need, mixing is chasing rounding.
  [[nodiscard]] bool may_mix() const {
    return std::pow(options_.damping, static_cast<double>(result_.iterations)) > goal_ * (1 - options_.damping) / 2;
  }

  // Counts steps that left about this error, and says whether the caller wants more.
  bool record(Index steps, double error) {
    result_.iterations += steps;
    result_.error_bound = bound_.value();
    result_.converged = result_.error_bound <= options_.tolerance;
    if (result_.stopped_by == Stop::progress) return false;
    const double share = is_fixed() ? static_cast<double>(result_.iterations) / static_cast<double>(limit_)
                                    : std::log(error / 2) / std::log(goal_ / 2);
    if (on_any_rank(graph_, !options_.progress(share, result_))) result_.stopped_by = Stop::progress;
    return result_.stopped_by != Stop::progress;
  }

  // The teleport mass stays that of the start, so the blocks solve a linear system, whose solution is a multiple of the
  // answer. Returns the core rows' ranks, in `ranks`.
  RowDistribution sweep_blocks_from(RowDistribution start, double* ranks) {
    const BlockedGraph& blocks = *plan_.blocks;
    Scratch::Frame frame(backend_.scratch);
    auto* placed = frame.take<double>(blocks.places());
    const RowDistribution teleport = in_block_order(
        backend_, blocks, teleport_, teleport_.weights != nullptr ? frame.take<double>(blocks.places()) : nullptr);
    const IterationRows rows{.rows = blocks.places(),
                             .core_rows = blocks.places(),
                             .shares = blocks.shares.data,
                             .partition = graph_.partition.get(),
                             .halo = &blocks.halo};
    Iteration<Real, 1, Cpu> iteration(backend_, rows, in_block_order(backend_, blocks, start, placed), placed,
                                      History::all);
    const double teleport_mass = 1 - options_.damping * iteration.totals().of[0].linking;
    const auto step = [&](const Vectors& vectors) {
      sweep_blocks(backend_, blocks, BlockSweep<Real>{vectors, options_.damping, teleport_mass, teleport});
    };
    const auto scale = [&] { return 1 / (teleport_mass + options_.damping * iteration.totals().of[0].linking); };

    // The estimate has its own rounding, and so might never reach a goal that is very near the floor.
    const double block_goal = std::max(goal_, 1.1 * bound_.floor());
    for (bool goes_on = true; goes_on && result_.iterations + 1 < limit_ && may_mix();) {
      iteration.accelerate();
      iteration.advance(1, step);
      const double residual = iteration.totals().of[0].change * std::fabs(scale());
      const double error = bound_.of_change(residual);
      goes_on = record(1, error) && error > block_goal;
    }
    iteration.finish();
    write_in_row_order(backend_, graph_, blocks, placed, scale(), ranks);
    bound_.forget();
    return {ranks, 0};
  }

  void sweep_from(RowDistribution start, double* ranks) {
    const IterationRows rows{.rows = graph_.nodes(),
                             .core_rows = graph_.bands.core_rows(),
                             .shares = graph_.shares.data,
                             .partition = graph_.partition.get(),
                             .halo = graph_.partition ? &graph_.partition->rows : nullptr};
    Iteration<Real, Width, Backend> iteration(backend_, rows, start, ranks,
                                              plan_.accelerates ? History::once_slow : History::none);
    const auto sweep_of = [&](SweptRows swept) {
      return [this, swept](const Vectors& vectors) {
        sweep(backend_, Sweep<Real, Width>{graph_view(graph_), vectors, options_.damping, teleport_, swept});
      };
    };

    bool goes_on = result_.iterations < limit_ && (is_fixed() || bound_.value() > goal_);
    while (goes_on) {
      if (may_mix() && iteration.accelerate()) bound_.forget();
      const Index steps = std::min(steps_between_checks(), limit_ - result_.iterations);
      const double change = iteration.advance(steps, sweep_of(SweptRows::core));
      bound_.advance(steps, change);
      const double likely = bound_.after_complete_step(change);
      goes_on = record(steps, likely) && result_.iterations < limit_ && (is_fixed() || !bound_.is_settled());
      if (goes_on && (is_fixed() || likely > goal_)) continue;
      result_.error_bound = bound_.after_complete_step(iteration.complete_step(sweep_of(SweptRows::dangling)));
      goes_on = goes_on && result_.error_bound > goal_;
    }
    iteration.finish();
  }

  Backend backend_;
  const Graph::Storage& graph_;
  const RankingPlan& plan_;
  const PageRankOptions& options_;
  RowDistribution teleport_;
  ErrorBound bound_ = plan_.bound;
  Index limit_ = options_.iterations.value_or(options_.max_iterations);
  double goal_ = options_.tolerance > floor_margin* bound_.floor() ? options_.tolerance : 2 * bound_.floor();
  PageRankResult result_{.error_bound = bound_.value()};
};

}  // namespace incerta::inline graph
