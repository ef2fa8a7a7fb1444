#include <unordered_map>

#include "host/core/arguments.hpp"
#include "host/expressions/parser.hpp"
#include "host/expressions/program.hpp"
#include "host/expressions/text.hpp"
#include "incerta/formula.hpp"

namespace incerta {

namespace {

Value chosen(const Value& index, const std::vector<double>& values) {
  Value value = not_a_number;
  for (std::size_t i = 0; i < values.size(); ++i)
    value = where_above(function_of(Op::equal, index, static_cast<double>(i)), 0, values[i], value);
  return value;
}

}  // namespace

struct Formulas::Parts {
  std::vector<bool> variables_used;
  Index formulas;
  RegisterProgram program;
};

Formulas::Formulas(Context& ctx, const std::vector<std::string>& variables, const std::vector<std::string>& formulas,
                   const FormulaOptions& options) {
  require_between("tolerance", options.tolerance, 0, 1e100);
  std::unordered_map<std::string_view, Index> columns;
  for (const std::string& name : variables) {
    if (!columns.try_emplace(name, std::ssize(columns)).second)
      throw Error(ErrorCode::invalid_argument, in_quotes(name) + " is named twice", {},
                  {Reason::bad_value, "variables"});
  }

  Tape tape;
  std::vector<bool> used(variables.size());
  Environment environment;
  environment.find = [&](std::string_view name) -> std::optional<Value> {
    const auto column = columns.find(name);
    if (column == columns.end()) return std::nullopt;
    used[column->second] = true;
    const Value given = tape.load_unchecked(column->second);
    const auto choices = options.choices.find(variables[column->second]);
    return choices == options.choices.end() ? given : chosen(given, choices->second);
  };
  environment.describe_unknown = [&](std::string_view name) {
    return " is not a function or a variable" + suggestion_for(name, variables);
  };

  Index results = 0;
  for (const std::string& text : formulas) {
    environment.subject = "the formula " + in_quotes(text);
    tape.store(results++, parse_formula(text, environment));
  }
  Value violation = 0;
  for (const std::string& text : options.constraints) {
    environment.subject = "the constraint " + in_quotes(text);
    violation = violation + parse_violation(text, environment, options.tolerance);
  }
  if (!options.constraints.empty()) tape.store(results++, violation);
  parts_ = std::make_shared<Parts>(
      Parts{std::move(used), std::ssize(formulas),
            RegisterProgram(ctx, tape, std::ssize(variables), results, Fault::bad_table_value)});
}

const std::vector<bool>& Formulas::variables_used() const { return parts_->variables_used; }

void Formulas::evaluate(Context& ctx, const Input<2>& rows, const Output<2>& results) const {
  parts_->program.run(ctx, rows, results);
}

void Formulas::operator()(Context& ctx, const Batch<double>& batch) const {
  require(batch.genomes.shape[1] == std::ssize(parts_->variables_used), "there must be a gene for each variable");
  require(batch.objectives.shape[1] == parts_->formulas, "there must be a formula for each of the options' goals");
  parts_->program.enqueue(ctx, {batch.genomes, {}}, {batch.objectives, as_column(Output<1>(batch.violation))}, {});
}

}  // namespace incerta
