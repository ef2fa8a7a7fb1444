// The tensor cores: mma.sync on f16, bf16, tf32 and f64, and ldmatrix. Lane 4g + t holds parts of row g of A, of column
// g of B, and of row g of C and D.

#include <cmath>

#include "tests/ptx/instructions.hpp"
#include "tests/ptx/locate.hpp"
#include "tests/ptx/real_formats.hpp"
#include "tests/ptx/rounding.hpp"

namespace ptx {
namespace {

void require_whole_warp(Mask active) {
  if (active != all_lanes) fail("some lanes never reach a warp operation that needs all 32");
}

// Calls `take(g, k, value)` for each element of a register that holds the `block`th four registers' worth of k.
template <class Take>
void for_each_element(const Warp& warp, Operand fragment, Type type, int block, const Take& take) {
  const int per_register = type.bits == 16 ? 2 : 1;
  const Lanes<std::uint64_t> bits = warp.read_bits(fragment);
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int part = 0; part < per_register; ++part) {
      take(lane / 4, per_register * (4 * block + lane % 4) + part, value_of(bits[lane] >> 16 * part, type));
    }
  }
}

// mma {d...}, {a...}, {b...}, {c...} for an M x K by K x 8 product. Float sums are truncated, as tensor cores do.
template <int M, int K>
void multiply_accumulate(Warp& warp, const Instruction& instruction, Mask active) {
  require_whole_warp(active);
  constexpr int halves = M / 8;
  const Type type = instruction.source_type;
  const int blocks = K / (type.bits == 16 ? 8 : 4);
  const Operand* a_registers = &instruction.operands[instruction.output_count];
  const Operand* b_registers = a_registers + halves * blocks;
  const Operand* c_registers = b_registers + blocks;

  std::array<std::array<double, K>, M> a{};
  std::array<std::array<double, K>, 8> b{};
  for (int block = 0; block < blocks; ++block) {
    for (int half = 0; half < halves; ++half) {
      for_each_element(warp, a_registers[block * halves + half], type, block,
                       [&](int g, int k, double value) { a[8 * half + g][k] = value; });
    }
    for_each_element(warp, b_registers[block], type, block, [&](int g, int k, double value) { b[g][k] = value; });
  }

  const RoundingMode mode(type.is_double() ? FE_TONEAREST : FE_TOWARDZERO);
  std::array<Lanes<std::uint64_t>, 2 * halves> d{};
  for (int i = 0; i < 2 * halves; ++i) {
    const Lanes<std::uint64_t> c = warp.read_bits(c_registers[i]);
    for (int lane = 0; lane < warp_size; ++lane) {
      const auto& row = a[8 * (i / 2) + lane / 4];
      const auto& column = b[2 * (lane % 4) + i % 2];
      double sum = value_of(c[lane], instruction.type);
      for (int k = 0; k < K; ++k) sum = std::fma(row[k], column[k], sum);
      d[i][lane] = bits_of(sum, instruction.type);
    }
  }
  for (int i = 0; i < 2 * halves; ++i) warp.write_bits(instruction.operands[i], active, d[i]);
}

// ldmatrix {d...}, [address]. Lane 8m + r addresses row r of the mth 8 x 8 matrix of 16-bit elements.
template <bool Transposes>
void load_matrices(Warp& warp, const Instruction& instruction, Mask active) {
  require_whole_warp(active);
  constexpr unsigned row_bytes = 16;
  const Mask addressing = all_lanes >> (warp_size - 8 * instruction.output_count);
  Lanes<std::byte*> rows;
  locate<AccessKind::read>(warp, instruction, instruction.last_operand(), row_bytes, addressing, rows);
  for (int matrix = 0; matrix < instruction.output_count; ++matrix) {
    const auto element = [&](int row, int column) {
      if (Transposes) std::swap(row, column);
      return std::uint32_t{reinterpret_cast<const std::uint16_t*>(rows[8 * matrix + row])[column]};
    };
    Lanes<std::uint32_t> pairs;
    for (int lane = 0; lane < warp_size; ++lane) {
      pairs[lane] = element(lane / 4, 2 * (lane % 4)) | element(lane / 4, 2 * (lane % 4) + 1) << 16;
    }
    warp.write(instruction.operands[matrix], active, pairs);
  }
}

Handler decode_product(Mnemonic& mnemonic, Instruction& instruction) {
  const bool sums_are_wide = instruction.type.kind == Type::Kind::floating && instruction.type.bits >= 32;
  const bool types_agree = mnemonic.type(2) == instruction.source_type && mnemonic.type(3) == instruction.type;
  if (!sums_are_wide || !types_agree || !mnemonic.take("row") || !mnemonic.take("col")) return nullptr;
  instruction.is_fp64 = instruction.type.is_double();
  if (instruction.is_fp64) return mnemonic.take("m8n8k4") ? multiply_accumulate<8, 4> : nullptr;
  if (mnemonic.take("m16n8k4")) return multiply_accumulate<16, 4>;
  if (mnemonic.take("m16n8k8")) return multiply_accumulate<16, 8>;
  return mnemonic.take("m16n8k16") ? multiply_accumulate<16, 16> : nullptr;
}

}  // namespace

Handler decode_matrix(Mnemonic& mnemonic, Instruction& instruction) {
  if (!mnemonic.is("mma") && !mnemonic.is("ldmatrix")) return nullptr;
  if (!mnemonic.take("sync") || !mnemonic.take("aligned")) return nullptr;
  if (mnemonic.is("mma")) return decode_product(mnemonic, instruction);
  instruction.space = mnemonic.take_space();
  mnemonic.take_one_of({"x1", "x2", "x4"});
  if (!mnemonic.take("m8n8")) return nullptr;
  return mnemonic.take("trans") ? load_matrices<true> : load_matrices<false>;
}

}  // namespace ptx
