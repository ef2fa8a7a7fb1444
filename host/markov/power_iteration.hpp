#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/markov/extrapolate.hpp"

namespace incerta {

/// The weights, summing to 1, whose mixture of the moves is shortest. Nothing if the moves do not determine them.
std::optional<Mixture> shortest_mixture(const MoveProducts& products);

/// The factor by which a jump must shorten the move. A mixture that leans on older steps gives up their progress,
/// which is all that counts where rank drains along a path, so it must gain more than mere averaging does.
double required_gain(const Mixture& mixture);

/// The vectors of a power iteration whose outflows are `Real`.
template <class Real, class Backend>
class PowerIteration {
 public:
  /// Without `keep_window` it updates one vector in place, and cannot extrapolate.
  PowerIteration(Backend backend, const Graph::Storage& graph, double damping, Teleport teleport, Teleport start,
                 bool keep_window)
      : backend_(backend),
        frame_(backend.scratch),
        graph_(graph),
        damping_(damping),
        teleport_(teleport),
        outflows_(frame_.take<Real>(graph.nodes)),
        spare_outflows_(frame_.take<Real>(graph.nodes)),
        totals_(frame_.take<SweepTotals>(1)),
        spare_totals_(frame_.take<SweepTotals>(1)),
        products_(frame_.take<MoveProducts>(1)) {
    for (int i = 0; i <= window_steps; ++i)
      window_.iterates[i] = i == 0 || keep_window ? frame_.take<double>(graph.nodes) : window_.iterates[0];
    reduce_indices(backend_, graph.nodes, StartRanks<Real>{start, graph.shares.data, ranks(), outflows_}, totals_);
  }

  /// By row. After an extrapolation some may be slightly negative.
  [[nodiscard]] double* ranks() const { return window_.iterates[window_steps]; }

  /// Takes `steps` steps, and waits to say how far the last one moved the ranks.
  double advance(Index steps) {
    for (Index i = 0; i < steps; ++i) {
      sweep(backend_, Sweep<Real>{graph_.offsets.data, graph_.sources.data, graph_.probabilities.data,
                                  graph_.shares.data, graph_.row_of_chunk.data, graph_.bands, damping_, teleport_,
                                  outflows_, spare_outflows_, ranks(), window_.iterates[0], totals_});
      adopt_spare_vectors();
    }
    return read_back(backend_, totals_).change;
  }

  /// Reduced rank extrapolation: jumps to the mixture of the last `window_steps` steps that cancels most of their
  /// moves, if that does well enough against the last step's `change`. Says whether it jumped.
  bool extrapolate(double change) {
    reduce_indices(backend_, graph_.nodes, MultiplyMoves{window_}, products_);
    const std::optional<Mixture> mixture = shortest_mixture(read_back(backend_, products_));
    if (!mixture) return false;
    reduce_indices(backend_, graph_.nodes, MixIterates<Real>{window_, *mixture, graph_.shares.data, spare_outflows_},
                   spare_totals_);
    if (!(read_back(backend_, spare_totals_).change * required_gain(*mixture) < change)) return false;
    adopt_spare_vectors();
    std::swap(totals_, spare_totals_);
    return true;
  }

 private:
  // New ranks are written over the oldest.
  void adopt_spare_vectors() {
    std::rotate(window_.iterates, window_.iterates + 1, std::end(window_.iterates));
    std::swap(outflows_, spare_outflows_);
  }

  Backend backend_;
  Scratch::Frame frame_;
  const Graph::Storage& graph_;
  double damping_;
  Teleport teleport_;
  Real* outflows_;
  Real* spare_outflows_;
  SweepTotals* totals_;
  SweepTotals* spare_totals_;
  MoveProducts* products_;
  Window window_{};
};

}  // namespace incerta
