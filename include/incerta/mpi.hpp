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
  /// It works on a duplicate, so its messages never meet the caller's. Longer ones than `longest_message` bytes are
  /// split.
  explicit MpiCommunicator(MPI_Comm ranks, int longest_message = 1 << 30);
  ~MpiCommunicator() override;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  /// Whether MPI reports support for CUDA.
  [[nodiscard]] bool takes_device_memory() const override;

  /// The GPU of this rank's place on its machine, going round if there are fewer; or 0 if there is none.
  [[nodiscard]] int device() const;
  /// Those that this process may use, but no more than its share of the machine's, or of a cgroup's quota.
  [[nodiscard]] int threads() const;
  /// On that GPU if there is one, which becomes the thread's current device, and otherwise on those threads.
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
