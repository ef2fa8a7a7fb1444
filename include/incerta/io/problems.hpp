#pragma once

// The files of knapsacks, markets and circuits. Their pages in docs/ have the formats.

#include <optional>
#include <string>
#include <vector>

#include "incerta/circuit.hpp"
#include "incerta/io/reading.hpp"
#include "incerta/knapsack.hpp"
#include "incerta/portfolio.hpp"

namespace incerta::io {

/// What a knapsack's file leaves unsaid.
struct KnapsackFileOptions {
  /// Each capacity, as "15", or for a table's own columns "volume=2.5".
  std::vector<std::string> capacities{};
  std::string value_column{};
  /// Which problem to read, from 1, in a file of several problems.
  std::optional<Index> instance{};
  /// Whether there is any number of each item.
  bool unbounded = false;
};

struct KnapsackFile {
  std::string path;
  /// The problem, in whole units of each column's last decimal place.
  Knapsack knapsack;
  std::vector<std::string> items;
  std::vector<std::string> capacity_names;
  /// The powers of ten by which the file's values and weights were multiplied to make them whole.
  double value_scale = 1;
  std::vector<double> weight_scales;
};

/// Reads a table of named items, or bare numbers in Pisinger's or the OR-Library's layout.
KnapsackFile read_knapsack(const std::string& path, const KnapsackFileOptions& options = {},
                           const ReadOptions& reading = {});

/// Solves a file's knapsack as the core's functions do, in its whole units. A refusal names the item at fault.
KnapsackResult solve_knapsack(Context& ctx, const KnapsackFile& file, const KnapsackOptions& options = {});
FractionalKnapsack solve_fractional(const KnapsackFile& file);

/// What a market's table leaves unsaid.
struct MarketFileOptions {
  /// Whether the table holds prices, or returns with 0.01 for one per cent, or returns with 1 for one per cent.
  bool prices = false;
  bool returns = false;
  bool percent = false;
  /// Drops the dates on which an asset has no value.
  bool drop_gaps = false;
  /// Columns that are not assets.
  std::vector<std::string> ignore{};
  /// The order of the rows. By default, the table's dates say.
  std::optional<RowOrder> order{};
};

struct MarketFile {
  Market market;
  std::vector<std::string> assets;
  /// How many returns the estimates rest on, or 0 if the file gives the estimates.
  Index periods = 0;
};

/// Reads the OR-Library's layout, or a table with a row for each date and a column for each asset.
MarketFile read_market(const std::string& path, const MarketFileOptions& options = {}, const ReadOptions& reading = {});

struct PlaFile {
  TruthTable table;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// Reads a truth table in Berkeley's PLA format, of any type.
PlaFile read_pla(const std::string& path, const ReadOptions& reading = {});

/// The words for the values of `Fabric`, in their order.
inline const std::vector<std::string> fabric_words{"gates", "pla"};

/// Sets the options' `start` and `stuck` from a saved configuration, which must be for a table of this shape.
void read_configuration(const std::string& path, const TruthTable& table, CircuitOptions& options);
/// The text that `read_configuration` reads. docs/formats.md has the layout.
std::string configuration_text(const TruthTable& table, const Configuration& configuration,
                               const std::vector<StuckCell>& stuck = {});

/// A circuit in Verilog's words. Names become distinct identifiers, whatever they hold.
class NetlistText {
 public:
  NetlistText(const PlaFile& file, Circuit circuit);

  /// "g0 = a ^ b" for each gate, and then "y = g0" for each output.
  [[nodiscard]] std::vector<std::string> equations() const;
  [[nodiscard]] std::string verilog(const std::string& module_name) const;

 private:
  [[nodiscard]] std::vector<std::string> escaped_equations() const;

  Circuit circuit_;
  std::vector<std::string> signals_;
  std::vector<std::string> outputs_;
};

}  // namespace incerta::io
