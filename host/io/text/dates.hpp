#pragma once

// The one grammar of dates and times of day.

#include <optional>
#include <string_view>

namespace incerta::io {

/// Which part comes first in a date such as 03/04/05 or Jan-24.
enum class DateStyle { day_first, month_first, year_first };
inline constexpr DateStyle date_styles[] = {DateStyle::day_first, DateStyle::month_first, DateStyle::year_first};

/// A count of days that orders dates, in which each month has 31. Nothing if the text is no date in that style.
std::optional<double> date_in(std::string_view text, DateStyle style);
/// Whether the text is a date in any style.
bool is_date(std::string_view text);

/// Whether a number may be a date packed as 20240131 or 202401, a spreadsheet's serial day, or a Unix time.
bool may_encode_date(double number);

}  // namespace incerta::io
