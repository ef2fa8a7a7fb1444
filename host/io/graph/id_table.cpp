// A small number is its own handle, and needs only a bit. Other ids are hashed, and their
// handles start at `small_id_limit`.

#include "host/io/graph/id_table.hpp"

#include <malloc.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <memory_resource>
#include <mutex>
#include <numeric>

namespace incerta::io {

constexpr std::uint64_t small_id_limit = std::uint64_t{1} << 31;
// Up to here a bit for every number is cheap, however few of them are ids.
constexpr std::uint64_t tiny_id_limit = 1 << 27;

struct IdHash {
  // Ids often differ only in their high bits, which the table would otherwise ignore.
  std::size_t operator()(std::uint64_t id) const {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    const auto product = static_cast<__uint128_t>(id) * golden_ratio;
    return static_cast<std::size_t>(product >> 64) ^ static_cast<std::size_t>(product);
  }
  std::size_t operator()(std::string_view id) const { return std::hash<std::string_view>()(id); }
};

// A hash table from ids to handles, in shards so that threads seldom wait and no rehash doubles the memory.
template <class Id>
class HashedIds {
 public:
  using Entry = std::pair<Id, Handle>;

  // Gives handles to the `ids` at `positions`, locking each shard once.
  void add(std::span<const Id> ids, std::span<const std::uint32_t> positions, std::span<Handle> handles) {
    std::array<std::vector<std::pair<std::size_t, std::uint32_t>>, shard_count> wanted;
    for (auto& list : wanted) list.reserve(positions.size() / shard_count * 5 / 4);
    for (const std::uint32_t at : positions) {
      const std::size_t hash = IdHash()(ids[at]);
      wanted[hash >> (64 - shard_bits)].emplace_back(hash, at);
    }
    const std::size_t first = visits_.fetch_add(shard_count / 2 + 1);
    for (std::size_t i = first; i < first + shard_count; ++i) {
      Shard& shard = shards_[i % shard_count];
      const std::lock_guard lock(shard.mutex);
      for (const auto& [hash, at] : wanted[i % shard_count]) {
        const auto found = shard.handles.find(ids[at], hash);
        handles[at] = found != shard.handles.end() ? found->second : insert(shard, ids[at]);
      }
    }
  }

  [[nodiscard]] double bytes() const {
    constexpr double per_id = is_text ? 88 : 56;  // The table at its emptiest, a sorted entry, and the node's id.
    return per_id * count_ + 2 * static_cast<double>(text_bytes_);
  }

  // Removes the entries, and returns them sorted by id. Text ids last as long as this object.
  std::vector<Entry> take_entries() {
    std::vector<Entry> entries;
    entries.reserve(count_);
    for (Shard& shard : shards_) {
      entries.insert(entries.end(), shard.handles.begin(), shard.handles.end());
      shard.handles = Map();
    }
    std::sort(entries.begin(), entries.end());
    return entries;
  }

 private:
  static constexpr int shard_bits = 6;
  static constexpr std::size_t shard_count = 1 << shard_bits;
  static constexpr bool is_text = std::is_same_v<Id, std::string_view>;
  using Map = tsl::robin_map<Id, Handle, IdHash, std::equal_to<>, std::allocator<Entry>, is_text>;

  struct Shard {
    Shard() { handles.max_load_factor(0.75F); }
    std::mutex mutex;
    Map handles;
    std::pmr::monotonic_buffer_resource text;
  };

  Handle insert(Shard& shard, Id id) {
    const Handle number = count_++;
    if (number >= INT32_MAX) throw Error(ErrorCode::invalid_data, "a graph may have at most 2^31 - 1 nodes");
    if constexpr (is_text) {
      auto* copy = static_cast<char*>(shard.text.allocate(id.size(), 1));
      text_bytes_ += id.size();
      id = {copy, id.copy(copy, id.size())};
    }
    return shard.handles.emplace(id, small_id_limit + number).first->second;
  }

  std::array<Shard, shard_count> shards_;
  std::atomic<Handle> count_ = 0;
  std::atomic<std::size_t> text_bytes_ = 0;
  std::atomic<std::size_t> visits_ = 0;
};

// The small ids that appear, and how many come before each.
class SmallIds {
 public:
  SmallIds(const HandleLists& lists, std::uint64_t limit, int threads)
      : bits_((limit + 63) / 64), before_(bits_.size()) {
    lists(Access::read, [&](std::span<Handle> handles) {
#pragma omp parallel for num_threads(threads)
      for (std::size_t i = 0; i < handles.size(); ++i) {
        if (handles[i] >= small_id_limit) continue;
        const std::atomic_ref word(bits_[handles[i] / 64]);
        if ((word.load(std::memory_order_relaxed) & bit_of(handles[i])) == 0) word |= bit_of(handles[i]);
      }
    });
    for (std::size_t word = 0; word < bits_.size(); ++word) {
      before_[word] = count_;
      count_ += std::popcount(bits_[word]);
    }
  }

  [[nodiscard]] Handle count() const { return count_; }
  [[nodiscard]] Handle node_of(Handle id) const {
    return before_[id / 64] + std::popcount(bits_[id / 64] & (bit_of(id) - 1));
  }
  void append_to(std::vector<std::uint64_t>& ids) const {
    for (std::size_t word = 0; word < bits_.size(); ++word) {
      for (std::uint64_t left = bits_[word]; left != 0; left &= left - 1)
        ids.push_back(64 * word + std::countr_zero(left));
    }
  }

 private:
  static std::uint64_t bit_of(Handle id) { return std::uint64_t{1} << (id % 64); }

  std::vector<std::uint64_t> bits_;
  std::vector<Handle> before_;
  Handle count_ = 0;
};

struct IdTable::Tables {
  std::atomic<std::uint64_t> small_limit = 0;
  std::atomic<std::uint64_t> numbers_added = 0;
  HashedIds<std::uint64_t> large;
  HashedIds<std::string_view> text;

  // Whether the small ids are so many that a bit for each number below their limit takes little more than they do.
  [[nodiscard]] bool are_dense() const {
    constexpr std::uint64_t most_bits_per_id = 8;
    return small_limit <= std::max(tiny_id_limit, most_bits_per_id * numbers_added);
  }

  // Moves the small ids past `tiny_id_limit` to the hash table.
  void hash_sparse_ids(std::span<Handle> handles) {
    constexpr std::size_t at_once = 1 << 18;
    for (std::size_t first = 0; first < handles.size(); first += at_once) {
      const std::span<Handle> part = handles.subspan(first, std::min(at_once, handles.size() - first));
      std::vector<std::uint32_t> positions;
      for (std::uint32_t at = 0; at < part.size(); ++at) {
        if (part[at] >= tiny_id_limit && part[at] < small_id_limit) positions.push_back(at);
      }
      large.add(std::vector<std::uint64_t>(part.begin(), part.end()), positions, part);
    }
  }
};

IdTable::IdTable() : tables_(std::make_unique<Tables>()) {}
IdTable::~IdTable() = default;

void IdTable::add(std::span<const std::uint64_t> ids, std::span<Handle> handles) {
  std::vector<std::uint32_t> large;
  std::uint64_t limit = 0;
  for (std::uint32_t at = 0; at < ids.size(); ++at) {
    if (ids[at] >= small_id_limit) {
      large.push_back(at);
    } else {
      handles[at] = static_cast<Handle>(ids[at]);
      limit = std::max(limit, ids[at] + 1);
    }
  }
  for (std::uint64_t seen = tables_->small_limit; seen < limit;)
    tables_->small_limit.compare_exchange_weak(seen, limit);
  tables_->numbers_added += ids.size();
  if (!large.empty()) tables_->large.add(ids, large, handles);
}

void IdTable::add(std::span<const std::string_view> ids, std::span<Handle> handles) {
  std::vector<std::uint32_t> all(ids.size());
  std::iota(all.begin(), all.end(), 0);
  tables_->text.add(ids, all, handles);
}

double IdTable::bytes() const { return tables_->large.bytes() + tables_->text.bytes(); }

NodeIds IdTable::finish(std::initializer_list<std::span<Handle>> arrays, int threads) {
  return finish([&](Access /*access*/, const auto& visit) { std::ranges::for_each(arrays, visit); }, threads);
}

NodeIds IdTable::finish(const HandleLists& lists, int threads) {
  if (!tables_->are_dense()) {
    lists(Access::rewrite, [&](std::span<Handle> handles) { tables_->hash_sparse_ids(handles); });
    tables_->small_limit = tiny_id_limit;
  }
  const SmallIds small(lists, tables_->small_limit, threads);
  std::vector<std::uint64_t> numbers;
  std::string text;
  std::vector<Handle> node_of_hashed;
  {
    const auto large = tables_->large.take_entries();
    const auto words = tables_->text.take_entries();
    node_of_hashed.resize(large.size() + words.size());
    numbers.reserve(small.count() + node_of_hashed.size());
    small.append_to(numbers);
    for (const auto& [id, handle] : large) {
      node_of_hashed[handle - small_id_limit] = static_cast<Handle>(numbers.size());
      numbers.push_back(id);
    }
    text.reserve(std::transform_reduce(words.begin(), words.end(), std::size_t{0}, std::plus(),
                                       [](const auto& entry) { return entry.first.size(); }));
    for (const auto& [id, handle] : words) {
      node_of_hashed[handle - small_id_limit] = static_cast<Handle>(numbers.size());
      text.append(id);
      numbers.push_back(text.size());
    }
  }
  if (numbers.size() > INT32_MAX) throw Error(ErrorCode::invalid_data, "a graph may have at most 2^31 - 1 nodes");
  tables_ = std::make_unique<Tables>();
  malloc_trim(0);  // The shards' memory would otherwise stay with the threads that filled them.

  lists(Access::rewrite, [&](std::span<Handle> handles) {
#pragma omp parallel for num_threads(threads)
    for (std::size_t i = 0; i < handles.size(); ++i) {
      handles[i] =
          handles[i] < small_id_limit ? small.node_of(handles[i]) : node_of_hashed[handles[i] - small_id_limit];
    }
  });
  return NodeIds::owning(std::move(numbers), std::move(text));
}

}  // namespace incerta::io
