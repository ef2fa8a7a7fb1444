#pragma once

#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/reading.hpp"
#include "host/io/refuse.hpp"
#include "host/io/words.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

/// Lines of words, such as a title and a header, that may stand above a table's data.
inline constexpr Index most_headings = 8;

struct Dialect {
  /// A blank stands for any run of blanks and tabs.
  char separator = ' ';
  /// Whether "#tag,x" is a row, as it may be among text ids. "# note" is a comment either way.
  bool marks_are_text = false;
  /// Whether a row of empty cells is a row. An empty line never is.
  bool keeps_blank_rows = false;

  /// Tab-separated files often hold stray quotes, so only CSV's quoted fields may hold line breaks.
  [[nodiscard]] bool quotes_span_lines() const { return separator == ',' || separator == ';'; }
};

/// The separator of one line, and that of most of the first lines of a text: a tab, comma, semicolon, bar or blank.
char separator_of_line(std::string_view line);
char separator_of(std::string_view head);

/// Takes the first line off `text`, and gives it without its line break.
std::string_view take_line(std::string_view& text);
bool is_comment(std::string_view line, const Dialect& dialect = {});

/// The bytes at the start of `lines` that do not end inside a quoted field.
std::size_t whole_rows(std::string_view lines, const Dialect& dialect);

using Fields = std::vector<std::string_view>;

/// The rows of a text. Empty rows, and comments that start with # or %, are passed over.
class Rows {
 public:
  Rows() = default;
  /// The text and the name must outlast the rows.
  Rows(std::string_view text, Dialect dialect, std::string_view name, Index lines_before = 0)
      : text_(text), unread_(text), dialect_(dialect), name_(name), lines_read_(lines_before) {}

  /// Moves to the next row. False at the end.
  bool next();
  /// Without their quotes, and without empty ones at the end. They last until `continue_with`.
  [[nodiscard]] const Fields& fields() const { return fields_; }
  /// Empty past the last one.
  [[nodiscard]] std::string_view field(std::size_t index) const { return index < fields_.size() ? fields_[index] : ""; }
  /// The row's first line as it stands in the text.
  [[nodiscard]] std::string_view line() const { return line_; }
  /// As `amount_in`. Refuses a decimal comma in a text that also has a field such as 1.200.
  [[nodiscard]] double amount(std::size_t index, std::string_view what) const;

  /// For a faster parser that takes some lines itself.
  [[nodiscard]] std::string_view unread() const { return unread_; }
  void skip(std::size_t bytes, Index lines) {
    unread_.remove_prefix(bytes);
    lines_read_ += lines;
  }

  [[nodiscard]] Index lines_read() const { return lines_read_; }
  /// The line of the first comment below a row that has as many fields, or 0.
  [[nodiscard]] Index comment_like_a_row() const { return comment_like_a_row_; }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] std::string_view name() const { return name_; }
  void allow_marks() { dialect_.marks_are_text = true; }
  void keep_blank_rows() { dialect_.keeps_blank_rows = dialect_.separator != ' '; }

  /// Refuses the file at the present row.
  template <class... Arguments>
  [[noreturn]] void refuse_line(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    refuse(fmt::format("{}, line {}", name_, line_number_), cause, std::forward<Arguments>(arguments)...);
  }

 protected:
  void continue_with(std::string_view text);

 private:
  void split(std::string_view& text);
  bool take_quoted(std::string_view& text);

  std::string_view text_;
  std::string_view unread_;
  Dialect dialect_;
  std::string_view name_;
  Index lines_read_ = 0;
  Index line_number_ = 0;
  Index comment_like_a_row_ = 0;
  mutable bool lacks_grouped_digits_ = false;
  std::string_view line_;
  Fields fields_;
  std::forward_list<std::string> unescaped_;
};

}  // namespace incerta::io
