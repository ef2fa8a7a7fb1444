#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "incerta/io/node_ids.hpp"

namespace incerta::io {

/// Stands for an id until all ids are known, and is then replaced by its node.
using Handle = std::uint32_t;

enum class Access { read, rewrite };
/// Calls its second argument on each of some lists of handles.
using HandleLists = std::function<void(Access, const std::function<void(std::span<Handle>)>&)>;

/// The ids met so far, all numbers or all text. Threads may add to it at once.
class IdTable {
 public:
  IdTable();
  ~IdTable();

  void add(std::span<const std::uint64_t> ids, std::span<Handle> handles);
  void add(std::span<const std::string_view> ids, std::span<Handle> handles);

  /// About the most memory that the ids so far will take, until `finish` returns.
  [[nodiscard]] double bytes() const;

  /// Replaces each handle by its node, and empties the table.
  NodeIds finish(const HandleLists& lists, int threads);
  NodeIds finish(std::initializer_list<std::span<Handle>> arrays, int threads);

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace incerta::io
