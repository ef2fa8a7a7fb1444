#include "host/io/graph/shared_ids.hpp"

#include <numeric>

namespace incerta::io {
namespace {

// Sends `own` to the rank `step` places after this one, and returns what the rank `step` places before it sent.
template <class T>
std::vector<T> ring_shift(Communicator& communicator, int step, std::span<const T> own) {
  const int size = communicator.size();
  std::vector<std::span<const T>> lists(size);
  lists[(communicator.rank() + step) % size] = own;
  return std::move(communicator.deal(lists)[(communicator.rank() + size - step) % size]);
}

std::strong_ordering order_of(const NodeIds& a, Index i, const NodeIds& b, Index j) {
  return a.are_text() ? a.text_of(i) <=> b.text_of(j) : a.numbers[i] <=> b.numbers[j];
}

NodeIds sorted_union(const NodeIds& a, const NodeIds& b) {
  std::vector<std::uint64_t> numbers;
  std::string text;
  for (Index i = 0, j = 0; i < a.size() || j < b.size();) {
    const auto order = i == a.size()   ? std::strong_ordering::greater
                       : j == b.size() ? std::strong_ordering::less
                                       : order_of(a, i, b, j);
    const bool from_a = std::is_lteq(order);
    const NodeIds& from = from_a ? a : b;
    const Index node = from_a ? i : j;
    if (from.are_text()) {
      text.append(from.text_of(node));
      numbers.push_back(text.size());
    } else {
      numbers.push_back(from.numbers[node]);
    }
    if (from_a) ++i;
    if (std::is_gteq(order)) ++j;
  }
  return NodeIds::owning(std::move(numbers), std::move(text));
}

}  // namespace

// An all-gather by recursive doubling: in every round, each rank learns the ids of twice as many ranks.
void share_ids(Communicator& communicator, EdgeFile& file) {
  if (communicator.size() == 1) return;
  NodeIds all = file.ids;
  for (int step = 1; step < communicator.size(); step *= 2) {
    const std::vector<char> text = ring_shift(communicator, step, std::span(all.text));
    const std::vector<std::uint64_t> numbers = ring_shift(communicator, step, all.numbers);
    all = sorted_union(all, {numbers, {text.data(), text.size()}, nullptr});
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
