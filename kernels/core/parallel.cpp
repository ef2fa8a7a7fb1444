#include "kernels/core/parallel.hpp"

#include <omp.h>

#include <atomic>
#include <exception>

namespace incerta {

void run_on_threads(int threads, Index tasks, const std::function<void(Index task, int worker)>& body) {
  std::atomic<Index> handed_out = 0;
  std::atomic<Index> first_failed = tasks;
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  {
    const int worker = omp_get_thread_num();
    const int team = omp_get_num_threads();
    // Every worker gets a first task, so its scratch has grown by the end of the first call.
    for (Index task = worker; task < first_failed; task = team + handed_out++) {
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
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace incerta
