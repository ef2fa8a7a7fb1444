#pragma once

// What the commands that take a chain share.

#include "host/cli/framework/ids.hpp"
#include "host/cli/framework/run.hpp"
#include "incerta/io/chain.hpp"
#include "incerta/pagerank.hpp"

namespace incerta::cli {

/// The most states or rows that a summary for people lists.
inline constexpr Index states_shown = 20;

inline Flag absorb_flag(bool& absorbs) {
  return {"--absorb-dead-ends", &absorbs, "Make a state with no way out absorbing"};
}

struct ChainFlags {
  std::string path;
  io::ChainFileOptions options;

  std::vector<Flag> table() {
    return {
        {"CHAIN", InputPath{&path}, "A transition matrix: CSV, Matrix Market or .npy; - is standard input"},
        {"--normalize", &options.chain.normalize, "Take counts, and divide each row by its sum"},
        absorb_flag(options.chain.absorb_dead_ends),
        {"--lines", &options.lines, "The file has a line of \"from to probability\" for each entry"},
        {"--text-ids", &options.text_ids, "Read the states in such lines as text, even if the first ones are numbers"}};
  }

  [[nodiscard]] io::ChainFile read(Run& run) const { return io::ChainFile(path, options, run.reading()); }
};

/// The states to show of a distribution, likeliest first.
inline std::vector<std::int32_t> likeliest(std::span<const double> distribution) {
  Context cpu = Context::cpu({.threads = 1});
  std::vector<std::int32_t> states(std::min<Index>(states_shown, std::ssize(distribution)));
  top_k(cpu, view(distribution), view(states));
  return states;
}

inline Index row_of_entry(const SparseRows& matrix, Index entry) {
  return std::ranges::upper_bound(matrix.offsets, entry) - matrix.offsets.begin() - 1;
}

}  // namespace incerta::cli
