#include "host/io/file/refuse.hpp"

#include <cerrno>
#include <system_error>

namespace incerta::io {

std::string vformat_message(fmt::string_view literal, fmt::format_args arguments) {
  return fmt::vformat(mark_settings({literal.data(), literal.size()}), arguments);
}

void throw_at_place(const Place& place, const Message& cause) {
  const std::vector<Setting> settings = cause.settings();
  throw Error(ErrorCode::invalid_data, cause, {},
              {.reason = settings.empty() ? Reason::bad_format : Reason::needs_setting,
               .argument = settings.empty() ? "" : settings[0].option,
               .file_place = place});
}

void throw_for_option(std::string_view option, const std::string& cause) {
  throw Error(ErrorCode::invalid_argument, format_message("[[{}]]: {}", option, cause), {},
              {Reason::bad_value, std::string(option)});
}

void refuse_with_errno(const Place& place) {
  throw Error(ErrorCode::invalid_data, std::generic_category().message(errno), {},
              {.reason = Reason::file_system, .file_place = place});
}

std::filesystem::file_type type_of_path(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::status(path, unknown).type();
}

void refuse_listing(const std::filesystem::filesystem_error& error) {
  errno = error.code().value();
  refuse_with_errno(error.path1().empty() ? "a folder" : error.path1().string());
}

std::string advice_for(const TextFormat& format, std::string_view settings) {
  return format.is_secondary ? "save the file as plain CSV, with a header and no title"
                             : "pass " + mark_settings(settings);
}

}  // namespace incerta::io
