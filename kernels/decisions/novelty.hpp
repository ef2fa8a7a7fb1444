#pragma once

// How much of each point's uncertainty is not repeated by a point already picked.

#include "incerta/decision.hpp"
#include "kernels/core/backend.hpp"

namespace incerta::inline decisions {

/// Centres each point's draws if there is no pick yet, and otherwise discounts its gain by the last pick.
struct Novelty {
  Index points;
  int draws;
  int width;
  /// [points, width, draws]
  double* deviations;
  /// [points] each. A picked point's gain is -1.
  const double* scores;
  double* squares;
  double* gains;
  const Pick* last;

  template <class Team>
  INCERTA_HOST_DEVICE void operator()(Team team, Index point) const {
    double* own = deviations + point * width * draws;
    if (last == nullptr) {
      for (double* row = own; row < own + width * draws; row += draws) {
        const double mean = team.sum(draws, [=](int i) { return row[i]; }) / draws;
        team.each(draws, [=](int i) { row[i] -= mean; });
      }
      team.sync();
      const double square = team.sum(width * draws, [=](int i) { return own[i] * own[i]; });
      if (team.leads()) {
        squares[point] = square;
        gains[point] = scores[point];
      }
      return;
    }
    const double* other = deviations + last->point * width * draws;
    const double squared_distance =
        team.sum(width * draws, [=](int i) { return (own[i] - other[i]) * (own[i] - other[i]); });
    if (!team.leads()) return;
    if (squared_distance < squares[point])
      gains[point] = smaller(gains[point], scores[point] * (squared_distance / squares[point]));
    if (point == last->point) gains[point] = -1;
  }
};

void update_novelty(Cpu cpu, const Novelty& job);
void update_novelty(Cuda cuda, const Novelty& job);

/// An argmax as a reduction: a sum keeps the greatest gain, and the first point in a tie.
struct GainArgMax {
  /// One more than the point, so that 0 is none.
  Index number;
  double gain;

  INCERTA_HOST_DEVICE GainArgMax operator+(GainArgMax other) const {
    if (number == 0 || other.number == 0) return number == 0 ? other : *this;
    return other.gain > gain || (other.gain == gain && other.number < number) ? other : *this;
  }
};

struct GainAt {
  const double* gains;

  INCERTA_HOST_DEVICE GainArgMax operator()(Index point) const { return {point + 1, gains[point]}; }
};

struct RecordPick {
  const GainArgMax* best;
  const double* scores;
  Pick* pick;

  INCERTA_HOST_DEVICE void operator()(Index /*one*/) const {
    *pick = {.point = best->number - 1, .score = scores[best->number - 1], .gain = best->gain};
  }
};

}  // namespace incerta::inline decisions
