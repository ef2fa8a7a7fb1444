#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/view.hpp"

struct CUstream_st;

namespace incerta {

/// `Stream` is the same type as `cudaStream_t`.
using Stream = CUstream_st*;

enum class Backend { cpu, cuda };

/// The source of all of a context's arrays and scratch. A CPU context may call it from several threads at once.
class INCERTA_API Allocator {
 public:
  virtual ~Allocator() = default;
  /// Memory on the context's device, aligned to 64 bytes and usable on its stream; null if there is none.
  virtual void* allocate(std::size_t bytes) = 0;
  /// Work already on the context's stream may still use the memory, so reuse must be ordered after that work.
  virtual void deallocate(void* memory, std::size_t bytes) noexcept = 0;
};

enum class Checks {
  /// Each call waits for its work and throws at the first bad value.
  immediate,
  /// Reductions and predictions only enqueue. A bad point gives NaN, and `Context::check` reports it.
  deferred,
};

struct CpuOptions {
  /// 0 takes OMP_NUM_THREADS if it is set, and otherwise the cores that affinity and cgroup quotas allow. A count that
  /// is stated either way is obeyed; otherwise a loop runs on one thread while others would slow it.
  int threads = 0;
  Checks checks = Checks::immediate;
  std::shared_ptr<Allocator> allocator{};
};

struct CudaOptions {
  int device = 0;
  /// All work goes on this stream, which must outlive the context and everything made with it.
  Stream stream = nullptr;
  Checks checks = Checks::immediate;
  std::shared_ptr<Allocator> allocator{};
  /// Calls leave the thread's current device as they found it, and CUDA takes memory on that one too. A program with no
  /// device of its own avoids that by making this one current.
  bool make_current = false;
  /// The threads for the steps that run on the host, such as diagnostics. 0 is as in `CpuOptions`.
  int host_threads = 0;
};

/// Bytes of working memory.
struct ScratchSize {
  std::size_t shared = 0;
  std::size_t per_thread = 0;
};

/// A back end with its stream, threads and working memory. Use a context from one thread at a time;
/// separate contexts share nothing.
class INCERTA_API Context {
 public:
  /// A context on the CUDA device in `on_gpu`, by default the first, if this build can use it, and else on the CPU.
  /// Small jobs are faster on the CPU: see `suited_backend`.
  static Context automatic(const CudaOptions& on_gpu = {}, const CpuOptions& on_cpu = {});
  static Context cpu(const CpuOptions& options = {});
  /// Throws `unavailable` where there is no such device, or this build cannot use it.
  static Context cuda(const CudaOptions& options = {});

  Context(Context&& other) noexcept;
  Context& operator=(Context&& other) noexcept;
  ~Context();

  [[nodiscard]] Backend backend() const;
  /// Where the views passed with this context must live.
  [[nodiscard]] Device device() const;
  [[nodiscard]] Stream stream() const;
  [[nodiscard]] int threads() const;
  /// The threads for steps on the host, under either back end.
  [[nodiscard]] int host_threads() const;
  [[nodiscard]] const std::shared_ptr<Allocator>& allocator() const;
  /// For people: "cpu (AVX2, 8 threads)" or "cuda (NVIDIA H100 80GB HBM3)".
  [[nodiscard]] std::string description() const;

  /// The working memory held now. It grows to fit the largest call, so a call no larger allocates nothing.
  [[nodiscard]] ScratchSize scratch_size() const;
  /// Allocates working memory ahead, such as the `scratch_size` seen after a trial run.
  void reserve(ScratchSize size);

  /// Waits for this context's work, and throws if a call with deferred checks has met a bad value since the last check.
  void check();

  struct INCERTA_PRIVATE State;
  /// For the library's own use.
  [[nodiscard]] State& state() const { return *state_; }

 private:
  explicit Context(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

struct DeviceInfo {
  std::string name;
  int compute_capability = 0;  ///< 90 for 9.0.
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;
};

/// Empty where there is no driver or device, or the library was built without CUDA.
INCERTA_API std::vector<DeviceInfo> cuda_devices();
INCERTA_API bool built_with_cuda();
/// The bytes of host memory that this process can still take without swapping, within its cgroup and address limits.
INCERTA_API double available_host_memory();
/// The instruction set that the CPU back end uses on this machine, such as "AVX2".
INCERTA_API std::string vector_target();
INCERTA_API std::string version();

}  // namespace incerta
