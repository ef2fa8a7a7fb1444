#include "incerta/certainty.hpp"

#include <algorithm>

#include "host/core/arguments.hpp"
#include "host/expressions/program.hpp"
#include "host/rules/certainty/certainty_base.hpp"

namespace incerta {
namespace {

// The product of 1 - c over the contributions c of one sign. A factor is 0 or at least 2^-53, so sixteen cannot
// underflow; more go into a logarithm.
struct ComplementProduct {
  static constexpr int most_factors = 16;

  Value product = 1;
  Value logarithm = 0;
  int factors = 0;

  void add(const Value& contribution) {
    if (factors > 0 && factors % most_factors == 0) {
      logarithm = total_log();
      product = 1;
    }
    product = product * (1 - contribution);
    ++factors;
  }
  [[nodiscard]] Value total_log() const { return logarithm + function_of(LibraryFunction::log, product); }
  [[nodiscard]] double belief() const { return -std::expm1(total_log().number); }
};

// EMYCIN's combination (MB - MD) / (1 - min(MB, MD)) of the measures of belief and disbelief, written as
// (N - P) / max(P, N) for P = 1 - MB and N = 1 - MD.
Value combine_emycin(const ComplementProduct& of_for, const ComplementProduct& of_against) {
  if (of_for.factors <= ComplementProduct::most_factors && of_against.factors <= ComplementProduct::most_factors)
    return (of_against.product - of_for.product) / norm_of(Norm::maximum, of_for.product, of_against.product);
  const Value log_ratio = of_against.total_log() - of_for.total_log();
  const Value size = 1 - function_of(Op::exp, 0 - function_of(Op::abs, log_ratio));
  return where_above(log_ratio, 0, size, 0 - size);
}

class ForwardChainer {
 public:
  ForwardChainer(const CertaintyBase& base, const std::vector<Index>& columns, double threshold)
      : base_(base),
        columns_(columns),
        threshold_(threshold),
        beliefs_(base.names.size()),
        may_contradict_(base.names.size()) {
    why.rules.resize(base.rules.size());
  }

  /// Gives each name's certainty.
  const std::vector<Value>& infer(const std::function<Value(Index column)>& evidence) {
    for (std::size_t name = 0; name < beliefs_.size(); ++name) {
      if (columns_[name] >= 0) beliefs_[name] = evidence(columns_[name]);
    }
    std::vector<ResultTrace> traces(beliefs_.size());
    for (const Index name : base_.schedule) conclude(name, traces[name]);
    for (const Index name : base_.conclusions) why.results.push_back(std::move(traces[name]));
    return beliefs_;
  }

  Explanation why;

 private:
  // The size of a rule's contribution. Adding 0 times a contradiction passes its NaN on.
  Value fire(Index place) {
    const CertaintyRule& rule = base_.rules[place];
    RuleTrace& trace = why.rules[place];
    trace = {.text = rule.text, .line = rule.line, .clauses = {}};
    std::vector<Value> facts;
    for (const Index fact : rule.facts) {
      facts.push_back(beliefs_[fact]);
      trace.clauses.push_back({base_.names[fact], beliefs_[fact].number});
    }
    const Value condition = rule.condition.value(facts, Norm::minimum, Norm::maximum, 0);
    constexpr double rounding_margin = 1e-6;  // A condition that only rounding puts above the threshold does not fire.
    Value size = where_above(condition, threshold_ + rounding_margin, condition * std::fabs(rule.factor), 0);
    for (const Index fact : rule.facts) {
      if (may_contradict_[fact]) {
        size = add_scaled(size, beliefs_[fact], 0);
        may_contradict_[rule.conclusion] = true;
      }
    }
    trace.condition = condition.number;
    trace.strength = size.is(0) ? 0 : std::copysign(size.number, rule.factor);
    return size;
  }

  void conclude(Index name, ResultTrace& trace) {
    // Rounding depends on the order of the factors, so that is fixed by the rules' own text.
    std::vector<Index> order = base_.rules_for[name];
    std::ranges::sort(order, {}, [&](Index place) -> const std::string& { return base_.rules[place].text; });
    ComplementProduct complements[2];
    ResultTrace::Part sides[] = {{.label = "for", .rules = {}, .point = not_a_number},
                                 {.label = "against", .rules = {}, .point = not_a_number}};
    for (const Index place : order) {
      const int side = base_.rules[place].factor < 0 ? 1 : 0;
      complements[side].add(fire(place));
      if (why.rules[place].strength != 0) sides[side].rules.push_back(place);
    }
    for (int side = 0; side < 2; ++side) {
      std::ranges::sort(sides[side].rules);
      if (!sides[side].rules.empty())
        trace.parts.emplace_back(sides[side]).strength = (1 - 2 * side) * complements[side].belief();
    }
    if (const Value prior = beliefs_[name]; columns_[name] >= 0) {
      complements[0].add(norm_of(Norm::maximum, prior, 0));
      complements[1].add(norm_of(Norm::maximum, 0 - prior, 0));
      if (!prior.is(0))
        trace.parts.push_back({.label = "prior", .rules = {}, .strength = prior.number, .point = not_a_number});
    }
    if (complements[0].factors > 0 && complements[1].factors > 0) may_contradict_[name] = true;
    beliefs_[name] = combine_emycin(complements[0], complements[1]);
    trace.name = base_.names[name];
    trace.value = beliefs_[name].number;
    trace.method = trace.parts.empty()       ? "unknown, since no rule fired"
                   : std::isnan(trace.value) ? "a contradiction, or rests on one"
                                             : "the EMYCIN combination of these";
  }

  const CertaintyBase& base_;
  const std::vector<Index>& columns_;
  double threshold_;
  std::vector<Value> beliefs_;
  std::vector<bool> may_contradict_;
};

// Each name's column, or -1.
std::vector<Index> columns_of(const CertaintyBase& base, const std::vector<std::string>& columns) {
  std::multimap<std::string_view, Index> places;
  for (const std::string& column : columns) places.emplace(column, std::ssize(places));
  std::vector<Index> found;
  for (const std::string& name : base.names) {
    if (places.count(name) > 1) refuse_text(0, "more than one column is named " + in_quotes(name));
    found.push_back(places.contains(name) ? places.find(name)->second : -1);
  }
  for (const CertaintyRule& rule : base.rules) {
    for (const Index fact : rule.facts) {
      if (found[fact] >= 0 || !base.rules_for[fact].empty()) continue;
      std::vector<std::string> known = columns;
      for (const Index name : base.conclusions) known.push_back(base.names[name]);
      refuse_text(rule.line, in_quotes(base.names[fact]) + " is neither a column of the evidence nor a conclusion" +
                                 suggestion_for(base.names[fact], known));
    }
  }
  return found;
}

}  // namespace

struct CertaintyRules::Parts {
  Parts(Context& ctx, std::string_view rules, const std::vector<std::string>& names, double least)
      : base(rules),
        width(std::ssize(names)),
        columns(columns_of(base, names)),
        threshold(least),
        program(compile(ctx)) {}

  RegisterProgram compile(Context& ctx) {
    require_between("the threshold", threshold, 0, 1);
    Tape tape;
    ForwardChainer chainer(base, columns, threshold);
    const std::vector<Value>& beliefs = chainer.infer([&](Index column) { return tape.load(column, -1, 1); });
    for (const Index name : base.conclusions) {
      tape.store(std::ssize(conclusions), beliefs[name]);
      conclusions.push_back(base.names[name]);
    }
    return {ctx, tape, width, std::ssize(conclusions), Fault::bad_certainty};
  }

  CertaintyBase base;
  Index width;
  std::vector<Index> columns;
  double threshold;
  std::vector<std::string> conclusions;
  RegisterProgram program;
};

std::vector<std::string> names_in_rules(std::string_view rules) { return CertaintyBase(rules).names; }

CertaintyRules::CertaintyRules(Context& ctx, std::string_view rules, const std::vector<std::string>& columns,
                               double threshold)
    : parts_(std::make_shared<Parts>(ctx, rules, columns, threshold)) {}

const std::vector<std::string>& CertaintyRules::conclusions() const { return parts_->conclusions; }

void CertaintyRules::evaluate(Context& ctx, const Input<2>& evidence, const Output<2>& results) const {
  parts_->program.run(ctx, evidence, results);
}

Explanation CertaintyRules::explain(const std::vector<double>& evidence) const {
  require(std::ssize(evidence) == parts_->width, "the evidence must have a value for each column");
  ForwardChainer chainer(parts_->base, parts_->columns, parts_->threshold);
  chainer.infer([&](Index column) {
    require_between("a certainty", evidence[column], -1.0, 1.0);
    return Value(evidence[column]);
  });
  return std::move(chainer.why);
}

}  // namespace incerta
