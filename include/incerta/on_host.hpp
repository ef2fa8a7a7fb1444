#pragma once

// Runs a fitness, a repair or a density on the host's threads, under either back end.

#include <algorithm>
#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include "incerta/array.hpp"
#include "incerta/evolution.hpp"
#include "incerta/sampling.hpp"

namespace incerta {
namespace detail {

/// Calls `use` for runs of so many `rows` on the threads that `ctx` has on the host, each with a CPU context.
INCERTA_API void for_each_host_part(Context& ctx, Index rows, const std::function<void(Context&, Range)>& use);
INCERTA_API std::shared_ptr<Allocator> host_allocator(Context& ctx);

/// Copies of a batch's views in memory that the host can use. It keeps that memory for the next batch.
class StagedBatch {
 public:
  /// The copies say that they are on `shown`.
  StagedBatch(std::shared_ptr<Allocator> allocator, Device shown) : allocator_(std::move(allocator)), shown_(shown) {}

  /// Takes a `Batch` or a `RepairBatch`.
  template <class Genomes>
  Genomes stage(Context& ctx, Genomes batch) {
    add(ctx, batch.genomes);
    if (batch.objectives.data == nullptr) return batch;
    add(ctx, batch.objectives);
    add(ctx, batch.violation);
    batch.fitness = {batch.objectives.data, batch.fitness.shape, batch.fitness.strides, shown_};
    return batch;
  }

  template <class Real>
  DensityBatch<Real> stage(Context& ctx, DensityBatch<Real> batch) {
    add(ctx, batch.positions);
    add(ctx, batch.flags);
    const bool some_are_idle = std::count(batch.flags.data, batch.flags.data + batch.flags.size(), 0) > 0;
    add(ctx, batch.log_density, some_are_idle);
    add(ctx, batch.gradient, some_are_idle);
    return batch;
  }

  /// Copies the results back. Blocks.
  void finish(Context& ctx) {
    for (Copy& copy : copies_) {
      if (copy.result != nullptr) copy_bytes(ctx, copy.buffer.data(), host, copy.result, ctx.device(), copy.bytes);
      copy.result = nullptr;
    }
    used_ = 0;
  }

 private:
  struct Copy {
    Buffer buffer;
    std::size_t bytes = 0;
    void* result = nullptr;
  };

  template <class T, int Rank>
  void add(Context& ctx, View<T, Rank>& values, bool keeps_contents = true) {
    if (values.data == nullptr) return;
    if (used_ == copies_.size()) copies_.emplace_back();
    Copy& copy = copies_[used_++];
    copy.bytes = array_bytes(values.shape.along, Rank, sizeof(T));
    if (copy.buffer.size() < copy.bytes) copy.buffer = Buffer(allocator_, copy.bytes);
    if (keeps_contents) copy_bytes(ctx, values.data, values.device, copy.buffer.data(), host, copy.bytes);
    if constexpr (!std::is_const_v<T>) copy.result = values.data;
    values = {reinterpret_cast<T*>(copy.buffer.data()), values.shape, shown_};
  }

  std::shared_ptr<Allocator> allocator_;
  Device shown_;
  std::vector<Copy> copies_;
  std::size_t used_ = 0;
};

template <class... Views>
void keep_rows(Range rows, Views&... views) {
  ((views = views.data != nullptr ? views.slice(0, rows.first, rows.count) : views), ...);
}

template <class AnyBatch>
AnyBatch rows_of_batch(AnyBatch batch, Range rows) {
  if constexpr (requires { batch.positions; }) {
    keep_rows(rows, batch.positions, batch.log_density, batch.gradient, batch.flags);
  } else {
    keep_rows(rows, batch.genomes, batch.objectives, batch.fitness, batch.violation);
    batch.first += rows.first;
  }
  return batch;
}

template <class AnyBatch, class Callback>
void call_on_host(Context& ctx, const AnyBatch& batch, const Callback& callback) {
  if (ctx.backend() == Backend::cpu) return callback(ctx, batch);
  StagedBatch copies(host_allocator(ctx), host);
  const AnyBatch staged = copies.stage(ctx, batch);
  Index rows = 0;
  if constexpr (requires { batch.positions; }) {
    rows = batch.positions.shape[0];
  } else {
    rows = batch.genomes.shape[0];
  }
  for_each_host_part(ctx, rows, [&](Context& worker, Range part) { callback(worker, rows_of_batch(staged, part)); });
  copies.finish(ctx);
}

}  // namespace detail

/// Wraps a `Fitness`, a `Repair` or a `LogDensity` so that it always gets what it would on the CPU: host views, a CPU
/// context, and several threads. Under CUDA each batch is copied there and back.
template <class Callback>
auto on_host(Callback callback) {
  return [callback](Context& ctx, const auto& batch) { detail::call_on_host(ctx, batch, callback); };
}

}  // namespace incerta
