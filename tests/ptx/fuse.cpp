#include <algorithm>

#include "tests/ptx/instructions.hpp"
#include "tests/ptx/passes.hpp"

namespace ptx {
namespace {

using Fusible = Instruction::Fusible;

bool writes(const Instruction& instruction, Operand operand) {
  const auto outputs = std::span(instruction.operands).first(instruction.output_count);
  return !operand.is_constant && std::ranges::any_of(outputs, [&](Operand to) { return to.index == operand.index; });
}

// The product that `operand` holds at the end of `before`, if its factors are still in their registers.
Instruction* product_in(std::span<Instruction> before, Operand operand) {
  const auto source =
      std::find_if(before.rbegin(), before.rend(), [&](const Instruction& other) { return writes(other, operand); });
  if (source == before.rend() || source->fusible != Fusible::product || source->is_guarded) return nullptr;
  const bool loses_a_factor = std::any_of(before.rbegin(), source + 1, [&](const Instruction& other) {
    return writes(other, source->operands[1]) || writes(other, source->operands[2]);
  });
  return loses_a_factor ? nullptr : &*source;
}

std::vector<int> count_reads(std::vector<BasicBlock>& blocks, std::size_t register_count) {
  std::vector<int> reads(register_count);
  for (BasicBlock& block : blocks) {
    for (Instruction& instruction : block) {
      for (const Operand input : instruction.used_operands().subspan(instruction.output_count)) {
        if (!input.is_constant) ++reads[input.index];
      }
    }
  }
  return reads;
}

void fuse_into(Instruction& sum, std::span<Instruction> before, std::vector<int>& reads) {
  for (const int side : {1, 2}) {
    Instruction* const product = product_in(before, sum.operands[side]);
    if (product == nullptr) continue;
    if (--reads[sum.operands[side].index] == 0) product->is_counted = false;
    const bool subtracts = sum.fusible == Fusible::difference;
    sum.run = fused_multiply_add(sum.type, subtracts && side == 2, subtracts && side == 1);
    sum.operands[3] = sum.operands[3 - side];
    sum.operands[1] = product->operands[1];
    sum.operands[2] = product->operands[2];
    sum.operand_count = 4;
    return;
  }
}

}  // namespace

void fuse_multiply_adds(std::vector<BasicBlock>& blocks, std::size_t register_count) {
  std::vector<int> reads = count_reads(blocks, register_count);
  for (BasicBlock& block : blocks) {
    for (std::size_t at = 0; at < block.size(); ++at) {
      const Fusible kind = block[at].fusible;
      if (kind == Fusible::sum || kind == Fusible::difference) fuse_into(block[at], std::span(block).first(at), reads);
    }
  }
}

}  // namespace ptx
