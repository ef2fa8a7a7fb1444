#pragma once

// What the readers of edge lists and of Matrix Market share: parsing blocks on all threads, within the memory there is.

#include <algorithm>
#include <bit>
#include <cstring>

#include "host/io/graph/edge_file.hpp"
#include "host/io/text/text_file.hpp"

namespace incerta::io {

/// The edges of one block of text.
struct EdgeBlock {
  std::vector<Handle> sources;
  std::vector<Handle> targets;
  std::vector<double> weights;
  /// Room for a parser's ids before they have handles.
  std::vector<std::uint64_t> numbers[2];
  std::vector<std::string_view> words[2];
};

/// One of several shares of a file's rows.
struct Share {
  int index = 0;
  int count = 1;
};

/// What is known of a graph's size before it is read.
struct ExpectedSize {
  Index nodes = 0;
  double edges = 0;
  bool weighted = false;
  /// For reporting progress: the fractions of all the graph's bytes that are before this file, and in it.
  double fraction_before = 0;
  double fraction = 1;
  /// The part of the file that this rank reads.
  Share own{};
  /// Null unless the ids are learnt while reading.
  const IdTable* ids = nullptr;
  /// False for a chain.
  bool is_convertible = true;
};

/// Keeps a file's edges within memory.
class EdgeBudget {
 public:
  EdgeBudget(const ExpectedSize& expected, const SharedReading& reading, EdgeFile& file);

  /// If `certain` edges could not be built in memory, spills the file's; or refuses, and names the need of `likely`
  /// ones.
  void require(std::string_view name, double certain, double likely) const;

 private:
  [[nodiscard]] double edge_list_bytes(double edges) const;
  [[nodiscard]] double id_bytes() const;
  [[nodiscard]] double bytes_needed(double edges) const;

  ExpectedSize expected_;
  const SpillOptions* spilling_;
  EdgeFile& file_;
  double available_;
};

/// Appends to `file` what `parse` finds in each block. Spills or refuses as soon as the graph will not fit.
void read_blocks(TextFile& text, Dialect dialect, TextPosition start, const ExpectedSize& expected,
                 const SharedReading& reading, const std::function<void(Rows&, EdgeBlock&)>& parse, EdgeFile& file);

/// Gives a notice if any rank found that the file ended within a line.
void notice_unterminated_line(std::string_view name, bool is_unterminated, const SharedReading& reading);

enum class Listing { one_triangle, each_edge_both_ways, other };
/// How a file lists the edges of a graph that it calls undirected.
Listing listing_of(Communicator& ranks, const EdgeFile& file);

/// Refuses a file that holds fewer edges than it declares. `declared_by` names the declaration in the message.
void require_declared_edges(std::string_view name, std::string_view declared_by, std::uint64_t declared, Index held);

namespace plain {

static_assert(std::endian::native == std::endian::little);

/// Takes an id of up to 19 digits, of which the first eight are parsed at once (SWAR). Twenty bytes must be readable.
inline bool take_id(const char*& at, std::uint64_t& id) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, at, sizeof bytes);
  bytes ^= '0' * each_byte;
  const int digits = std::countr_zero((bytes | (bytes + 0x76 * each_byte)) & 0x80 * each_byte) / 8;
  if (digits == 0 || (digits > 1 && *at == '0')) return false;
  id = bytes << (64 - 8 * digits);
  id = (id * 10 + (id >> 8)) & 0x00FF00FF00FF00FF;
  id = (id * 100 + (id >> 16)) & 0x0000FFFF0000FFFF;
  id = (id * 10000 + (id >> 32)) & 0xFFFFFFFF;
  const char* const limit = at + 19;
  for (at += digits; digits == 8 && at < limit && is_digit(*at); ++at) id = id * 10 + static_cast<unsigned>(*at - '0');
  return true;
}

}  // namespace plain

/// Takes lines of the commonest form off the front of `rows`: two ids, perhaps a weight, and `extra_fields` further
/// fields, one separator apart. `add(source, target, weight)` may return false to leave a line, as any other form is
/// left, to the general parser.
template <class Add>
void take_plain_lines(Rows& rows, bool weighted, std::size_t extra_fields, const Add& add) {
  constexpr std::size_t read_ahead = 64;
  const std::string_view text = rows.unread();
  if (text.size() <= read_ahead) return;
  const char separator = rows.dialect().separator;
  const auto is_separator = [separator](char c) { return separates(c, separator); };
  const auto ends_field = [=](char c) { return is_separator(c) || is_line_break(c) || c == '"' || c == '#'; };
  const bool has_points = rows.dialect().decimal == Decimal::point || rows.dialect().decimal == Decimal::presumed_point;
  const char* const end = text.data() + text.size();
  const char* line = text.data();
  Index lines = 0;
  for (; line < end - read_ahead; ++lines) {
    const char* at = line;
    std::uint64_t source = 0;
    std::uint64_t target = 0;
    double weight = 1;
    if (!plain::take_id(at, source) || !is_separator(*at)) break;
    ++at;
    if (!plain::take_id(at, target)) break;
    if (weighted) {
      if (!is_separator(*at)) break;
      ++at;
      const auto [after, failure] = std::from_chars(at, end, weight);
      if (failure != std::errc() || !(weight >= 0 && weight <= largest_amount)) break;
      if (!has_points && std::find(at, after, '.') != after) break;
      at = after;
    }
    std::size_t skipped = 0;
    for (; skipped < extra_fields && is_separator(*at) && !ends_field(at[1]); ++skipped)
      at = std::find_if(at + 1, end, ends_field);
    if (skipped < extra_fields || end - at < 2 || !is_line_break(*at) || !add(source, target, weight)) break;
    line = at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
  }
  rows.skip(static_cast<std::size_t>(line - text.data()), lines);
}

}  // namespace incerta::io
