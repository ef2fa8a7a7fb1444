#pragma once

// Markov chains whose states have names. docs/markov.md has the formats. Every call blocks.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "incerta/backend_choice.hpp"
#include "incerta/chain.hpp"
#include "incerta/io/node_ids.hpp"

namespace incerta::io {

/// A `Chain`, for any call that takes one, with its states' names. Unnamed states count from 1.
struct LabelledChain : Chain {
  NodeIds ids;
};

struct ChainFileOptions {
  /// Whether the file has a line of "from to probability" for each entry. A header may also say so.
  bool lines = false;
  /// Reads the states in a file of such entries as text, even if the first ones are numbers.
  bool text_ids = false;
  /// `chain.states` is ignored, since the file gives it.
  ChainOptions chain{};
};

/// Reads .npy, Matrix Market, a square table with or without names, or lines of entries.
LabelledChain read_chain(Context& ctx, const std::string& path, const ChainFileOptions& options = {},
                         const ReadOptions& reading = {});

/// A chain's file, read but not yet on a device, so that its size can choose the back end.
class ChainFile {
 public:
  explicit ChainFile(const std::string& path, const ChainFileOptions& options = {}, const ReadOptions& reading = {});
  ChainFile(ChainFile&& other) noexcept;
  ~ChainFile();

  [[nodiscard]] const NodeIds& ids() const;
  [[nodiscard]] Job job() const;
  /// Builds the chain and frees the matrix, after which another call throws. Building on a GPU keeps the matrix, in
  /// case the GPU's memory proves too small.
  LabelledChain build(Context& ctx);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// The states in a list with commas between them. `argument` names the list in a refusal.
std::vector<std::int32_t> find_states(const NodeIds& ids, const std::string& list,
                                      const std::string& argument = "states");

struct SequenceOptions {
  /// For a table with a row per observation: the heading of the states, and that of the sequence that each is in.
  /// Otherwise each line is a sequence, unless no line has more than one state: then they are one sequence.
  std::string column{};
  std::string by{};
  /// The order of rows in a table of observations. By default its dates say, and without dates the oldest is first.
  std::optional<RowOrder> order{};
  LetterCase letter_case = LetterCase::unstated;
  bool absorb_dead_ends = false;
};

struct EstimatedChain : LabelledChain {
  /// How many sequences and steps the file held.
  Index sequences = 0;
  Index steps = 0;
};

/// `Chain::estimate` from a file of observed sequences.
EstimatedChain estimate_chain(Context& ctx, const std::string& path, const SequenceOptions& options = {},
                              const ReadOptions& reading = {});

/// The distributions [starts, states] after `steps`, from each set of weights scaled to sum to 1.
/// Throws if `progress` asks to stop.
std::vector<double> advance_from(Context& ctx, const Chain& chain, const std::vector<NodeWeights>& starts, Index steps,
                                 const Progress<>& progress = {});

struct PathOptions {
  Index steps = 10;
  /// How many paths to draw from each start.
  Index paths = 1;
  /// How many paths to skip, so that a call can go on from an earlier one.
  Index first_path = 0;
  std::uint64_t seed = 0;
  /// The call throws if this asks to stop.
  Progress<> progress{};
};

/// Draws paths from each of `starts` in turn. `sink` gets the number of a batch's first path, and its states
/// [paths, steps + 1] on the host.
void simulate_from(Context& ctx, const Chain& chain, const std::vector<std::int32_t>& starts,
                   const std::function<void(Index first_path, const View<const std::int32_t, 2>&)>& sink,
                   const PathOptions& options = {});

}  // namespace incerta::io
