#include "host/rules/fuzzy/conclusion.hpp"

#include <algorithm>
#include <numbers>
#include <span>
#include <utility>

#include "host/core/arguments.hpp"

namespace incerta::inline rules {
namespace {

// Gauss and Legendre's nodes and weights on [0, 1], by Newton's method.
std::vector<std::pair<double, double>> gauss_rule(int count) {
  std::vector<std::pair<double, double>> rule;
  for (int i = 0; i < count; ++i) {
    double x = std::cos(std::numbers::pi * (i + 0.75) / (count + 0.5));
    double slope = 0;
    for (int step = 0; step < 6; ++step) {
      double value = 1;
      double lower = 0;
      for (int n = 1; n <= count; ++n) lower = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * lower) / n);
      slope = count * (x * value - lower) / (x * x - 1);
      x -= value / slope;
    }
    rule.emplace_back((1 + x) / 2, 1 / ((1 - x * x) * slope * slope));
  }
  return rule;
}

std::span<const Arc> arcs_along(const Stretch& stretch, const Tracing& tracing) {
  return std::span(tracing.arcs).subspan(stretch.first_arc, stretch.arcs);
}

}  // namespace

Conclusion::Conclusion(const FuzzyOutput& output) : output_(output), by_term_(output.variable.terms.size()) {
  if (output.aggregation < Norm::maximum)
    refuse_text(output.variable.line, R"(an aggregation must be a norm for "or")");
  if (is_weighted()) return;
  for (const Term& term : output.variable.terms) {
    if (!is_shape(term.curve))
      refuse_text(term.line, "the term " + in_quotes(term.name) +
                                 " is a single value or a formula, which needs a weighted defuzzifier or COGS");
    if (term.curve <= Curve::rectangle && term.parameters.front() == term.parameters.back())
      refuse_text(term.line, "the term " + in_quotes(term.name) + " has no area");
  }
}

void Conclusion::add(const Proposition& proposition, const RuleBlock& block, Value degree, Index rule) {
  const bool reshapes = !proposition.modifiers.empty() && !block.hedges_degree;
  if (!reshapes && !proposition.modifiers.empty()) degree = where_above(degree, 0, proposition.modified(degree), 0);
  const bool denies = reshapes && std::ranges::count(proposition.modifiers, Modifier{Hedge::complement}) % 2 == 1;
  if (!denies) by_term_[proposition.term] = joined_by(output_.aggregation, by_term_[proposition.term], degree);

  const auto [entry, is_new] =
      figure_places_.try_emplace({proposition.term, reshapes ? proposition.modifiers : std::vector<Modifier>()},
                                 static_cast<int>(figures_.size()));
  if (is_new)
    figures_.push_back({&output_.variable.terms[proposition.term], reshapes ? &proposition : nullptr}),
        uses_.emplace_back();
  // Rules that share a figure become one wherever that gives the same aggregate.
  const bool merges = output_.defuzzifier == Defuzzifier::centroid_of_singletons ||
                      (!is_weighted() && (output_.aggregation == Norm::maximum ||
                                          (output_.aggregation == Norm::sum && block.implication == Norm::product)));
  for (const int place : std::span(uses_[entry->second]).first(merges ? uses_[entry->second].size() : 0)) {
    Activation& earlier = activations_[place];
    if (earlier.implication != block.implication && !is_weighted()) continue;
    earlier.degree = joined_by(output_.aggregation, earlier.degree, degree);
    if (!degree.is(0)) earlier.rules.push_back(rule);
    return;
  }
  uses_[entry->second].push_back(static_cast<int>(activations_.size()));
  activations_.push_back({entry->second, block.implication, degree, std::vector(degree.is(0) ? 0 : 1, rule)});
}

// A rule that does not fire adds nothing, even where its point is NaN.
Value Conclusion::weighed(const Scope& scope, std::vector<double>& points) const {
  Value sum = 0;
  Value weight = 0;
  for (std::size_t i = 0; i < activations_.size(); ++i) {
    const Value& degree = activations_[i].degree;
    const Term& term = *figures_[activations_[i].figure].term;
    const Value point = point_of(term, degree, scope);
    points[i] = point.number;
    sum = term.curve == Curve::constant ? add_scaled(sum, degree, point.number)
                                        : sum + where_above(degree, 0, degree * point, 0);
    weight = weight + degree;
  }
  return where_above(weight, 0, output_.defuzzifier == Defuzzifier::weighted_sum ? sum : sum / weight, not_a_number);
}

// Scaled figures have no kinks of their own, so a sum of them takes each one's moments, and an algebraic sum is a
// polynomial on each stretch, at nodes that are known ahead. Both are then plain arithmetic, which runs in vectors.
std::optional<Value> Conclusion::centroid_of_scaled(const Tracing& tracing) const {
  const auto is_scaled = [](const Activation& own) { return own.implication == Norm::product; };
  const bool adds = output_.aggregation == Norm::sum;
  if (output_.defuzzifier != Defuzzifier::centroid || !std::ranges::all_of(activations_, is_scaled) ||
      !(adds || output_.aggregation == Norm::algebraic_sum))
    return std::nullopt;
  const auto nodes_for = [&](const Stretch& stretch) {
    int order = 0;
    for (const Arc& arc : arcs_along(stretch, tracing))
      order += static_cast<int>(uses_[arc.degree].size()) * (arc.bulge != 0 ? 2 : arc.first != arc.last ? 1 : 0);
    return adds ? 2 : order == 0 ? 1 : std::min(order / 2 + 2, 32);
  };
  Index operations = 0;
  for (const Stretch& stretch : tracing.stretches) operations += nodes_for(stretch) * std::ssize(activations_);
  if (!adds && operations > 200'000) return std::nullopt;

  const double origin = tracing.stretches[0].start;
  std::vector<double> areas(figures_.size());
  std::vector<double> moments(figures_.size());
  Value area = 0;
  Value moment = 0;
  for (const Stretch& stretch : tracing.stretches) {
    for (const auto& [t, share] : gauss_rule(nodes_for(stretch))) {
      const double width = share * stretch.length;
      const double arm = stretch.start - origin + t * stretch.length;
      Value height = 0;
      for (const Arc& arc : arcs_along(stretch, tracing)) {
        const double level = arc.first == arc.last && arc.bulge == 0 ? arc.first : arc.at(t);
        areas[arc.degree] += level * width, moments[arc.degree] += level * width * arm;
        if (adds) continue;
        Value own = 0;  // The tape keeps this once for each level of a figure.
        for (const int place : uses_[arc.degree])
          own = own.is(0) ? activations_[place].degree * level
                          : evaluate_op({.op = Op::join_scaled, .k = {level}}, {own, activations_[place].degree});
        height = joined_by(Norm::algebraic_sum, height, own);
      }
      area = add_scaled(area, height, width), moment = add_scaled(moment, height, width * arm);
    }
  }
  if (!adds) return origin + moment / area;
  for (const Activation& own : activations_)
    area = add_scaled(area, own.degree, areas[own.figure]),
    moment = add_scaled(moment, own.degree, moments[own.figure]);
  return origin + moment / area;
}

Value Conclusion::swept(const Tracing& tracing) const {
  const Stretch& last = tracing.stretches.back();
  Outlines own{{{output_.defuzzifier, output_.aggregation, 0, static_cast<int>(tracing.stretches.size()),
                 tracing.stretches[0].start, last.start + last.length}},
               {},
               {}};
  for (const Stretch& traced : tracing.stretches) {
    Stretch& stretch = own.stretches.emplace_back(
        Stretch{traced.start, traced.length, static_cast<int>(own.arcs.size()), 0, traced.straight});
    for (const Arc& arc : arcs_along(traced, tracing)) {
      for (const int place : uses_[arc.degree]) {
        own.arcs.push_back({place, activations_[place].implication, arc.first, arc.last, arc.bulge});
        ++stretch.arcs;
        stretch.straight = stretch.straight && activations_[place].implication != Norm::einstein_product;
      }
    }
    require(own.arcs.size() <= 20'000'000, "an output has too many rules and bends to integrate");
  }
  std::vector<Value> degrees(activations_.size());
  std::ranges::transform(activations_, degrees.begin(), &Activation::degree);
  return defuzzified(own, degrees);
}

Value Conclusion::integrated() const {
  const Tracing tracing(figures_, output_.variable.range.value_or(FuzzyVariable::Interval{}));
  std::vector<bool> has_area(figures_.size());
  for (const Arc& arc : tracing.arcs) has_area[arc.degree] = true;
  if (const auto empty = std::find(has_area.begin(), has_area.end(), false); empty != has_area.end()) {
    const Term& term = *figures_[empty - has_area.begin()].term;
    refuse_text(term.line, "the term " + in_quotes(term.name) + " has no area within the range of " +
                               in_quotes(output_.variable.name));
  }
  const std::optional<Value> quick = centroid_of_scaled(tracing);
  return quick ? *quick : swept(tracing);
}

std::string Conclusion::method() const {
  constexpr const char* methods[] = {
      "centroid",         "bisector",     "mean of the maximum", "smallest of the maximum", "largest of the maximum",
      "weighted average", "weighted sum", "weighted average"};
  constexpr const char* aggregates[] = {"maximum", "algebraic sum", "Einstein sum", "bounded sum", "sum"};
  const std::string own = std::string("the ") + methods[static_cast<int>(output_.defuzzifier)] + " of ";
  if (is_weighted()) return own + "these points";
  const bool clips =
      std::ranges::all_of(activations_, [](const Activation& a) { return a.implication == Norm::minimum; });
  return own + "the " + aggregates[static_cast<int>(output_.aggregation) - static_cast<int>(Norm::maximum)] +
         " of these terms, each " + (clips ? "clipped at" : "lowered to") + " its strength";
}

Value Conclusion::crisp(const Scope& scope, ResultTrace& trace) const {
  std::vector<double> points(activations_.size(), not_a_number);
  Value result = activations_.empty() ? not_a_number : is_weighted() ? weighed(scope, points) : integrated();
  const FuzzyVariable& variable = output_.variable;
  if (variable.clamped && variable.range) result = clamp_value(result, variable.range->least, variable.range->greatest);
  Value fired = 0;
  for (std::size_t i = 0; i < activations_.size(); ++i) {
    const Activation& own = activations_[i];
    const Figure& figure = figures_[own.figure];
    if (own.degree.number > 0)
      trace.parts.push_back(
          {figure.hedged != nullptr ? figure.hedged->text.substr(variable.name.size() + 4) : figure.term->name,
           own.rules, own.degree.number, points[i]});
    if (is_weighted()) fired = fired + own.degree;
  }
  if (!output_.holds_last && !std::isnan(output_.fallback))
    result = is_weighted() ? where_above(fired, 0, result, output_.fallback)
                           : where_above(result, -infinity, result, output_.fallback);
  trace.name = variable.name;
  trace.value = result.number;
  trace.method = !trace.parts.empty() ? method()
                 : output_.holds_last ? "no rule fired, so the last value holds"
                                      : "the default, since no rule fired";
  return result;
}

}  // namespace incerta::inline rules
