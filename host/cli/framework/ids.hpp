#pragma once

// The id of a node or a state in each kind of output: a number if it is one, and otherwise text.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>

#include "host/io/file/words.hpp"
#include "host/io/graph/node_ids.hpp"
#include "host/io/table/table_writer.hpp"

namespace incerta::cli {

inline io::Column text_column(std::string name, Index rows, const std::function<std::string_view(Index)>& text_of) {
  io::Column column{std::move(name), io::Column::Holds::text};
  for (Index row = 0; row < rows; ++row) column.widest = std::max(column.widest, text_of(row).size());
  return column;
}

inline io::Column id_column(std::string name, const io::NodeIds& ids) {
  if (!ids.are_text()) return {std::move(name), io::Column::Holds::whole_numbers};
  return text_column(std::move(name), ids.size(), [&](Index node) { return ids.text_of(node); });
}

struct Id {
  const io::NodeIds& ids;
  Index node;

  [[nodiscard]] std::string printed() const { return io::printable(ids.spelled(node)); }
  [[nodiscard]] nlohmann::ordered_json json() const {
    return ids.are_text() ? nlohmann::ordered_json(ids.text_of(node)) : nlohmann::ordered_json(ids.numbers[node]);
  }
  friend io::Cells& operator<<(io::Cells& cells, const Id& id) {
    return id.ids.are_text() ? cells << id.ids.text_of(id.node) : cells << id.ids.numbers[id.node];
  }
};

inline nlohmann::ordered_json names_of(const io::NodeIds& ids) {
  nlohmann::ordered_json names;
  for (Index node = 0; node < ids.size(); ++node) names.push_back(Id{ids, node}.json());
  return names;
}

}  // namespace incerta::cli
