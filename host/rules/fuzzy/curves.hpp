#pragma once

// The membership function of each shape of term.

#include "host/rules/fuzzy/term_formula.hpp"

namespace incerta::inline rules {

/// The parameters that a curve takes, or -1 if their number varies.
int parameters_of(Curve curve);
void require_term(const Term& term, Index inputs);

Value membership(const Term& term, const Value& x, const Scope& scope = {});
/// What a rule of this degree gives a weighted defuzzifier.
Value point_of(const Term& term, const Value& degree, const Scope& scope);

inline bool is_straight(Curve curve) { return curve <= Curve::points; }
inline bool is_shape(Curve curve) { return curve < Curve::constant; }
/// A term's finite corners and peaks, and points at the scale of each of its bends, in rising order.
std::vector<double> knots_of(const Term& term);

/// A hedge, or with no hedge a power.
struct Modifier {
  std::optional<Hedge> hedge;
  double power = 1;

  Value operator()(const Value& membership) const;
  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the compiler compares with.
  auto operator<=>(const Modifier&) const = default;
};

}  // namespace incerta::inline rules
