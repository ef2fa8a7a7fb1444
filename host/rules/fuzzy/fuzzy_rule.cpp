#include "host/rules/fuzzy/fuzzy_rule.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace incerta::inline rules {
namespace {

// The first four are in the order of `Hedge`.
const std::vector<std::string> hedge_words{"not", "very", "somewhat", "extremely", "more-or-less", "more_or_less"};

Modifier modifier_for(const Token& word) {
  constexpr double power_limit = 1e3;
  if (const double power = word.text.starts_with('^') ? number_in(word.text.substr(1)).value_or(0) : 0;
      power > 0 && power < power_limit)
    return {std::nullopt, power};
  const Index place = require_name(word.text, hedge_words, word.line, "a supported hedge");
  return {place <= static_cast<Index>(Hedge::extremely) ? static_cast<Hedge>(place) : Hedge::more_or_less};
}

// The last word is the term, so a term may have a hedge's name.
Proposition read_proposition(Tokens& tokens, const Vocabulary& vocabulary, bool concludes) {
  Proposition result;
  const Token& variable = tokens.name("a variable");
  result.variable = require_name(variable.text, vocabulary.variables, variable.line, "a variable");
  const std::vector<std::string>& names = vocabulary.variables;
  if (const auto output = std::find(names.begin() + vocabulary.inputs, names.end(), variable.text);
      concludes && output != names.end())
    result.variable = output - names.begin();
  tokens.expect("is");
  result.text = variable.text + " is";
  const Token* word = &tokens.name("a term");
  for (; !tokens.ended() && !tokens.at({"and", "or", "then", "with", ")", ",", ";"}); word = &tokens.name("a term")) {
    if (index_of_name(word->text, vocabulary.terms[result.variable]) && !index_of_name(word->text, hedge_words))
      tokens.refuse_here(R"("and", "or", "then" or "with")");
    result.modifiers.push_back(modifier_for(*word));
    result.text += ' ' + word->text;
  }
  std::ranges::reverse(result.modifiers);
  result.text += ' ' + word->text;
  const std::vector<std::string>& terms = vocabulary.terms[result.variable];
  if (lowered(word->text) != "any" || index_of_name(word->text, terms))
    result.term = require_name(word->text, terms, word->line, "a term of " + in_quotes(variable.text));
  return result;
}

Tokens& after_if(Tokens& tokens) {
  tokens.expect("if");
  return tokens;
}

}  // namespace

Vocabulary::Vocabulary(const FuzzyModel& model) : inputs(std::ssize(model.inputs)) {
  std::set<std::string> taken;
  const auto add = [&](const FuzzyVariable& variable) {
    variables.push_back(variable.name);
    if (!taken.insert(variable.name).second)
      refuse_text(variable.line, "two variables are named " + in_quotes(variable.name));
    std::set<std::string> own;
    terms.emplace_back();
    for (const Term& term : variable.terms) {
      terms.back().push_back(term.name);
      if (!own.insert(term.name).second)
        refuse_text(term.line, "two terms of " + in_quotes(variable.name) + " are named " + in_quotes(term.name));
    }
  };
  for (const FuzzyVariable& input : model.inputs) add(input);
  taken.clear();
  for (const FuzzyOutput& output : model.outputs) add(output.variable);
}

ParsedRule::ParsedRule(const FuzzyRule& rule, const Vocabulary& vocabulary) try
    : ParsedRule(Tokens(rule.text, rule.line, "(),;"), vocabulary) {
} catch (const Error& error) {
  if (rule.line == 0) refuse_text(0, "in " + in_quotes(rule.text) + ": " + error.cause());
}

ParsedRule::ParsedRule(Tokens tokens, const Vocabulary& vocabulary)
    : condition(after_if(tokens), [&] { clauses.push_back(read_proposition(tokens, vocabulary, false)); }) {
  const Index line = tokens.peek().line;
  tokens.expect("then");
  bool weighs_apart = false;
  do {
    const bool enclosed = tokens.accept("(");
    Proposition& conclusion = conclusions.emplace_back(read_proposition(tokens, vocabulary, true));
    if (conclusion.variable < vocabulary.inputs || conclusion.term < 0)
      refuse_text(line, in_quotes(conclusion.text) + " cannot be concluded: it must name a term of an output");
    if (enclosed) tokens.expect(")");
    if (!tokens.accept("with")) continue;
    conclusion.weight = tokens.number("a weight");
    if (!(conclusion.weight >= 0 && conclusion.weight <= 1)) refuse_text(line, "a rule's weight must be from 0 to 1");
    weighs_apart = weighs_apart || tokens.at({"and", ","});
  } while (tokens.accept("and") || tokens.accept(","));
  if (!weighs_apart) weight = std::exchange(conclusions.back().weight, 1);
  tokens.accept(";");
  if (!tokens.ended()) tokens.refuse_here("the end of the rule");
}

std::string spelled_in_rule(const std::string& name) {
  const auto keywords = {"if", "is", "and", "or", "not", "then", "with"};
  const bool plain =
      name.find_first_of(" \t(),;") == std::string::npos && std::ranges::count(keywords, lowered(name)) == 0;
  return plain ? name : '"' + name + '"';
}

}  // namespace incerta::inline rules
