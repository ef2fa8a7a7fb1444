#pragma once

#include "host/rules/fuzzy/fuzzy_rule.hpp"

namespace incerta::inline rules {

/// A term of an output as rules conclude it, with any hedges on its shape.
struct Figure {
  const Term* term;
  const Proposition* hedged;

  [[nodiscard]] double at(double x) const {
    return (hedged != nullptr ? hedged->modified(membership(*term, x)) : membership(*term, x)).number;
  }
};

/// Figures as lines or parabolas between common knots. Lines are exact, and a curve is nowhere further from its
/// parabola, sideways, than 5e-5 of the range or 5e-4 of its own scale.
struct Tracing {
  Tracing(const std::vector<Figure>& figures, FuzzyVariable::Interval range);

  /// Their arcs' `degree` is the figure's place. A figure that is 0 along a stretch has none there.
  std::vector<Stretch> stretches;
  std::vector<Arc> arcs;
};

}  // namespace incerta::inline rules
