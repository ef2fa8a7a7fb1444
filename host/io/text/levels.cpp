#include "host/io/text/levels.hpp"

#include <fmt/ranges.h>
#include <utf8proc.h>

#include "host/io/file/refuse.hpp"
#include "host/io/file/unicode.hpp"
#include "host/io/file/words.hpp"
#include "host/io/text/values.hpp"

namespace incerta::io {

std::string level_in(std::string_view cell) {
  if (contains(cell, ".") && cell.find_first_of("eE") != std::string_view::npos) {
    if (const auto value = parse_number<double>(cell)) return fmt::format("{}", *value);
  }
  const std::size_t mark = cell.find_first_of(".,");
  const bool zeros = mark != std::string_view::npos && mark > 0 && cell.size() - mark != 4 &&
                     cell.find_first_not_of('0', mark + 1) == std::string_view::npos && is_number(cell);
  return std::string(zeros ? cell.substr(0, mark) : cell);
}

std::string key_of_level(std::string_view cell) {
  const std::string plain = normalized(
      level_in(cell), UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE | UTF8PROC_LUMP);
  std::string key = fmt::format("{}", fmt::join(words_of(plain), " "));
  if (key.size() > 2 && key.ends_with('.') && !key.ends_with("..")) key.pop_back();
  return key;
}

std::vector<Index> first_equivalent(const std::vector<std::string>& spellings, LetterCase rule, const Place& place) {
  std::unordered_map<std::string, Index> by_form;
  std::unordered_map<std::string, Index> by_key;
  std::vector<Index> firsts;
  for (const std::string& spelling : spellings) {
    const Index same = by_form.try_emplace(normal_form(spelling), std::ssize(firsts)).first->second;
    const Index alike = by_key.try_emplace(key_of_level(spelling), same).first->second;
    if (rule == LetterCase::unstated && alike != same)
      refuse(place, "{} and {} may be one or two; pass [[letter_case=fold]] or [[letter_case=keep]]",
             shown(spellings[alike]), shown(spelling));
    firsts.push_back(rule == LetterCase::fold ? alike : same);
  }
  return firsts;
}

LevelIndex::LevelIndex(const std::vector<std::string>& levels) {
  for (Index place = 0; place < std::ssize(levels); ++place) places_.try_emplace(levels[place], place);
  for (Index place = 0; place < std::ssize(levels); ++place) {
    const std::string_view level = levels[place];
    const bool is_escaped = level.starts_with('\'') && is_spreadsheet_formula(level);
    places_.try_emplace(key_of_level(level.substr(is_escaped ? 1 : 0)), place);
  }
}

std::optional<Index> LevelIndex::find(std::string_view cell) const {
  const std::string level = level_in(cell);
  auto found = places_.find(level);
  if (found == places_.end()) found = places_.find(normal_form(level));
  if (found == places_.end()) found = places_.find(key_of_level(level));
  return found != places_.end() ? std::optional(found->second) : std::nullopt;
}

std::string class_order(const std::vector<std::string>& classes) {
  constexpr std::size_t most_named = 12;
  std::string text = "The classes are ";
  for (std::size_t c = 0; c < std::min(classes.size(), most_named); ++c)
    text += fmt::format("{}{} = {}", c > 0 ? ", " : "", c, printable(classes[c]));
  return classes.size() > most_named ? text + ", ..." : text;
}

}  // namespace incerta::io
