#include "kernels/core/parallel.hpp"

#include <omp.h>

#include <atomic>
#include <exception>

namespace incerta {

void run_on_threads(ThreadGovernor* governor, Runs runs, int threads, Index tasks,
                    const std::function<void(Index task, int worker)>& body) {
  using Clock = ThreadGovernor::Clock;
  // Serial or not, every worker gets a first task, so its scratch has grown by the end of the first call.
  Index first = 0;
  const Clock::time_point entered = Clock::now();
  Clock::time_point start = entered;
  while (first + 1 == tasks || (first < tasks && governor != nullptr && governor->is_serial(entered, start))) {
    body(first, static_cast<int>(first % threads));
    ++first;
    start = Clock::now();
  }
  const bool predicts = governor != nullptr && runs == Runs::alike;
  if (predicts) governor->expect_work(start - entered);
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
  if (governor != nullptr) governor->record_parallel(start, Clock::now(), Clock::duration(work));
  if (predicts) governor->expect_work(start - entered + Clock::duration(work));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace incerta
