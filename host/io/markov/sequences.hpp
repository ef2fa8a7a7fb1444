#pragma once

#include <string>
#include <vector>

#include "host/io/graph/id_table.hpp"
#include "host/io/table/time_order.hpp"
#include "host/io/text/levels.hpp"
#include "incerta/io/chain.hpp"

namespace incerta::io {

struct Sequences {
  NodeIds states;
  std::vector<Handle> observed;
  /// [sequences + 1]: where each sequence starts in `observed`.
  std::vector<Index> offsets;
};

Sequences read_sequences(const std::string& path, const SequenceOptions& options, const ReadOptions& reading);

}  // namespace incerta::io
