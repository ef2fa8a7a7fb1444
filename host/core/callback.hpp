#pragma once

// Lets a callback that was written for the host run under a context that picked a GPU by itself.

#include <functional>
#include <memory>

#include "host/core/dispatch.hpp"
#include "incerta/on_host.hpp"

namespace incerta {

/// Such a callback cannot be told from one that launches kernels until it has run. So it gets its batches in pinned
/// memory, which both can use, until it asks for the context's stream. The result refers to `callback`.
template <class AnyBatch>
std::function<void(Context&, const AnyBatch&)> for_host_or_device(
    Context& ctx, const std::function<void(Context&, const AnyBatch&)>& callback) {
  if (!callback) return {};
#if INCERTA_WITH_CUDA
  if (ctx.state().was_picked) {
    auto copies = std::make_shared<detail::StagedBatch>(make_pinned_allocator(), ctx.device());
    return [&callback, copies, uses_device = false](Context& worker, const AnyBatch& batch) mutable {
      if (uses_device) return callback(worker, batch);
      const AnyBatch staged = copies->stage(worker, batch);
      const Index before = worker.state().stream_uses;
      callback(worker, staged);
      uses_device = worker.state().stream_uses != before;
      copies->finish(worker);
    };
  }
#endif
  static_cast<void>(ctx);
  return std::cref(callback);
}

}  // namespace incerta
