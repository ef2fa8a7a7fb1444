#pragma once

#include <cstdint>
#include <vector>

#include "incerta/array.hpp"
#include "incerta/pagerank.hpp"

namespace incerta::inline calibration {

/// All points from the highest score to the lowest, on the host. Blocks.
struct Ranking {
  std::vector<std::int32_t> points;
  std::vector<double> scores;

  Ranking(Context& ctx, const Input<1>& unsorted) {
    const Array<std::int32_t> ranked(ctx, unsorted.shape);
    const Array<double> ranked_scores(ctx, unsorted.shape);
    top_k(ctx, unsorted, ranked, ranked_scores);
    points = download(ctx, ranked);
    scores = download(ctx, ranked_scores);
  }
};

}  // namespace incerta::inline calibration
