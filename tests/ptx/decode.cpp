#include "tests/ptx/decode.hpp"

#include <algorithm>

#include "tests/ptx/instructions.hpp"
#include "tests/ptx/passes.hpp"
#include "tests/ptx/symbols.hpp"

namespace ptx {
namespace {

// The first argument of every other instruction is what it writes.
bool has_output(const Statement& statement, const Mnemonic& mnemonic) {
  if (mnemonic.is("bar") || mnemonic.is("barrier")) return statement.name.find(".red") != std::string_view::npos;
  return !statement.arguments.empty() && !mnemonic.is("st") && !mnemonic.is("red") && !mnemonic.is("nanosleep");
}

void trap(Warp& warp, const Instruction& /*instruction*/, Mask active) {
  fail("thread ", warp.first_thread + std::countr_zero(active), " trapped, or failed an assertion");
}

Handler decode_operation(Mnemonic& mnemonic, Instruction& instruction) {
  if (mnemonic.is("trap")) return trap;
  for (const auto family : {decode_collective, decode_barrier, decode_matrix, decode_access, decode_conversion,
                            decode_comparison, decode_move, decode_integer, decode_floating}) {
    if (const Handler handler = family(mnemonic, instruction)) return handler;
  }
  return nullptr;
}

// Turns a kernel's statements into basic blocks, with each call replaced by the function's body.
class Decoder {
 public:
  Decoder(Kernel& kernel, LoadedModule& module, GlobalMemory& memory)
      : module_(module.syntax), symbols_(kernel, module, memory) {}

  std::vector<BasicBlock> decode_entry(const Function& entry) {
    for (const Variable& parameter : entry.parameters) symbols_.declare_kernel_parameter(parameter);
    decode_body(entry);
    Instruction exit;
    exit.flow = Flow::exit;
    blocks_.back().push_back(exit);
    for (BasicBlock& block : blocks_) {
      if (block.empty()) continue;
      for (int& target : block.back().targets) target = block_of_label_[target];
    }
    return std::move(blocks_);
  }

  [[nodiscard]] std::size_t register_count() const { return symbols_.register_count(); }

 private:
  static constexpr std::size_t max_call_depth = 16;

  int new_label() {
    block_of_label_.push_back(-1);
    return static_cast<int>(block_of_label_.size()) - 1;
  }

  void place_label(int label) {
    if (!blocks_.back().empty()) blocks_.emplace_back();
    block_of_label_[label] = static_cast<int>(blocks_.size()) - 1;
  }

  // A branch may come before its label, so a scope's labels are declared when it opens.
  void open_scope(std::span<const Statement> rest) {
    symbols_.open_scope();
    std::vector<const Statement*> tables;
    int depth = 0;
    for (const Statement& statement : rest) {
      if (statement.kind == Statement::Kind::open_scope) ++depth;
      if (statement.kind == Statement::Kind::close_scope && --depth == 0) break;
      if (depth > 1) continue;
      if (statement.kind == Statement::Kind::label) symbols_.bind_label(statement.name, {new_label()});
      if (statement.kind == Statement::Kind::branch_targets) tables.push_back(&statement);
    }
    for (const Statement* table : tables) {
      std::vector<int> labels;
      labels.reserve(table->arguments.size());
      for (const Argument& entry : table->arguments) labels.push_back(symbols_.find_labels(entry.terms[0].text)[0]);
      symbols_.bind_label(table->name, std::move(labels));
    }
  }

  void decode_body(const Function& function) {
    return_labels_.push_back(new_label());
    for (std::span<const Statement> rest = function.body; !rest.empty(); rest = rest.subspan(1)) {
      const Statement& statement = rest.front();
      switch (statement.kind) {
        case Statement::Kind::open_scope: open_scope(rest); break;
        case Statement::Kind::close_scope: symbols_.close_scope(); break;
        case Statement::Kind::label: place_label(symbols_.find_labels(statement.name)[0]); break;
        case Statement::Kind::branch_targets: break;
        case Statement::Kind::instruction: decode_instruction(statement); break;
        case Statement::Kind::declaration:
          for (const Variable& variable : statement.variables) symbols_.declare(variable);
          break;
      }
    }
    place_label(return_labels_.back());
    return_labels_.pop_back();
  }

  // call (results), function, (arguments). Returns false for a call that cannot be inlined.
  bool inline_call(const Statement& call, Instruction& instruction) {
    std::string_view name;
    std::vector<Symbol> arguments;
    for (const Argument& argument : call.arguments) {
      if (!argument.is_parenthesized) {
        name = argument.terms[0].text;
        continue;
      }
      for (const Term term : argument.terms) arguments.push_back(symbols_.find(term));
    }
    if (name == "__assertfail") {
      instruction.run = trap;
      blocks_.back().push_back(instruction);
      return true;
    }
    const auto text = module_.function_texts.find(name);
    if (text == module_.function_texts.end() || instruction.is_guarded) return false;
    if (return_labels_.size() > max_call_depth) return false;
    const Function callee = parse_function(text->second);
    symbols_.open_scope();
    for (std::size_t at = 0; at < arguments.size(); ++at) symbols_.bind(callee.parameters[at].name, arguments[at]);
    decode_body(callee);
    symbols_.close_scope();
    return true;
  }

  // Returns false unless it is a branch, a return or an exit.
  bool decode_jump(const Statement& statement, Mnemonic& mnemonic, Instruction& instruction) {
    if (mnemonic.is("exit") || (mnemonic.is("ret") && return_labels_.size() == 1)) {
      instruction.flow = Flow::exit;
    } else if (mnemonic.is("ret") || mnemonic.is("bra")) {
      instruction.flow = Flow::branch;
      instruction.is_counted = instruction.is_guarded;
      instruction.targets = mnemonic.is("ret") ? std::vector{return_labels_.back()}
                                               : symbols_.find_labels(statement.arguments.at(0).terms[0].text);
    } else if (mnemonic.is("brx") && mnemonic.take("idx")) {
      instruction.flow = Flow::indexed_branch;
      instruction.operands[instruction.operand_count++] = symbols_.find(statement.arguments.at(0).terms[0]).operand;
      instruction.targets = symbols_.find_labels(statement.arguments.at(1).terms[0].text);
    } else {
      return false;
    }
    mnemonic.take("uni");
    return true;
  }

  void add_operands(const Statement& statement, const Mnemonic& mnemonic, Instruction& instruction) {
    if (has_output(statement, mnemonic)) instruction.output_count = statement.arguments[0].terms.size();
    for (const Argument& argument : statement.arguments) {
      instruction.offset += argument.offset;
      for (const Term term : argument.terms) {
        if (instruction.operand_count == Instruction::max_operands) fail("unknown instruction: ", statement.text);
        const Symbol symbol = symbols_.find(term);
        if (symbol.space == Space::local) instruction.space = Space::local;
        instruction.operands[instruction.operand_count++] = symbol.operand;
      }
    }
  }

  void decode_instruction(const Statement& statement) {
    Mnemonic mnemonic(statement.name);
    Instruction instruction;
    instruction.text = statement.text;
    instruction.type = mnemonic.type(0);
    instruction.source_type = mnemonic.type(1);
    instruction.is_guarded = !statement.guard.text.empty();
    if (instruction.is_guarded) instruction.guard = symbols_.find(statement.guard).operand;
    if (mnemonic.is("call")) {
      if (!inline_call(statement, instruction)) fail("unknown instruction: ", statement.text);
      return;
    }
    const bool is_jump = decode_jump(statement, mnemonic, instruction);
    if (!is_jump) {
      add_operands(statement, mnemonic, instruction);
      instruction.run = decode_operation(mnemonic, instruction);
    }
    const bool is_known = (is_jump || instruction.run != nullptr) && mnemonic.is_exhausted();
    if (!is_known) fail("unknown instruction: ", statement.text);
    blocks_.back().push_back(std::move(instruction));
    if (is_jump) blocks_.emplace_back();
  }

  const Module& module_;
  Symbols symbols_;
  std::vector<BasicBlock> blocks_{1};
  std::vector<int> block_of_label_;
  /// One for each function that is being decoded, from the kernel inward.
  std::vector<int> return_labels_;
};

}  // namespace

Kernel decode_kernel(LoadedModule& module, std::string_view mangled_name, GlobalMemory& memory) {
  const auto text = module.syntax.function_texts.find(mangled_name);
  if (text == module.syntax.function_texts.end()) fail("the object file has no PTX for this kernel");
  const Function entry = parse_function(text->second);
  Kernel kernel;
  kernel.architecture = module.syntax.architecture;
  kernel.max_threads = entry.max_threads;

  Decoder decoder(kernel, module, memory);
  std::vector<BasicBlock> blocks = decoder.decode_entry(entry);
  for (SharedVariable& variable : kernel.shared_variables)
    variable.may_be_read_unwritten |= mangled_name.starts_with("_ZN3cub");
  fuse_multiply_adds(blocks, decoder.register_count());
  kernel.register_bytes = place_registers(blocks, kernel.special_registers, decoder.register_count());
  kernel.instructions = lay_out(std::move(blocks));
  return kernel;
}

}  // namespace ptx
