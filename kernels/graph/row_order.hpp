#pragma once

#include <algorithm>
#include <numeric>

#include "kernels/core/parallel.hpp"
#include "kernels/graph/graph.hpp"

namespace incerta::inline graph {

/// Sorts the nodes by band, window, falling in-degree and id. The long rows, which are few, go by degree alone.
template <class InDegree, class Dangles>
void order_nodes(Cpu cpu, Index nodes, const InDegree& in_degree, const Dangles& dangles, NodeId* node_of_row) {
  constexpr Index long_length = chunk_edges + 1;
  const Index windows = ceil_div(nodes, window_nodes);
  const auto for_each_node = [&](Index window, const auto& visit) {
    const Range range = piece_of(nodes, window_nodes, window);
    for (Index node = range.first; node < range.end(); ++node) {
      const Index length = std::min(in_degree(node), long_length);
      visit(node, length, length < long_length && dangles(node));
    }
  };
  Scratch::Frame frame(cpu.scratch);
  const Index groups = (band_count + 1) * windows;
  auto* first_row = frame.take<Index>(groups);
  parallel_for(cpu, windows, [&](Index window, int /*worker*/) {
    Index sizes[band_count + 1] = {};
    for_each_node(window, [&](Index /*node*/, Index length, bool is_last) { ++sizes[band_of(length, is_last) + 1]; });
    for (Index band = 0; band <= band_count; ++band) first_row[band * windows + window] = sizes[band];
  });
  std::exclusive_scan(first_row, first_row + groups, first_row, Index{0});
  const Index long_rows = first_row[windows];

  parallel_for(cpu, windows, [&](Index window, int /*worker*/) {
    Index next_row[2][long_length + 1] = {};
    for_each_node(window, [&](Index /*node*/, Index length, bool is_last) { ++next_row[is_last][length]; });
    for (const bool is_last : {false, true}) {
      for (Index length = long_length; length >= 0; --length) {
        Index& row = first_row[(band_of(length, is_last) + 1) * windows + window];
        const Index rows = next_row[is_last][length];
        next_row[is_last][length] = row;
        row += rows;
      }
    }
    for_each_node(window, [&](Index node, Index length, bool is_last) {
      node_of_row[next_row[is_last][length]++] = static_cast<NodeId>(node);
    });
  });
  std::stable_sort(node_of_row, node_of_row + long_rows,
                   [&](NodeId a, NodeId b) { return in_degree(a) > in_degree(b); });
}

}  // namespace incerta::inline graph
