#include <unordered_map>

#include "host/core/arguments.hpp"
#include "host/expressions/parser.hpp"
#include "host/expressions/program.hpp"
#include "host/expressions/text.hpp"
#include "incerta/formula.hpp"

namespace incerta {

struct Formulas::Parts {
  std::vector<bool> variables_used;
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
    return tape.load_unchecked(column->second);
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
      Parts{std::move(used), RegisterProgram(ctx, tape, std::ssize(variables), results, Fault::bad_table_value)});
}

const std::vector<bool>& Formulas::variables_used() const { return parts_->variables_used; }

void Formulas::evaluate(Context& ctx, const Input<2>& rows, const Output<2>& results) const {
  parts_->program.run(ctx, rows, results);
}

}  // namespace incerta
