// MATLAB's and Octave's format: sections of "Key=value" lines, and rules as rows of indices, which become text here.

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "host/rules/formats.hpp"

namespace incerta {
namespace {

// Hands out its keys once each, so that any that are left can be refused.
struct FisSection {
  std::string name;
  Index line = 0;
  std::map<std::string, Token> values;

  Token take(const std::string& key) {
    auto entry = values.extract(lowered(key));
    if (!entry) refuse_rules(line, "[" + name + "] has no " + key);
    std::string& text = entry.mapped().text;
    if (text.size() >= 2 && text.starts_with('\'') && text.ends_with('\'')) text = text.substr(1, text.size() - 2);
    return entry.mapped();
  }
  Index count(const std::string& key) {
    const Token token = take(key);
    const double number = number_in(token.text).value_or(-1);
    if (!(number >= 0 && number <= 1e7) || number != std::floor(number))
      refuse_rules(token.line, key + " must be a whole number");
    return static_cast<Index>(number);
  }
  void require_used() const {
    if (!values.empty())
      refuse_rules(values.begin()->second.line,
                   "the key " + in_quotes(values.begin()->first) + " is not supported, or is beyond the count");
  }
};

std::vector<double> bracketed(std::string text, Index line) {
  std::ranges::replace(text, ',', ' ');
  Tokens tokens(text, line, "[]");
  const bool enclosed = tokens.accept("[");
  std::vector<double> numbers = take_numbers(tokens);
  if (enclosed ? !tokens.accept("]") || !tokens.ended() : !tokens.ended()) tokens.refuse_here("a number");
  return numbers;
}

// 'name':'curve',[numbers]
Term fis_term(const Token& entry) {
  const std::string& text = entry.text;
  const std::size_t after_curve = text.rfind('\'');
  const std::size_t colon = text.rfind(':');
  const std::size_t before_curve = text.find('\'', colon);
  const std::size_t after_name = text.rfind('\'', colon);
  if (!text.starts_with('\'') || colon == std::string::npos || after_name == 0 || before_curve >= after_curve)
    refuse_rules(entry.line, "a term should look like 'low':'trimf',[0 1 2]");
  return term_named(text.substr(1, after_name - 1),
                    {text.substr(before_curve + 1, after_curve - before_curve - 1), entry.line},
                    bracketed(text.substr(after_curve + 1), entry.line));
}

class FisReader {
 public:
  explicit FisReader(const TextLines& lines) {
    FisSection* section = nullptr;
    for (Index line = 1; line <= std::ssize(lines); ++line) {
      const std::string text(stripped(lines[line - 1]));
      if (text.empty() || text.starts_with('#') || text.starts_with('%')) continue;
      if (text.starts_with('[') && text.ends_with(']')) {
        const std::string name(stripped(std::string_view(text).substr(1, text.size() - 2)));
        const auto [entry, is_new] = sections_.try_emplace(lowered(name), FisSection{name, line, {}});
        if (!is_new) refuse_rules(line, "the section " + in_quotes(text) + " is repeated");
        section = &entry->second;
      } else if (section != nullptr && lowered(section->name) == "rules") {
        rows_.push_back({text, line});
      } else {
        const std::size_t equals = text.find('=');
        if (section == nullptr || equals == std::string::npos)
          refuse_rules(line, in_quotes(text) + " is no Key=value of a section; a remark starts with #");
        const std::string key(stripped(text.substr(0, equals)));
        if (!section->values.try_emplace(lowered(key), Token{std::string(stripped(text.substr(equals + 1))), line})
                 .second)
          refuse_rules(line, "the key " + in_quotes(key) + " is repeated");
      }
    }
  }

  FuzzyModel read() {
    FisSection system = take_section("System");
    const Token type = system.take("Type");
    const bool sugeno = known_place(type.text, {"mamdani", "sugeno"}, type.line, "a supported type") == 1;
    RuleBlock block{{},
                    norm_named(system.take("AndMethod"), Joins::both),
                    norm_named(system.take("OrMethod"), Joins::either),
                    norm_named(system.take("ImpMethod"), Joins::both)};
    const Norm aggregation = norm_named(system.take("AggMethod"), Joins::either);
    const Token method = system.take("DefuzzMethod");
    if (sugeno != (defuzzifier_named(method) >= Defuzzifier::weighted_average))
      refuse_rules(method.line, in_quotes(method.text) + " is not a defuzzifier of a " + type.text + " system");
    for (Index i = 1, count = system.count("NumInputs"); i <= count; ++i)
      model_.inputs.push_back(read_variable("Input" + std::to_string(i)));
    for (Index i = 1, count = system.count("NumOutputs"); i <= count; ++i)
      model_.outputs.push_back({read_variable("Output" + std::to_string(i)), defuzzifier_named(method), aggregation});
    if (const Index count = system.count("NumRules"); count != std::ssize(rows_))
      refuse_rules(system.line, "NumRules is " + std::to_string(count) + ", but there are " +
                                    std::to_string(rows_.size()) + " rules");
    for (const char* remark : {"name", "version", "disablestructuralchecks"}) system.values.erase(remark);
    system.require_used();
    sections_.erase("rules");
    if (!sections_.empty())
      refuse_rules(sections_.begin()->second.line, "the section " + in_quotes(sections_.begin()->second.name) +
                                                       " is not supported, or is beyond the count");
    for (const Token& row : rows_) read_rule(row, block);
    model_.blocks.push_back(std::move(block));
    return std::move(model_);
  }

 private:
  FisSection take_section(const std::string& name) {
    auto entry = sections_.extract(lowered(name));
    if (!entry) refuse_rules(0, "there is no section [" + name + "]");
    return std::move(entry.mapped());
  }

  // Terms go by index here, so their names may be empty or repeat. In a rule's text they cannot.
  FuzzyVariable read_variable(const std::string& title) {
    FisSection section = take_section(title);
    const Token range = section.take("Range");
    const std::vector<double> ends = bracketed(range.text, range.line);
    if (ends.size() != 2) refuse_rules(range.line, "a range has two numbers");
    FuzzyVariable variable{section.take("Name").text, {{ends[0], ends[1]}}, {}, false, section.line};
    if (variable.name.empty()) variable.name = lowered(title);
    if (variable.name.find('"') != std::string::npos)
      refuse_rules(section.line, "a double quote in a variable's name is not supported");
    std::set<std::string> taken;
    for (Index i = 1, count = section.count("NumMFs"); i <= count; ++i) {
      std::string& name = variable.terms.emplace_back(fis_term(section.take("MF" + std::to_string(i)))).name;
      std::ranges::replace(name, '"', '\'');
      while (name.empty() || !taken.insert(name).second) name += "mf" + std::to_string(i);
    }
    section.require_used();
    return variable;
  }

  // Appends "x is not ^3 low" for an index of -1.3, unless the index is 0.
  static void read_clause(Tokens& tokens, const FuzzyVariable& variable, std::vector<std::string>& clauses) {
    const Token word = tokens.peek();
    const double index = tokens.number("an index for " + in_quotes(variable.name));
    if (index == 0) return;
    const double term = std::floor(std::fabs(index));
    if (!(term >= 1 && term <= static_cast<double>(variable.terms.size())))
      refuse_rules(word.line, in_quotes(variable.name) + " has " + std::to_string(variable.terms.size()) +
                                  " terms, so no index " + in_quotes(word.text));
    char digits[32];
    const double power = std::round((std::fabs(index) - term) * 1e7) / 1e6;
    const std::string hedge =
        power == 0 ? "" : '^' + std::string(digits, std::to_chars(digits, std::end(digits), power).ptr) + ' ';
    clauses.push_back(spelled_in_rule(variable.name) + " is " + (index < 0 ? "not " : "") + hedge +
                      spelled_in_rule(variable.terms[static_cast<Index>(term) - 1].name));
  }

  void read_rule(const Token& row, RuleBlock& block) const {
    Tokens tokens(row.text, row.line, ",():");
    std::vector<std::string> clauses;
    std::vector<std::string> conclusions;
    for (const FuzzyVariable& input : model_.inputs) read_clause(tokens, input, clauses);
    tokens.accept(",");
    for (const FuzzyOutput& output : model_.outputs) read_clause(tokens, output.variable, conclusions);
    tokens.expect("(");
    const std::string weight = tokens.peek().text;
    const bool weighted = tokens.number("a weight") != 1;
    tokens.expect(")"), tokens.expect(":");
    const double connective = tokens.number("1 for and, or 2 for or");
    if (!tokens.ended() || (connective != 1 && connective != 2))
      refuse_rules(row.line, "a rule must end in 1 for and, or 2 for or");
    if (clauses.empty()) refuse_rules(row.line, "a rule needs an input");
    if (conclusions.empty()) return;
    std::string text = "if " + clauses[0];
    for (std::size_t i = 1; i < clauses.size(); ++i) text += (connective == 1 ? " and " : " or ") + clauses[i];
    for (std::size_t i = 0; i < conclusions.size(); ++i) text += (i == 0 ? " then " : " and ") + conclusions[i];
    block.rules.push_back({weighted ? text + " with " + weight : text, row.line});
  }

  std::map<std::string, FisSection> sections_;
  std::vector<Token> rows_;
  FuzzyModel model_;
};

}  // namespace

FuzzyModel read_fis(const TextLines& lines) { return FisReader(lines).read(); }

}  // namespace incerta
