#pragma once

// The one tokenizer. It applies a dialect, and guesses nothing.

#include <forward_list>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"
#include "host/io/text/values.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

/// Which lines that start with # or % are comments.
enum class Comments {
  all,
  /// "# note" is one, and "#tag,x" is a row.
  unless_like_rows,
  none,
};

struct Dialect {
  /// A space stands for any run of whitespace, and '\0' for none.
  char separator = ' ';
  Comments comments = Comments::all;
  Decimal decimal = Decimal::presumed_point;
  /// Whether a row of empty cells is a row. An empty line never is.
  bool keeps_blank_rows = false;
  /// Whether a field that starts with a brace is the rest of its line, as networkx writes an edge's attributes.
  bool has_braces = false;
  /// Whether a quote that is left open is text, so that a dialect can be tried.
  bool is_tentative = false;

  /// Tab-separated files often hold stray quotes, so only CSV's quoted fields may hold line breaks.
  [[nodiscard]] bool quotes_span_lines() const { return separator == ',' || separator == ';'; }
};

inline bool separates(char c, char separator) { return c == separator || (separator == ' ' && c == '\t'); }

/// Takes the first line off `text`, and gives it without its line break.
std::string_view take_line(std::string_view& text);
Index count_lines(std::string_view text);
bool is_comment(std::string_view line, const Dialect& dialect = {});

/// Refuses, by its line, a byte outside comments that is not UTF-8 text.
void require_text(std::string_view text, std::string_view name, Index lines_before, Comments comments);

/// The bytes at the start of `lines` that do not end inside a quoted field.
std::size_t whole_rows(std::string_view lines, const Dialect& dialect);

using Fields = std::vector<std::string_view>;

/// The rows of a text, without its comments and empty rows.
class Rows {
 public:
  /// The text and the name must outlast the rows.
  Rows(std::string_view text, Dialect dialect, std::string_view name, Index lines_before = 0)
      : dialect_(dialect), name_(name), lines_read_(lines_before) {
    continue_with(text);
  }

  /// Moves to the next row. False at the end.
  bool next();
  /// The row's fields, without their quotes, and without empty ones at the end. They last until `continue_with`.
  [[nodiscard]] const Fields& fields() const { return fields_; }
  /// One field, or an empty one past the last.
  [[nodiscard]] std::string_view field(std::size_t index) const { return index < fields_.size() ? fields_[index] : ""; }
  /// The number of fields, empty ones included.
  [[nodiscard]] std::size_t width() const { return width_; }
  /// The row's first line as it stands in the text.
  [[nodiscard]] std::string_view line() const { return line_; }
  /// A field as a number. `what` names it in a refusal.
  [[nodiscard]] double number(std::string_view text, std::string_view what) const;
  /// A field as a number from 0 to `largest_amount`. `what` names it in a refusal.
  [[nodiscard]] double amount(std::string_view text, std::string_view what) const;

  /// `unread` and `skip` let a faster parser take some lines itself.
  [[nodiscard]] std::string_view unread() const { return unread_; }
  void skip(std::size_t bytes, Index lines) {
    unread_.remove_prefix(bytes);
    lines_read_ += lines;
  }

  [[nodiscard]] Index line_number() const { return line_number_; }
  [[nodiscard]] Index lines_read() const { return lines_read_; }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] std::string_view name() const { return name_; }

  /// Refuses the file at the present row.
  template <class... Arguments>
  [[noreturn]] void refuse_line(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    refuse(place_of_line(name_, line_number_), cause, std::forward<Arguments>(arguments)...);
  }

  /// Called at each comment, which is then the `line`.
  std::function<void()> on_comment;

 protected:
  void continue_with(std::string_view text);

 private:
  void split(std::string_view& text);
  std::string_view take_field(std::string_view& text);
  std::optional<std::string_view> take_quoted(std::string_view& text);

  std::string_view unread_;
  Dialect dialect_;
  std::string_view name_;
  Index lines_read_ = 0;
  Index line_number_ = 0;
  std::string_view line_;
  Fields fields_;
  std::size_t width_ = 0;
  std::forward_list<std::string> unescaped_;
};

}  // namespace incerta::io
