#include "host/rules/certainty/certainty_base.hpp"

#include <algorithm>

namespace incerta::inline rules {

CertaintyBase::CertaintyBase(std::string_view text) {
  Index line = 0;
  for (const std::string_view own : lines_of(text)) {
    ++line;
    std::size_t end = 0;
    for (bool is_quoted = false; end < own.size() && (is_quoted || own[end] != '#'); ++end)
      is_quoted = is_quoted != (own[end] == '"');
    if (const std::string_view rule = stripped(own.substr(0, end)); !rule.empty()) read_rule(rule, line);
  }
  if (rules.empty()) refuse_text(0, "there are no rules");
  sort_topologically();
}

Index CertaintyBase::read_name(Tokens& tokens) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; };
  if (tokens.at({"if", "then", "and", "or", "not", "cf"}) ||
      !(tokens.peek().is_quoted || std::ranges::all_of(tokens.peek().text, is_letter)))
    tokens.refuse_here("a name");
  const auto [entry, is_new] = places_.try_emplace(tokens.name("a name").text, std::ssize(names));
  if (is_new) {
    names.push_back(entry->first);
    rules_for.emplace_back();
  }
  return entry->second;
}

void CertaintyBase::read_rule(std::string_view text, Index line) {
  Tokens tokens(text, line, "():", false);
  if (tokens.at({":"}, 1)) {
    tokens.name("a rule's name");
    tokens.take();
  }
  tokens.expect("if");
  std::vector<Index> facts;
  Condition condition(tokens, [&] { facts.push_back(read_name(tokens)); });
  tokens.expect("then");
  const Index conclusion = read_name(tokens);
  const double factor = tokens.accept("cf") ? tokens.number("a certainty factor") : 1;
  if (!(std::fabs(factor) <= 1)) refuse_text(line, "a certainty factor must be from -1 to 1");
  if (!tokens.ended()) tokens.refuse_here(R"("cf" or the end of the rule)");
  if (rules_for[conclusion].empty()) conclusions.push_back(conclusion);
  rules_for[conclusion].push_back(std::ssize(rules));
  rules.push_back({.text = std::string(text),
                   .line = line,
                   .facts = std::move(facts),
                   .condition = std::move(condition),
                   .conclusion = conclusion,
                   .factor = factor});
}

// Kahn's algorithm. A name that it leaves unsorted waits on a cycle, which following any waiting fact reaches.
void CertaintyBase::sort_topologically() {
  std::vector<Index> waiting(names.size());
  std::vector<std::vector<Index>> dependents(names.size());
  for (const CertaintyRule& rule : rules) {
    for (const Index fact : rule.facts) {
      if (rules_for[fact].empty()) continue;
      ++waiting[rule.conclusion];
      dependents[fact].push_back(rule.conclusion);
    }
  }
  std::ranges::copy_if(conclusions, std::back_inserter(schedule), [&](Index name) { return waiting[name] == 0; });
  for (std::size_t next = 0; next < schedule.size(); ++next) {
    for (const Index dependent : dependents[schedule[next]]) {
      if (--waiting[dependent] == 0) schedule.push_back(dependent);
    }
  }
  if (schedule.size() == conclusions.size()) return;

  std::vector<std::pair<Index, Index>> waits_on(names.size());
  for (const CertaintyRule& rule : rules) {
    for (const Index fact : rule.facts) {
      if (waiting[fact] > 0) waits_on[rule.conclusion] = {fact, rule.line};
    }
  }
  Index start = std::ranges::max_element(waiting) - waiting.begin();
  for (std::size_t step = 0; step < names.size(); ++step) start = waits_on[start].first;
  std::string cycle = in_quotes(names[start]);
  constexpr Index most_shown = 10;
  for (Index name = start, shown = 0; shown == 0 || (name != start && shown < most_shown); ++shown) {
    name = waits_on[name].first;
    cycle += (shown == 0 ? " rests on " : ", which rests on ") + in_quotes(names[name]);
  }
  refuse_text(waits_on[start].second, "the rules form a cycle: " + cycle);
}

}  // namespace incerta::inline rules
