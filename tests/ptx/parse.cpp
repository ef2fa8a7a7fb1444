#include "tests/ptx/parse.hpp"

#include <charconv>

#include "tests/ptx/lexer.hpp"
#include "tests/ptx/mnemonic.hpp"

namespace ptx {
namespace {

Space space_declared_by(std::string_view directive) {
  if (directive == ".reg") return Space::reg;
  return directive.starts_with('.') ? space_named(directive.substr(1)) : Space::generic;
}

Term parse_term(Lexer& lexer) {
  const bool negated = lexer.accept("!") || lexer.accept("-");
  if (lexer.peek().empty()) fail("cannot parse PTX: it ends within a statement");
  return {lexer.take(), negated};
}

std::uint64_t parse_number(Lexer& lexer) { return parse_term(lexer).value(); }

// The directives before a variable's name, from its state space on.
Variable parse_variable_type(Lexer& lexer) {
  Variable variable;
  variable.space = space_declared_by(lexer.take());
  bool describes_pointee = false;
  while (lexer.peek().starts_with('.')) {
    const std::string_view directive = lexer.take().substr(1);
    if (directive == "ptr") {
      describes_pointee = true;
    } else if (directive == "align") {
      const std::uint64_t alignment = parse_number(lexer);
      if (!describes_pointee) variable.alignment = alignment;
    } else if (const auto type = type_named(directive)) {
      variable.is_predicate = type->kind == Type::Kind::predicate;
      variable.element_bytes = type->bytes();
    } else if (!describes_pointee) {
      fail("unknown directive .", directive);
    }
  }
  variable.alignment = std::max(variable.alignment, variable.element_bytes);
  return variable;
}

Variable parse_variable_name(Lexer& lexer, Variable variable) {
  variable.name = lexer.take();
  variable.bytes = variable.element_bytes;
  if (lexer.accept("<")) {
    variable.is_range = true;
    lexer.take();
    lexer.expect(">");
  }
  while (lexer.accept("[")) {
    variable.bytes *= lexer.peek() == "]" ? 0 : parse_number(lexer);
    lexer.expect("]");
  }
  return variable;
}

Variable parse_variable(Lexer& lexer) { return parse_variable_name(lexer, parse_variable_type(lexer)); }

void parse_parameters(Lexer& lexer, std::vector<Variable>& parameters) {
  if (!lexer.accept("(")) return;
  while (!lexer.accept(")")) {
    parameters.push_back(parse_variable(lexer));
    lexer.accept(",");
  }
}

// Returns the function's name.
std::string_view parse_signature(Lexer& lexer, std::vector<Variable>& parameters) {
  lexer.take();
  parse_parameters(lexer, parameters);
  const std::string_view name = lexer.take();
  parse_parameters(lexer, parameters);
  return name;
}

Argument parse_argument(Lexer& lexer) {
  Argument argument;
  argument.is_parenthesized = lexer.accept("(");
  if (argument.is_parenthesized || lexer.accept("{")) {
    while (!lexer.accept(argument.is_parenthesized ? ")" : "}")) {
      argument.terms.push_back(parse_term(lexer));
      lexer.accept(",");
    }
  } else if (lexer.accept("[")) {
    argument.terms.push_back(parse_term(lexer));
    if (lexer.accept("+")) argument.offset = static_cast<std::int64_t>(parse_number(lexer));
    lexer.expect("]");
  } else {
    argument.terms.push_back(parse_term(lexer));
    if (lexer.accept("|")) argument.terms.push_back(parse_term(lexer));
  }
  return argument;
}

Statement parse_statement(Lexer& lexer) {
  using Kind = Statement::Kind;
  Statement statement;
  const char* const start = lexer.peek().data();
  if (lexer.peek() == "{" || lexer.peek() == "}") {
    statement.kind = lexer.take() == "{" ? Kind::open_scope : Kind::close_scope;
    return statement;
  }
  if (space_declared_by(lexer.peek()) != Space::generic) {
    statement.kind = Kind::declaration;
    const Variable type = parse_variable_type(lexer);
    do {
      statement.variables.push_back(parse_variable_name(lexer, type));
    } while (lexer.accept(","));
    lexer.expect(";");
    return statement;
  }
  if (lexer.accept("@")) statement.guard = parse_term(lexer);
  statement.name = parse_term(lexer).text;
  if (lexer.accept(":")) {
    statement.kind = lexer.accept(".branchtargets") ? Kind::branch_targets : Kind::label;
    if (statement.kind == Kind::label) return statement;
  }
  while (lexer.peek() != ";") {
    statement.arguments.push_back(parse_argument(lexer));
    lexer.accept(",");
  }
  statement.text = {start, lexer.take().data()};
  return statement;
}

// Line numbers, from -lineinfo. They end with the line, and not with a semicolon.
void skip_source_location(Lexer& lexer) {
  const char* const start = lexer.take().data();
  while (std::find(start, lexer.peek().data(), '\n') == lexer.peek().data() && !lexer.peek().empty()) lexer.take();
}

}  // namespace

std::uint64_t Term::value() const {
  const bool is_hexadecimal = text.size() > 2 && std::string_view("xXfFdD").find(text[1]) != std::string_view::npos;
  std::string_view digits = text.substr(is_hexadecimal ? 2 : 0);
  if (digits.ends_with('U')) digits.remove_suffix(1);
  std::uint64_t bits = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), bits, is_hexadecimal ? 16 : 10);
  if (error != std::errc() || end != digits.end()) fail("cannot parse the number ", text);
  return negated ? -bits : bits;
}

Module parse_module(std::string_view text) {
  Module module;
  Lexer lexer(text);
  while (!lexer.peek().empty()) {
    const std::string_view directive = lexer.peek();
    if (directive == ".entry" || directive == ".func") {
      std::vector<Variable> parameters;
      const std::string_view name = parse_signature(lexer, parameters);
      const std::string_view whole = lexer.skip_statement(directive.data());
      if (whole.ends_with('}')) module.function_texts[name] = whole;
    } else if (space_declared_by(directive) != Space::generic) {
      Variable variable = parse_variable(lexer);
      if (lexer.accept("=")) variable.initializer = lexer.skip_statement(lexer.peek().data());
      module.variables[variable.name] = variable;
    } else if (lexer.take() == ".target") {
      const std::string_view target = lexer.take();
      std::from_chars(target.begin() + std::string_view("sm_").size(), target.end(), module.architecture);
    }
  }
  return module;
}

Function parse_function(std::string_view text) {
  Function function;
  Lexer lexer(text);
  parse_signature(lexer, function.parameters);
  while (lexer.peek() != "{") {
    if (lexer.take() != ".maxntid") continue;
    function.max_threads = 1;
    do {
      function.max_threads *= static_cast<std::int64_t>(parse_number(lexer));
    } while (lexer.accept(","));
  }
  while (!lexer.peek().empty()) {
    if (lexer.peek() == ".loc") {
      skip_source_location(lexer);
    } else if (lexer.peek() == ".pragma" || lexer.peek() == ";") {
      lexer.skip_statement(lexer.peek().data());
    } else {
      function.body.push_back(parse_statement(lexer));
    }
  }
  return function;
}

std::vector<Term> parse_initializer(std::string_view text) {
  if (text.empty()) return {};
  Lexer lexer(text);
  return parse_argument(lexer).terms;
}

}  // namespace ptx
