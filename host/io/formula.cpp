#include "host/io/formula.hpp"

#include <fmt/ranges.h>
#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "host/io/refuse.hpp"
#include "host/io/words.hpp"

namespace incerta::io {

Formula::Formula(const std::string& text, const std::vector<std::string>& names, double* values,
                 const std::string& as_written)
    : parser_(std::make_unique<mu::Parser>()) {
  const std::string place = "the formula " + shown(as_written.empty() ? text : as_written);
  if (text.find("**") != std::string::npos) refuse(place, "write a power as x^2");
  for (std::size_t at = 0; (at = text.find('=', at)) != std::string::npos; at += 2) {
    if (text[at + 1] != '=' && (at == 0 || std::string_view("<>!").find(text[at - 1]) == std::string_view::npos))
      refuse(place, "it cannot assign with =; to compare, write ==");
  }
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
    for (const std::string& name : names) parser_->DefineVar(name, values++);
    // Its optimiser regroups a * (x - b) as a * x - a * b, which loses the digits near an optimum.
    parser_->EnableOptimizer(false);
    parser_->SetExpr(text);
    parser_->Eval();
  } catch (const mu::ParserError& error) {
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
  std::vector<std::string> sides(1);
  std::vector<std::string> relations;
  int depth = 0;
  for (std::size_t at = 0; at < condition.size(); ++at) {
    const char c = condition[at];
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (depth == 0 && std::string_view("&|?!").find(c) != std::string_view::npos)
      return fmt::format("({}) == 0", condition);
    if (depth != 0 || (c != '<' && c != '>' && c != '=')) {
      sides.back() += c;
      continue;
    }
    relations.push_back(condition.substr(at, condition[at + 1] == '=' ? 2 : 1));
    at += relations.back().size() - 1;
    sides.emplace_back();
  }
  if (relations.empty())
    refuse("the constraint " + shown(condition), "it needs a comparison, such as x + y <= 3, outside any brackets");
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
