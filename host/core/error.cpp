#include "incerta/error.hpp"

#include <utility>

namespace incerta {
namespace {

// ASCII's record and unit separators enclose a setting. Users' text is shown without control characters.
constexpr char setting_start = '\x1E';
constexpr char setting_end = '\x1F';

Message with_places(const Message& cause, const std::vector<Coordinate>& place, const FilePlace& file_place) {
  std::string message = file_place.text();
  message += (message.empty() ? "" : ": ") + cause.encoded();
  const char* separator = " at ";
  for (const auto& [axis, index] : place) {
    message += std::exchange(separator, ", ") + axis + " " + std::to_string(index);
  }
  return message;
}

}  // namespace

std::string FilePlace::text() const {
  std::string text = file;
  if (line > 0) text += (text.empty() ? "line " : ", line ") + std::to_string(line);
  if (row > 0) text += " (row " + std::to_string(row) + ")";
  if (!column.empty()) text += ", column \"" + column + '"';
  return text;
}

std::string mark_settings(std::string_view literal) {
  std::string text(literal);
  for (std::size_t start = text.find("[["); start != std::string::npos; start = text.find("[[", start)) {
    const std::size_t end = text.find("]]", start);
    if (end == std::string::npos) break;
    text.replace(end, 2, 1, setting_end).replace(start, 2, 1, setting_start);
  }
  return text;
}

std::string Message::text(const Spelling& spelling) const {
  std::string text;
  std::string_view rest = encoded_;
  while (true) {
    const std::size_t start = rest.find(setting_start);
    const std::size_t end = rest.find(setting_end, start);
    if (end == std::string_view::npos) return text.append(rest);
    const std::string_view inside = rest.substr(start + 1, end - start - 1);
    const std::size_t equals = inside.find('=');
    Setting setting{std::string(inside.substr(0, equals))};
    if (equals != std::string_view::npos) setting.value = inside.substr(equals + 1);
    text += rest.substr(0, start);
    text += spelling ? spelling(setting) : setting.option + (setting.value.empty() ? "" : " = " + setting.value);
    rest.remove_prefix(end + 1);
  }
}

std::vector<Setting> Message::settings() const {
  std::vector<Setting> found;
  static_cast<void>(text([&](const Setting& setting) { return found.emplace_back(setting).option; }));
  return found;
}

Error::Error(ErrorCode code, Message cause, std::vector<Coordinate> place, ErrorDetails details)
    : std::runtime_error(with_places(cause, place, details.file_place).text()),
      code_(code),
      encoded_cause_(std::move(cause)),
      cause_(encoded_cause_.text()),
      place_(std::move(place)),
      details_(std::move(details)) {}

Message Error::message() const { return with_places(encoded_cause_, place_, details_.file_place); }

Error Error::shifted(std::string_view axis, std::int64_t offset) const {
  std::vector<Coordinate> moved = place_;
  for (Coordinate& coordinate : moved) {
    if (coordinate.axis == axis) coordinate.index += offset;
  }
  return {code_, encoded_cause_, std::move(moved), details_};
}

Error Error::in_file(std::string file) const {
  ErrorDetails details = details_;
  details.file_place.file = std::move(file);
  return {code_, encoded_cause_, place_, std::move(details)};
}

}  // namespace incerta
