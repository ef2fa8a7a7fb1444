#pragma once

#include "host/io/graph/edge_file.hpp"

namespace incerta::io {

/// Gives every rank the ids that any has met, and renumbers its edges to match.
void share_ids(Communicator& communicator, EdgeFile& file);

}  // namespace incerta::io
