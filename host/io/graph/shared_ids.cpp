#include "host/io/graph/shared_ids.hpp"

#include <numeric>

namespace incerta::io {
namespace {

// What the rank `step` places before this one has.
template <class T>
std::vector<T> passed_along(Communicator& communicator, int step, std::span<const T> own) {
  const int size = communicator.size();
  std::vector<std::span<const T>> lists(size);
  lists[(communicator.rank() + step) % size] = own;
  return std::move(communicator.deal(lists)[(communicator.rank() + size - step) % size]);
}

std::strong_ordering order_of(const NodeIds& a, Index i, const NodeIds& b, Index j) {
  return a.are_text() ? a.text_of(i) <=> b.text_of(j) : a.numbers[i] <=> b.numbers[j];
}

NodeIds united(const NodeIds& a, const NodeIds& b) {
  std::vector<std::uint64_t> numbers;
  std::string text;
  for (Index i = 0, j = 0; i < a.size() || j < b.size();) {
    const auto order = i == a.size()   ? std::strong_ordering::greater
                       : j == b.size() ? std::strong_ordering::less
                                       : order_of(a, i, b, j);
    const bool from_a = std::is_lteq(order);
    const NodeIds& from = from_a ? a : b;
    numbers.push_back(from.are_text() ? text.append(from.text_of(from_a ? i : j)).size()
                                      : from.numbers[from_a ? i : j]);
    i += from_a ? 1 : 0, j += std::is_gteq(order) ? 1 : 0;
  }
  return NodeIds::owning(std::move(numbers), std::move(text));
}

}  // namespace

// What each rank knows doubles in every round.
void share_ids(Communicator& communicator, EdgeFile& file) {
  if (communicator.size() == 1) return;
  NodeIds all = file.ids;
  for (int step = 1; step < communicator.size(); step *= 2) {
    const std::vector<char> text = passed_along(communicator, step, std::span(all.text));
    const std::vector<std::uint64_t> numbers = passed_along(communicator, step, all.numbers);
    all = united(all, {numbers, {text.data(), text.size()}, nullptr});
  }
  if (all.size() > INT32_MAX) throw Error(ErrorCode::invalid_data, "a graph's file may have at most 2^31 - 1 nodes");
  std::vector<Handle> places(file.ids.size());
  for (Index own = 0, place = 0; own < file.ids.size(); ++place) {
    if (std::is_eq(order_of(file.ids, own, all, place))) places[own++] = static_cast<Handle>(place);
  }
  for (const std::span<Handle> ends : {file.sources.values(), file.targets.values()}) {
    for (Handle& node : ends) node = places[node];
  }
  file.ids = all;
}

}  // namespace incerta::io
