#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::io {

/// The id that each node has in its file. Nodes are numbered in the order of their ids, which keeps a crawl's locality
/// and does not depend on the order of the lines.
struct NodeIds {
  /// The ids, or for text ids where each one ends in `text`.
  std::span<const std::uint64_t> numbers;
  std::string_view text;
  std::shared_ptr<const void> owner;
  /// Only the states of a dense chain, which are few, keep another order.
  bool sorted = true;

  static NodeIds owning(std::vector<std::uint64_t> numbers, std::string text = {});
  static NodeIds counting_from_one(Index nodes);

  [[nodiscard]] Index size() const { return std::ssize(numbers); }
  [[nodiscard]] bool are_text() const { return !text.empty(); }
  [[nodiscard]] std::string_view text_of(Index node) const;
  [[nodiscard]] std::string spelled(Index node) const;
  [[nodiscard]] std::optional<std::int32_t> find(std::string_view id) const;
};

}  // namespace incerta::io
