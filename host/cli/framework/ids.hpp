#pragma once

// The id of a node or a state in each kind of output: a number if it is one, and otherwise text.

#include <algorithm>
#include <string>

#include "host/cli/framework/run.hpp"
#include "incerta/io/node_ids.hpp"

namespace incerta::cli {

inline io::Column id_column(std::string name, const io::NodeIds& ids) {
  if (!ids.are_text()) return {std::move(name), io::Column::Holds::whole_numbers};
  return io::text_column(std::move(name), ids.size(), [&](Index node) { return ids.text_of(node); });
}

struct Id {
  const io::NodeIds& ids;
  Index node;

  [[nodiscard]] std::string printed() const { return io::printable(ids.spelled(node)); }
  [[nodiscard]] Json json() const { return ids.are_text() ? Json(ids.text_of(node)) : Json(ids.numbers[node]); }
  friend io::Cells& operator<<(io::Cells& cells, const Id& id) {
    return id.ids.are_text() ? cells << id.ids.text_of(id.node) : cells << id.ids.numbers[id.node];
  }
};

inline Json names_of(const io::NodeIds& ids) {
  Json names;
  for (Index node = 0; node < ids.size(); ++node) names.push_back(Id{ids, node}.json());
  return names;
}

}  // namespace incerta::cli
