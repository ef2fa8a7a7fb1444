#pragma once

#include <charconv>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/refuse.hpp"
#include "incerta/view.hpp"

struct gzFile_s;

namespace incerta::io {

/// The whole of `text` as a number, if it is one.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// The rows of a table of numbers in a text file, plain or gzipped; "-" is standard input.
///
/// Lines end in LF, CRLF or CR. Empty rows, and lines that start with # or %, are passed over. So are a few lines at
/// the top that start with two words, as a title or a header does. The first row of numbers shows whether commas,
/// semicolons, bars or blanks part the fields.
class TextRows {
 public:
  explicit TextRows(const std::string& path);

  /// Called with each comment, and with each line of words at the top, while `fields` holds its words.
  std::function<void(std::string_view line)> on_comment;
  std::function<void()> on_heading;

  /// Moves to the next row. False at the end.
  bool next();
  [[nodiscard]] const std::vector<std::string_view>& fields() const { return fields_; }
  /// The lines of words passed over at the top.
  [[nodiscard]] int headings() const { return headings_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The share of the file read so far; 0 if its size is unknown.
  [[nodiscard]] double progress() const;

  /// Refuses the file at the present line.
  template <class... Arguments>
  [[noreturn]] void refuse_line(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    refuse(fmt::format("{}, line {}", name_, line_number_), cause, std::forward<Arguments>(arguments)...);
  }

  /// The field as a number that is from 0 to 1e290. `what` names it in a refusal.
  [[nodiscard]] double amount(std::size_t field, std::string_view what) const;
  /// The field as a message may quote it: short, and without control characters.
  [[nodiscard]] std::string quoted(std::size_t field) const;

 private:
  bool refill();
  std::optional<std::string_view> next_line();
  void split(std::string_view line);
  bool skip_as_heading();

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  double file_bytes_ = 0;
  std::vector<char> buffer_;
  std::string_view unread_;
  bool after_carriage_return_ = false;
  Index line_number_ = 0;
  int headings_ = 0;
  bool in_data_ = false;
  char separator_ = ' ';
  std::vector<std::string_view> fields_;
};

}  // namespace incerta::io
