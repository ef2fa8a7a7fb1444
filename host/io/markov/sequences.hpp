#pragma once

#include <string>
#include <vector>

#include "host/io/graph/id_table.hpp"
#include "host/io/table/time_order.hpp"
#include "host/io/text/levels.hpp"

namespace incerta::io {

struct Sequences {
  NodeIds states;
  std::vector<Handle> observed;
  /// [sequences + 1]
  std::vector<Index> offsets;
};

struct SequenceOptions {
  /// For a table with a row per observation: the heading of the states, and that of the sequence that each is in.
  std::string column{};
  std::string by{};
  /// Of such a table. By default its dates say, and without dates the oldest is first.
  std::optional<RowOrder> order{};
  LetterCase letter_case = LetterCase::unstated;
};

/// Without a `column`, each line is a sequence, unless no line has more than one state: then they are one sequence.
Sequences read_sequences(const std::string& path, const SequenceOptions& options, const Reading& reading);

}  // namespace incerta::io
