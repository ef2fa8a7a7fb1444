#pragma once

// How readers refuse. In the literal that gives a cause, [[option]] or [[option=value]] is a setting.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "incerta/io/reading.hpp"

namespace incerta::io {

/// A `FilePlace`, or a whole file by its name.
struct Place : FilePlace {
  Place(FilePlace place) : FilePlace(std::move(place)) {}
  Place(std::string_view name) : FilePlace{std::string(name)} {}
  Place(const std::string& name) : FilePlace{name} {}
  Place(const char* name) : FilePlace{name} {}
};

inline Place place_of_line(std::string_view file, Index line) { return FilePlace{std::string(file), line}; }

std::string vformat_message(fmt::string_view literal, fmt::format_args arguments);

/// `fmt::format`, with the literal's settings marked.
template <class... Arguments>
std::string format_message(fmt::format_string<Arguments...> literal, Arguments&&... arguments) {
  return vformat_message(literal, fmt::make_format_args(arguments...));
}

[[noreturn]] void throw_at_place(const Place& place, const Message& cause);
[[noreturn]] void throw_for_option(std::string_view option, const std::string& cause);

/// Throws "place: cause".
template <class... Arguments>
[[noreturn]] void refuse(const Place& place, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw_at_place(place, format_message(cause, std::forward<Arguments>(arguments)...));
}

/// Throws "option: cause", about the option's value.
template <class... Arguments>
[[noreturn]] void refuse_option(std::string_view option, fmt::format_string<Arguments...> cause,
                                Arguments&&... arguments) {
  throw_for_option(option, format_message(cause, std::forward<Arguments>(arguments)...));
}

/// Throws `Reason::usage`, for options that are missing or do not go together.
template <class... Arguments>
[[noreturn]] void refuse_usage(fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw Error(ErrorCode::invalid_argument, format_message(cause, std::forward<Arguments>(arguments)...), {},
              {Reason::usage});
}

[[noreturn]] void refuse_with_errno(const Place& place);

/// The type of what a path leads to. A path that cannot be looked up has none, and opening it then gives the cause.
std::filesystem::file_type type_of_path(const std::string& path);
/// Throws an `Error` for a folder that could not be listed.
[[noreturn]] void refuse_listing(const std::filesystem::filesystem_error& error);

/// How to settle a doubt about a file's layout: by passing `settings`, unless the format describes another file.
std::string advice_for(const TextFormat& format, std::string_view settings);

}  // namespace incerta::io
