#pragma once

// One call from Python: its context, the arrays and objects that it has borrowed, and its progress.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <chrono>
#include <exception>
#include <memory>
#include <span>
#include <typeindex>
#include <vector>

#include "incerta/context.hpp"
#include "python/src/gil.hpp"

namespace incerta::python {

namespace nb = nanobind;

/// The idle contexts of one device and stream. Each call takes its own, so that threads and callbacks may call the
/// library while another call runs. The GIL guards the list.
class ContextPool {
 public:
  /// The threads of every pool that is not serial, as in `CpuOptions`.
  static inline int threads = 0;

  /// `stream_owner` keeps the stream alive. A serial pool's callbacks all come on the caller's thread.
  ContextPool(int device, std::uintptr_t stream, bool is_serial, nb::object stream_owner)
      : stream_owner_(std::move(stream_owner)), device_(Device{device}), stream_(stream), is_serial_(is_serial) {}
  ContextPool(const ContextPool&) = delete;

  Context take();
  void give_back(Context ctx);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] std::uintptr_t stream() const { return stream_; }

 private:
  nb::object stream_owner_;
  Device device_;
  std::uintptr_t stream_;
  bool is_serial_;
  int threads_of_idle_ = 0;
  std::vector<Context> idle_;
};

/// A C++ object that Python holds without looking inside.
struct Handle {
  /// Its memory is freed on this pool's stream.
  nb::object pool;
  std::type_index type;
  std::shared_ptr<void> value;
  /// The calls that are reading it, or -1 while one changes it.
  int users = 0;
};

/// An array of any framework, as DLPack describes it.
struct Tensor {
  std::byte* data;
  Type type;
  Device device;
  std::span<const Index> shape;
  std::span<const Index> strides;
};

enum class Access { read, write };

class Call {
 public:
  explicit Call(nb::handle pool);
  Call(const Call&) = delete;
  ~Call();

  Context& context() { return ctx_; }
  /// So that a call can be passed to a function of the library.
  operator Context&() { return ctx_; }
  [[nodiscard]] nb::handle pool() const { return pool_object_; }

  /// Both last as long as the call.
  Tensor borrow_array(nb::handle array);
  void* borrow_object(nb::handle handle, std::type_index type, Access access);

  /// `reporter` takes the share that is done, and stops the call by returning False. It has a method `close`.
  void report_to(nb::handle reporter) { reporter_ = reporter; }
  /// The library's progress callback, which needs no GIL. Now and then it takes that, to run signal handlers and the
  /// reporter. If they raise, it stops the call.
  bool report(double share);
  /// Closes the reporter, and raises what stopped the call, if anything did.
  void finish() const;

 private:
  nb::handle pool_object_;
  ContextPool& pool_;
  Context ctx_;
  std::vector<nb::ndarray<nb::ro>> arrays_;
  std::vector<Handle*> handles_;
  nb::handle reporter_;
  std::chrono::steady_clock::time_point next_report_{};
  bool has_reported_ = false;
  bool goes_on_ = true;
  std::exception_ptr interruption_;
};

/// Imports an array that lives on the pool's device or on the host, ordering its producer's work before the pool's
/// stream. `keeper` must outlive the result.
Tensor import_array(const ContextPool& pool, nb::handle array, nb::ndarray<nb::ro>& keeper);

}  // namespace incerta::python
