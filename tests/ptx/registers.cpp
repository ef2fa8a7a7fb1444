#include <array>
#include <optional>
#include <utility>

#include "tests/ptx/passes.hpp"

namespace ptx {
namespace {

struct Lifetime {
  const BasicBlock* block = nullptr;
  /// Written before it is read, and used in that block alone.
  bool is_temporary = false;
  int uses_left = 0;
  std::optional<std::uint32_t> place;
};

// Calls `visit(operand, is_written)` for each register, inputs first.
template <class Visit>
void for_each_register(Instruction& instruction, const Visit& visit) {
  if (instruction.is_guarded && !instruction.guard.is_constant) visit(instruction.guard, false);
  for (int at = instruction.operand_count - 1; at >= 0; --at) {
    Operand& operand = instruction.operands[at];
    if (!operand.is_constant) visit(operand, at < instruction.output_count && !instruction.is_guarded);
  }
}

std::vector<Lifetime> find_lifetimes(std::vector<BasicBlock>& blocks, std::size_t register_count) {
  std::vector<Lifetime> lifetimes(register_count);
  for (BasicBlock& block : blocks) {
    for (Instruction& instruction : block) {
      for_each_register(instruction, [&](Operand operand, bool is_written) {
        Lifetime& lifetime = lifetimes[operand.index];
        lifetime.is_temporary =
            lifetime.block == nullptr ? is_written : lifetime.is_temporary && lifetime.block == &block;
        lifetime.block = &block;
        ++lifetime.uses_left;
      });
    }
  }
  return lifetimes;
}

// Lanes that are in different basic blocks may hold one place at once. They do not collide, because a place keeps its
// width, and so each lane its own bytes.
class RegisterFile {
 public:
  std::uint32_t take(Width width, bool is_temporary) {
    std::vector<std::uint32_t>& spare = spare_[static_cast<int>(width)];
    if (is_temporary && !spare.empty()) {
      const std::uint32_t place = spare.back();
      spare.pop_back();
      return place;
    }
    if (width != Width::predicate) return append(width == Width::wide ? 2 : 1);
    if (next_predicate_ % row_bytes == 0) next_predicate_ = append(1);
    return std::exchange(next_predicate_, next_predicate_ + sizeof(Mask));
  }

  void give_back(Operand placed) { spare_[static_cast<int>(placed.width)].push_back(placed.index); }
  [[nodiscard]] std::size_t bytes() const { return end_; }

 private:
  static constexpr std::uint32_t row_bytes = sizeof(Lanes<std::uint32_t>);
  std::uint32_t append(int rows) { return std::exchange(end_, end_ + rows * row_bytes); }

  std::array<std::vector<std::uint32_t>, 3> spare_;
  std::uint32_t next_predicate_ = 0;
  std::uint32_t end_ = 0;
};

}  // namespace

std::size_t place_registers(std::vector<BasicBlock>& blocks, std::vector<SpecialRegister>& special,
                            std::size_t register_count) {
  std::vector<Lifetime> lifetimes = find_lifetimes(blocks, register_count);
  RegisterFile file;
  const auto place = [&](Operand& operand) -> Lifetime& {
    Lifetime& lifetime = lifetimes[operand.index];
    if (!lifetime.place) lifetime.place = file.take(operand.width, lifetime.is_temporary);
    operand.index = *lifetime.place;
    return lifetime;
  };
  for (SpecialRegister& filled : special) place(filled.operand);

  std::vector<Operand> ended;
  for (BasicBlock& block : blocks) {
    for (Instruction& instruction : block) {
      for_each_register(instruction, [&](Operand& operand, bool /*is_written*/) {
        Lifetime& lifetime = place(operand);
        if (--lifetime.uses_left == 0 && lifetime.is_temporary) ended.push_back(operand);
      });
      for (const Operand operand : ended) file.give_back(operand);
      ended.clear();
    }
  }
  return file.bytes();
}

}  // namespace ptx
