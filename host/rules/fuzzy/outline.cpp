#include "host/rules/fuzzy/outline.hpp"

#include <algorithm>

#include "host/core/arguments.hpp"

namespace incerta::inline rules {
namespace {

struct Follower {
  Figure figure;
  bool straight;
  /// How far sideways its parabolas may stray.
  double leeway;
  /// Differences below this are rounding.
  double floor;

  Follower(const Figure& own, double range)
      : figure(own), straight(is_straight(own.term->curve)), leeway(5e-5 * range) {
    const std::vector<double> marks = landmarks_of(*own.term);
    for (std::size_t i = 1; i < marks.size(); ++i) {
      if (marks[i] > marks[i - 1])
        leeway = std::min(leeway, std::max(5e-4 * (marks[i] - marks[i - 1]), 5e-5 * (marks.back() - marks[0])));
    }
    bool subtracts = own.term->curve == Curve::sigmoid_difference;
    for (const Modifier& modifier : own.hedged != nullptr ? own.hedged->modifiers : std::vector<Modifier>())
      (modifier.hedge == Hedge::complement ? subtracts : straight) = modifier.hedge == Hedge::complement;
    floor = subtracts ? 1e-13 : 1e-100;
  }

  // A vertical edge belongs to neither side. Anywhere else the knot's own value holds, so that equal peaks tie.
  [[nodiscard]] double beside(double knot, double toward) const {
    const double next = std::nextafter(knot, toward);
    const double step = std::fabs(figure.at(std::nextafter(next, toward)) - figure.at(next));
    return figure.at(std::fabs(figure.at(knot) - figure.at(next)) <= 4 * step + 1e-15 ? knot : next);
  }

  [[nodiscard]] Arc arc(double from, double to) const {
    const double first = beside(from, to);
    const double last = beside(to, from);
    return {0, Norm::minimum, first, last, straight ? 0 : 4 * figure.at((from + to) / 2) - 2 * (first + last)};
  }

  // The share of the way at which to cut, if one parabola will not do. A peak must be a knot.
  [[nodiscard]] std::optional<double> cut(double from, double to) const {
    if (straight || to - from < 2 * leeway || to - from < 1e-13 * std::fabs(to)) return std::nullopt;
    const Arc own = arc(from, to);
    for (const double t : {0.02, 0.25, 0.75, 0.98}) {
      const double value = figure.at(from + t * (to - from));
      const double slope = std::min(std::fabs(own.last - own.first) / (to - from), 4 * value / (to - from));
      if (std::fabs(own.at(t) - value) > leeway * slope + 1e-6 * value + floor) return 0.5;
    }
    const double peak = 0.5 + (own.last - own.first) / (2 * own.bulge);
    const bool inside = std::min(peak, 1 - peak) * (to - from) > leeway;
    return own.bulge > 1e-12 && inside && figure.at(from + peak * (to - from)) > std::max(own.first, own.last)
               ? std::optional(peak)
               : std::nullopt;
  }
};

}  // namespace

Tracing::Tracing(const std::vector<Figure>& figures, FuzzyVariable::Interval range) {
  std::vector<Follower> followers;
  std::vector<double> ends{range.greatest};
  for (const Figure& figure : figures) {
    followers.emplace_back(figure, range.greatest - range.least);
    std::ranges::copy_if(landmarks_of(*figure.term), std::back_inserter(ends),
                         [&](double x) { return x > range.least && x < range.greatest; });
  }
  std::ranges::sort(ends, std::greater());
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());

  for (double from = range.least; !ends.empty();) {
    require((stretches.size() + ends.size()) * figures.size() <= 20'000'000,
            "an output has too many terms and bends to integrate");
    const double to = ends.back();
    std::optional<double> cut;
    for (auto follower = followers.begin(); follower != followers.end() && !cut; ++follower)
      cut = follower->cut(from, to);
    if (cut) {
      ends.push_back(from + *cut * (to - from));
      continue;
    }
    Stretch& stretch = stretches.emplace_back(Stretch{from, to - from, static_cast<int>(arcs.size()), 0, true});
    for (std::size_t i = 0; i < followers.size(); ++i) {
      Arc arc = followers[i].arc(from, to);
      // Peaks are knots, so nothing rises above them.
      arc.bulge = std::min(arc.bulge, std::fabs(arc.last - arc.first));
      if (std::max({arc.first, arc.last, arc.bulge}) <= 0) continue;
      arcs.emplace_back(arc).degree = static_cast<int>(i);
      ++stretch.arcs;
      stretch.straight = stretch.straight && arc.bulge == 0;
    }
    from = to;
    ends.pop_back();
  }
}

}  // namespace incerta::inline rules
