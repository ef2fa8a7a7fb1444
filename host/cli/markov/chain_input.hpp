#pragma once

// What the commands that take a chain share.

#include <functional>
#include <string>
#include <vector>

#include "host/cli/framework/run.hpp"
#include "host/io/markov/chain_file.hpp"
#include "incerta/chain.hpp"

namespace incerta::cli {

/// The most states or rows that a summary for people lists.
inline constexpr Index states_shown = 20;

struct ChainFlags {
  std::string path;
  bool as_lines = false;
  bool text_ids = false;
  ChainOptions options;

  std::vector<Flag> table();
};

Flag absorb_flag(ChainOptions& options);

/// Runs `build`, and rewords its refusal of a row with the file's name, the state's, and the flag that would help.
Chain with_state_names(const std::string& file, const io::NodeIds& states, const std::function<Chain()>& build);

/// The states to show of a distribution, likeliest first.
std::vector<std::int32_t> likeliest(const std::vector<double>& distribution);
Index row_of_entry(const SparseRows& matrix, Index entry);

class ChainInput {
 public:
  ChainInput(Run& run, const ChainFlags& flags);

  [[nodiscard]] const io::NodeIds& states() const { return file_.states; }
  /// The states in a list with commas, given to `flag`.
  [[nodiscard]] std::vector<std::int32_t> states_in(const std::string& list, std::string_view flag) const;
  /// Calls `use` with the chain, under `auto` on a GPU if it is large; and again on the CPU if that lacked memory.
  void use_where_it_fits(const std::function<void(const Chain&)>& use);

 private:
  Chain build();

  Run& run_;
  ChainOptions options_;
  io::ChainFile file_;
};

}  // namespace incerta::cli
