#pragma once

// Evolvable hardware: a bit string configures a fabric of cells until it meets a truth table, with few gates.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/genome.hpp"
#include "incerta/progress.hpp"

namespace incerta {

/// A table of up to 16 inputs and 256 outputs. The first input is the highest bit of a row's number.
class INCERTA_API TruthTable {
 public:
  /// A table whose every entry is a don't-care.
  TruthTable(int inputs, int outputs);

  void require(Index row, int output, bool value);
  /// The value that is required, or nothing for a don't-care.
  [[nodiscard]] std::optional<bool> at(Index row, int output) const;

  [[nodiscard]] int inputs() const { return inputs_; }
  [[nodiscard]] int outputs() const { return outputs_; }
  [[nodiscard]] Index rows() const { return Index{1} << inputs_; }
  /// [words of 64 rows, outputs, 2]: the values, and which of them are required.
  [[nodiscard]] const std::vector<Word>& words() const { return words_; }

 private:
  int inputs_;
  int outputs_;
  std::vector<Word> words_;
};

enum class Fabric {
  /// A cell is any function of two earlier signals, and each output is any signal.
  gates,
  /// A cell is an AND of inputs and their complements, and each output is an OR of cells.
  pla,
};

/// What is loaded into the hardware. docs/formats.md gives the layout of its bits.
struct Configuration {
  Fabric fabric = Fabric::gates;
  /// Up to 1,024. With 0, the number is chosen from the table.
  int cells = 0;
  /// Empty for a start at random.
  std::vector<Word> bits{};
};

/// A cell whose output is this value, whatever its configuration.
struct StuckCell {
  int cell = 0;
  bool value = false;
};

struct Gate {
  /// Signals are the inputs, and then the gates.
  int inputs[2] = {};
  /// Bit 2a + b is its output for the inputs a and b.
  unsigned table = 0;
};

/// What a configuration computes, without wires, idle cells or inverters that a gate can absorb.
struct Circuit {
  std::vector<Gate> gates;
  /// The signal that drives each output.
  std::vector<int> outputs;
};

struct CircuitOptions {
  Configuration start{};
  std::vector<StuckCell> stuck{};
  /// Whether to go on, once the table is met, to look for a smaller circuit.
  bool shrink = true;
  /// The search ends at `seconds`, at `evaluations`, or at a circuit that plainly cannot be smaller. With neither
  /// limit, it takes a million evaluations, or fewer for a large table, and up to ten times that until the table is
  /// met.
  std::optional<double> seconds{};
  std::optional<Index> evaluations{};
  std::uint64_t seed = 0;
  Progress<> progress{};
};

struct CircuitResult {
  /// The smallest circuit that was found, which need not be the smallest there is.
  Circuit circuit;
  Configuration configuration;
  /// The cells that an output depends on.
  std::vector<int> cells_used;
  /// How many required bits are wrong, with the stuck cells as they are: at the start, if one was given, and in the
  /// result. 0 meets the table.
  std::optional<Index> wrong_at_start;
  Index wrong_bits = 0;
  Index evaluations = 0;
  Stop stopped_by = Stop::finished;
};

/// Searches for a small circuit that meets `table`. Blocks. Without `seconds`, one seed gives the same result whatever
/// the thread count.
INCERTA_API CircuitResult evolve_circuit(Context& ctx, const TruthTable& table, const CircuitOptions& options = {});

}  // namespace incerta
