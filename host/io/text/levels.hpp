#pragma once

// The one way to match a word with a category or a class.

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "host/io/file/words.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

/// The cell itself, except that 1, 1.0 and 1.0e+00 are one level.
std::string level_in(std::string_view cell);

/// `level_in` in lower case, without a full stop at its end, and with plain quotes and single spaces.
std::string key_of_level(std::string_view cell);

/// For each spelling, the index of the first that is the same level. Refuses at `place` if the rule is unstated and
/// matters.
std::vector<Index> first_equivalent(const std::vector<std::string>& spellings, LetterCase rule, const Place& place);

class LevelIndex {
 public:
  explicit LevelIndex(const std::vector<std::string>& levels);
  /// The index of the level with this very spelling, or else of one with the same key.
  [[nodiscard]] std::optional<Index> find(std::string_view cell) const;

 private:
  std::unordered_map<std::string, Index> places_;
};

}  // namespace incerta::io
