// MATLAB's and Octave's format: sections of "Key=value" lines, and rules as rows of indices, which become text here.

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "host/rules/fuzzy/formats.hpp"

namespace incerta::inline rules {
namespace {

// A section's keys are removed as they are read, so that any that are left can be refused.
struct FisSection {
  std::string name;
  Index line = 0;
  std::map<std::string, Token> values;
  Index terms = 0;

  Token take(const std::string& key) {
    auto entry = values.extract(lowered(key));
    if (!entry) refuse_text(line, "[" + name + "] has no " + key);
    std::string& text = entry.mapped().text;
    if (text.size() >= 2 && text.starts_with('\'') && text.ends_with('\'')) text = text.substr(1, text.size() - 2);
    return entry.mapped();
  }
  Index count(const std::string& key) {
    const Token token = take(key);
    const double number = number_in(token.text).value_or(-1);
    constexpr double greatest_count = 1e7;
    if (!(number >= 0 && number <= greatest_count) || number != std::floor(number))
      refuse_text(token.line, key + " must be a whole number");
    return static_cast<Index>(number);
  }
  std::optional<double> optional_number(const std::string& key) {
    if (!values.contains(lowered(key))) return std::nullopt;
    const Token token = take(key);
    return constant_in(token.text, token.line);
  }
  void require_used() const {
    if (!values.empty())
      refuse_text(values.begin()->second.line,
                  "the key " + in_quotes(values.begin()->first) + " is not supported, or is beyond the count");
  }
};

// As in MATLAB, whitespace separates two entries unless it is inside parentheses or beside a binary operator.
std::vector<double> bracketed(std::string_view text, Index line) {
  text = stripped(text);
  if (text.starts_with('[') != text.ends_with(']')) refuse_text(line, "a bracket is left open");
  if (text.starts_with('[')) text = text.substr(1, text.size() - 2);
  const auto is_operator = [](char c) { return std::string_view("+-*/^").find(c) != std::string_view::npos; };
  std::vector<std::string> entries(1);
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (depth > 0 || std::string_view(" \t,;").find(c) == std::string_view::npos) {
      entries.back() += c;
      continue;
    }
    const std::string next = std::string(text.substr(at + 1, 2)) + "  ";
    const bool joins = is_operator(next[0]) && (next[1] == ' ' || (next[0] != '-' && next[0] != '+'));
    if (!entries.back().empty() && !is_operator(entries.back().back()) && !joins) entries.emplace_back();
  }
  std::vector<double> numbers;
  for (const std::string& entry : entries) {
    if (!entry.empty()) numbers.push_back(constant_in(entry, line));
  }
  return numbers;
}

// Parses 'name':'curve',[numbers]. fuzzylite leaves the quote after binarymf open.
Term fis_term(const Token& entry) {
  const std::string& text = entry.text;
  const std::size_t colon = text.rfind(':');
  const std::size_t before_curve = text.find('\'', colon);
  const std::size_t after_curve = text.find_first_of("',", before_curve + 1);
  const std::size_t after_name = text.rfind('\'', colon);
  if (!text.starts_with('\'') || after_name == 0 || std::max({colon, before_curve, after_curve}) == std::string::npos)
    refuse_text(entry.line, "a term should look like 'low':'trimf',[0 1 2]");
  const Token curve{text.substr(before_curve + 1, after_curve - before_curve - 1), entry.line};
  const std::string_view rest =
      stripped(std::string_view(text).substr(std::min(text.size(), text.find_first_not_of("', \t", after_curve))));
  const bool is_formula = lowered(curve.text) == "function" && rest.size() > 2;
  Term term = term_named(text.substr(1, after_name - 1), curve,
                         is_formula ? std::vector<double>() : bracketed(rest, entry.line));
  if (is_formula) term.formula = rest.substr(1, rest.size() - 2);
  return term;
}

Norm norm_or(const Token& word, NormKind kind, Norm unset) {
  return word.text.empty() ? unset : norm_named(word, kind);
}

class FisReader {
 public:
  explicit FisReader(const TextLines& lines) {
    FisSection* section = nullptr;
    for (Index line = 1; line <= std::ssize(lines); ++line) {
      const std::string text(stripped(lines[line - 1]));
      if (sections_.empty() && text.find("generated with fuzzylite") != std::string::npos) from_fuzzylite_ = true;
      if (text.empty() || text.starts_with('#') || text.starts_with('%')) continue;
      if (text.starts_with('[') && text.ends_with(']')) {
        const std::string name(stripped(std::string_view(text).substr(1, text.size() - 2)));
        const auto [entry, is_new] = sections_.try_emplace(lowered(name), FisSection{name, line, {}});
        if (!is_new) refuse_text(line, "the section " + in_quotes(text) + " is repeated");
        section = &entry->second;
      } else if (section != nullptr && lowered(section->name) == "rules") {
        rows_.push_back({text, line});
      } else {
        const std::size_t equals = text.find('=');
        if (section == nullptr || equals == std::string::npos)
          refuse_text(line, in_quotes(text) + " is no Key=value of a section; a remark starts with #");
        std::string key(stripped(text.substr(0, equals)));
        // MATLAB counts the terms as they come, and some of its own examples repeat a number.
        const bool is_term = key.starts_with("MF");
        section->terms += is_term ? 1 : 0;
        if (is_term && section->values.contains(lowered(key))) key = "MF" + std::to_string(section->terms);
        if (!section->values.try_emplace(lowered(key), Token{std::string(stripped(text.substr(equals + 1))), line})
                 .second)
          refuse_text(line, "the key " + in_quotes(key) + " is repeated");
      }
    }
  }

  FuzzyModel read() {
    FisSection system = take_section("System");
    const Token type = system.take("Type");
    enum Kind { mamdani, sugeno, tsukamoto, inverse_tsukamoto, hybrid };
    const Index kind =
        require_name(type.text, {"mamdani", "sugeno", "tsukamoto", "inverse tsukamoto", "hybrid", "unknown"}, type.line,
                     "a supported type");
    RuleBlock block{.rules = {},
                    .conjunction = norm_or(system.take("AndMethod"), NormKind::t_norm, Norm::minimum),
                    .disjunction = norm_or(system.take("OrMethod"), NormKind::s_norm, Norm::maximum),
                    .implication = norm_or(system.take("ImpMethod"), NormKind::t_norm, Norm::minimum),
                    .hedges_degree = from_fuzzylite_ || kind == sugeno};
    const Norm aggregation = norm_or(system.take("AggMethod"), NormKind::s_norm, Norm::maximum);
    const Token method = system.take("DefuzzMethod");
    const Defuzzifier defuzzifier = defuzzifier_named(method);
    if (kind < hybrid && (kind != mamdani) != (defuzzifier >= Defuzzifier::weighted_average))
      refuse_text(method.line, in_quotes(method.text) + " is not a defuzzifier of a " + type.text + " system");
    for (Index i = 1, count = system.count("NumInputs"); i <= count; ++i) {
      FisSection section = take_section("Input" + std::to_string(i));
      model_.inputs.push_back(read_variable(section));
    }
    for (Index i = 1, count = system.count("NumOutputs"); i <= count; ++i) {
      FisSection section = take_section("Output" + std::to_string(i));
      const double fallback = section.optional_number("Default").value_or(not_a_number);
      const bool holds_last = section.optional_number("LockPrevious") == 1 || section.optional_number("LockValid") == 1;
      FuzzyOutput& output = model_.outputs.emplace_back(FuzzyOutput{.variable = read_variable(section),
                                                                    .defuzzifier = defuzzifier,
                                                                    .aggregation = aggregation,
                                                                    .fallback = fallback,
                                                                    .holds_last = holds_last});
      // A hybrid names only its first output's defuzzifier.
      const bool has_points = !output.variable.terms.empty() && !is_shape(output.variable.terms[0].curve);
      if (kind >= hybrid && i > 1 && has_points != (defuzzifier >= Defuzzifier::weighted_average))
        output.defuzzifier = has_points ? Defuzzifier::weighted_average : Defuzzifier::centroid;
    }
    if (const Index count = system.count("NumRules"); count != std::ssize(rows_))
      refuse_text(system.line, "NumRules is " + std::to_string(count) + ", but there are " +
                                   std::to_string(rows_.size()) + " rules");
    for (const char* remark : {"name", "version", "disablestructuralchecks"}) system.values.erase(remark);
    system.require_used();
    sections_.erase("rules");
    if (!sections_.empty())
      refuse_text(sections_.begin()->second.line, "the section " + in_quotes(sections_.begin()->second.name) +
                                                      " is not supported, or is beyond the count");
    for (const Token& row : rows_) read_rule(row, block);
    model_.blocks.push_back(std::move(block));
    return std::move(model_);
  }

 private:
  FisSection take_section(const std::string& name) {
    auto entry = sections_.extract(lowered(name));
    if (!entry) refuse_text(0, "there is no section [" + name + "]");
    return std::move(entry.mapped());
  }

  // Terms go by index here, so their names may be empty or repeat. In a rule's text they cannot.
  static FuzzyVariable read_variable(FisSection& section) {
    if (section.optional_number("Enabled") == 0)
      refuse_text(section.line, "a variable that is not enabled is not supported; remove it and its rules");
    const Token range = section.take("Range");
    const std::vector<double> ends = bracketed(range.text, range.line);
    if (ends.size() != 2) refuse_text(range.line, "a range has two numbers");
    FuzzyVariable variable{.name = section.take("Name").text,
                           .range = FuzzyVariable::Interval{ends[0], ends[1]},
                           .clamped = section.optional_number("LockRange") == 1,
                           .line = section.line};
    if (variable.name.empty()) variable.name = lowered(section.name);
    if (variable.name.find('"') != std::string::npos)
      refuse_text(section.line, "a double quote in a variable's name is not supported");
    std::set<std::string> taken;
    for (Index i = 1, count = section.count("NumMFs"); i <= count; ++i) {
      std::string& name = variable.terms.emplace_back(fis_term(section.take("MF" + std::to_string(i)))).name;
      std::ranges::replace(name, '"', '\'');
      while (name.empty() || !taken.insert(name).second) name += "mf" + std::to_string(i);
    }
    section.require_used();
    return variable;
  }

  // The digits after an index's point are a hedge. Octave takes them as a power, and on a weighted conclusion as a
  // root.
  [[nodiscard]] std::string hedge_for(double fraction, bool is_weighted) const {
    const double power = std::round(fraction * 1e7) / 1e6;
    if (power == 0) return "";
    if (from_fuzzylite_ && (power == 3 || power == 0.1)) return power == 3 ? "extremely " : "seldom ";
    char digits[32];
    const double exponent = is_weighted && !from_fuzzylite_ ? 1 / power : power;
    return '^' + std::string(digits, std::to_chars(digits, std::end(digits), exponent).ptr) + ' ';
  }

  // Appends "x is not ^3 low" for an index of -1.3, unless the index is 0.
  void read_clause(Tokens& tokens, const FuzzyVariable& variable, bool is_weighted,
                   std::vector<std::string>& clauses) const {
    const Token word = tokens.peek();
    const double index = tokens.number("an index for " + in_quotes(variable.name));
    if (index == 0) return;
    constexpr double index_of_any = 0.99;
    if (index == index_of_any) return clauses.push_back(spelled_in_rule(variable.name) + " is any");
    const double term = std::floor(std::fabs(index));
    if (!(term >= 1 && term <= static_cast<double>(variable.terms.size())))
      refuse_text(word.line, in_quotes(variable.name) + " has " + std::to_string(variable.terms.size()) +
                                 " terms, so no index " + in_quotes(word.text));
    clauses.push_back(spelled_in_rule(variable.name) + " is " + (index < 0 ? "not " : "") +
                      hedge_for(std::fabs(index) - term, is_weighted) +
                      spelled_in_rule(variable.terms[static_cast<Index>(term) - 1].name));
  }

  void read_rule(const Token& row, RuleBlock& block) const {
    Tokens tokens(row.text, row.line, ",():");
    std::vector<std::string> clauses;
    std::vector<std::string> conclusions;
    for (const FuzzyVariable& input : model_.inputs) read_clause(tokens, input, false, clauses);
    tokens.accept(",");
    for (const FuzzyOutput& output : model_.outputs)
      read_clause(tokens, output.variable, output.defuzzifier >= Defuzzifier::weighted_average, conclusions);
    tokens.expect("(");
    const std::string weight = tokens.peek().text;
    const bool weighted = tokens.number("a weight") != 1;
    tokens.expect(")");
    tokens.expect(":");
    const double connective = tokens.number("1 for and, or 2 for or");
    if (!tokens.ended() || (connective != 1 && connective != 2))
      refuse_text(row.line, "a rule must end in 1 for and, or 2 for or");
    if (clauses.empty()) refuse_text(row.line, "a rule needs an input");
    if (conclusions.empty()) return;
    std::string text = "if " + clauses[0];
    for (std::size_t i = 1; i < clauses.size(); ++i) text += (connective == 1 ? " and " : " or ") + clauses[i];
    for (std::size_t i = 0; i < conclusions.size(); ++i) text += (i == 0 ? " then " : " and ") + conclusions[i];
    block.rules.push_back({weighted ? text + " with " + weight : text, row.line});
  }

  std::map<std::string, FisSection> sections_;
  std::vector<Token> rows_;
  FuzzyModel model_;
  bool from_fuzzylite_ = false;
};

}  // namespace

FuzzyModel read_fis(const TextLines& lines) { return FisReader(lines).read(); }

}  // namespace incerta::inline rules
