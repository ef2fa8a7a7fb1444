#pragma once

#include <cmath>

#include "incerta/uncertainty.hpp"
#include "kernels/uncertainty/entropy.hpp"

namespace incerta::inline calibration {

struct PointScore {
  double confidence;
  double nll;
  double brier;
  bool correct;
};

/// Per point: the confidence, log loss and Brier score of its probabilities against its label.
struct ScorePoint {
  Input<2> probabilities;
  Input<1> labels;
  PointScore* scores;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    const Index label = load_integer(labels, point);
    const Index classes = probabilities.shape[1];
    PointScore score{};
    double sum = 0;
    for (Index c = 0; c < classes; ++c) {
      const double p = load_real(probabilities, point, c);
      sum += p < 0 ? not_a_number : p;
      const double error = c == label ? 1 - p : p;
      score.brier += error * error;
      if (c == label) score.nll = -std::log(p);
      if (p > score.confidence) {
        score.confidence = p;
        score.correct = c == label;
      }
    }
    scores[point] = score;
    if (label < 0 || label >= classes) faults.report(Fault::bad_label, point);
    if (!(std::fabs(sum - 1) <= probability_slack)) faults.report(Fault::bad_prediction, point);
  }
};

struct ScoreSums {
  double nll;
  double brier;
};

/// Per chunk of points: adds their scores to the chunk's own bins, so that no sum needs an atomic.
struct BinScores {
  const PointScore* scores;
  Index points;
  Index chunk_points;
  View<Calibration::Bin, 2> bins;
  ScoreSums* sums;

  INCERTA_HOST_DEVICE void operator()(Index chunk) const {
    const Range range = piece_of(points, chunk_points, chunk);
    const auto count = static_cast<double>(bins.shape[1]);
    for (Index point = range.first; point < range.end(); ++point) {
      const PointScore score = scores[point];
      // A confidence on an edge, such as 3 votes of 5, belongs below it whichever way double rounded it.
      constexpr double edge_tolerance = 1e-10;
      const double upper_edge = std::ceil(smaller(score.confidence, 1.0) * count - edge_tolerance);
      Calibration::Bin& bin = bins(chunk, static_cast<Index>(larger(upper_edge, 1.0)) - 1);
      ++bin.points;
      bin.correct += score.correct ? 1 : 0;
      bin.confidence_sum += score.confidence;
      sums[chunk].nll += score.nll;
      sums[chunk].brier += score.brier;
    }
  }
};

}  // namespace incerta::inline calibration
