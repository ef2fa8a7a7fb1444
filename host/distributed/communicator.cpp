#include "incerta/communicator.hpp"

#include <algorithm>
#include <cstring>

#include "host/core/arguments.hpp"

namespace incerta {
namespace {

struct FailureNote {
  ErrorCode code;
  char message[2000];
};

}  // namespace

void Communicator::gather_bytes(const void* own, std::size_t bytes, void* all) { std::memcpy(all, own, bytes); }

// Every collective call starts here, and so does a rank that has failed. The two therefore always meet.
void Communicator::check_in(const Error* failure) {
  if (size() == 1) return;
  const char failed = failure != nullptr ? 1 : 0;
  std::vector<char> all(size());
  gather_bytes(&failed, 1, all.data());
  const Index first = std::ranges::find(all, 1) - all.begin();
  failure_is_known_ = first < size();
  if (!failure_is_known_) return;

  FailureNote note{};
  Sends sends(size());
  Receives receives(size());
  if (first == rank() && failure != nullptr) {
    note.code = failure->code();
    std::string_view(failure->what()).copy(note.message, sizeof note.message - 1);
    std::ranges::fill(sends, std::as_bytes(std::span(&note, 1)));
    sends[first] = {};
  } else {
    receives[first] = std::as_writable_bytes(std::span(&note, 1));
  }
  transfer(sends, receives, host);
  if (failure == nullptr) throw Error(note.code, "rank " + std::to_string(first) + ": " + note.message);
}

void Communicator::together(const std::function<void()>& work) {
  failure_is_known_ = false;
  const auto tell = [&](const Error& failure) {
    if (!failure_is_known_) check_in(&failure);
  };
  try {
    work();
  } catch (const Error& error) {
    tell(error);
    throw;
  } catch (const std::bad_alloc&) {
    tell({ErrorCode::out_of_memory, "out of memory"});
    throw;
  } catch (const std::exception& error) {
    tell({ErrorCode::invalid_data, error.what()});
    throw;
  } catch (...) {
    tell({ErrorCode::invalid_data, "an exception was thrown"});
    throw;
  }
  check_in();
}

void Communicator::exchange(const Sends& sends, const Receives& receives, Device device) {
  require(std::ssize(sends) == size() && std::ssize(receives) == size(), "an exchange needs an entry for each rank");
  const auto own = sends[rank()];
  require(own.size() == receives[rank()].size() && (own.empty() || device == host),
          "a rank's own entries must match, and be empty on a GPU");
  std::ranges::copy(own, receives[rank()].begin());
  Sends outward = sends;
  Receives inward = receives;
  outward[rank()] = {}, inward[rank()] = {};
  for (const auto& bytes : outward) bytes_sent_ += std::ssize(bytes);
  check_in();
  transfer(outward, inward, device);
}

std::vector<std::size_t> Communicator::lengths_coming(const Sends& sends) {
  std::vector<std::size_t> going(sends.size());
  std::vector<std::size_t> coming(sends.size());
  Sends lengths;
  Receives room;
  for (std::size_t peer = 0; peer < sends.size(); ++peer) {
    lengths.push_back(std::as_bytes(std::span(&(going[peer] = sends[peer].size()), 1)));
    room.push_back(std::as_writable_bytes(std::span(&coming[peer], 1)));
  }
  exchange(lengths, room);
  return coming;
}

}  // namespace incerta
