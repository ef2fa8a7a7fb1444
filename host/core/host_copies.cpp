#include "host/core/host_copies.hpp"

#include "host/core/dispatch.hpp"
#include "kernels/core/convert.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

// Converts `values` on the device by `Load`, in scratch so that a loop may call it, and brings them to the host.
template <class T, class Load, class Values>
std::vector<T> load_to_host(Context& ctx, const Values& values) {
  std::vector<T> on_host(static_cast<std::size_t>(values.size()));
  dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    T* const loaded = frame.take<T>(values.size());
    for_each_index(backend, values.size(), Load{values, loaded});
    copy_values(backend, loaded, on_host.data(), values.size());
    wait(backend);
  });
  return on_host;
}

}  // namespace

OnHost OnHost::integers(Context& ctx, const Input<1>& values) {
  OnHost copy;
  copy.values_ = as_one_row(values);
  if (ctx.backend() == Backend::cpu) return copy;
  copy.integers_ = load_to_host<Index, LoadIntegers>(ctx, values);
  copy.values_ = View<Index, 2>(copy.integers_.data(), copy.values_.shape);
  return copy;
}

OnHost OnHost::reals(Context& ctx, const Input<2>& values) {
  OnHost copy;
  copy.values_ = values;
  if (ctx.backend() == Backend::cpu) return copy;
  copy.reals_ = load_to_host<double, LoadReals>(ctx, values);
  copy.values_ = View<double, 2>(copy.reals_.data(), values.shape);
  return copy;
}

OnHost OnHost::numbers(Context& ctx, const Input<1>& values) {
  return is_integer(values.type) ? integers(ctx, values) : reals(ctx, as_one_row(values));
}

void write_output(Context& ctx, const std::vector<double>& values, const Output<1>& output) {
  const Array<double> uploaded = upload(ctx, view(values));
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, uploaded.size(), StoreReals{uploaded.data, as_one_row(output)});
    wait(backend);
  });
}

}  // namespace incerta
