#include "incerta/mpi.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <cstdlib>

namespace incerta {
namespace {

void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw Error(ErrorCode::device_failure, "MPI failed: " + std::string(text, length));
}

}  // namespace

MpiCommunicator::MpiCommunicator(MPI_Comm ranks, int longest_message) : longest_message_(std::max(longest_message, 1)) {
  int ready = 0;
  check_mpi(MPI_Initialized(&ready));
  if (ready == 0) throw Error(ErrorCode::unavailable, "MPI is not initialised; call MPI_Init_thread first");
  int level = 0;
  check_mpi(MPI_Query_thread(&level));
  if (level < MPI_THREAD_FUNNELED)
    throw Error(ErrorCode::unavailable,
                "MPI allows no threads; initialise it by MPI_Init_thread, for MPI_THREAD_FUNNELED or more");
  check_mpi(MPI_Comm_dup(ranks, &ranks_));
  check_mpi(MPI_Comm_rank(ranks_, &rank_));
  check_mpi(MPI_Comm_size(ranks_, &size_));
  MPI_Comm machine = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine));
  check_mpi(MPI_Comm_rank(machine, &local_rank_));
  int local_size = 0;
  check_mpi(MPI_Comm_size(machine, &local_size));
  cores_ = share_of_cores(local_size, [&](const void* own, int bytes, void* all) {
    check_mpi(MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, machine));
  });
  check_mpi(MPI_Comm_free(&machine));
}

MpiCommunicator::~MpiCommunicator() {
  int over = 0;
  MPI_Finalized(&over);
  if (over == 0) MPI_Comm_free(&ranks_);
}

bool MpiCommunicator::takes_device_memory() const {
#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

int MpiCommunicator::device() const { return local_rank_ % std::max(1, static_cast<int>(cuda_devices().size())); }

int MpiCommunicator::threads() const {
  const int allowed = Context::cpu().threads();
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return allowed;
  return std::min(cores_, allowed);
}

Context MpiCommunicator::context() const {
  return Context::automatic({.device = device(), .make_current = true}, {.threads = threads()});
}

// MPI counts in int, and delivers the messages between two ranks in order, so the pieces need no tags.
void MpiCommunicator::transfer(const Sends& sends, const Receives& receives, Device /*device*/) {
  std::vector<MPI_Request> requests;
  const auto post = [&](const auto& spans, const auto& start) {
    for (int step = 1; step < size_; ++step) {
      const int peer = (rank_ + step) % size_;
      for (std::size_t at = 0; at < spans[peer].size(); at += longest_message_) {
        const auto bytes = static_cast<int>(std::min(longest_message_, spans[peer].size() - at));
        check_mpi(start(spans[peer].data() + at, bytes, MPI_BYTE, peer, 0, ranks_, &requests.emplace_back()));
      }
    }
  };
  post(receives, MPI_Irecv);
  post(sends, MPI_Isend);
  check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
}

void MpiCommunicator::gather_bytes(const void* own, std::size_t bytes, void* all) {
  check_mpi(MPI_Allgather(own, static_cast<int>(bytes), MPI_BYTE, all, static_cast<int>(bytes), MPI_BYTE, ranks_));
}

}  // namespace incerta
