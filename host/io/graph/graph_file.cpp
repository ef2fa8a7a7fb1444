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
static_assert(GraphArrays::layout == 2, "raise the version, and migrate the files of earlier ones");

// The versions differ only in the layout of their arrays, which those tell by themselves.
constexpr std::uint32_t graph_version = 2;
constexpr std::string_view magic = "\x89INCG\r\n\n";
constexpr Index section_alignment = 64;
constexpr std::uint32_t undirected_flag = 1;

constexpr std::size_t piece_bytes = std::size_t{1} << 22;
using Sections = std::array<std::string_view, section_count>;

template <class T>
std::string_view bytes_of(const T* values, Index count) {
  return {reinterpret_cast<const char*>(values), static_cast<std::size_t>(count) * sizeof(T)};
}

template <class T>
View<const T> view_of(std::string_view bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), {static_cast<Index>(bytes.size() / sizeof(T))}};
}

std::uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string_view checked_part_of(const GraphFileHeader& header) {
  return bytes_of(&header, 1).substr(0, offsetof(GraphFileHeader, checksum));
}

// The hash of the hashes of the header, up to its checksum, and of each section's pieces, so that threads can share it.
std::uint64_t checksum_of(const GraphFileHeader& header, const Sections& sections, int threads) {
  std::vector<std::string_view> pieces{checked_part_of(header)};
  for (const std::string_view section : sections) {
    for (std::size_t at = 0; at < section.size(); at += piece_bytes) pieces.push_back(section.substr(at, piece_bytes));
  }
  std::vector<std::uint64_t> hashes(pieces.size());
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (std::size_t i = 0; i < pieces.size(); ++i) hashes[i] = hash_of(pieces[i]);
  return hash_of(bytes_of(hashes.data(), std::ssize(hashes)));
}

Sections sections_of(const std::string& path, const GraphFileHeader& header, std::string_view file) {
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
  GraphFileHeader header{};
  if (std::fread(&header, sizeof header, 1, opened.get()) != 1) refuse(path, "is truncated within its header");
  if (header.version < 1 || header.version > graph_version) {
    refuse(path, "is of version {}, but this incerta reads versions 1 to {}: it is newer, or damaged", header.version,
           graph_version);
  }
  void* pages = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(opened.get()), 0);
  if (pages == MAP_FAILED) refuse_with_errno(path);
  const std::shared_ptr<void> mapping(pages, Unmap{size});

  enum { offsets, sources, probabilities, shares, node_of_row, segment_ends };
  const Sections sections = sections_of(path, header, {static_cast<const char*>(pages), size});
  if (checksum_of(header, sections, threads) != header.checksum) refuse(path, "is damaged: its checksum is wrong");
  const auto numbers = view_of<std::uint64_t>(sections[id_numbers_section]);
  StoredGraph graph{.arrays = {.offsets = view_of<Index>(sections[offsets]),
                               .sources = view_of<std::int32_t>(sections[sources]),
                               .probabilities = view_of<double>(sections[probabilities]),
                               .shares = view_of<double>(sections[shares]),
                               .node_of_row = view_of<std::int32_t>(sections[node_of_row]),
                               .segment_ends = view_of<std::int32_t>(sections[segment_ends])},
                    .ids = {.numbers = {numbers.data, static_cast<std::size_t>(numbers.size())},
                            .text = sections[id_text_section],
                            .owner = mapping},
                    .undirected = (header.flags & undirected_flag) != 0};
  const NodeIds& ids = graph.ids;
  if (ids.size() == 0 || ids.size() != graph.arrays.shares.size() || !std::ranges::is_sorted(ids.numbers) ||
      (ids.are_text() && ids.numbers.back() != ids.text.size())) {
    refuse(path, "is damaged: its ids do not fit its nodes");
  }
  return graph;
}

GraphFileWriter::GraphFileWriter(OutputFile& file, bool undirected) : file_(file) {
  magic.copy(header_.magic, magic.size());
  header_.version = graph_version;
  header_.flags = undirected ? undirected_flag : 0;
  file.write(bytes_of(&header_, 1));
}

void GraphFileWriter::hash_rest() {
  if (!unhashed_.empty()) hashes_.push_back(hash_of(unhashed_));
  unhashed_.clear();
}

void GraphFileWriter::move_to(int section) {
  if (section_ == section) return;
  hash_rest();
  section_ = section;
  file_.write(std::string(round_up(position_, section_alignment) - position_, '\0'));
  position_ = round_up(position_, section_alignment);
}

void GraphFileWriter::append(int section, std::span<const std::byte> piece) {
  std::string_view bytes = bytes_of(piece.data(), std::ssize(piece));
  move_to(section);
  file_.write(bytes);
  position_ += std::ssize(bytes);
  header_.bytes[section] += std::ssize(bytes);
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, piece_bytes - unhashed_.size());
    bytes.remove_prefix(part.size());
    unhashed_ += part;
    if (unhashed_.size() == piece_bytes) hash_rest();
  }
}

void GraphFileWriter::finish() {
  move_to(section_count - 1);
  hash_rest();
  hashes_[0] = hash_of(checked_part_of(header_));
  header_.checksum = hash_of(bytes_of(hashes_.data(), std::ssize(hashes_)));
  file_.rewrite_start(bytes_of(&header_, 1));
}

void write_graph_file(const StoredGraph& graph, OutputFile& file) {
  const auto whole = [](const auto& array) { return std::as_bytes(std::span(array.data, array.size())); };
  const GraphArrays& arrays = graph.arrays;
  GraphFileWriter writer(file, graph.undirected);
  int section = 0;
  for (const auto bytes : {whole(arrays.offsets), whole(arrays.sources), whole(arrays.probabilities),
                           whole(arrays.shares), whole(arrays.node_of_row), whole(arrays.segment_ends),
                           std::as_bytes(graph.ids.numbers), std::as_bytes(std::span(graph.ids.text))}) {
    writer.append(section, bytes);
    ++section;
  }
  writer.finish();
}

}  // namespace incerta::io
