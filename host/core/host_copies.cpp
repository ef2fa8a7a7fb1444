#include "host/core/host_copies.hpp"

#include "host/core/dispatch.hpp"
#include "kernels/core/convert.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {

OnHost OnHost::integers(Context& ctx, const Input<1>& values) {
  OnHost copy;
  copy.values_ = as_one_row(values);
  if (ctx.backend() == Backend::cpu) return copy;
  const Array<Index> loaded(ctx, values.shape);
  dispatch(ctx, [&](auto backend) { for_each_index(backend, values.size(), LoadIntegers{values, loaded.data}); });
  copy.integers_ = download(ctx, loaded);
  copy.values_ = View<Index, 2>(copy.integers_.data(), copy.values_.shape);
  return copy;
}

OnHost OnHost::reals(Context& ctx, const Input<2>& values) {
  OnHost copy;
  copy.values_ = values;
  if (ctx.backend() == Backend::cpu) return copy;
  const Array<double, 2> loaded(ctx, values.shape);
  dispatch(ctx, [&](auto backend) { for_each_index(backend, values.size(), LoadReals{values, loaded.data}); });
  copy.reals_ = download(ctx, loaded);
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
