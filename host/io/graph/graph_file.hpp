#pragma once

// A built graph and its ids, stored so that they are used in place through a memory map. docs/formats.md has the
// format.

#include <span>
#include <string>
#include <vector>

#include "incerta/graph.hpp"
#include "incerta/io/node_ids.hpp"
#include "incerta/output_file.hpp"

namespace incerta::io {

struct StoredGraph {
  /// The arrays are on the host, and kept alive by the owner of `ids`.
  GraphArrays arrays;
  NodeIds ids;
  bool undirected = false;
};

bool is_graph_file(const std::string& path);
/// Refuses a file that is damaged, or of a later version.
StoredGraph open_graph_file(const std::string& path, int threads);
void write_graph_file(const StoredGraph& graph, OutputFile& file);

inline constexpr int section_count = 8;
/// The members of `GraphArrays` are the sections before these.
inline constexpr int id_numbers_section = 6;
inline constexpr int id_text_section = 7;

struct GraphFileHeader {
  char magic[8];
  std::uint32_t version;
  std::uint32_t flags;
  Index bytes[section_count];
  std::uint64_t checksum;
};
static_assert(sizeof(GraphFileHeader) == 88);

/// Writes a graph's file from its sections, which come in their order, each in any number of pieces.
class GraphFileWriter {
 public:
  GraphFileWriter(OutputFile& file, bool undirected);

  void append(int section, std::span<const std::byte> piece);
  void finish();

 private:
  void move_to(int section);
  void hash_rest();

  OutputFile& file_;
  GraphFileHeader header_{};
  int section_ = -1;
  Index position_ = sizeof header_;
  /// The header's is first, and is filled in last.
  std::vector<std::uint64_t> hashes_{0};
  /// The end of the section so far, which is less than a piece.
  std::string unhashed_;
};

}  // namespace incerta::io
