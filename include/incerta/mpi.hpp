#pragma once

// Link incerta::mpi for this.

#include <mpi.h>

#include "incerta/communicator.hpp"
#include "incerta/context.hpp"

namespace incerta {

/// The ranks of an MPI communicator. The caller initialises MPI, for MPI_THREAD_FUNNELED or more, and finalises it
/// after this has ended. Making and ending one are collective. Use it from a thread that may call MPI. A failure of MPI
/// itself goes to the error handler of the caller's communicator, which by default aborts; if that returns, it is
/// thrown.
class INCERTA_API MpiCommunicator : public Communicator {
 public:
  /// Duplicates `ranks`, so that the library's messages never meet the caller's. A message of more than
  /// `longest_message` bytes is split.
  explicit MpiCommunicator(MPI_Comm ranks, int longest_message = 1 << 30);
  ~MpiCommunicator() override;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  /// Whether MPI reports support for CUDA.
  [[nodiscard]] bool takes_device_memory() const override;

  /// This rank's GPU: its local rank on its machine, modulo the number of GPUs; or 0 if there is none.
  [[nodiscard]] int device() const;
  /// The threads that this process may use, but no more than its share of the machine's cores or of a cgroup's quota.
  [[nodiscard]] int threads() const;
  /// A context on `device()`, which becomes the thread's current device; or without a GPU, on `threads()` threads.
  [[nodiscard]] Context context() const;

 protected:
  void transfer(const Sends& sends, const Receives& receives, Device device) override;
  void gather_bytes(const void* own, std::size_t bytes, void* all) override;

 private:
  MPI_Comm ranks_ = MPI_COMM_NULL;
  std::size_t longest_message_;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int cores_ = 1;
};

}  // namespace incerta
