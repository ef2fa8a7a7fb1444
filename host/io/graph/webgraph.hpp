#pragma once

// WebGraph's BV format (Boldi and Vigna, 2004): NAME.graph, which is a stream of bits, beside NAME.properties.

#include "host/io/graph/edge_file.hpp"

namespace incerta::io {

/// The ids are 0 to the number of nodes less 1.
EdgeFile read_webgraph(const std::string& basename, const EdgeRequest& options, const SharedReading& reading);

/// Refuses a binary NAME.graph that has no properties.
void refuse_lone_webgraph(const std::string& path);

}  // namespace incerta::io
