#include "host/objective/formula.hpp"

#include <fmt/ranges.h>
#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"

namespace incerta::io {
namespace {

struct Parted {
  std::vector<std::string> sides{""};
  std::vector<std::string_view> marks;
};

Parted split_outside_brackets(std::string_view text, std::initializer_list<std::string_view> marks) {
  Parted parts;
  for (int depth = 0; !text.empty();) {
    const auto* mark =
        std::find_if(marks.begin(), marks.end(), [&](std::string_view one) { return text.starts_with(one); });
    if (depth == 0 && mark != marks.end()) {
      text.remove_prefix(parts.marks.emplace_back(*mark).size());
      parts.sides.emplace_back();
      continue;
    }
    depth += text[0] == '(' ? 1 : text[0] == ')' ? -1 : 0;
    parts.sides.back() += text[0];
    text.remove_prefix(1);
  }
  return parts;
}

// The parser would read 0 < x < 3 as (0 < x) < 3, which is always true.
bool has_chained_comparison(std::string_view text) {
  std::vector<int> comparisons{0};
  for (const char c : text) {
    if (c == '(') comparisons.push_back(0);
    if (c == ')' && comparisons.size() > 1) comparisons.pop_back();
    if (std::string_view("&|?:,").find(c) != std::string_view::npos) comparisons.back() = 0;
    if ((c == '<' || c == '>') && ++comparisons.back() > 1) return true;
  }
  return false;
}

// The parser's own would pass over a NaN, and so let a point win where its formula means nothing.
template <int Sign>
double extreme_of(const double* values, int count) {
  double best = values[0];
  for (int i = 1; i < count; ++i) best = Sign * values[i] > Sign * best || std::isnan(values[i]) ? values[i] : best;
  return best;
}

}  // namespace

Formula::Formula(const std::string& text, const std::vector<std::string>& names, double* values,
                 const std::string& as_written)
    : parser_(std::make_unique<mu::Parser>()) {
  const std::string place = "the formula " + shown(as_written.empty() ? text : as_written);
  require_shallow(place, text);
  if (text.find("**") != std::string::npos) refuse(place, "write a power as x^2");
  for (std::size_t at = 0; (at = text.find('=', at)) != std::string::npos; at += 2) {
    if (text[at + 1] != '=' && (at == 0 || std::string_view("<>!").find(text[at - 1]) == std::string_view::npos))
      refuse(place, "give the expression alone, without =; to compare, write ==");
  }
  if (text.find('%') != std::string::npos) refuse(place, "write a remainder as mod(x, 3)");
  if (has_chained_comparison(text)) refuse(place, "here, write a chain of comparisons as 0 < x && x < 3");
  try {
    parser_->ClearConst();
    for (const auto& [name, value] : {std::pair{"pi", std::numbers::pi}, {"e", std::numbers::e}}) {
      if (std::ranges::count(names, name) == 0) parser_->DefineConst(name, value);
    }
    parser_->DefineFun(
        "floor", +[](double x) { return std::floor(x); });
    parser_->DefineFun(
        "ceil", +[](double x) { return std::ceil(x); });
    parser_->DefineFun(
        "round", +[](double x) { return std::round(x); });
    parser_->DefineFun(
        "pow", +[](double x, double y) { return std::pow(x, y); });
    parser_->DefineFun(
        "mod", +[](double x, double y) { return x - y * std::floor(x / y); });
    parser_->DefineFun(
        "excess", +[](double x) { return x < 0 ? 0 : x; });
    parser_->DefineFun("min", extreme_of<-1>);
    parser_->DefineFun("max", extreme_of<1>);
    for (const std::string& name : names) parser_->DefineVar(name, values++);
    // Its optimiser regroups a * (x - b) as a * x - a * b, which loses the digits near an optimum.
    parser_->EnableOptimizer(false);
    parser_->SetExpr(text);
    parser_->Eval();
  } catch (const mu::ParserError& error) {
    if (error.GetCode() != mu::ecUNASSIGNABLE_TOKEN && !as_written.empty())
      refuse(place, "write it as comparisons with <, <=, ==, >= or >, joined by && or ||");
    if (error.GetCode() != mu::ecUNASSIGNABLE_TOKEN) refuse(place, "{}", printable(error.GetMsg()));
    refuse(place, "{} is not a function or a variable; the variables are {}", shown(trimmed(error.GetToken())),
           fmt::join(names, ", "));
  }
  if (parser_->GetNumResults() != 1) refuse(place, "it has a comma outside any function; write decimals with a point");
}

Formula::Formula(Formula&& other) noexcept = default;
Formula::~Formula() = default;

double Formula::operator()() const { return parser_->Eval(); }

std::set<std::string> Formula::names_used() const {
  std::set<std::string> names;
  for (const auto& [name, value] : parser_->GetUsedVar()) names.insert(name);
  return names;
}

std::string violation_formula(const std::string& condition, double tolerance) {
  const std::string text(trimmed(condition));
  require_shallow("the constraint " + shown(text), text);
  for (const auto& [joint, combiner] : {std::pair{"||", "min"}, {"&&", "sum"}}) {
    std::vector<std::string> parts = split_outside_brackets(text, {joint}).sides;
    if (parts.size() == 1 || split_outside_brackets(text, {"?"}).sides.size() > 1) continue;
    for (std::string& part : parts) part = violation_formula(part, tolerance);
    return fmt::format("{}({})", combiner, fmt::join(parts, ", "));
  }
  if (split_outside_brackets(text, {"?", "!="}).sides.size() > 1) return fmt::format("(({}) == 0)", text);
  const auto [sides, relations] = split_outside_brackets(text, {"<=", ">=", "==", "<", ">", "="});
  if (relations.empty() && text.starts_with('(') && text.ends_with(')'))
    return violation_formula(text.substr(1, text.size() - 2), tolerance);
  if (relations.empty()) refuse("the constraint " + shown(condition), "it needs a comparison, such as x + y <= 3");
  std::vector<std::string> terms;
  for (std::size_t i = 0; i < relations.size(); ++i) {
    const bool reversed = relations[i][0] == '>';
    const std::string gap = fmt::format("({}) - ({})", sides[reversed ? i + 1 : i], sides[reversed ? i : i + 1]);
    terms.push_back(relations[i][0] == '='
                        ? fmt::format("excess(abs({}) - {})", gap, tolerance)
                        : fmt::format("excess({}{})", gap, relations[i].size() == 1 ? " + 1e-300" : ""));
  }
  return fmt::format("{}", fmt::join(terms, " + "));
}

}  // namespace incerta::io
