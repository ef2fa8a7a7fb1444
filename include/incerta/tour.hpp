#pragma once

// Short round trips through cities: a local search that serves `evolve` as its repair and its fitness.

#include <memory>

#include "incerta/attributes.hpp"
#include "incerta/evolution.hpp"

namespace incerta {

enum class Distances {
  /// The input is [cities, 2] coordinates.
  euclidean,
  /// The same, with each distance rounded to the nearest integer, as in TSPLIB's EUC_2D.
  rounded_euclidean,
  /// The input is the symmetric [cities, cities] matrix of distances.
  matrix,
};

/// A `Repair` that shortens closed tours by 2-opt and Or-opt, until no move between near neighbours helps. If `evolve`
/// has no fitness, it also gives their lengths:
///   evolve(ctx, nullptr, Permutations{n}, {.goal = Goal::minimize, .crossover = Crossover::edge}, TourSearch(ctx,
///   xy));
/// Copies share their data, and may be used from several threads.
class INCERTA_API TourSearch {
 public:
  /// `cities` is on the host, and holds finite numbers for up to a million cities.
  TourSearch(Context& ctx, const View<const double, 2>& cities, Distances distances = Distances::euclidean);

  void operator()(Context& ctx, const RepairBatch<Item>& batch) const;

 private:
  struct INCERTA_PRIVATE Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace incerta
