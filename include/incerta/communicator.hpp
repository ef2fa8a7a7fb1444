#pragma once

// The processes that share a job. incerta/mpi.hpp has the form for MPI.

#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// This base class is a job of one process. All but the first three functions are collective: every rank calls them,
/// in the same order, from one thread at a time. They block.
class INCERTA_API Communicator {
 public:
  /// A buffer for each rank. What one rank sends must be as long as the receiver's buffer for it.
  using Sends = std::vector<std::span<const std::byte>>;
  using Receives = std::vector<std::span<std::byte>>;

  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int size() const { return 1; }
  /// Whether `exchange` accepts GPU memory. If not, a GPU's data goes through pinned memory.
  [[nodiscard]] virtual bool takes_device_memory() const { return false; }

  /// Runs `work`. If it throws on any rank, it throws on all, and none is left waiting in a call that `work` makes on
  /// this communicator. The others get an `Error` with the message of the first that failed.
  void together(const std::function<void()>& work);

  void exchange(const Sends& sends, const Receives& receives, Device device = host);

  /// All-gather: returns each rank's value.
  template <class T>
  std::vector<T> gather(const T& own) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(static_cast<std::size_t>(size()));
    exchange_status();
    gather_bytes(&own, sizeof own, all.data());
    return all;
  }

  /// All-reduce: adds in the order of the ranks, so all get the same bits.
  template <class T>
  T sum(const T& own) {
    const std::vector<T> all = gather(own);
    T total = all[0];
    for (std::size_t i = 1; i < all.size(); ++i) total = total + all[i];
    return total;
  }
  bool any(bool own) { return sum(own ? 1 : 0) > 0; }

  /// All-to-all: sends each rank its list, and returns the list from each.
  template <class T>
  std::vector<std::vector<T>> deal(const std::vector<std::span<const T>>& lists) {
    Sends sends;
    for (const std::span<const T> list : lists) sends.push_back(std::as_bytes(list));
    std::vector<std::vector<T>> received;
    Receives receives;
    received.reserve(lists.size());
    for (const std::size_t bytes : exchange_lengths(sends))
      receives.push_back(std::as_writable_bytes(std::span(received.emplace_back(bytes / sizeof(T)))));
    exchange(sends, receives);
    return received;
  }

  /// All-gather of lists: returns every rank's list, one after another.
  template <class T>
  std::vector<T> join(const std::vector<T>& own) {
    const std::vector<std::size_t> counts = gather(own.size());
    std::size_t total = 0;
    for (const std::size_t count : counts) total += count;
    std::vector<T> all(total);
    Receives receives;
    T* next = all.data();
    for (const std::size_t count : counts) {
      receives.push_back(std::as_writable_bytes(std::span(next, count)));
      next += count;
    }
    exchange(Sends(counts.size(), std::as_bytes(std::span(own))), receives);
    return all;
  }

 protected:
  /// `transfer` and `gather_bytes` are all that a transport supplies. A rank's own entry is empty.
  virtual void transfer(const Sends& /*sends*/, const Receives& /*receives*/, Device /*device*/) {}
  virtual void gather_bytes(const void* own, std::size_t bytes, void* all);

 private:
  /// Tells the others that this rank has failed, if it has, and throws if one of them has.
  void exchange_status(const Error* failure = nullptr, bool leaving = false);
  std::vector<std::size_t> exchange_lengths(const Sends& sends);

  /// How many nested calls of `together` this rank is within.
  int depth_ = 0;
};

/// This process's even share of its machine's cores, and of each cgroup's quota. All the machine's `processes` call it,
/// and `gather` joins as many bytes from each of them.
INCERTA_API int share_of_cores(int processes, const std::function<void(const void* own, int bytes, void* all)>& gather);

}  // namespace incerta
