#pragma once

// The one grammar of numbers and of missing values.

#include <optional>
#include <string>
#include <string_view>

#include "incerta/io/text.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

/// A text's decimal mark, which says whether 1,500 and 1.500 are decimals or grouped thousands.
enum class Decimal {
  point,
  comma,
  /// Nothing shows the mark, so 1.500 is a decimal and no number has a comma.
  presumed_point,
  /// Only what reads one way is a number.
  unknown,
};

/// A finite decimal or a fraction, perhaps with grouped digits, a currency or a per cent sign.
std::optional<double> number_in(std::string_view text, Decimal mark);
/// Whether the text is a number under either decimal mark.
bool is_number(std::string_view text);
/// Why text that `is_number` is none with this mark, and what settles it.
std::string doubt_about_mark(std::string_view text, Decimal mark);

/// Counts the numbers that only one mark allows.
struct DecimalVotes {
  Index point = 0;
  Index comma = 0;

  void add(std::string_view text);
  /// The decimal mark that the counts imply in a file with this separator.
  [[nodiscard]] Decimal verdict(char separator) const;
};

/// Whether a cell among words is missing: a blank, a spreadsheet's error, or an exact spelling such as NA.
bool is_missing_word(std::string_view text);
/// Whether a cell among numbers is missing: as `is_missing_word` but in any letter case, or a dash or a dot.
bool is_missing(std::string_view text);
/// `is_missing` among numbers, and `is_missing_word` among words. With `keeps_na`, only a blank is missing.
bool is_gap(std::string_view text, bool keeps_na, bool among_numbers = false);
bool starts_with_spreadsheet_error(std::string_view text);

}  // namespace incerta::io
