#include "host/io/text/headings.hpp"

#include <algorithm>
#include <cctype>

namespace incerta::io {

std::optional<std::size_t> column_among(const Row& header, std::string_view names) {
  constexpr std::string_view endings = "id node nodeid state url user userid page pageid name address account";
  constexpr std::size_t longest_key = 40;
  Row keys;
  for (const std::string& heading : header) keys.push_back(folded(heading.substr(0, longest_key)));
  for (const std::string_view name : words_of(names)) {
    for (std::size_t column = 0; column < keys.size(); ++column) {
      if (!keys[column].starts_with(name)) continue;
      const std::string_view rest = std::string_view(keys[column]).substr(name.size());
      // A bare "start" or "end" is more often a time.
      if (rest.empty() ? name != "start" && name != "end" : is_among(rest, endings)) return column;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> column_named(const Row& header, std::string_view name) {
  auto found = std::find(header.begin(), header.end(), name);
  if (found == header.end()) {
    found = std::find_if(header.begin(), header.end(), [&](auto& heading) { return folded(heading) == folded(name); });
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

bool is_id_heading(std::string_view heading) { return is_among(last_word_of(heading), "id userid rowid uuid guid"); }

bool may_be_node_heading(std::string_view heading) {
  const auto is_in_heading = [key = folded(heading)](std::string_view word) { return contains(key, word); };
  return is_id_heading(heading) ||
         std::ranges::any_of(words_of("node vertex state seed name user page follow parent child sender receiver "
                                      "citing cited column"),
                             is_in_heading);
}

std::optional<std::size_t> column_of(const Row& header, const std::string& choice, std::string_view usual) {
  if (choice.empty()) return column_among(header, usual);
  if (const auto number = parse_number<std::size_t>(choice)) return *number - 1;
  return column_named(header, choice);
}

}  // namespace incerta::io
