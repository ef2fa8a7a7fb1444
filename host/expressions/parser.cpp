// Recursive descent, with a function for each level of precedence. Each step is recorded as it is parsed.

#include "host/expressions/parser.hpp"

#include <charconv>
#include <numbers>

#include "host/expressions/functions.hpp"
#include "host/expressions/text.hpp"

namespace incerta::inline expressions {
namespace {

struct Parsed {
  Value value;
  /// For a condition, how far it is from holding. It costs nothing if unused: steps that no result needs never run.
  std::optional<Value> violation{};
};

Value is_zero(const Value& a) { return function_of(Op::equal, a, 0); }
Value choose(const Value& condition, const Value& then, const Value& otherwise) {
  return where_above(is_zero(condition), 0, otherwise, then);
}
Value positive_part(const Value& a) { return function_of(Op::greatest, a, 0); }

// NOLINTBEGIN(misc-no-recursion): its depth is limited.
class Parser {
 public:
  /// Only a constraint has a tolerance.
  Parser(std::string_view text, const Environment& environment, std::optional<double> tolerance)
      : environment_(environment), tolerance_(tolerance), rest_(text) {}

  Parsed parse() {
    const Parsed result = conditional(0);
    if (accept(",")) refuse("it has a comma outside any function; write decimals with a point");
    if (accept(")")) refuse("it closes a parenthesis that is not open");
    if (!rest_.empty()) refuse_without("an operator");
    if (tolerance_ && !result.violation) refuse("each part of it needs a comparison, such as x + y <= 3");
    return result;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    refuse_text(environment_.line, environment_.subject + ": " + cause);
  }
  [[noreturn]] void refuse_without(const std::string& wanted) const {
    refuse("it should have " + wanted + (rest_.empty() ? " at its end" : " at " + in_quotes(rest_)));
  }

  bool accept(std::string_view mark) {
    rest_ = stripped(rest_);
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }
  void close_parenthesis() {
    if (!accept(")")) refuse_without("a closing parenthesis");
  }

  Parsed conditional(int depth) {
    const Parsed condition = disjunction(depth);
    if (!accept("?")) return condition;
    const Value then = conditional(depth + 1).value;
    if (!accept(":")) refuse_without("the : of its ?");
    const Value result = choose(condition.value, then, conditional(depth + 1).value);
    return {result, is_zero(result)};
  }

  Parsed disjunction(int depth) {
    Parsed left = conjunction(depth);
    while (accept("||")) {
      const Parsed right = conjunction(depth);
      Parsed either{choose(left.value, 1, 1 - is_zero(right.value))};
      if (left.violation && right.violation)
        either.violation = function_of(Op::least, *left.violation, *right.violation);
      left = either;
    }
    return left;
  }

  Parsed conjunction(int depth) {
    Parsed left = comparison(depth);
    while (accept("&&")) left = conjoin(left, comparison(depth));
    return left;
  }

  static Parsed conjoin(const Parsed& left, const Parsed& right) {
    Parsed result{choose(left.value, 1 - is_zero(right.value), 0)};
    if (left.violation && right.violation) result.violation = *left.violation + *right.violation;
    return result;
  }

  std::string_view relation() {
    for (const std::string_view mark : {"<=", ">=", "==", "!=", "<", ">", "="}) {
      if (!accept(mark)) continue;
      if (mark == "=" && !tolerance_) refuse("give the expression alone, without =; to compare, write ==");
      return mark;
    }
    return {};
  }

  [[nodiscard]] Parsed compare(const Value& a, std::string_view mark, const Value& b) const {
    if (mark == "!=") return {1 - function_of(Op::equal, a, b), function_of(Op::equal, a, b)};
    if (mark[0] == '=')
      return {function_of(Op::equal, a, b), positive_part(function_of(Op::abs, a - b) - tolerance_.value_or(0))};
    const Value& low = mark[0] == '<' ? a : b;
    const Value& high = mark[0] == '<' ? b : a;
    if (mark.size() == 2) return {function_of(Op::less_equal, low, high), positive_part(low - high)};
    constexpr double least_margin = 1e-300;  // Equality breaks a strict inequality.
    return {function_of(Op::less, low, high), positive_part(low - high + least_margin)};
  }

  // C reads 0 < x < 3 as (0 < x) < 3, and mathematics does not, so only a constraint may hold such a chain.
  Parsed comparison(int depth) {
    Parsed result = sum(depth);
    Value left = result.value;
    bool is_first = true;
    for (std::string_view mark = relation(); !mark.empty(); mark = relation()) {
      if (!is_first && !tolerance_) refuse("here, write a chain of comparisons as 0 < x && x < 3");
      if (!is_first && mark == "!=") refuse("!= does not chain; write 0 < x && x != 3");
      const Value right = sum(depth).value;
      result = is_first ? compare(left, mark, right) : conjoin(result, compare(left, mark, right));
      left = right;
      is_first = false;
    }
    return result;
  }

  Parsed sum(int depth) {
    Parsed result = product(depth);
    while (true) {
      const double sign = accept("+") ? 1 : accept("-") ? -1 : 0;
      if (sign == 0) return result;
      result = {add_scaled(result.value, product(depth).value, sign)};
    }
  }

  Parsed product(int depth) {
    Parsed result = power(depth);
    while (true) {
      if (accept("**")) refuse("write a power as x^2");
      if (accept("*")) {
        result = {result.value * power(depth).value};
      } else if (accept("/")) {
        result = {result.value / power(depth).value};
      } else if (accept("%")) {
        if (!environment_.has_percent) refuse("write a remainder as mod(x, 3)");
        result = {function_of(LibraryFunction::fmod, result.value, power(depth).value)};
      } else {
        return result;
      }
    }
  }

  Parsed power(int depth) {
    if (depth > deepest_nesting) refuse("it is nested more than " + std::to_string(deepest_nesting) + " deep");
    if (accept("-")) return {-power(depth + 1).value};
    if (accept("+")) return {power(depth + 1).value};
    const Parsed base = atom(depth);
    if (!accept("^")) return base;
    return {raised(base.value, power(depth + 1).value)};
  }

  Parsed atom(int depth) {
    if (accept("(")) {
      const Parsed inner = conditional(depth + 1);
      close_parenthesis();
      return inner;
    }
    if (double number = 0; rest_.find_first_of("0123456789.") == 0) {
      const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
      if (failure != std::errc()) refuse_without("a number");
      rest_.remove_prefix(end - rest_.data());
      return {number};
    }
    const std::string_view name = rest_.substr(0, rest_.find_first_of(" \t\r\n+-*/%^(),<>=!&|?:"));
    if (name.empty()) refuse_without("a number or a name");
    rest_.remove_prefix(name.size());
    if (accept("(")) return {call(name, depth + 1)};
    if (const std::optional<Value> variable = environment_.find(name)) return {*variable};
    if (name == "pi") return {std::numbers::pi};
    if (name == "e") return {std::numbers::e};
    refuse(in_quotes(name) + environment_.describe_unknown(name));
  }

  Value call(std::string_view name, int depth) {
    const NamedFunction* function = find_function(name);
    if (function == nullptr)
      refuse(in_quotes(name) + " is not a supported function" + suggestion_for(name, function_names()));
    std::vector<Value> arguments{conditional(depth).value};
    while (accept(",")) arguments.push_back(conditional(depth).value);
    close_parenthesis();
    if (function->arity != NamedFunction::variadic && arguments.size() != function->arity)
      refuse(in_quotes(name) + (function->arity == 1 ? " takes one argument" : " takes two arguments"));
    return function->apply(arguments);
  }

  const Environment& environment_;
  std::optional<double> tolerance_;
  std::string_view rest_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Value parse_formula(std::string_view text, const Environment& environment) {
  return Parser(text, environment, std::nullopt).parse().value;
}

Value parse_violation(std::string_view text, const Environment& environment, double tolerance) {
  return *Parser(text, environment, tolerance).parse().violation;
}

}  // namespace incerta::inline expressions
