#include "kernels/core/parallel.hpp"

#include <omp.h>

#include <atomic>
#include <exception>

namespace incerta {

void run_on_threads(ThreadLedger& ledger, int threads, Index tasks,
                    const std::function<void(Index task, int worker)>& body) {
  using Clock = ThreadLedger::Clock;

  // Alone or not, every worker gets a first task, so its scratch has grown by the end of the first call.
  Index first = 0;
  Clock::time_point start = Clock::now();
  for (; first + 1 == tasks || (first < tasks && ledger.works_alone(start)); ++first, start = Clock::now())
    body(first, static_cast<int>(first % threads));
  if (first == tasks) return;

  std::atomic<Index> handed_out = first;
  std::atomic<Index> first_failed = tasks;
  std::atomic<Clock::rep> work = 0;
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  {
    const Clock::time_point arrival = Clock::now();
    const int member = omp_get_thread_num();
    const int team = omp_get_num_threads();
    const auto worker = static_cast<int>((first + member) % threads);
    for (Index task = first + member; task < first_failed; task = team + handed_out++) {
      try {
        body(task, worker);
      } catch (...) {
#pragma omp critical(incerta_failure)
        if (task < first_failed) {
          first_failed = task;
          failure = std::current_exception();
        }
      }
    }
    work += (Clock::now() - arrival).count();
  }
  ledger.enter(start, Clock::now(), Clock::duration(work));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace incerta
