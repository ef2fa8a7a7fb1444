#include "host/io/graph/matrix_market.hpp"

#include <fmt/ranges.h>

#include <utility>

#include "host/io/graph/edge_blocks.hpp"
#include "host/io/graph/shared_ids.hpp"

namespace incerta::io {
namespace {

struct Banner {
  bool array = false;
  bool pattern = false;
  bool symmetric = false;
  std::uint64_t size = 0;
  std::uint64_t entries = 0;
  TextPosition end;
};

std::string_view first_line_of(std::string_view head) {
  std::string_view line;
  while (line.empty() && !head.empty()) line = trimmed(take_line(head));
  return line;
}

Banner banner_of(const TextFile& text) {
  const std::string_view line = first_line_of(text.head());
  Rows words(line.substr(std::min(line.size(), line.find_first_not_of("% "))), {}, text.name());
  words.next();
  const auto says_first = [&](std::size_t field, std::initializer_list<std::string_view> known) {
    const auto* found = std::find(known.begin(), known.end(), folded(words.field(field)));
    if (found == known.end()) {
      refuse(text.name(), "its banner says {} where it must say {}", shown(words.field(field)),
             fmt::join(known, " or "));
    }
    return found == known.begin();
  };
  Banner banner;
  says_first(1, {"matrix"});
  banner.array = says_first(2, {"array", "coordinate"});
  banner.pattern = says_first(3, {"pattern", "real", "integer", "unsignedinteger", "double"}) && !banner.array;
  banner.symmetric = says_first(4, {"symmetric", "general"});

  Rows rows(text.head(), {}, text.name());
  if (!rows.next()) refuse(text.name(), "is truncated: it has no size line");
  const auto count_in = [&](std::size_t field) {
    const auto count = parse_number<std::uint64_t>(rows.field(field));
    if (!count || rows.fields().size() != (banner.array ? 2 : 3)) {
      rows.refuse_line("the size line must give the rows, the columns{}", banner.array ? "" : " and the entries");
    }
    return *count;
  };
  const std::uint64_t n = count_in(0);
  banner.size = n;
  if (count_in(1) != n) rows.refuse_line("the matrix is {} by {}, not square", n, count_in(1));
  if (n == 0 || n > INT32_MAX) rows.refuse_line("the matrix has {} rows, but must have from 1 to 2^31 - 1", n);
  banner.entries = !banner.array ? count_in(2) : banner.symmetric ? n * (n + 1) / 2 : n * n;
  banner.end = {text.head().size() - rows.unread().size(), rows.lines_read()};
  return banner;
}

void parse_coordinates(const Banner& banner, bool weighted, Rows& rows, EdgeBlock& block) {
  const auto add = [&](std::uint64_t row, std::uint64_t column, double value) {
    if (row - 1 >= banner.size || column - 1 >= banner.size) return false;
    block.sources.push_back(static_cast<Handle>(row - 1));
    block.targets.push_back(static_cast<Handle>(column - 1));
    if (weighted) block.weights.push_back(value);
    return true;
  };
  const auto index_in = [&](std::size_t field) {
    const auto index = parse_number<std::uint64_t>(rows.field(field));
    if (!index || *index - 1 >= banner.size) {
      rows.refuse_line("the index {} is outside 1 to {}", shown(rows.field(field)), banner.size);
    }
    return *index;
  };
  while (true) {
    take_plain_lines(rows, !banner.pattern, 0, add);
    if (!rows.next()) break;
    if (rows.fields().size() != (banner.pattern ? 2 : 3)) {
      rows.refuse_line("an entry must be a row, a column and {} value", banner.pattern ? "no" : "one");
    }
    const std::uint64_t row = index_in(0);
    const std::uint64_t column = index_in(1);
    add(row, column, weighted ? rows.amount(rows.field(2), "value") : 1);
  }
}

void parse_values(Rows& rows, EdgeBlock& block) {
  while (rows.next()) {
    for (const std::string_view field : rows.fields()) block.weights.push_back(rows.amount(field, "value"));
  }
}

// An array lists whole columns, or if it is symmetric their parts from the diagonal down. Its zeros are not edges.
void place_values(const Banner& banner, bool weighted, EdgeFile& file) {
  const GrowingArray<double> values = std::exchange(file.weights, {});
  const double* value = values.values().data();
  for (Handle column = 0; column < banner.size; ++column) {
    for (Handle row = banner.symmetric ? column : 0; row < banner.size; ++row, ++value) {
      if (*value == 0) continue;
      file.sources.append({&row, 1});
      file.targets.append({&column, 1});
      if (weighted) file.weights.append({value, 1});
    }
  }
}

}  // namespace

bool is_matrix_market(std::string_view head) {
  const std::string_view line = first_line_of(head);
  return line.starts_with('%') && contains(folded(line.substr(0, 16)), "%matrixmarket");
}

EdgeFile read_matrix_market(TextFile& text, const EdgeRequest& options, const SharedReading& reading) {
  if (!(options.source + options.target + options.weight).empty()) {
    refuse(text.name(), "is a Matrix Market file, which has no columns to choose");
  }
  const Banner banner = banner_of(text);
  if (banner.pattern && options.weighted == true) refuse(text.name(), "is a pattern, which has no weights");
  const bool weighted = !banner.pattern && options.weighted != false;
  const auto nodes = static_cast<Index>(banner.size);

  EdgeFile file;
  file.undirected = options.undirected.value_or(banner.symmetric);
  const auto parse = [&](Rows& rows, EdgeBlock& block) {
    if (banner.array) {
      parse_values(rows, block);
    } else {
      parse_coordinates(banner, weighted, rows, block);
    }
  };
  // An array's values have no meaning apart from their order, so one rank reads them all.
  Communicator& ranks = *reading.communicator;
  const bool reads = !banner.array || ranks.rank() == 0;
  const Share own = banner.array ? Share{} : Share{ranks.rank(), ranks.size()};
  const Dialect dialect{.decimal = reading.format.decimal == ',' ? Decimal::comma : Decimal::presumed_point};
  const ExpectedSize expected{.nodes = nodes,
                              .edges = static_cast<double>(banner.entries),
                              .weighted = weighted,
                              .own = own,
                              .is_convertible = !options.of_a_chain && !banner.array};
  SharedReading own_reading = reading;
  if (banner.array) own_reading.spilling = nullptr;
  if (reads) read_blocks(text, dialect, banner.end, expected, own_reading, parse, file);
  notice_unterminated_line(text.name(), text.ended_within_line(), reading);
  const Index held = ranks.sum(banner.array ? file.weights.size() : file.size());
  require_declared_edges(text.name(), "its size line", banner.entries, held);
  if (static_cast<std::uint64_t>(held) > banner.entries) {
    refuse(text.name(), "holds {} entries, but its size line says {}", held, banner.entries);
  }
  if (banner.array && reads) place_values(banner, weighted, file);
  // The format allows only the lower triangle. The upper alone means the same, and so does the whole matrix.
  if (banner.symmetric && !options.undirected) {
    const Listing listing = listing_of(ranks, file);
    if (listing == Listing::other) {
      refuse(text.name(), "is symmetric, but lists both triangles, and they differ; list one{}",
             options.of_a_chain
                 ? ""
                 : mark_settings(". [[undirected=true]] mirrors each entry, and [[undirected=false]] none"));
    }
    file.undirected = listing == Listing::one_triangle;
  }
  file.ids = counting_ids(ranks, 1, nodes);
  return file;
}

}  // namespace incerta::io
