#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "incerta/error.hpp"

namespace incerta::io {

inline std::string place_of_line(std::string_view file, std::int64_t line) {
  return fmt::format("{}, line {}", file, line);
}

/// Throws "place: cause".
template <class... Arguments>
[[noreturn]] void refuse(std::string_view place, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw Error(ErrorCode::invalid_data,
              fmt::format("{}: {}", place, fmt::format(cause, std::forward<Arguments>(arguments)...)));
}

/// The same, with errno as the cause.
[[noreturn]] inline void refuse_with_errno(std::string_view place) {
  refuse(place, "{}", std::generic_category().message(errno));
}

}  // namespace incerta::io
