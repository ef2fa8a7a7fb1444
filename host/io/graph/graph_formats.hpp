#pragma once

// Graph formats that are not read. Each would pass for an edge list of some other graph, so each is refused by name.

#include "host/io/text/layout.hpp"

namespace incerta::io {

/// Refuses GML, GraphML, GEXF, Pajek, DOT, DIMACS and JSON.
void refuse_graph_languages(std::string_view head, const std::string& name);

/// Refuses adjacency matrices, and adjacency lists whose rows have one width.
void refuse_adjacency(const TextLayout& layout, const std::string& name, bool is_weighted);

}  // namespace incerta::io
