// fuzzylite's language: sections of "key: value" lines.

#include <set>

#include "host/rules/fuzzy/formats.hpp"

namespace incerta::inline rules {
namespace {

class FllReader {
 public:
  FuzzyModel read(const TextLines& lines) {
    for (const std::string_view line : lines) {
      ++line_;
      const std::string_view text = stripped(line.substr(0, line.find('#')));
      if (text.empty()) continue;
      const std::size_t colon = text.find(':');
      if (colon == std::string_view::npos)
        refuse_text(line_, in_quotes(text) + " has no colon; a remark starts with #");
      read_line(stripped(text.substr(0, colon)), stripped(text.substr(colon + 1)));
    }
    end_section();
    return std::move(model_);
  }

 private:
  enum class Section { engine, input, output, rules };

  FuzzyVariable& variable() {
    return section_ == Section::input ? model_.inputs.back() : model_.outputs.back().variable;
  }

  void read_line(std::string_view word, std::string_view value) {
    std::vector<std::string> keys{"Engine", "InputVariable", "OutputVariable", "RuleBlock", "description"};
    if (section_ == Section::rules)
      keys.insert(keys.end(), {"enabled", "conjunction", "disjunction", "implication", "activation", "rule"});
    if (section_ == Section::input || section_ == Section::output)
      keys.insert(keys.end(), {"enabled", "range", "lock-range", "term"});
    if (section_ == Section::output)
      keys.insert(keys.end(), {"aggregation", "accumulation", "defuzzifier", "default", "lock-previous", "lock-valid"});
    const Index place = require_name(word, keys, line_, "a key of this section");
    if (place <= static_cast<Index>(Section::rules))
      return start_section(static_cast<Section>(place), std::string(value));
    const std::string& key = keys[place];
    if (key == "description" || !enabled_) return;
    if (key != "term" && key != "rule" && !keys_seen_.insert(key).second)
      refuse_text(line_, in_quotes(key) + " is repeated");
    if (key == "rule") return model_.blocks.back().rules.push_back({std::string(value), line_});
    Tokens tokens(value, line_, "");
    if (section_ == Section::rules) {
      read_block_setting(key, tokens);
    } else {
      read_variable_setting(key, tokens);
    }
    if (!tokens.ended()) tokens.refuse_here("the end of the line");
  }

  void start_section(Section section, std::string name) {
    end_section();
    if (name.size() > 2 && name.starts_with('"') && name.ends_with('"')) name = name.substr(1, name.size() - 2);
    section_ = section;
    keys_seen_.clear();
    enabled_ = true;
    has_defuzzifier_ = false;
    has_aggregation_ = false;
    if (section == Section::input)
      model_.inputs.push_back({.name = std::move(name), .line = line_});
    else if (section == Section::output)
      model_.outputs.push_back({.variable = {.name = std::move(name), .line = line_}, .aggregation = Norm::sum});
    else if (section == Section::rules)
      model_.blocks.push_back({.rules = {}, .hedges_degree = true});
  }

  void end_section() {
    if (section_ == Section::rules && !enabled_) model_.blocks.pop_back();
    if (section_ != Section::output) return;
    if (!has_defuzzifier_ || (!has_aggregation_ && model_.outputs.back().defuzzifier < Defuzzifier::weighted_average))
      refuse_text(variable().line,
                  in_quotes(variable().name) + " needs " + (has_defuzzifier_ ? "an aggregation" : "a defuzzifier"));
  }

  static bool truth(Tokens& tokens) {
    if (!tokens.at({"true", "false"})) tokens.refuse_here("true or false");
    return lowered(tokens.take().text) == "true";
  }
  static bool is_unset(Tokens& tokens) { return tokens.ended() || tokens.accept("none"); }

  void read_block_setting(const std::string& key, Tokens& tokens) {
    RuleBlock& block = model_.blocks.back();
    if (key == "enabled") enabled_ = truth(tokens);
    if (key == "enabled" || is_unset(tokens)) return;
    if (key == "conjunction") block.conjunction = norm_named(tokens.take(), NormKind::t_norm);
    if (key == "disjunction") block.disjunction = norm_named(tokens.take(), NormKind::s_norm);
    if (key != "activation" && key != "implication") return;
    // Before version 6, the implication was called the activation.
    if (key == "activation" && !tokens.at({"minimum", "algebraicproduct"})) {
      if (!tokens.accept("general"))
        refuse_text(line_, "the activation " + in_quotes(tokens.peek().text) + " is not supported; General is");
    } else {
      block.implication = norm_named(tokens.take(), NormKind::t_norm);
    }
  }

  void read_variable_setting(const std::string& key, Tokens& tokens) {
    if (key == "enabled") {
      if (!truth(tokens))
        refuse_text(line_, "a variable that is not enabled is not supported; remove it and its rules");
    } else if (key == "range") {
      variable().range = {tokens.number("the least value"), tokens.number("the greatest value")};
    } else if (key == "lock-range") {
      variable().clamped = truth(tokens);
    } else if (key == "term") {
      const std::string name = tokens.name("the term's name").text;
      const Token curve = tokens.name("the term's shape");
      const bool is_formula = lowered(curve.text) == "function";
      Term& term = variable().terms.emplace_back(
          term_named(name, curve, is_formula ? std::vector<double>() : take_numbers(tokens)));
      while (is_formula && !tokens.ended()) term.formula += tokens.take().text + ' ';
    } else {
      read_output_setting(key, tokens, model_.outputs.back());
    }
  }

  void read_output_setting(const std::string& key, Tokens& tokens, FuzzyOutput& output) {
    if (key == "default") {
      output.fallback = tokens.number("a number or nan");
    } else if (key.starts_with("lock")) {
      output.holds_last = truth(tokens);
    } else if (key != "defuzzifier") {
      has_aggregation_ = !is_unset(tokens);
      if (has_aggregation_) output.aggregation = norm_named(tokens.take(), NormKind::s_norm);
    } else if (!is_unset(tokens)) {
      has_defuzzifier_ = true;
      output.defuzzifier = defuzzifier_named(tokens.take());
      // Integrals need no resolution, and a term shows whether it is Sugeno's or Tsukamoto's.
      if (number_in(tokens.peek().text) || tokens.at({"automatic", "takagisugeno", "tsukamoto"})) tokens.take();
    }
  }

  FuzzyModel model_;
  std::set<std::string> keys_seen_;
  Index line_ = 0;
  Section section_ = Section::engine;
  bool enabled_ = true;
  bool has_defuzzifier_ = false;
  bool has_aggregation_ = false;
};

}  // namespace

FuzzyModel read_fll(const TextLines& lines) { return FllReader().read(lines); }

}  // namespace incerta::inline rules
