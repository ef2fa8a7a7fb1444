#pragma once

// Fuzzy sets: a membership from 0 to 1 for each member. Every function here checks its input, computes in double,
// blocks, and gives the same bits whatever the thread count.

#include <string>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// The shape of a term, with its parameters. docs/fuzzy.md gives the formulas.
enum class Curve {
  triangle,            ///< left, peak, right
  trapezoid,           ///< left, first top, last top, right
  rectangle,           ///< left, right
  ramp,                ///< where it is 0, where it is 1
  binary,              ///< where it starts, and any point on the side where it is 1
  points,              ///< x, membership, x, membership...
  gaussian,            ///< mean, standard deviation
  gaussian_product,    ///< mean and standard deviation of the left side, and of the right
  bell,                ///< centre, half width, slope
  cosine,              ///< centre, width
  spike,               ///< centre, width
  concave,             ///< where it is a half, where it is 1
  sigmoid,             ///< inflection, slope
  sigmoid_difference,  ///< left inflection, its slope, the right's slope, right inflection
  sigmoid_product,     ///< as sigmoid_difference
  s_shape,             ///< left, right
  z_shape,             ///< left, right
  pi_shape,            ///< as a trapezoid
  constant,            ///< its value
  linear,              ///< a coefficient for each of a system's inputs, and a constant
  formula,             ///< none
};

struct Term {
  std::string name;
  Curve curve = Curve::triangle;
  std::vector<double> parameters{};
  /// Multiplies the membership.
  double height = 1;
  /// Arithmetic on `x`, a system's inputs and its earlier outputs.
  std::string formula{};
  /// The term's line in its file, for messages.
  Index line = 0;
};

enum class Norm {
  // T-norms, for "and".
  minimum,
  product,
  einstein_product,    ///< ab / (2 - (a + b - ab))
  bounded_difference,  ///< max(0, a + b - 1)
  // S-norms (t-conorms), for "or".
  maximum,
  algebraic_sum,  ///< a + b - ab
  einstein_sum,   ///< (a + b) / (1 + ab)
  bounded_sum,    ///< min(1, a + b)
  sum,            ///< a + b, which may pass 1
};

enum class Hedge {
  complement,    ///< 1 - m
  very,          ///< m^2
  more_or_less,  ///< sqrt(m)
  extremely,     ///< 2m^2 up to a half, and then 1 - 2(1 - m)^2
};

/// The membership of each of `values` [members] in a term.
INCERTA_API void fuzzify(Context& ctx, const Term& term, const Input<1>& values, const Output<1>& memberships);

/// Every set is [members], and `result` may be `set` itself.
INCERTA_API void apply_hedge(Context& ctx, Hedge hedge, const Input<1>& set, const Output<1>& result);
INCERTA_API void combine_sets(Context& ctx, Norm norm, const Input<1>& set, const Input<1>& other,
                              const Output<1>& result);

/// Joins what several sources say of the same members: [sources, members] to [members].
INCERTA_API void fuse(Context& ctx, const Input<2>& sources, const Output<1>& result, Norm norm = Norm::maximum);

/// Extends each of `sets` [sets, n] through `relation` [m, n], into `result` [sets, m]:
///   b_i = max over j of norm(r_ij, a_j),  where the norm is the minimum or the product.
INCERTA_API void compose(Context& ctx, const Input<2>& relation, const Input<2>& sets, const Output<2>& result,
                         Norm norm = Norm::minimum);

}  // namespace incerta
