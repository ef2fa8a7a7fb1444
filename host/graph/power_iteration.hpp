#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "host/graph/halo.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/graph/extrapolate.hpp"
#include "kernels/graph/vectors.hpp"

namespace incerta::inline graph {

/// Reduced rank extrapolation: the w with sum(w) = 1 that minimises |sum_i w_i (x_{i+1} - x_i)|. Returns nothing if the
/// differences do not determine it.
std::optional<RreWeights> solve_rre_weights(const DifferenceGram& gram);

/// Whether the differences shrink no faster from step to step, as they do when slow modes are left. Where rank drains
/// along paths they shrink ever faster, and an extrapolation, which mixes in older steps, would put off the end.
bool has_slow_modes(const DifferenceGram& gram);

/// An extrapolation must shrink the change by this factor. At 4, draining graphs that look geometric for a while lose
/// sweeps.
inline constexpr double least_extrapolation_gain = 8;

/// The state of a power iteration on `Width` vectors, whose outflows are `Real`.
template <class Real, int Width, class Backend>
class PowerIteration {
 public:
  /// Without `keep_window` it updates one vector in place, and cannot extrapolate.
  PowerIteration(Backend backend, const Graph::Storage& graph, double damping, RowDistribution teleport,
                 RowDistribution start, bool keep_window)
      : backend_(backend),
        frame_(backend.scratch),
        graph_(graph),
        damping_(damping),
        teleport_(teleport),
        outflows_(frame_.take<Real>((graph.nodes() + graph.bands.ghosts) * Width)),
        spare_outflows_(frame_.take<Real>((graph.nodes() + graph.bands.ghosts) * Width)),
        totals_(frame_.take<Totals>(1)),
        spare_totals_(frame_.take<Totals>(1)),
        gram_(frame_.take<DifferenceGram>(1)) {
    for (int i = 0; i <= window_steps; ++i)
      window_.iterates[i] = i == 0 || keep_window ? frame_.take<double>(graph.nodes() * Width) : window_.iterates[0];
    reduce_indices(
        backend_, graph.nodes(),
        StartRanks<Real, Width>{.start = start, .shares = graph.shares.data, .ranks = ranks(), .outflows = outflows_},
        totals_);
    if (graph.partition) {
      halo_.emplace(backend, frame_, graph);
      halo_->exchange(ranks(), outflows_, totals_);
    }
  }

  /// The ranks, [rows, Width]. After an extrapolation some may be slightly negative. No step may follow this call.
  const double* final_ranks() {
    if (halo_) halo_->reassemble_hub(ranks());
    return ranks();
  }

  /// Takes `steps` steps, and waits to say how far the last one moved any vector.
  double advance(Index steps) {
    for (Index i = 0; i < steps; ++i) {
      sweep(backend_, Sweep<Real, Width>{graph_view(graph_), damping_, teleport_, outflows_, spare_outflows_, ranks(),
                                         window_.iterates[0], totals_});
      adopt_spare_vectors();
      if (halo_) halo_->exchange(ranks(), outflows_, totals_);
    }
    return largest_change(totals_);
  }

  /// Reduced rank extrapolation from the last `window_steps` steps. Adopts the extrapolated ranks if their change is
  /// well short of `change`, and returns whether it did.
  bool extrapolate(double change) {
    reduce_indices(backend_, graph_.nodes() * Width, GramTerms{window_}, gram_);
    const DifferenceGram own = read_back(backend_, gram_);
    const DifferenceGram gram = halo_ ? graph_.partition->communicator->sum(own) : own;
    const auto rre = has_slow_modes(gram) ? solve_rre_weights(gram) : std::nullopt;
    if (!rre) return false;
    reduce_indices(backend_, graph_.nodes(),
                   CombineIterates<Real, Width>{
                       .window = window_, .rre = *rre, .shares = graph_.shares.data, .outflows = spare_outflows_},
                   spare_totals_);
    if (halo_) halo_->exchange(window_.iterates[0], spare_outflows_, spare_totals_);
    if (!(largest_change(spare_totals_) * least_extrapolation_gain < change)) return false;
    adopt_spare_vectors();
    std::swap(totals_, spare_totals_);
    return true;
  }

 private:
  using Totals = PerVector<SweepTotals, Width>;

  [[nodiscard]] double* ranks() const { return window_.iterates[window_steps]; }

  double largest_change(const Totals* totals) {
    double largest = 0;
    for (const SweepTotals& vector : read_back(backend_, totals).of) {
      if (std::isnan(vector.change) || vector.change > largest) largest = vector.change;
    }
    return largest;
  }

  // New ranks are written over the oldest.
  void adopt_spare_vectors() {
    std::rotate(window_.iterates, window_.iterates + 1, std::end(window_.iterates));
    std::swap(outflows_, spare_outflows_);
  }

  Backend backend_;
  Scratch::Frame frame_;
  const Graph::Storage& graph_;
  double damping_;
  RowDistribution teleport_;
  Real* outflows_;
  Real* spare_outflows_;
  Totals* totals_;
  Totals* spare_totals_;
  DifferenceGram* gram_;
  IterateWindow window_{};
  std::optional<Halo<Real, Width, Backend>> halo_;
};

}  // namespace incerta::inline graph
