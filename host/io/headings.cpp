#include "host/io/headings.hpp"

#include <algorithm>
#include <cctype>

namespace incerta::io {

std::optional<std::size_t> column_among(const Fields& header, Names names) {
  constexpr std::string_view endings[] = {"id",     "node", "nodeid", "state", "url",     "user",
                                          "userid", "page", "pageid", "name",  "address", "account"};
  for (const std::string_view name : names) {
    for (std::size_t column = 0; column < header.size(); ++column) {
      const std::string word = folded(header[column].substr(0, 40));
      if (!word.starts_with(name)) continue;
      const std::string_view rest = std::string_view(word).substr(name.size());
      // A bare "start" or "end" is more often a time.
      if (rest.empty() ? name != "start" && name != "end" : std::ranges::count(endings, rest) > 0) return column;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> column_named(const Fields& header, std::string_view name) {
  auto found = std::find(header.begin(), header.end(), name);
  if (found == header.end()) {
    found = std::find_if(header.begin(), header.end(), [&](auto heading) { return folded(heading) == folded(name); });
  }
  return found != header.end() ? std::optional<std::size_t>(found - header.begin()) : std::nullopt;
}

std::string last_word_of(std::string_view name) {
  const auto is_lower = [](unsigned char c) { return std::islower(c) != 0; };
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c >= 0x80; };
  while (!name.empty() && !is_part(name.back())) name.remove_suffix(1);
  std::size_t start = name.size();
  while (start > 0 && is_part(name[start - 1]) &&
         (start == name.size() || !is_lower(name[start - 1]) || is_lower(name[start])))
    --start;
  return folded(name.substr(start));
}

bool heads_ids(std::string_view heading) {
  const std::string last = last_word_of(heading);
  return last == "id" || last == "userid" || last == "rowid" || last == "uuid" || last == "guid";
}

bool is_name(const std::string& choice) { return !choice.empty() && !parse_number<std::size_t>(choice); }

std::optional<std::size_t> column_of(const Fields& header, const std::string& choice, Names usual) {
  if (choice.empty()) return column_among(header, usual);
  if (const auto number = parse_number<std::size_t>(choice)) return *number - 1;
  return column_named(header, choice);
}

}  // namespace incerta::io
