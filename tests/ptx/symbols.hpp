#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tests/ptx/decode.hpp"

namespace ptx {

/// What a name stands for: a register, or else an address in a state space.
struct Symbol {
  Space space;
  Operand operand;
};

/// The names in sight while a kernel is decoded. It gives the kernel its constants, variables and special registers.
class Symbols {
 public:
  Symbols(Kernel& kernel, LoadedModule& module, GlobalMemory& memory)
      : kernel_(kernel), module_(module), memory_(memory) {}

  void open_scope() { scopes_.emplace_back(); }
  void close_scope() { scopes_.pop_back(); }
  void declare(const Variable& variable);
  void declare_kernel_parameter(const Variable& variable);
  void bind(std::string_view name, Symbol symbol) { scopes_.back().symbols[name] = symbol; }
  void bind_label(std::string_view name, std::vector<int> labels) { scopes_.back().labels[name] = std::move(labels); }

  /// Takes numbers too.
  Symbol find(Term term);
  /// One label, or the several of a `.branchtargets`.
  [[nodiscard]] const std::vector<int>& find_labels(std::string_view name) const;
  [[nodiscard]] std::size_t register_count() const { return register_count_; }

 private:
  struct Scope {
    std::unordered_map<std::string_view, Symbol> symbols;
    std::unordered_map<std::string_view, Width> register_ranges;
    std::unordered_map<std::string_view, std::vector<int>> labels;
  };

  Symbol constant(Space space, std::uint64_t value);
  Symbol new_register(Width width);
  Symbol new_variable(const Variable& variable);
  Address address_of_global(const Variable& variable);
  Symbol find_outside_functions(std::string_view name);

  Kernel& kernel_;
  LoadedModule& module_;
  GlobalMemory& memory_;
  /// The first holds the module's variables and the special registers.
  std::vector<Scope> scopes_{1};
  std::map<std::uint64_t, std::uint32_t> constant_offsets_;
  std::uint32_t register_count_ = 0;
};

}  // namespace ptx
