#pragma once

#include <bit>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/distributed/device_exchange.hpp"
#include "host/uncertainty/summary.hpp"

namespace incerta::inline uncertainty {

/// Merges every rank's summary up a binary tree, and hands the result back down it, so that all have the same bits.
template <class Reduction>
void merge_across(Context& ctx, Communicator& communicator, Summary own) {
  const int rank = communicator.rank();
  const int size = communicator.size();
  const Index doubles = Summary::doubles_for(own.points(), own.width());
  for (const Shape<2> shape : communicator.gather(Shape<2>{own.points(), own.width()}))
    require(shape[0] == own.points() && shape[1] == own.width(), "the ranks' accumulators have different shapes");
  dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    const Summary other(frame, own.points(), own.width(), own.order());
    DeviceExchange exchange(communicator);
    // One level of the tree, which pairs each multiple of twice the step with the rank one step above. Says whether
    // this rank received.
    const auto pass = [&](int step, bool upward, Summary into) {
      const int peer = rank ^ step;
      const bool takes_part = rank % step == 0 && peer < size;
      const bool sends = (rank > peer) == upward;
      exchange.sends.assign(size, {});
      exchange.receives.assign(size, {});
      if (takes_part && sends) exchange.sends[peer] = std::as_bytes(std::span(own.weight(), doubles));
      if (takes_part && !sends) exchange.receives[peer] = std::as_writable_bytes(std::span(into.weight(), doubles));
      exchange.exchange(backend, ctx.device());
      return takes_part && !sends;
    };
    for (int step = 1; step < size; step *= 2) {
      if (pass(step, true, other)) merge_summaries<Reduction>(backend, other, own);
    }
    for (auto step = static_cast<int>(std::bit_floor(static_cast<unsigned>(size - 1))); step > 0; step /= 2)
      pass(step, false, own);
  });
}

}  // namespace incerta::inline uncertainty
