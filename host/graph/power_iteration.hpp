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

/// The weights, summing to 1, whose mixture of the moves is shortest. Nothing if the moves do not determine them.
std::optional<Mixture> shortest_mixture(const MoveProducts& products);

/// Whether the moves shrink no faster from step to step, as they do when slow modes are left. Where rank drains along
/// paths they shrink ever faster, and a jump, which mixes in older steps, would put off the end.
bool has_slow_modes(const MoveProducts& products);

/// A jump must gain this factor. With one of 4, draining graphs that look geometric for a while still lost sweeps.
inline constexpr double least_gain = 8;

/// The state of a power iteration on `Width` vectors, whose outflows are `Real`.
template <class Real, int Width, class Backend>
class PowerIteration {
 public:
  /// Without `keep_window` it updates one vector in place, and cannot extrapolate.
  PowerIteration(Backend backend, const Graph::Storage& graph, double damping, Spread teleport, Spread start,
                 bool keep_window)
      : backend_(backend),
        frame_(backend.scratch),
        graph_(graph),
        damping_(damping),
        teleport_(teleport),
        outflows_(frame_.take<Real>((graph.nodes() + graph.bands.ghosts) * Width)),
        spare_outflows_(frame_.take<Real>((graph.nodes() + graph.bands.ghosts) * Width)),
        totals_(frame_.take<Totals>(1)),
        spare_totals_(frame_.take<Totals>(1)),
        products_(frame_.take<MoveProducts>(1)) {
    for (int i = 0; i <= window_steps; ++i)
      window_.iterates[i] = i == 0 || keep_window ? frame_.take<double>(graph.nodes() * Width) : window_.iterates[0];
    reduce_indices(backend_, graph.nodes(), StartRanks<Real, Width>{start, graph.shares.data, ranks(), outflows_},
                   totals_);
    if (graph.share) halo_.emplace(backend, frame_, graph).spread(ranks(), outflows_, totals_);
  }

  /// [rows, Width]. After an extrapolation some may be slightly negative. No step may follow.
  const double* final_ranks() {
    if (halo_) halo_->rejoin(ranks());
    return ranks();
  }

  /// Takes `steps` steps, and waits to say how far the last one moved any vector.
  double advance(Index steps) {
    for (Index i = 0; i < steps; ++i) {
      sweep(backend_, Sweep<Real, Width>{links_of(graph_), damping_, teleport_, outflows_, spare_outflows_, ranks(),
                                         window_.iterates[0], totals_});
      adopt_spare_vectors();
      if (halo_) halo_->spread(ranks(), outflows_, totals_);
    }
    return largest_change(totals_);
  }

  /// Reduced rank extrapolation: jumps to the mixture of the last `window_steps` steps that cancels most of their
  /// moves, if what is left of them is well short of `change`. Says whether it jumped.
  bool extrapolate(double change) {
    reduce_indices(backend_, graph_.nodes() * Width, MultiplyMoves{window_}, products_);
    const MoveProducts own = read_back(backend_, products_);
    const MoveProducts products = halo_ ? graph_.share->communicator->sum(own) : own;
    const auto mixture = has_slow_modes(products) ? shortest_mixture(products) : std::nullopt;
    if (!mixture) return false;
    reduce_indices(backend_, graph_.nodes(),
                   MixIterates<Real, Width>{window_, *mixture, graph_.shares.data, spare_outflows_}, spare_totals_);
    if (halo_) halo_->spread(window_.iterates[0], spare_outflows_, spare_totals_);
    if (!(largest_change(spare_totals_) * least_gain < change)) return false;
    adopt_spare_vectors();
    std::swap(totals_, spare_totals_);
    return true;
  }

 private:
  using Totals = Each<SweepTotals, Width>;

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
  Spread teleport_;
  Real* outflows_;
  Real* spare_outflows_;
  Totals* totals_;
  Totals* spare_totals_;
  MoveProducts* products_;
  Window window_{};
  std::optional<Halo<Real, Width, Backend>> halo_;
};

}  // namespace incerta::inline graph
