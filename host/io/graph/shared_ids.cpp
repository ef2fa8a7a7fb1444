#include "host/io/graph/shared_ids.hpp"

#include <algorithm>
#include <numeric>

#include "host/io/file/words.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::io {
namespace {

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

// Merges in a balanced tree.
NodeIds sorted_union(std::span<const NodeIds> lists) {
  if (lists.size() == 1) return lists[0];
  return sorted_union(sorted_union(lists.first(lists.size() / 2)), sorted_union(lists.subspan(lists.size() / 2)));
}

// Sends each rank its part of the values, which starts at `firsts[rank]`, and returns the part from each.
std::vector<NodeValues> deal_values(Communicator& communicator, const NodeIds& values, bool are_text,
                                    const std::vector<Index>& firsts) {
  std::vector<std::span<const std::uint64_t>> numbers;
  std::vector<std::span<const char>> texts;
  const auto text_start = [&](Index at) { return are_text && at > 0 ? values.numbers[at - 1] : 0; };
  for (int rank = 0; rank < communicator.size(); ++rank) {
    numbers.push_back(values.numbers.subspan(firsts[rank], firsts[rank + 1] - firsts[rank]));
    texts.emplace_back(
        values.text.substr(text_start(firsts[rank]), text_start(firsts[rank + 1]) - text_start(firsts[rank])));
  }
  std::vector<std::vector<std::uint64_t>> got_numbers = communicator.deal(numbers);
  const std::vector<std::vector<char>> got_texts = communicator.deal(texts);
  std::vector<NodeValues> parts;
  for (int rank = 0; rank < communicator.size(); ++rank) {
    NodeValues& part =
        parts.emplace_back(NodeValues{std::move(got_numbers[rank]), {got_texts[rank].begin(), got_texts[rank].end()}});
    if (!are_text || part.numbers.empty()) continue;
    const std::uint64_t start = part.numbers.back() - part.text.size();
    for (std::uint64_t& end : part.numbers) end -= start;
  }
  return parts;
}

// The order of two ids as they are spelled. A number without leading zeros is greater if it is longer.
bool comes_before(std::string_view a, std::string_view b, bool are_text) {
  return !are_text && a.size() != b.size() ? a.size() < b.size() : a < b;
}

// Where each rank's part of these sorted ids starts, by splitters from a sample of all ranks' ids.
std::vector<Index> split_among_ranks(Communicator& communicator, const NodeIds& ids, bool are_text) {
  constexpr Index samples_per_rank = 64;
  std::vector<std::string> own;
  const Index step = 1 + communicator.sum(ids.size()) / (samples_per_rank * communicator.size());
  for (Index node = step / 2; node < ids.size(); node += step) own.push_back(ids.spelled(node));
  std::vector<std::string> samples = join_words(communicator, own);
  std::ranges::sort(samples, [&](const std::string& a, const std::string& b) { return comes_before(a, b, are_text); });
  std::vector<Index> firsts(communicator.size() + 1, ids.size());
  firsts[0] = 0;
  for (int rank = 1; rank < communicator.size() && !samples.empty(); ++rank) {
    const std::string& splitter = samples[samples.size() * rank / communicator.size()];
    firsts[rank] =
        first_failing(ids.size(), [&](Index node) { return comes_before(ids.spelled(node), splitter, are_text); });
  }
  return firsts;
}

// The first node of each rank, and the number of nodes.
std::vector<Index> first_nodes_of(const NodeIds& ids) {
  std::vector<Index> firsts = ranks_of(ids).gather(ids.size());
  firsts.push_back(0);
  std::exclusive_scan(firsts.begin(), firsts.end(), firsts.begin(), Index{0});
  return firsts;
}

}  // namespace

// A sample sort: each id goes to the rank whose run it falls in, which numbers it and replies.
void share_ids(Communicator& communicator, EdgeFile& file) {
  if (communicator.size() == 1) return;
  const bool are_text = communicator.any(file.ids.are_text());
  std::vector<NodeIds> met;
  for (NodeValues& part :
       deal_values(communicator, file.ids, are_text, split_among_ranks(communicator, file.ids, are_text)))
    met.push_back(NodeIds::owning(std::move(part.numbers), std::move(part.text)));
  file.ids = sorted_union(met);
  file.ids.communicator = &communicator;
  const std::vector<Index> firsts = first_nodes_of(file.ids);
  if (firsts.back() > INT32_MAX) throw Error(ErrorCode::invalid_data, "a graph's file may have at most 2^31 - 1 nodes");

  std::vector<std::vector<Handle>> replies;
  for (const NodeIds& list : met) {
    std::vector<Handle>& nodes = replies.emplace_back();
    for (Index own = 0; std::ssize(nodes) < list.size(); ++own) {
      if (std::is_eq(order_of(list, std::ssize(nodes), file.ids, own)))
        nodes.push_back(static_cast<Handle>(firsts[communicator.rank()] + own));
    }
  }
  met.clear();
  std::vector<Handle> places;
  for (const std::vector<Handle>& nodes :
       communicator.deal(std::vector<std::span<const Handle>>(replies.begin(), replies.end())))
    places.insert(places.end(), nodes.begin(), nodes.end());
  file.for_each_list_of_ends(Access::rewrite, [&](std::span<Handle> ends) {
    for (Handle& node : ends) node = places[node];
  });
}

NodeIds counting_ids(Communicator& communicator, Index first, Index nodes) {
  const auto start_of = [&](Index rank) { return nodes * rank / communicator.size(); };
  const Index start = start_of(communicator.rank());
  NodeIds ids = NodeIds::counting(first + start, start_of(communicator.rank() + 1) - start);
  if (communicator.size() > 1) ids.communicator = &communicator;
  return ids;
}

Index find_on_any_rank(const NodeIds& ids, std::string_view id) {
  const Index first = first_nodes_of(ids)[ranks_of(ids).rank()];
  const auto own = ids.find(id);
  return std::ranges::max(ranks_of(ids).gather(own ? first + *own : -1));
}

std::vector<std::string> join_words(Communicator& communicator, const std::vector<std::string>& own) {
  std::vector<std::size_t> lengths;
  std::vector<char> text;
  for (const std::string& word : own) {
    lengths.push_back(word.size());
    text.insert(text.end(), word.begin(), word.end());
  }
  text = communicator.join(text);
  std::vector<std::string> words;
  const char* next = text.data();
  for (const std::size_t length : communicator.join(lengths)) {
    words.emplace_back(next, length);
    next += length;
  }
  return words;
}

std::function<bool(std::string_view)> own_run_test(const NodeIds& ids) {
  const bool are_text = ranks_of(ids).any(ids.are_text());
  const std::vector<std::string> own(ids.size() > 0 ? 1 : 0, ids.size() > 0 ? ids.spelled(0) : "");
  return [are_text, own, firsts = join_words(ranks_of(ids), own)](std::string_view id) {
    const std::string spelled =
        are_text ? std::string(id) : std::to_string(parse_number<std::uint64_t>(id).value_or(0));
    const Index runs =
        first_failing(std::ssize(firsts), [&](Index run) { return !comes_before(spelled, firsts[run], are_text); });
    return firsts.empty() || (!own.empty() && firsts[std::max<Index>(0, runs - 1)] == own[0]);
  };
}

NodeValues ask_owners(const NodeIds& ids, std::span<const std::int32_t> nodes, bool are_text,
                      const std::function<NodeValues(std::span<const std::int32_t>)>& answer) {
  const std::vector<Index> firsts = first_nodes_of(ids);
  for (const std::int32_t node : nodes) {
    if (node < 0 || node >= firsts.back())
      refuse_option("nodes", "has {}, but there are {} nodes", node, firsts.back());
  }
  if (ids.communicator == nullptr) return answer(nodes);
  Communicator& communicator = *ids.communicator;
  const auto owner_of = [&](Index node) { return std::ranges::upper_bound(firsts, node) - firsts.begin() - 1; };
  std::vector<std::vector<std::int32_t>> questions(communicator.size());
  for (const std::int32_t node : nodes)
    questions[owner_of(node)].push_back(static_cast<std::int32_t>(node - firsts[owner_of(node)]));
  std::vector<std::int32_t> asked;
  std::vector<Index> starts{0};
  for (const auto& list :
       communicator.deal(std::vector<std::span<const std::int32_t>>(questions.begin(), questions.end()))) {
    asked.insert(asked.end(), list.begin(), list.end());
    starts.push_back(std::ssize(asked));
  }
  const NodeValues own = answer(asked);
  const std::vector<NodeValues> replies = deal_values(communicator, {own.numbers, own.text, nullptr}, are_text, starts);

  NodeValues values;
  std::vector<std::size_t> taken(replies.size());
  for (const std::int32_t node : nodes) {
    const Index owner = owner_of(node);
    if (are_text) {
      values.add_text(replies[owner].text_at(taken[owner]));
    } else {
      values.numbers.push_back(replies[owner].numbers[taken[owner]]);
    }
    ++taken[owner];
  }
  return values;
}

NodeIds ids_of(const NodeIds& ids, std::span<const std::int32_t> nodes) {
  NodeValues values;
  ranks_of(ids).together([&] {
    const bool are_text = ranks_of(ids).any(ids.are_text());
    values = ask_owners(ids, nodes, are_text, [&](std::span<const std::int32_t> own) {
      NodeValues found;
      found.numbers.reserve(own.size());
      for (const std::int32_t node : own) {
        if (are_text) {
          found.add_text(ids.text_of(node));
        } else {
          found.numbers.push_back(ids.numbers[node]);
        }
      }
      return found;
    });
  });
  NodeIds found = NodeIds::owning(std::move(values.numbers), std::move(values.text));
  found.sorted = ids.sorted && std::ranges::is_sorted(nodes);
  return found;
}

}  // namespace incerta::io
