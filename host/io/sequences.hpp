#pragma once

#include <string>
#include <vector>

#include "host/io/id_table.hpp"
#include "host/io/rows.hpp"

namespace incerta::io {

struct Sequences {
  NodeIds states;
  std::vector<Handle> observed;
  /// [sequences + 1]
  std::vector<Index> offsets;
};

struct SequenceOptions {
  Header header = Header::unstated;
  /// For a table with a row per observation: the heading of the states, and that of the sequence that each is in.
  std::string column{};
  std::string by{};
};

/// Without a `column`, each line is a sequence, unless no line has more than one state: then they are one sequence.
Sequences read_sequences(const std::string& path, const SequenceOptions& options);

}  // namespace incerta::io
