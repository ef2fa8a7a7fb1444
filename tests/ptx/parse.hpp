#pragma once

// The syntax of PTX. Every name here is a view of the module's text.

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace ptx {

enum class Space : std::uint8_t { generic, reg, global, constant, shared, local, param };

struct Variable {
  Space space = Space::generic;
  std::string_view name;
  bool is_predicate = false;
  /// `%r<9>` declares %r0 to %r8.
  bool is_range = false;
  std::size_t element_bytes = 0;
  std::size_t alignment = 0;
  /// 0 for an array without a size, which is dynamic shared memory.
  std::size_t bytes = 0;
  /// The text after the equals sign.
  std::string_view initializer;
};

/// A name or a number, after a `!` or `-` if it is `negated`.
struct Term {
  std::string_view text;
  bool negated = false;

  [[nodiscard]] bool is_number() const { return text[0] >= '0' && text[0] <= '9'; }
  /// Floating-point numbers give their bits.
  [[nodiscard]] std::uint64_t value() const;
};

/// One term; or several, as in `{a, b}`, `(a, b)` and `a|p`; or an address, `[a+offset]`.
struct Argument {
  std::vector<Term> terms;
  bool is_parenthesized = false;
  std::int64_t offset = 0;
};

struct Statement {
  enum class Kind : std::uint8_t { instruction, label, branch_targets, declaration, open_scope, close_scope };
  Kind kind = Kind::instruction;
  /// A label, or an opcode with its modifiers.
  std::string_view name;
  Term guard;
  std::vector<Argument> arguments;
  std::vector<Variable> variables;
  std::string_view text;
};

struct Function {
  /// What it returns comes first.
  std::vector<Variable> parameters;
  std::int64_t max_threads = 1024;
  /// It opens and closes with a scope.
  std::vector<Statement> body;
};

/// One file of PTX. Functions are parsed on request, since a process launches few of them.
struct Module {
  /// 90 for sm_90.
  int architecture = 0;
  std::map<std::string_view, std::string_view> function_texts;
  std::map<std::string_view, Variable> variables;
};

Module parse_module(std::string_view text);
Function parse_function(std::string_view text);
std::vector<Term> parse_initializer(std::string_view text);

}  // namespace ptx
