#include "host/core/arguments.hpp"
#include "kernels/circuit/fabric.hpp"

namespace incerta {

TruthTable::TruthTable(int inputs, int outputs) : inputs_(inputs), outputs_(outputs) {
  require_between("the number of inputs", inputs, 1, most_circuit_inputs);
  require_between("the number of outputs", outputs, 1, 256);
  words_.resize(2 * ceil_div(rows(), 64) * outputs);
}

void TruthTable::require(Index row, int output, bool value) {
  const bool was_set = at(row, output).value_or(false);
  Word* pair = &words_[2 * (row / 64 * outputs_ + output)];
  pair[0] ^= Word{was_set != value} << row % 64;
  pair[1] |= Word{1} << row % 64;
}

std::optional<bool> TruthTable::at(Index row, int output) const {
  require_between("the row", row, 0, rows() - 1);
  require_between("the output", output, 0, outputs_ - 1);
  const Word* pair = &words_[2 * (row / 64 * outputs_ + output)];
  return (pair[1] >> row % 64 & 1) != 0 ? std::optional((pair[0] >> row % 64 & 1) != 0) : std::nullopt;
}

}  // namespace incerta
