#include "python/src/call.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace incerta::python {
namespace {

std::optional<Type> type_of_dlpack(nb::dlpack::dtype dtype) {
  using enum nb::dlpack::dtype_code;
  struct Entry {
    nb::dlpack::dtype_code code;
    Type type;
  };
  constexpr std::array<Entry, 13> entries{{{Float, Type::float32},
                                           {Float, Type::float64},
                                           {Float, Type::float16},
                                           {Bfloat, Type::bfloat16},
                                           {Int, Type::int64},
                                           {Int, Type::int32},
                                           {Int, Type::int16},
                                           {Int, Type::int8},
                                           {UInt, Type::uint64},
                                           {UInt, Type::uint32},
                                           {UInt, Type::uint16},
                                           {UInt, Type::uint8},
                                           {Bool, Type::uint8}}};
  for (const auto& [code, type] : entries) {
    if (dtype.code == static_cast<int>(code) && dtype.bits == 8 * size_of(type) && dtype.lanes == 1) return type;
  }
  return std::nullopt;
}

Device device_of_dlpack(int type, int id) {
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return host;
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) return Device{id};
  throw nb::value_error("an array is neither on the host nor on a CUDA device");
}

nb::object export_for(const ContextPool& pool, nb::handle array) {
  if (pool.device() == host && PyObject_CheckBuffer(array.ptr()) != 0) return nb::borrow(array);
  return call_python(nb::module_::import_("incerta._frameworks").attr("exported"), array, pool.stream());
}

}  // namespace

Context ContextPool::take() {
  if (std::exchange(threads_of_idle_, threads) != threads) idle_.clear();
  if (idle_.empty()) {
    if (device_ == host) return Context::cpu({.threads = is_serial_ ? 1 : threads});
    // NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give their streams as integers.
    const auto stream = reinterpret_cast<Stream>(stream_);
    return Context::cuda({.device = static_cast<int>(device_), .stream = stream, .host_threads = threads});
  }
  Context ctx = std::move(idle_.back());
  idle_.pop_back();
  return ctx;
}

// A context keeps the working memory of its largest call, which the program may need for something else.
void ContextPool::give_back(Context ctx) {
  constexpr std::size_t most_kept_bytes = std::size_t{256} << 20;
  const ScratchSize size = ctx.scratch_size();
  if (size.shared + size.per_thread * ctx.threads() <= most_kept_bytes) idle_.push_back(std::move(ctx));
}

Tensor import_array(const ContextPool& pool, nb::handle array, nb::ndarray<nb::ro>& keeper) {
  const nb::object source = export_for(pool, array);
  std::optional<Type> type;
  if (nb::try_cast(source, keeper, false)) {
    type = type_of_dlpack(keeper.dtype());
  } else if (nb::str(array.attr("dtype")).equal(nb::str("bfloat16")) &&
             nb::try_cast(array.attr("view")("uint16"), keeper, false)) {
    type = Type::bfloat16;  // NumPy has this type only as an extension, which it does not export.
  }
  if (!type) throw nb::type_error("an array cannot be passed by DLPack");
  return {.data = static_cast<std::byte*>(const_cast<void*>(keeper.data())),
          .type = *type,
          .device = device_of_dlpack(keeper.device_type(), keeper.device_id()),
          .shape = {keeper.shape_ptr(), keeper.ndim()},
          .strides = {keeper.stride_ptr(), keeper.ndim()}};
}

Call::Call(nb::handle pool) : pool_object_(pool), pool_(nb::cast<ContextPool&>(pool)), ctx_(pool_.take()) {
  constexpr std::size_t usual_arrays = 8;
  arrays_.reserve(usual_arrays);
}

Call::~Call() {
  for (Handle* handle : handles_) handle->users = std::max(0, handle->users - 1);
  pool_.give_back(std::move(ctx_));
}

Tensor Call::borrow_array(nb::handle array) { return import_array(pool_, array, arrays_.emplace_back()); }

void* Call::borrow_object(nb::handle handle, std::type_index type, Access access) {
  auto& held = nb::cast<Handle&>(handle);
  if (held.type != type) throw nb::type_error("an object is of the wrong kind");
  if (held.users < 0 || (access == Access::write && held.users > 0))
    throw std::runtime_error("another call is using this object, which serves one at a time");
  handles_.push_back(&held);
  held.users = access == Access::write ? -1 : held.users + 1;
  return held.value.get();
}

bool Call::report(double share) {
  constexpr std::chrono::milliseconds interval(100);
  const auto now = std::chrono::steady_clock::now();
  if (next_report_ == decltype(now){}) next_report_ = now + interval;
  if (now < next_report_ || !goes_on_ || Py_IsInitialized() == 0) return goes_on_;
  next_report_ = now + interval;
  const WithGil gil;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    has_reported_ = reporter_.is_valid();
    goes_on_ = !has_reported_ || !call_python(reporter_, share).is(Py_False);
  } catch (const nb::python_error&) {
    interruption_ = std::current_exception();
    goes_on_ = false;
  }
  return goes_on_;
}

void Call::finish() const {
  if (has_reported_) call_python(reporter_.attr("close"));
  if (interruption_) std::rethrow_exception(interruption_);
}

}  // namespace incerta::python
