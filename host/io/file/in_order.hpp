#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>

#include "incerta/view.hpp"

namespace incerta::io {

/// Each thread repeats three steps on a `Work` of its own: `fetch` alone, until it returns false; `process` alongside
/// the others; and `commit` alone, in the order of fetching. The first exception in that order is thrown here.
template <class Work, class Fetch, class Process, class Commit>
void run_in_order(int threads, const Fetch& fetch, const Process& process, const Commit& commit) {
  std::mutex fetching;
  Index fetched = 0;
  bool exhausted = false;
  std::mutex committing;
  std::condition_variable turn_passed;
  Index committed = 0;
  std::exception_ptr failure;

#pragma omp parallel num_threads(threads)
  for (Work work;;) {
    Index turn = 0;
    std::exception_ptr own_failure;
    try {
      {
        const std::lock_guard lock(fetching);
        if (exhausted) break;
        turn = fetched++;
        exhausted = true;  // Stays set if `fetch` throws.
        if (!fetch(work)) break;
        exhausted = false;
      }
      process(work);
    } catch (...) {
      own_failure = std::current_exception();
    }
    std::unique_lock lock(committing);
    turn_passed.wait(lock, [&] { return committed == turn; });
    try {
      if (own_failure) std::rethrow_exception(own_failure);
      if (!failure) commit(work);
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
    ++committed;
    turn_passed.notify_all();
    if (failure) break;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace incerta::io
