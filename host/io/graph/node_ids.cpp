#include "incerta/io/node_ids.hpp"

#include <numeric>
#include <utility>

#include "host/io/file/words.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::io {
namespace {

void require_node(const NodeIds& ids, Index node) {
  if (node < 0 || node >= ids.size()) refuse_option("node", "is {}, but there are {} nodes", node, ids.size());
}

}  // namespace

NodeIds NodeIds::owning(std::vector<std::uint64_t> numbers, std::string text) {
  const auto kept =
      std::make_shared<std::pair<std::vector<std::uint64_t>, std::string>>(std::move(numbers), std::move(text));
  return {kept->first, kept->second, kept};
}

NodeIds NodeIds::counting(Index first, Index nodes) {
  if (nodes < 0) refuse_option("nodes", "is negative");
  std::vector<std::uint64_t> ids(nodes);
  std::iota(ids.begin(), ids.end(), first);
  return owning(std::move(ids));
}

std::string_view NodeIds::text_of(Index node) const {
  if (!are_text()) refuse_usage("the ids are numbers, which `spelled` gives as text");
  require_node(*this, node);
  const std::uint64_t start = node == 0 ? 0 : numbers[node - 1];
  return text.substr(start, numbers[node] - start);
}

std::string NodeIds::spelled(Index node) const {
  require_node(*this, node);
  return are_text() ? std::string(text_of(node)) : std::to_string(numbers[node]);
}

std::optional<std::int32_t> NodeIds::find(std::string_view id) const {
  const auto search = [&](const auto& wanted, const auto& id_of) -> std::optional<std::int32_t> {
    Index node = sorted ? first_failing(size(), [&](Index at) { return id_of(at) < wanted; }) : 0;
    while (!sorted && node < size() && id_of(node) != wanted) ++node;
    if (node == size() || id_of(node) != wanted) return std::nullopt;
    return static_cast<std::int32_t>(node);
  };
  if (are_text()) return search(id, [&](Index node) { return text_of(node); });
  const auto number = parse_number<std::uint64_t>(id);
  return number ? search(*number, [&](Index node) { return numbers[node]; }) : std::nullopt;
}

}  // namespace incerta::io
