#pragma once

#include <array>

#include "host/core/arguments.hpp"
#include "incerta/array.hpp"
#include "incerta/communicator.hpp"
#include "kernels/core/cuda/device.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {

/// Ranks that were given different `values` would get wrong answers, or wait for each other for ever.
template <class T, std::size_t Count>
void require_same_on_all_ranks(Communicator& communicator, const std::string& what, const T (&values)[Count]) {
  const auto own = std::to_array(values);
  for (const auto& theirs : communicator.gather(own)) require(theirs == own, "the ranks differ in " + what);
}

/// Exchanges memory that is on a back end's device. A rank's own entries are empty.
class DeviceExchange {
 public:
  explicit DeviceExchange(Communicator& communicator)
      : sends(communicator.size()), receives(communicator.size()), communicator_(communicator) {}

  Communicator::Sends sends;
  Communicator::Receives receives;

  void exchange(Cpu /*cpu*/, Device /*device*/) { communicator_.exchange(sends, receives); }

  /// MPI knows nothing of streams, so the stream is drained before, and its copies after.
  template <std::same_as<Cuda> Backend>
  void exchange(Backend cuda, Device device) {
    const bool on_device = communicator_.takes_device_memory();
    const auto repeats = [&](std::size_t peer) {
      return peer > 0 && sends[peer].data() == sends[peer - 1].data() && sends[peer].size() == sends[peer - 1].size();
    };
    std::size_t bytes = 0;
    for (std::size_t peer = 0; peer < sends.size(); ++peer)
      bytes += (repeats(peer) ? 0 : sends[peer].size()) + receives[peer].size();
    if (bytes > staged_.size())
      staged_ = Buffer(on_device ? make_shareable_allocator() : make_pinned_allocator(), bytes);
    std::byte* next = staged_.data();
    Communicator::Sends outward;
    Communicator::Receives inward;
    for (std::size_t peer = 0; peer < sends.size(); ++peer) {
      outward.push_back(repeats(peer) ? outward.back() : std::span<const std::byte>(next, sends[peer].size()));
      if (!repeats(peer)) {
        copy_bytes(cuda, sends[peer].data(), next, sends[peer].size());
        next += sends[peer].size();
      }
      inward.emplace_back(next, receives[peer].size());
      next += receives[peer].size();
    }
    wait(cuda);
    communicator_.exchange(outward, inward, on_device ? device : host);
    for (std::size_t peer = 0; peer < sends.size(); ++peer)
      copy_bytes(cuda, inward[peer].data(), receives[peer].data(), inward[peer].size());
    wait(cuda);
  }

 private:
  Communicator& communicator_;
  Buffer staged_;
};

}  // namespace incerta
