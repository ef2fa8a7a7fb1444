#include "host/expressions/arithmetic.hpp"

#include <algorithm>
#include <charconv>
#include <numbers>

#include "host/rules/syntax.hpp"

namespace incerta::inline expressions {
namespace {

// The first are in the order of `LibraryFunction`.
const std::vector<std::string> function_names{"pow",  "log",   "sin",   "cos",  "tan", "asin", "acos",
                                              "atan", "tanh",  "floor", "fmod", "exp", "sqrt", "abs",
                                              "fabs", "log10", "ceil",  "min",  "max"};

// NOLINTBEGIN(misc-no-recursion): its depth is limited.
class Calculator {
 public:
  Calculator(const Term& term, const Scope& scope, const std::optional<Value>& x)
      : term_(term), scope_(scope), x_(x), rest_(term.formula) {}

  Value whole() {
    const Value result = sum(0);
    if (!stripped(rest_).empty()) refuse_at("an operator");
    return result;
  }

 private:
  [[noreturn]] void refuse_at(const std::string& wanted) const {
    refuse_rules(term_.line, "the formula of " + in_quotes(term_.name) + " should have " + wanted +
                                 (rest_.empty() ? " at its end" : " at " + in_quotes(rest_)));
  }
  bool accept(char mark) { return (rest_ = stripped(rest_)).starts_with(mark) && (rest_.remove_prefix(1), true); }
  void expect(char mark) {
    if (!accept(mark)) refuse_at(in_quotes({&mark, 1}));
  }

  Value sum(int depth) {
    for (Value result = product(depth);;) {
      const double sign = accept('+') ? 1 : accept('-') ? -1 : 0;
      if (sign == 0) return result;
      result = add_scaled(result, product(depth), sign);
    }
  }

  Value product(int depth) {
    for (Value result = power(depth);;) {
      const char mark = accept('*') ? '*' : accept('/') ? '/' : accept('%') ? '%' : ' ';
      if (mark == ' ') return result;
      const Value other = power(depth);
      result = mark == '*'   ? result * other
               : mark == '/' ? result / other
                             : function_of(LibraryFunction::fmod, result, other);
    }
  }

  Value power(int depth) {
    if (depth > deepest_nesting) refuse_at("no more than 200 levels");
    if (accept('-')) return 0 - power(depth + 1);
    const Value base = atom(depth);
    if (!accept('^')) return base;
    const Value exponent = power(depth + 1);
    return exponent.is(2) ? base * base : function_of(LibraryFunction::pow, base, exponent);
  }

  Value atom(int depth) {
    if (accept('(')) {
      const Value inner = sum(depth + 1);
      return expect(')'), inner;
    }
    if (double number = 0; rest_.find_first_of("0123456789.") == 0) {
      const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
      if (failure != std::errc()) refuse_at("a number");
      rest_.remove_prefix(end - rest_.data());
      return number;
    }
    const std::string_view name = rest_.substr(0, rest_.find_first_of(" \t+-*/%^(),"));
    if (name.empty()) refuse_at("a number or a name");
    rest_.remove_prefix(name.size());
    if (accept('(')) return call(name, depth + 1);
    if (std::ranges::count(scope_.names, name) == 0) {
      if (name == "x" && x_) return *x_;
      if (name == "pi") return std::numbers::pi;
    }
    return scope_.values[known_place(name, scope_.names, term_.line, "an input or an earlier output")];
  }

  Value call(std::string_view word, int depth) {
    const Index place = known_place(word, function_names, term_.line, "a supported function");
    const std::string& name = function_names[place];
    const Value a = sum(depth);
    const bool takes_two = name == "pow" || name == "fmod" || name == "min" || name == "max";
    const Value b = takes_two ? (expect(','), sum(depth)) : a;
    expect(')');
    if (place <= static_cast<Index>(LibraryFunction::fmod))
      return function_of(static_cast<LibraryFunction>(place), a, b);
    if (takes_two) return norm_of(name == "min" ? Norm::minimum : Norm::maximum, a, b);
    if (name == "log10") return function_of(LibraryFunction::log, a) / std::numbers::ln10;
    if (name == "ceil") return 0 - function_of(LibraryFunction::floor, 0 - a);
    return function_of(name == "exp" ? Op::exp : name == "sqrt" ? Op::sqrt : Op::abs, a);
  }

  const Term& term_;
  const Scope& scope_;
  const std::optional<Value>& x_;
  std::string_view rest_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Value value_of_formula(const Term& term, const Scope& scope, const std::optional<Value>& x) {
  return Calculator(term, scope, x).whole();
}

}  // namespace incerta::inline expressions
