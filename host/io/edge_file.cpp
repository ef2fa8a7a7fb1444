#include "host/io/edge_file.hpp"

#include <filesystem>
#include <numeric>

#include "host/io/edge_blocks.hpp"
#include "host/io/matrix_market.hpp"
#include "host/io/shared_ids.hpp"

namespace incerta::io {
namespace {

namespace fs = std::filesystem;

std::string_view id_in(const Rows& rows, std::size_t column) {
  const std::string_view id = rows.field(column);
  if (column >= rows.fields().size()) rows.refuse_line("an edge needs a source and a target");
  if (id.empty()) rows.refuse_line("the id in column {} is empty", column + 1);
  if (id[0] == '#' && is_spreadsheet_error(id)) rows.refuse_line("the id {} is a spreadsheet's error", shown(id));
  if (rows.dialect().quotes_span_lines() && std::ranges::any_of(id, is_line_break)) {
    rows.refuse_line("the id {} holds a line break (is a quote left open?)", shown(id));
  }
  return id;
}

std::uint64_t number_in(const Rows& rows, std::size_t column) {
  const std::string_view id = id_in(rows, column);
  if (const auto number = parse_id(id)) return *number;
  rows.refuse_line("the id {} is not a plain whole number from 0 to 2^64 - 1{}", shown(id),
                   is_saved_as_float(id) ? " (save ids as integers)" : ". If ids are text, pass --text-ids");
}

// A separator inside a number or an id leaves a field that the header, or the first row, does not have.
void require_usual_width(const Rows& rows, const EdgeColumns& columns) {
  const std::size_t width = rows.fields().size();
  if (width > columns.unquestioned_width && (columns.header.empty() || columns.width > columns.unquestioned_width)) {
    rows.refuse_line("is the extra column, as in {}, a weight? Pass --weighted or --unweighted", shown(rows.line()));
  }
  if (width <= columns.width) return;
  const bool number_follows = columns.weight && looks_numeric(rows.field(*columns.weight + 1));
  const bool shifts_ids = columns.text_ids || !columns.header.empty();
  if (number_follows ? !columns.header.empty() || !columns.number_follows_weight
                     : shifts_ids && (!columns.header.empty() || columns.width == 2)) {
    rows.refuse_line("there are {} fields here, but {} above (is there a separator inside a number or an id?)", width,
                     columns.width);
  }
}

// False for a comment among text ids, and for a header that comes again where parts were joined.
bool is_edge(const Rows& rows, const EdgeColumns& columns) {
  if (columns.is_header(rows.fields())) {
    if (!columns.text_ids || columns.width > 2) return false;
    rows.refuse_line(
        "this repeats the header. Pass joined parts as separate files, or if it is an edge, rename the header");
  }
  if (columns.marks_are_ids || !is_comment(rows.line()) || starts_url_encoded(rows.field(0))) return true;
  if (rows.fields().size() != columns.width) return false;
  rows.refuse_line("is {} a comment or an edge? Put a blank after a comment's mark, or pass --text-ids",
                   shown(rows.line()));
}

void parse_edges(const EdgeColumns& columns, IdTable& ids, Rows& rows, EdgeBlock& block) {
  for (auto& list : block.numbers) list.clear();
  for (auto& list : block.words) list.clear();
  const bool weighted = columns.weight.has_value();
  const auto add = [&](std::uint64_t source, std::uint64_t target, double weight) {
    block.numbers[0].push_back(source);
    block.numbers[1].push_back(target);
    if (weighted) block.weights.push_back(weight);
    return true;
  };
  const bool plain = !columns.text_ids && columns.source == 0 && columns.target == 1 && columns.weight.value_or(2) == 2;
  const bool ignores_the_rest =
      columns.header.empty() && (weighted ? columns.number_follows_weight : columns.unquestioned_width == SIZE_MAX);
  while (true) {
    if (plain) take_plain_lines(rows, weighted, ignores_the_rest, add);
    if (!rows.next()) break;
    if (!is_edge(rows, columns)) continue;
    for (const int end : {0, 1}) {
      const std::size_t column = end == 0 ? columns.source : columns.target;
      columns.text_ids ? block.words[end].push_back(id_in(rows, column))
                       : block.numbers[end].push_back(number_in(rows, column));
    }
    if (weighted) block.weights.push_back(rows.amount(*columns.weight, "weight"));
    require_usual_width(rows, columns);
  }
  for (const int end : {0, 1}) {
    std::vector<Handle>& handles = end == 0 ? block.sources : block.targets;
    handles.resize(block.numbers[end].size() + block.words[end].size());
    columns.text_ids ? ids.add(block.words[end], handles) : ids.add(block.numbers[end], handles);
  }
}

// Reads the parts of an edge list, one after another, into one graph.
class EdgeListReader {
 public:
  EdgeListReader(const EdgeOptions& options, const Reading& reading) : options_(options), reading_(reading) {
    file_.undirected = options.undirected;
  }

  /// With a `sole_reader`, the other ranks only look at its head.
  void read(TextFile& text, double share_before, double share, std::optional<int> sole_reader = {}) {
    const EdgeLayout layout = layout_of(text.head(), text.name(), options_, first_ ? &first_->columns : nullptr);
    const EdgeColumns& columns = layout.columns;
    if (first_ && columns.has_rows && columns.weight.has_value() != first_->columns.weight.has_value()) {
      refuse(text.name(), "only some of the parts have a column of weights");
    }
    if (layout.unknown_headings > 0) {
      reading_.notice(fmt::format("{}: took the first {} line(s) of words as a title or header", text.name(),
                                  layout.unknown_headings));
    }
    if (!first_ && columns.header.size() > (columns.weight ? 3 : 2)) {
      const auto heading = [&](std::size_t column) {
        return shown(column < columns.header.size() ? columns.header[column] : "");
      };
      reading_.notice(fmt::format("{}: the edges run from {} to {}", text.name(), heading(columns.source),
                                  heading(columns.target)));
    }
    text.drop(layout.preamble_bytes);
    const Expected expected{0,
                            static_cast<double>(layout.promised_edges),
                            columns.weight.has_value(),
                            share_before,
                            share,
                            sole_reader ? Share{} : Share{ranks_.rank(), ranks_.size()}};
    const auto parse = [&](Rows& rows, EdgeBlock& block) { parse_edges(columns, ids_, rows, block); };
    if (sole_reader.value_or(ranks_.rank()) == ranks_.rank())
      read_blocks(text, columns.dialect, layout.preamble_lines, expected, reading_, parse, file_);
    open_ends_.emplace_back(text.name(), text.ended_within_line());
    promises_.push_back(layout.promised_edges);
    has_edges_ = has_edges_ || (ranks_.size() > 1 ? columns.has_rows : file_.sources.size() > 0);
    if (has_edges_ ? !first_ || !first_->columns.has_rows : !first_ && !columns.header.empty()) first_ = layout;
  }

  EdgeFile finish(const std::string& name) {
    for (const auto& [part, is_open] : open_ends_) note_open_end(part, is_open, reading_);
    const Index edges = ranks_.sum(file_.sources.size());
    if (edges == 0) refuse(name, "has no edges, so the graph has no nodes");
    // Parts that all state one count may each be stating the whole graph's.
    const bool alike = std::ranges::count(promises_, promises_[0]) == std::ssize(promises_);
    require_whole(name, "the count in its comments",
                  alike ? promises_[0] : std::reduce(promises_.begin(), promises_.end()), edges);
    file_.ids = ids_.finish({file_.sources.values(), file_.targets.values()}, reading_.threads);
    share_ids(ranks_, file_);
    if (first_ && !first_->doubtful.empty() && !bears_out_first_row(edges)) {
      refuse(name, "is the first row, {} and {}, a header or an edge? Pass --header or --no-header",
             shown(first_->doubtful[0]), shown(first_->doubtful[1]));
    }
    if (first_ && first_->says_undirected && !options_.undirected) {
      reading_.notice(
          "the file calls its graph undirected; without --undirected each line is an edge in one direction");
    }
    return std::move(file_);
  }

 private:
  // A header's words are not ids, and an edge's ids nearly always appear again.
  [[nodiscard]] bool bears_out_first_row(Index edges) const {
    const auto node_of = [&](const std::string& id) { return file_.ids.find(id).value_or(-1); };
    const auto is_doubtful = [one = node_of(first_->doubtful[0]), other = node_of(first_->doubtful[1])](Index node) {
      return node == one || node == other;
    };
    const Index mentions = ranks_.sum(std::ranges::count_if(file_.sources.values(), is_doubtful) +
                                      std::ranges::count_if(file_.targets.values(), is_doubtful));
    const bool taken_as_header = !first_->columns.header.empty();
    return taken_as_header ? mentions == 0 : mentions > 2 || edges == 1;
  }

  const EdgeOptions& options_;
  const Reading& reading_;
  Communicator& ranks_ = *reading_.communicator;
  bool has_edges_ = false;
  EdgeFile file_;
  IdTable ids_;
  std::optional<EdgeLayout> first_;
  std::vector<std::uint64_t> promises_;
  /// Told at the end, so that no rank waits while another reads its part.
  std::vector<std::pair<std::string, bool>> open_ends_;
};

// Spark and Hadoop leave files such as _SUCCESS and .part-0.crc beside the parts.
std::vector<std::string> files_of(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (path == "-" || !fs::is_directory(path)) {
      files.push_back(path);
      continue;
    }
    const std::ptrdiff_t first = std::ssize(files);
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      if (entry.path().filename().string().find_first_of("._") != 0) files.push_back(entry.path());
    }
    if (std::ssize(files) == first) refuse(path, "is a folder with no part files in it");
    std::sort(files.begin() + first, files.end());
  }
  return files;
}

double bytes_of(const std::string& path) {
  std::error_code unknown;
  const auto bytes = fs::file_size(path, unknown);
  return unknown ? 0 : static_cast<double>(bytes);
}

}  // namespace

EdgeFile read_edges(TextFile& text, const EdgeOptions& options, const Reading& reading) {
  if (is_matrix_market(text.head())) return read_matrix_market(text, options, reading);
  EdgeListReader reader(options, reading);
  reader.read(text, 0, 1);
  return reader.finish(text.name());
}

EdgeFile read_edges(const std::vector<std::string>& paths, const EdgeOptions& options, const Reading& reading) {
  const std::vector<std::string> files = files_of(paths);
  const int ranks = reading.communicator->size();
  require_shareable(files, ranks);
  if (files.size() == 1) {
    TextFile text(files[0]);
    return read_edges(text, options, reading);
  }
  const double total = std::transform_reduce(files.begin(), files.end(), 1.0, std::plus(), bytes_of);
  EdgeListReader reader(options, reading);
  double share_before = 0;
  int turn = 0;
  for (const std::string& path : files) {
    TextFile text(path);
    if (is_matrix_market(text.head())) refuse(path, "is a Matrix Market file, which cannot be one of several parts");
    // A compressed part cannot be cut, so where there are enough, each has one reader.
    const bool is_dealt = ranks > 1 && !text.bytes().size() && std::ssize(files) >= ranks;
    reader.read(text, share_before, bytes_of(path) / total, is_dealt ? std::optional(turn++ % ranks) : std::nullopt);
    share_before += bytes_of(path) / total;
  }
  return reader.finish(fmt::format("{} with the other parts", files[0]));
}

}  // namespace incerta::io
