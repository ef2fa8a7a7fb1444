// IEC 61131-7's Fuzzy Control Language, with the shapes that jFuzzyLogic and fuzzylite add.

#include <algorithm>
#include <set>

#include "host/rules/fuzzy/formats.hpp"

namespace incerta::inline rules {
namespace {

// Comments and the ".." of ranges become spaces, so every word stays on its line.
std::string without_comments(const TextLines& lines) {
  std::string text;
  for (const std::string_view line : lines) text.append(line).push_back('\n');
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    const std::string_view opening = std::string_view(text).substr(at, 2);
    const std::string_view closing = opening == "(*" ? "*)" : opening == "/*" ? "*/" : opening == "//" ? "\n" : "";
    if (closing.empty() && opening != "..") continue;
    const std::size_t end = text.find(closing, at + 2);
    const auto first = text.begin() + static_cast<Index>(at);
    if (end == std::string::npos) refuse_text(1 + std::count(text.begin(), first, '\n'), "a comment is left open");
    std::replace_if(
        first, text.begin() + static_cast<Index>(end + closing.size()), [](char c) { return c != '\n'; }, ' ');
  }
  return text;
}

constexpr std::pair<Norm, Norm> duals[] = {{Norm::minimum, Norm::maximum},
                                           {Norm::product, Norm::algebraic_sum},
                                           {Norm::einstein_product, Norm::einstein_sum},
                                           {Norm::bounded_difference, Norm::bounded_sum}};

class FclReader {
 public:
  explicit FclReader(const TextLines& lines) : tokens_(without_comments(lines), 1, "(),;:=|") {}

  FuzzyModel read() {
    const std::vector<std::string> blocks{"VAR_INPUT", "VAR_OUTPUT", "FUZZIFY",
                                          "DEFUZZIFY", "RULEBLOCK",  "END_FUNCTION_BLOCK"};
    const Index first_line = tokens_.peek().line;
    tokens_.expect("function_block");
    if (tokens_.peek().line == first_line && !index_of_name(tokens_.peek().text, blocks)) tokens_.take();
    for (std::string block = keyword(blocks); block != blocks.back(); block = keyword(blocks)) {
      if (block.starts_with("VAR")) read_declarations(block == "VAR_INPUT");
      if (block == "FUZZIFY") read_fuzzify();
      if (block == "DEFUZZIFY") read_defuzzify();
      if (block == "RULEBLOCK") read_rule_block();
    }
    if (!tokens_.ended()) refuse_text(tokens_.peek().line, "more than one function block is not supported");
    assign_accumulations();
    return std::move(model_);
  }

 private:
  std::string keyword(const std::vector<std::string>& choices) {
    const Token& word = tokens_.name(choices.back());
    return choices[require_name(word.text, choices, word.line, "a keyword that is supported here")];
  }
  // The next key of a block, or "" at the last choice, which ends the block. Only terms and rules may repeat.
  std::string next_key(const std::vector<std::string>& choices) {
    const Index line = tokens_.peek().line;
    std::string key = keyword(choices);
    if (key == choices.back()) {
      keys_seen_.clear();
      return "";
    }
    if (key != "TERM" && key != "RULE" && !keys_seen_.insert(key).second) refuse_text(line, key + " is repeated");
    return key;
  }
  // Calls `read_value(key)` for each statement of a block.
  template <class ReadValue>
  void for_each_key(const std::vector<std::string>& choices, const ReadValue& read_value) {
    for (std::string key = next_key(choices); !key.empty(); key = next_key(choices)) {
      read_value(key);
      tokens_.accept(";");
    }
  }
  void expect_assignment() {
    tokens_.expect(":");
    tokens_.expect("=");
  }
  std::optional<Norm> norm_setting(NormKind kind) {
    const Token& word = setting();
    return lowered(word.text) == "none" ? std::nullopt : std::optional(norm_named(word, kind));
  }
  void require_enabled() {
    if (const Token& word = setting(); lowered(word.text) != "true")
      refuse_text(word.line, "a block that is not enabled is not supported");
  }
  const Token& setting() {
    tokens_.expect(":");
    return tokens_.name("a method");
  }

  void read_declarations(bool are_inputs) {
    for (; !tokens_.accept("end_var"); tokens_.accept(";")) {
      const Token& name = tokens_.name("END_VAR");
      FuzzyVariable variable{.name = name.text, .line = name.line};
      if (are_inputs) {
        inputs_.push_back(name.text);
        model_.inputs.push_back(std::move(variable));
      } else {
        outputs_.push_back(name.text);
        model_.outputs.push_back({std::move(variable)});
      }
      if (tokens_.accept(",")) continue;
      tokens_.expect(":");
      if (are_inputs) {
        keyword({"INT", "DINT", "LREAL", "REAL"});
      } else {
        keyword({"LREAL", "REAL"});
      }
    }
    accumulations_.resize(outputs_.size());
  }

  void read_term(FuzzyVariable& variable, bool is_output) {
    const Token& name = tokens_.name("the term's name");
    expect_assignment();
    std::vector<double> numbers;
    Token curve{"Discrete", name.line};
    while (tokens_.accept("(")) {
      numbers.push_back(tokens_.number("a number"));
      tokens_.expect(",");
      numbers.push_back(tokens_.number("a membership"));
      tokens_.expect(")");
      tokens_.accept(",");
    }
    if (numbers.empty() && number_in(tokens_.peek().text)) {
      numbers.assign(is_output ? 1 : 2, tokens_.number("a number"));
      curve.text = is_output ? "Constant" : "Rectangle";
    } else if (numbers.empty()) {
      curve = tokens_.name("points, a number or a shape");
      if (lowered(curve.text) != "function") numbers = take_numbers(tokens_);
    }
    Term& term = variable.terms.emplace_back(term_named(name.text, curve, numbers));
    while (term.curve == Curve::formula && !tokens_.ended() && !tokens_.at({";"}))
      term.formula += tokens_.take().text + ' ';
  }

  void read_range(FuzzyVariable& variable) {
    if (!tokens_.at({"("})) expect_assignment();
    tokens_.expect("(");
    variable.range = {tokens_.number("the least value"), tokens_.number("the greatest value")};
    tokens_.expect(")");
  }

  void read_fuzzify() {
    const Token& name = tokens_.name("an input");
    FuzzyVariable& input = model_.inputs[require_name(name.text, inputs_, name.line, "in VAR_INPUT")];
    for_each_key({"TERM", "RANGE", "ENABLED", "END_FUZZIFY"}, [&](const std::string& key) {
      if (key == "TERM") read_term(input, false);
      if (key == "RANGE") read_range(input);
      if (key == "ENABLED") require_enabled();
    });
  }

  void read_defuzzify() {
    const Token& name = tokens_.name("an output");
    const Index place = require_name(name.text, outputs_, name.line, "in VAR_OUTPUT");
    FuzzyOutput& output = model_.outputs[place];
    bool has_method = false;
    const std::vector<std::string> keys{"TERM",    "RANGE", "METHOD",  "ACCU",
                                        "DEFAULT", "LOCK",  "ENABLED", "END_DEFUZZIFY"};
    for_each_key(keys, [&](const std::string& key) {
      if (key == "TERM") read_term(output.variable, true);
      if (key == "RANGE") read_range(output.variable);
      if (key == "METHOD") {
        output.defuzzifier = defuzzifier_named(setting());
        has_method = true;
      }
      if (key == "ACCU") accumulations_[place] = norm_setting(NormKind::s_norm);
      if (key == "ENABLED") require_enabled();
      while (key == "LOCK" && (tokens_.accept(":") || tokens_.accept("|"))) {
        if (keyword({"PREVIOUS", "VALID", "RANGE"}) == "RANGE") {
          output.variable.clamped = true;
        } else {
          output.holds_last = true;
        }
      }
      if (key != "DEFAULT") return;
      expect_assignment();
      if (!tokens_.at({"nc"})) output.fallback = tokens_.number("a number or NC");
      tokens_.accept("|");
      if (tokens_.accept("nc")) output.holds_last = true;
    });
    if (!has_method) refuse_text(name.line, in_quotes(name.text) + " needs a METHOD");
  }

  void read_rule_block() {
    const std::vector<std::string> keys{"AND", "OR", "ACT", "ACCU", "ENABLED", "RULE", "END_RULEBLOCK"};
    if (!index_of_name(tokens_.peek().text, keys)) tokens_.take();
    RuleBlock& block = model_.blocks.emplace_back(RuleBlock{.rules = {}, .hedges_degree = true});
    std::optional<Norm>& accumulation = block_accumulations_.emplace_back();
    std::optional<Norm> t_norm;
    std::optional<Norm> s_norm;
    for_each_key(keys, [&](const std::string& key) {
      if (key == "AND") t_norm = norm_setting(NormKind::t_norm);
      if (key == "OR") s_norm = norm_setting(NormKind::s_norm);
      if (key == "ACT") block.implication = norm_setting(NormKind::t_norm).value_or(Norm::minimum);
      if (key == "ACCU") accumulation = norm_setting(NormKind::s_norm);
      if (key == "ENABLED") require_enabled();
      if (key != "RULE") return;
      tokens_.name("the rule's number");
      tokens_.expect(":");
      FuzzyRule& rule = block.rules.emplace_back(FuzzyRule{"", tokens_.peek().line});
      while (!tokens_.ended() && !tokens_.at({";", "end_ruleblock"}) &&
             !(tokens_.at({"rule"}) && tokens_.at({":"}, 2))) {
        if (!rule.text.empty() && !rule.text.ends_with('(') && !tokens_.at({")", ","})) rule.text += ' ';
        rule.text += tokens_.take().text;
      }
    });
    // Where only one of AND and OR is given, the other is its De Morgan dual.
    for (const auto& [conjunction, disjunction] : duals) {
      if (!s_norm && t_norm == conjunction) s_norm = disjunction;
      if (!t_norm && s_norm == disjunction) t_norm = conjunction;
    }
    block.conjunction = t_norm.value_or(Norm::minimum);
    block.disjunction = s_norm.value_or(Norm::maximum);
  }

  [[nodiscard]] bool is_weighted(std::size_t output) const {
    return model_.outputs[output].defuzzifier >= Defuzzifier::weighted_average;
  }

  // A block's accumulation belongs to the outputs that its rules conclude.
  void assign_accumulations() {
    const Vocabulary vocabulary(model_);
    for (std::size_t block = 0; block < model_.blocks.size(); ++block) {
      const std::optional<Norm> given = block_accumulations_[block];
      if (!given) continue;
      for (const FuzzyRule& rule : model_.blocks[block].rules) {
        const ParsedRule parsed(rule, vocabulary);
        for (const Proposition& conclusion : parsed.conclusions) {
          std::optional<Norm>& own = accumulations_[conclusion.variable - vocabulary.inputs];
          if (own && own != given)
            refuse_text(rule.line,
                        in_quotes(vocabulary.variables[conclusion.variable]) + " is given two kinds of ACCU");
          own = given;
        }
      }
    }
    for (std::size_t output = 0; output < outputs_.size(); ++output)
      model_.outputs[output].aggregation =
          accumulations_[output].value_or(is_weighted(output) ? Norm::sum : Norm::maximum);
  }

  Tokens tokens_;
  std::set<std::string> keys_seen_;
  FuzzyModel model_;
  std::vector<std::string> inputs_, outputs_;
  std::vector<std::optional<Norm>> accumulations_, block_accumulations_;
};

}  // namespace

FuzzyModel read_fcl(const TextLines& lines) { return FclReader(lines).read(); }

}  // namespace incerta::inline rules
