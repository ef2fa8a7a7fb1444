#include "incerta/communicator.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>

#include "host/core/arguments.hpp"

namespace incerta {
namespace {

struct FailureMessage {
  ErrorCode code;
  Reason reason;
  char message[2000];
};

struct RankStatus {
  /// The depth of the `together` that the rank is leaving, and above any depth if it is leaving none.
  int leaving;
  int failed;
};

}  // namespace

void Communicator::gather_bytes(const void* own, std::size_t bytes, void* all) { std::memcpy(all, own, bytes); }

// Every collective call starts here, and a rank that leaves `together` answers each of them until all are leaving too.
// The ranks therefore stay in step, whatever each catches or throws on its way out.
void Communicator::exchange_status(const Error* failure, bool leaving) {
  const RankStatus own{leaving ? depth_ : std::numeric_limits<int>::max(), failure != nullptr ? 1 : 0};
  if (leaving) --depth_;
  if (size() == 1) return;
  std::vector<RankStatus> all(size());
  std::optional<Error> theirs;
  do {
    gather_bytes(&own, sizeof own, all.data());
    const Index first = std::ranges::find(all, 1, &RankStatus::failed) - all.begin();
    if (first == size()) {
      if (std::ranges::count(all, own.leaving, &RankStatus::leaving) == size()) break;
      if (!theirs) theirs.emplace(ErrorCode::invalid_argument, "some ranks made a collective call that others did not");
      continue;
    }
    FailureMessage report{};
    Sends sends(size());
    Receives receives(size());
    if (first == rank() && failure != nullptr) {
      report.code = failure->code();
      report.reason = failure->reason();
      failure->message().encoded().copy(report.message, sizeof report.message - 1);
      std::ranges::fill(sends, std::as_bytes(std::span(&report, 1)));
      sends[first] = {};
    } else {
      receives[first] = std::as_writable_bytes(std::span(&report, 1));
    }
    transfer(sends, receives, host);
    if (failure == nullptr && !theirs)
      theirs = Error(report.code, "rank " + std::to_string(first) + ": " + report.message, {}, {report.reason});
  } while (std::ranges::max(all, {}, &RankStatus::leaving).leaving > own.leaving);
  if (theirs) throw Error(*theirs);
}

void Communicator::together(const std::function<void()>& work) {
  const auto leave_with = [&](const Error& failure) { exchange_status(&failure, true); };
  ++depth_;
  try {
    work();
  } catch (const Error& error) {
    leave_with(error);
    throw;
  } catch (const std::bad_alloc&) {
    leave_with({ErrorCode::out_of_memory, "out of memory"});
    throw;
  } catch (const std::exception& error) {
    leave_with({ErrorCode::invalid_data, error.what()});
    throw;
  } catch (...) {
    leave_with({ErrorCode::invalid_data, "an exception was thrown"});
    throw;
  }
  exchange_status(nullptr, true);
}

void Communicator::exchange(const Sends& sends, const Receives& receives, Device device) {
  require(std::ssize(sends) == size() && std::ssize(receives) == size(), "an exchange needs an entry for each rank");
  const auto own = sends[rank()];
  require(own.size() == receives[rank()].size() && (own.empty() || device == host),
          "a rank's own entries must match, and be empty on a GPU");
  std::ranges::copy(own, receives[rank()].begin());
  Sends outward = sends;
  Receives inward = receives;
  outward[rank()] = {};
  inward[rank()] = {};
  exchange_status();
  transfer(outward, inward, device);
}

std::vector<std::size_t> Communicator::exchange_lengths(const Sends& sends) {
  std::vector<std::size_t> send_lengths(sends.size());
  std::vector<std::size_t> receive_lengths(sends.size());
  Sends lengths;
  Receives length_buffers;
  for (std::size_t peer = 0; peer < sends.size(); ++peer) {
    send_lengths[peer] = sends[peer].size();
    lengths.push_back(std::as_bytes(std::span(&send_lengths[peer], 1)));
    length_buffers.push_back(std::as_writable_bytes(std::span(&receive_lengths[peer], 1)));
  }
  exchange(lengths, length_buffers);
  return receive_lengths;
}

}  // namespace incerta
