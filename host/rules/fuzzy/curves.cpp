#include "host/rules/fuzzy/curves.hpp"

#include <algorithm>
#include <numbers>

#include "host/rules/syntax.hpp"

namespace incerta::inline rules {
namespace {

constexpr double steepest_slope = 1e300;
constexpr double greatest_parameter = 1e100;
constexpr double least_width = 1e-100;

// A vertical edge has the steepest slope that is finite, and an edge at infinity is 1 all along.
Value trapezoid(const Value& x, double a, double b, double c, double d) {
  const auto slope = [](double length) { return std::min(1 / length, steepest_slope); };
  if (a == -infinity) b = a;
  if (d == infinity) c = d;
  return evaluate_op(
      {.op = Op::trapezoid,
       .k = {a, b, c, d, a == b ? steepest_slope : slope(b - a), c == d ? steepest_slope : slope(d - c)}},
      {x});
}

Value ramp(const Value& x, double zero, double one) {
  return zero <= one ? trapezoid(x, zero, one, infinity, infinity) : trapezoid(x, -infinity, -infinity, one, zero);
}

// On a vertical edge, the higher end holds.
Value through_points(const Value& x, const std::vector<double>& p) {
  Value result = p[1];
  for (std::size_t i = 0; i < p.size(); i += 2) {
    const bool last = i + 2 == p.size();
    const double start = i > 0 && p[i] == p[i - 2] && p[i + 1] < p[i - 1] ? std::nextafter(p[i], infinity) : p[i];
    const double slope = last || p[i + 2] == p[i] ? 0 : (p[i + 3] - p[i + 1]) / (p[i + 2] - p[i]);
    result = evaluate_op({.op = Op::segment, .k = {start, p[i + 1], slope}}, {x, result});
  }
  return result;
}

// Zadeh's contrast intensification.
Value intensified(const Value& m) { return where_above(m, 0.5, affine((1 - m) * (1 - m), -2, 1), 2 * (m * m)); }

Value gaussian(const Value& x, double mean, double deviation) {
  return function_of(Op::exp, (x - mean) * (x - mean) * (-0.5 / deviation / deviation));
}

Value sigmoid(const Value& x, double inflection, double slope) {
  return 1 / (1 + function_of(Op::exp, (x - inflection) * -slope));
}

Value unit_membership(const Term& term, const Value& x) {
  const std::vector<double>& p = term.parameters;
  switch (term.curve) {
    case Curve::triangle: return trapezoid(x, p[0], p[1], p[1], p[2]);
    case Curve::trapezoid: return trapezoid(x, p[0], p[1], p[2], p[3]);
    case Curve::rectangle: return trapezoid(x, p[0], p[0], p[1], p[1]);
    case Curve::ramp: return ramp(x, p[0], p[1]);
    case Curve::binary: return p[1] > p[0] ? ramp(x, p[0], p[0]) : trapezoid(x, -infinity, -infinity, p[0], p[0]);
    case Curve::points: return through_points(x, p);
    case Curve::gaussian: return gaussian(x, p[0], p[1]);
    case Curve::gaussian_product:
      return gaussian(norm_of(Norm::minimum, x, p[0]), p[0], p[1]) *
             gaussian(norm_of(Norm::maximum, x, p[2]), p[2], p[3]);
    case Curve::bell:
      return 1 / (1 + function_of(LibraryFunction::pow, function_of(Op::abs, (x - p[0]) / p[1]), 2 * p[2]));
    case Curve::cosine: {
      const Value half = function_of(LibraryFunction::cos, (x - p[0]) * (std::numbers::pi / p[1]));
      return where_above(std::fabs(p[1]) / 2 - function_of(Op::abs, x - p[0]), 0, half * half, 0);
    }
    case Curve::spike: return function_of(Op::exp, function_of(Op::abs, x - p[0]) * (-10 / std::fabs(p[1])));
    case Curve::concave: return 1 / (1 + norm_of(Norm::maximum, (p[1] - x) / (p[1] - p[0]), 0));
    case Curve::sigmoid: return sigmoid(x, p[0], p[1]);
    case Curve::sigmoid_difference: return function_of(Op::abs, sigmoid(x, p[0], p[1]) - sigmoid(x, p[3], p[2]));
    case Curve::sigmoid_product: return sigmoid(x, p[0], p[1]) * sigmoid(x, p[3], p[2]);
    case Curve::s_shape: return intensified(ramp(x, p[0], p[1]));
    case Curve::z_shape: return intensified(trapezoid(x, -infinity, -infinity, p[0], p[1]));
    case Curve::pi_shape:
      return intensified(ramp(x, p[0], p[1])) * intensified(trapezoid(x, -infinity, -infinity, p[2], p[3]));
    default: return p[0];
  }
}

Value sugeno_value(const Term& term, const Scope& scope, const std::optional<Value>& x) {
  if (term.curve == Curve::formula) return value_of_formula(term, scope, x);
  Value sum = term.parameters.back();
  for (Index input = 0; input + 1 < std::ssize(term.parameters); ++input)
    sum = add_scaled(sum, scope.values[input], term.parameters[input]);
  return sum;
}

// What is wrong with a term's parameters, as the end of a message, or null if nothing is.
const char* fault_in(const Term& term, Index inputs) {
  const std::vector<double>& p = term.parameters;
  const auto is = [&](auto... curves) { return ((term.curve == curves) || ...); };
  if (is(Curve::linear) && std::ssize(p) != inputs + 1)
    return "must have a coefficient for each input, and then a constant";
  if (is(Curve::points) && (p.empty() || p.size() % 2 != 0)) return "must have pairs of a value and its membership";
  const bool may_be_infinite = is(Curve::triangle, Curve::trapezoid, Curve::rectangle, Curve::binary);
  if (std::ranges::any_of(
          p, [&](double x) { return !(std::fabs(x) <= greatest_parameter || (may_be_infinite && std::isinf(x))); }))
    return "has a parameter that is NaN or beyond 1e100 in size";
  if (!(term.height >= 0 && term.height <= 1)) return "must have a height from 0 to 1";
  if (is(Curve::triangle, Curve::trapezoid, Curve::rectangle, Curve::s_shape, Curve::z_shape) &&
      !std::ranges::is_sorted(p))
    return "has vertices that decrease";
  if (is(Curve::pi_shape) && (p[0] > p[1] || p[2] > p[3])) return "has vertices that decrease";
  for (std::size_t i = 0; i < p.size() && is(Curve::points); i += 2) {
    if (i > 0 && p[i] < p[i - 2]) return "has vertices that decrease";
    if (p[i + 1] < 0 || p[i + 1] > 1) return "has a membership outside 0 to 1";
  }
  if (is(Curve::ramp, Curve::binary, Curve::concave) && p[0] == p[1])
    return "has no direction, since its two points are one";
  const bool has_width = is(Curve::gaussian, Curve::gaussian_product, Curve::bell, Curve::cosine, Curve::spike);
  if ((has_width && std::fabs(p[1]) < least_width) || (is(Curve::gaussian_product) && std::fabs(p[3]) < least_width))
    return "has no width";
  return nullptr;
}

}  // namespace

int parameters_of(Curve curve) {
  constexpr int counts[] = {3, 4, 2, 2, 2, -1, 2, 4, 3, 2, 2, 2, 2, 4, 4, 2, 2, 4, 1, -1, 0};
  return counts[static_cast<int>(curve)];
}

void require_term(const Term& term, Index inputs) {
  const int count = parameters_of(term.curve);
  if (count >= 0 && std::ssize(term.parameters) != count)
    refuse_text(term.line, "the term " + in_quotes(term.name) + " must have " + std::to_string(count) +
                               " parameters, not " + std::to_string(term.parameters.size()));
  if (const char* fault = fault_in(term, inputs))
    refuse_text(term.line, "the term " + in_quotes(term.name) + " " + fault);
}

Value membership(const Term& term, const Value& x, const Scope& scope) {
  if (is_shape(term.curve)) return unit_membership(term, x) * term.height;
  const Value raw = sugeno_value(term, scope, x);
  return where_above(raw, 0, norm_of(Norm::minimum, raw, 1), 0) * term.height;
}

Value point_of(const Term& term, const Value& degree, const Scope& scope) {
  if (!is_shape(term.curve)) return sugeno_value(term, scope, std::nullopt) * term.height;
  const std::vector<double>& p = term.parameters;
  // A sigmoid reaches 1 only at infinity.
  const Value m = norm_of(Norm::minimum, degree / term.height, term.curve == Curve::sigmoid ? 1 - 0x1p-52 : 1);
  const auto unintensified = [&] {
    return where_above(m, 0.5, 1 - function_of(Op::sqrt, (1 - m) / 2), function_of(Op::sqrt, m / 2));
  };
  switch (term.curve) {
    case Curve::ramp: return affine(m, p[1] - p[0], p[0]);
    case Curve::s_shape: return affine(unintensified(), p[1] - p[0], p[0]);
    case Curve::z_shape: return affine(unintensified(), p[0] - p[1], p[1]);
    case Curve::concave: return 2 * p[1] - p[0] - (p[1] - p[0]) / m;
    case Curve::sigmoid: return p[0] + function_of(LibraryFunction::log, m / (1 - m)) / p[1];
    default:
      refuse_text(term.line, "the term " + in_quotes(term.name) +
                                 " is under a weighted defuzzifier, so it must be a constant, "
                                 "linear or a formula, or else a ramp, S, Z, concave or sigmoid");
  }
}

std::vector<double> knots_of(const Term& term) {
  const std::vector<double>& p = term.parameters;
  std::vector<double> knots;
  const auto around = [&](double centre, double step, int steps) {
    for (int i = -steps; i <= steps; ++i) knots.push_back(centre + i * step);
  };
  switch (term.curve) {
    case Curve::points:
      for (std::size_t i = 0; i < p.size(); i += 2) knots.push_back(p[i]);
      break;
    case Curve::binary: knots = {p[0]}; break;
    case Curve::gaussian_product: around(p[2], p[3], 4); [[fallthrough]];
    case Curve::gaussian:
    case Curve::bell: around(p[0], p[1], 4); break;
    case Curve::cosine:
    case Curve::spike: around(p[0], p[1] / 4, 2); break;
    case Curve::sigmoid_difference:
    case Curve::sigmoid_product: around(p[3], 3 / p[2], 3); [[fallthrough]];
    case Curve::sigmoid: around(p[0], 3 / p[1], 3); break;
    case Curve::pi_shape: knots = {p[2], (p[2] + p[3]) / 2, p[3]}; [[fallthrough]];
    case Curve::s_shape:
    case Curve::z_shape: knots.insert(knots.end(), {p[0], (p[0] + p[1]) / 2, p[1]}); break;
    case Curve::linear: break;
    default: knots = p;
  }
  std::erase_if(knots, [](double x) { return !std::isfinite(x); });
  std::ranges::sort(knots);
  return knots;
}

Value Modifier::operator()(const Value& membership) const {
  if (hedge == Hedge::complement) return 1 - membership;
  if (hedge == Hedge::extremely) return intensified(membership);
  if (hedge == Hedge::very || power == 2) return membership * membership;
  const Value not_negative = norm_of(Norm::maximum, membership, 0);
  return hedge ? function_of(Op::sqrt, not_negative) : function_of(LibraryFunction::pow, not_negative, power);
}

}  // namespace incerta::inline rules
