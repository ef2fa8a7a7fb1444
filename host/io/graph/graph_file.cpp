#include "host/io/graph/graph_file.hpp"

#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "host/io/file/growing_array.hpp"
#include "host/io/file/refuse.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::io {
namespace {

static_assert(std::endian::native == std::endian::little);
static_assert(GraphArrays::layout == 1, "raise the version, and migrate the files of earlier ones");

constexpr std::uint32_t graph_version = 1;
constexpr std::string_view magic = "\x89INCG\r\n\n";
constexpr Index section_alignment = 64;
constexpr std::uint32_t undirected_flag = 1;

constexpr int section_count = 8;
using Sections = std::array<std::string_view, section_count>;

struct FileHeader {
  char magic[8];
  std::uint32_t version;
  std::uint32_t flags;
  Index bytes[section_count];
  std::uint64_t checksum;
};
static_assert(sizeof(FileHeader) == 88);

template <class T>
std::string_view bytes_of(const T* values, Index count) {
  return {reinterpret_cast<const char*>(values), static_cast<std::size_t>(count) * sizeof(T)};
}

template <class T>
View<const T> view_of(std::string_view bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), {static_cast<Index>(bytes.size() / sizeof(T))}};
}

// The hash of the hashes of the header, up to its checksum, and of each section's pieces, so that threads can share it.
std::uint64_t checksum_of(const FileHeader& header, const Sections& sections, int threads) {
  constexpr std::size_t piece_bytes = std::size_t{1} << 22;
  std::vector<std::string_view> pieces{bytes_of(&header, 1).substr(0, offsetof(FileHeader, checksum))};
  for (const std::string_view section : sections) {
    for (std::size_t at = 0; at < section.size(); at += piece_bytes) pieces.push_back(section.substr(at, piece_bytes));
  }
  std::vector<std::uint64_t> hashes(pieces.size());
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (std::size_t i = 0; i < pieces.size(); ++i) hashes[i] = XXH3_64bits(pieces[i].data(), pieces[i].size());
  return XXH3_64bits(hashes.data(), hashes.size() * sizeof hashes[0]);
}

Sections sections_of(const std::string& path, const FileHeader& header, std::string_view file) {
  Sections sections;
  Index at = sizeof header;
  for (int section = 0; section < section_count; ++section) {
    const Index start = round_up(at, section_alignment);
    if (header.bytes[section] < 0 || header.bytes[section] > std::ssize(file) - start) {
      refuse(path, "is truncated or damaged: its header promises more than its {} bytes", file.size());
    }
    if (file.substr(at, start - at).find_first_not_of('\0') != std::string_view::npos) {
      refuse(path, "is damaged near byte {}", at);
    }
    sections[section] = file.substr(start, header.bytes[section]);
    at = start + header.bytes[section];
  }
  if (at != std::ssize(file)) refuse(path, "is damaged: it has {} bytes after its graph", std::ssize(file) - at);
  return sections;
}

}  // namespace

bool is_graph_file(const std::string& path) {
  if (type_of_path(path) != std::filesystem::file_type::regular) return false;
  const File file(std::fopen(path.c_str(), "rb"));
  char start[magic.size()];
  return file && std::string_view(start, std::fread(start, 1, sizeof start, file.get())) == magic;
}

StoredGraph open_graph_file(const std::string& path, int threads) {
  const File opened(std::fopen(path.c_str(), "rb"));
  struct stat status {};
  if (!opened || fstat(fileno(opened.get()), &status) != 0) refuse_with_errno(path);
  const auto size = static_cast<std::size_t>(status.st_size);
  FileHeader header{};
  if (std::fread(&header, sizeof header, 1, opened.get()) != 1) refuse(path, "is truncated within its header");
  if (header.version != graph_version) {
    refuse(path, "is of version {}, but this incerta reads version {}: it is newer, or damaged", header.version,
           graph_version);
  }
  void* pages = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(opened.get()), 0);
  if (pages == MAP_FAILED) refuse_with_errno(path);
  const std::shared_ptr<void> mapping(pages, Unmap{size});

  enum { offsets, sources, probabilities, shares, node_of_row, segment_ends, id_numbers, id_text };
  const Sections sections = sections_of(path, header, {static_cast<const char*>(pages), size});
  if (checksum_of(header, sections, threads) != header.checksum) refuse(path, "is damaged: its checksum is wrong");
  const auto numbers = view_of<std::uint64_t>(sections[id_numbers]);
  StoredGraph graph{.arrays = {.offsets = view_of<Index>(sections[offsets]),
                               .sources = view_of<std::int32_t>(sections[sources]),
                               .probabilities = view_of<double>(sections[probabilities]),
                               .shares = view_of<double>(sections[shares]),
                               .node_of_row = view_of<std::int32_t>(sections[node_of_row]),
                               .segment_ends = view_of<std::int32_t>(sections[segment_ends])},
                    .ids = {.numbers = {numbers.data, static_cast<std::size_t>(numbers.size())},
                            .text = sections[id_text],
                            .owner = mapping},
                    .undirected = (header.flags & undirected_flag) != 0};
  const NodeIds& ids = graph.ids;
  if (ids.size() == 0 || ids.size() != graph.arrays.shares.size() || !std::ranges::is_sorted(ids.numbers) ||
      (ids.are_text() && ids.numbers.back() != ids.text.size())) {
    refuse(path, "is damaged: its ids do not fit its nodes");
  }
  return graph;
}

void write_graph_file(const StoredGraph& graph, int threads, OutputFile& file) {
  const auto whole = [](const auto& array) { return bytes_of(array.data, array.size()); };
  const GraphArrays& arrays = graph.arrays;
  const Sections sections{whole(arrays.offsets),
                          whole(arrays.sources),
                          whole(arrays.probabilities),
                          whole(arrays.shares),
                          whole(arrays.node_of_row),
                          whole(arrays.segment_ends),
                          bytes_of(graph.ids.numbers.data(), graph.ids.size()),
                          graph.ids.text};
  FileHeader header{.magic = {},
                    .version = graph_version,
                    .flags = graph.undirected ? undirected_flag : 0,
                    .bytes = {},
                    .checksum = 0};
  magic.copy(header.magic, magic.size());
  for (int section = 0; section < section_count; ++section) header.bytes[section] = std::ssize(sections[section]);
  header.checksum = checksum_of(header, sections, threads);

  file.write(bytes_of(&header, 1));
  Index at = sizeof header;
  for (const std::string_view section : sections) {
    file.write(std::string(round_up(at, section_alignment) - at, '\0'));
    file.write(section);
    at = round_up(at, section_alignment) + std::ssize(section);
  }
}

}  // namespace incerta::io
