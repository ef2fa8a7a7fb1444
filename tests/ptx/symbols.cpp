#include "tests/ptx/symbols.hpp"

#include "tests/ptx/special_registers.hpp"

namespace ptx {
namespace {

std::size_t round_up(std::size_t bytes, std::size_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

Width width_of(const Variable& variable) {
  if (variable.is_predicate) return Width::predicate;
  return variable.element_bytes == 8 ? Width::wide : Width::narrow;
}

}  // namespace

Symbol Symbols::constant(Space space, std::uint64_t value) {
  const auto [entry, is_new] =
      constant_offsets_.try_emplace(value, kernel_.constants.size() * sizeof(Kernel::Constant));
  if (is_new) {
    Kernel::Constant& lanes = kernel_.constants.emplace_back();
    lanes.narrow.fill(static_cast<std::uint32_t>(value));
    lanes.wide.fill(value);
  }
  return {space, {.index = entry->second}};
}

Symbol Symbols::new_register(Width width) {
  return {Space::reg, {.index = register_count_++, .width = width, .is_constant = false}};
}

Address Symbols::address_of_global(const Variable& variable) {
  Address& address = module_.addresses[variable.name];
  if (address != 0) return address;
  address = memory_.allocate(variable.bytes);
  std::byte* const data = memory_.for_writing(address, variable.bytes);
  std::size_t offset = 0;
  for (const Term term : parse_initializer(variable.initializer)) {
    const std::uint64_t bits = term.value();
    std::memcpy(data + offset, &bits, variable.element_bytes);
    offset += variable.element_bytes;
  }
  return address;
}

Symbol Symbols::new_variable(const Variable& variable) {
  if (variable.space == Space::reg) return new_register(width_of(variable));
  if (variable.space == Space::global || variable.space == Space::constant) {
    return constant(Space::global, address_of_global(variable));
  }
  if (variable.space == Space::shared) {
    const bool is_dynamic = variable.bytes == 0;
    if (!is_dynamic) kernel_.shared_variables.push_back({variable.bytes, variable.name.ends_with("temp_storage")});
    return constant(Space::shared, (is_dynamic ? 1 : kernel_.shared_variables.size()) << shared_offset_bits);
  }
  // The arguments of a call live in local memory too.
  const std::size_t offset = round_up(kernel_.local_bytes, variable.alignment);
  kernel_.local_bytes = offset + variable.bytes;
  return constant(Space::local, offset);
}

void Symbols::declare(const Variable& variable) {
  if (variable.is_range) {
    scopes_.back().register_ranges[variable.name] = width_of(variable);
  } else {
    bind(variable.name, new_variable(variable));
  }
}

void Symbols::declare_kernel_parameter(const Variable& variable) {
  const std::size_t offset = round_up(kernel_.parameter_bytes(), variable.alignment);
  kernel_.parameters.push_back({offset, variable.bytes});
  bind(variable.name, constant(Space::param, offset));
}

Symbol Symbols::find_outside_functions(std::string_view name) {
  if (const auto variable = module_.syntax.variables.find(name); variable != module_.syntax.variables.end()) {
    return new_variable(variable->second);
  }
  if (name == "WARP_SZ") return constant(Space::generic, warp_size);
  if (name == "_") return new_register(Width::wide);
  const SpecialValue value = find_special_register(name);
  if (value == nullptr) fail("unknown name ", name);
  const Symbol special = new_register(Width::narrow);
  kernel_.special_registers.push_back({value, special.operand});
  return special;
}

Symbol Symbols::find(Term term) {
  if (term.is_number()) return constant(Space::generic, term.value());
  const std::string_view name = term.text;
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const auto found = [&] {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto symbol = scope->symbols.find(name); symbol != scope->symbols.end()) return symbol->second;
      if (const auto range = scope->register_ranges.find(stem); range != scope->register_ranges.end()) {
        return scope->symbols[name] = new_register(range->second);
      }
    }
    return scopes_.front().symbols[name] = find_outside_functions(name);
  };
  Symbol symbol = found();
  symbol.operand.negated = term.negated;
  return symbol;
}

const std::vector<int>& Symbols::find_labels(std::string_view name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto labels = scope->labels.find(name); labels != scope->labels.end()) return labels->second;
  }
  fail("unknown label ", name);
}

}  // namespace ptx
