#include "host/io/array/column.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/io/array/npy_file.hpp"
#include "host/io/text/levels.hpp"
#include "host/io/text/text_file.hpp"

namespace incerta::io {
namespace {

std::vector<double> read_array(const NpyFile& file, Index count, std::string_view what, std::string_view per,
                               Signs signs) {
  // Points may have several axes, and draws one.
  const auto size = std::accumulate(file.shape().begin(), file.shape().end(), 1.0, std::multiplies());
  if (size != static_cast<double>(count) || (per == "draw" && std::ranges::count(file.shape(), count) == 0))
    refuse(file.path(), "has shape {}, but must have [{}]: one {} per {}", file.shape(), count, what, per);
  std::vector<double> values = file.read_all();
  const auto is_bad = [&](double value) { return (value < 0 && signs != Signs::any) || !std::isfinite(value); };
  if (const auto bad = std::ranges::find_if(values, is_bad); bad != values.end()) {
    refuse(file.path(), "the {} of {} {} is {}, but must be finite{}", what, per, bad - values.begin(), *bad,
           signs == Signs::any ? "" : " and not negative");
  }
  return values;
}

template <class Use>
void for_each_line(const std::string& path, const ReadOptions& reading, const Use& use) {
  TextFile file(path, reading.format);
  TextLayout layout = layout_of(file.head(), file.name(), reading.format, {.most_columns = 1});
  if (!reading.format.has_comments) layout.dialect.comments = Comments::all;
  for (TextRows rows(file, layout); rows.next();) {
    std::string_view cell = rows.field(0);
    cell = cell.substr(0, cell.find_last_not_of(",;") + 1);  // A spreadsheet may add empty columns.
    if (rows.fields().size() > 1) rows.refuse_line("there must be one value on each line, and nothing else");
    if (!cell.empty()) use(rows, cell);
  }
}

void require_count(const std::string& path, Index held, Index count, std::string_view what, std::string_view per) {
  if (held == count) return;
  refuse(path, "has {} values, but must have {}: one {} per {}{}", held, count, what, per,
         held == count + 1 ? mark_settings(" (if the first is a header, pass [[has_header=true]])") : "");
}

}  // namespace

std::vector<double> read_column(const std::string& path, Index count, std::string_view what, std::string_view per,
                                const ReadOptions& reading, Signs signs) {
  if (names_an_array(path)) return read_array(NpyFile(path), count, what, per, signs);
  std::vector<double> values;
  for_each_line(path, reading, [&](const Rows& rows, std::string_view cell) {
    values.push_back(signs == Signs::any ? rows.number(cell, what) : rows.amount(cell, what));
  });
  require_count(path, std::ssize(values), count, what, per);
  return values;
}

std::vector<double> read_targets(const std::string& path, Index points, const ReadOptions& reading) {
  return read_column(path, points, "target", "point", reading, Signs::any);
}

std::vector<std::uint8_t> read_mask(const std::string& path, Index points, const ReadOptions& reading) {
  std::vector<std::uint8_t> mask;
  for (const double value : read_column(path, points, "mask value", "point", reading, Signs::any)) {
    if (value != 0 && value != 1)
      refuse(path, "the mask of point {} is {}, but must be 1 to keep it or 0 to skip it", mask.size(), value);
    mask.push_back(value == 1 ? 1 : 0);
  }
  return mask;
}

std::vector<Index> read_labels(const std::string& path, Index points, Index classes,
                               const std::vector<std::string>& names, const ReadOptions& reading,
                               const std::vector<std::uint8_t>& mask) {
  if (!mask.empty() && std::ssize(mask) != points) refuse_option("mask", "needs a value for each point");
  const LevelIndex index(names);
  std::vector<std::string> words;
  if (names_an_array(path)) {
    const NpyFile file(path);
    const std::vector<std::string> own = names.empty() ? names : file.class_names();
    for (const double label :
         read_array(file, points, "label", "point", names.empty() && mask.empty() ? Signs::not_negative : Signs::any)) {
      const bool is_named = label >= 0 && label < static_cast<double>(own.size());
      words.push_back(is_named ? own[static_cast<Index>(label)] : fmt::format("{}", label));
    }
  } else {
    for_each_line(path, reading, [&](const Rows& /*rows*/, std::string_view cell) { words.emplace_back(cell); });
    if (std::ssize(words) == points + 1 && !is_number(words[0]) && !index.find(words[0])) words.erase(words.begin());
    require_count(path, std::ssize(words), points, "label", "point");
  }
  for (std::size_t point = 0; point < mask.size(); ++point) {
    if (mask[point] == 0) words[point].clear();
  }
  const auto first_unnamed =
      std::ranges::find_if(words, [&](const std::string& word) { return !word.empty() && !index.find(word); });
  std::vector<Index> labels;
  for (const std::string& word : words) {
    const double place = word.empty() || first_unnamed == words.end()
                             ? static_cast<double>(index.find(word).value_or(0))
                             : parse_real(word).value_or(-1);
    if (!(place >= 0 && place == std::floor(place) && place < static_cast<double>(classes))) {
      if (!names.empty())
        refuse(path, "the label of point {} is {}. {}", first_unnamed - words.begin(), shown(*first_unnamed),
               class_order(names));
      refuse(path, "the label of point {} is {}, but the classes are 0 to {}{}", labels.size(), printable(word),
             classes - 1, is_number(word) ? "" : mark_settings("; [[class_names]] names them"));
    }
    labels.push_back(static_cast<Index>(place));
  }
  return labels;
}

}  // namespace incerta::io
