#pragma once

// The operations that formulas and rule bases compile to. Each makes one number of a row from up to three earlier ones.

#include <cmath>

#include "incerta/fuzzy_sets.hpp"
#include "kernels/core/functions.hpp"

namespace incerta::inline expressions {

/// Calls `body` with the norm as a function of two numbers, so that a loop inside it has no branch.
template <class Body>
INCERTA_HOST_DEVICE auto with_norm(Norm norm, const Body& body) {
  switch (norm) {
    case Norm::minimum: return body([](double a, double b) { return smaller(a, b); });
    case Norm::product: return body([](double a, double b) { return a * b; });
    case Norm::einstein_product: return body([](double a, double b) { return a * b / (2 - (a + b - a * b)); });
    case Norm::bounded_difference: return body([](double a, double b) { return larger(0.0, a + b - 1); });
    case Norm::maximum: return body([](double a, double b) { return larger(a, b); });
    case Norm::algebraic_sum: return body([](double a, double b) { return a + b * (1 - a); });
    case Norm::einstein_sum: return body([](double a, double b) { return smaller(1.0, (a + b) / (1 + a * b)); });
    case Norm::bounded_sum: return body([](double a, double b) { return smaller(1.0, a + b); });
    default: return body([](double a, double b) { return a + b; });
  }
}

INCERTA_HOST_DEVICE inline double apply_norm(Norm norm, double a, double b) {
  return with_norm(norm, [=](auto function) { return function(a, b); });
}

enum class Op {
  // The first three read or write more than their operands, so `MachineJob::run` handles them.
  load,
  store,
  defuzzify,
  // The rest are in `operate`.
  constant,
  affine,
  add_scaled,
  join_scaled,
  norm,
  divide,
  where,
  trapezoid,
  segment,
  exp,
  sqrt,
  abs,
  less,
  less_equal,
  equal,
  least,
  greatest,
  library,
};

/// Functions of <cmath>. The CPU has vector forms of the common ones.
enum class LibraryFunction {
  pow,
  exp,
  log,
  log2,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  floor,
  round,
  fmod
};

struct Instruction {
  Op op;
  /// A norm, a library function, a column or an aggregate's index.
  int detail = 0;
  /// Registers.
  int to = 0;
  int from[3] = {};
  double k[6] = {};
};

INCERTA_HOST_DEVICE inline double call_library(LibraryFunction function, double a, double b) {
  switch (function) {
    case LibraryFunction::pow: return std::pow(a, b);
    case LibraryFunction::log: return std::log(a);
    case LibraryFunction::sin: return std::sin(a);
    case LibraryFunction::cos: return std::cos(a);
    case LibraryFunction::tan: return std::tan(a);
    case LibraryFunction::asin: return std::asin(a);
    case LibraryFunction::acos: return std::acos(a);
    case LibraryFunction::atan: return std::atan(a);
    case LibraryFunction::tanh: return std::tanh(a);
    case LibraryFunction::exp: return std::exp(a);
    case LibraryFunction::log2: return std::log2(a);
    case LibraryFunction::log10: return std::log10(a);
    case LibraryFunction::sinh: return std::sinh(a);
    case LibraryFunction::cosh: return std::cosh(a);
    case LibraryFunction::asinh: return std::asinh(a);
    case LibraryFunction::acosh: return std::acosh(a);
    case LibraryFunction::atanh: return std::atanh(a);
    case LibraryFunction::round: return std::round(a);
    case LibraryFunction::atan2: return std::atan2(a, b);
    case LibraryFunction::floor: return std::floor(a);
    default: return std::fmod(a, b);
  }
}

/// Calls `body` with the instruction as a function of its three operands.
template <class Body>
INCERTA_HOST_DEVICE void operate(const Instruction& in, const Body& body) {
  constexpr double greatest_exponent = 709;  // About the logarithm of the greatest double.
  const double k0 = in.k[0];
  const double k1 = in.k[1];
  switch (in.op) {
    case Op::constant: return body([=](double, double, double) { return k0; });
    case Op::affine: return body([=](double a, double, double) { return a * k0 + k1; });
    case Op::add_scaled: return body([=](double a, double b, double) { return a + b * k0; });
    case Op::join_scaled: return body([=](double a, double b, double) { return a + b * k0 * (1 - a); });
    case Op::norm:
      return with_norm(static_cast<Norm>(in.detail),
                       [&](auto norm) { body([=](double a, double b, double) { return norm(a, b); }); });
    case Op::divide: return body([](double a, double b, double) { return a / b; });
    case Op::where: return body([=](double a, double b, double c) { return a > k0 ? b : c; });
    case Op::trapezoid:  // k holds the four vertices, and then the two slopes.
      return body([=, k2 = in.k[2], k3 = in.k[3], rise = in.k[4], fall = in.k[5]](double x, double, double) {
        const double left = x >= k1 ? 1 : (x - k0) * rise;
        const double right = x <= k2 ? 1 : (k3 - x) * fall;
        return larger(0.0, smaller(left, right));
      });
    case Op::segment:  // From k0 on, a line replaces what there was.
      return body(
          [=, slope = in.k[2]](double x, double before, double) { return x >= k0 ? k1 + (x - k0) * slope : before; });
    case Op::exp:
      return body([](double a, double, double) { return a > greatest_exponent ? infinity : inline_exp(a); });
    case Op::sqrt: return body([](double a, double, double) { return std::sqrt(a); });
    case Op::abs: return body([](double a, double, double) { return std::fabs(a); });
    case Op::less: return body([](double a, double b, double) { return a < b ? 1.0 : 0.0; });
    case Op::less_equal: return body([](double a, double b, double) { return a <= b ? 1.0 : 0.0; });
    case Op::equal: return body([](double a, double b, double) { return a == b ? 1.0 : 0.0; });
    // `least` and `greatest` keep a NaN, so that a point cannot win where its formula means nothing.
    case Op::least: return body([](double a, double b, double) { return b < a || std::isnan(b) ? b : a; });
    case Op::greatest: return body([](double a, double b, double) { return b > a || std::isnan(b) ? b : a; });
    default:
      return body([function = static_cast<LibraryFunction>(in.detail)](double a, double b, double) {
        return call_library(function, a, b);
      });
  }
}

}  // namespace incerta::inline expressions
