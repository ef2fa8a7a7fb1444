#include "host/core/callback.hpp"

namespace incerta {

void detail::for_each_host_part(Context& ctx, Index rows, const std::function<void(Context&, Range)>& use) {
  constexpr Index parts_per_thread = 8;
  Context& on_host = host_context(ctx);
  const Index length = larger<Index>(1, rows / (parts_per_thread * on_host.threads()));
  for_each_batch(on_host, ceil_div(rows, length),
                 [&](Context& worker, Index part) { use(worker, piece_of(rows, length, part)); });
}

std::shared_ptr<Allocator> detail::host_allocator(Context& ctx) { return host_context(ctx).allocator(); }

}  // namespace incerta
