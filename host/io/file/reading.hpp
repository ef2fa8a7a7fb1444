#pragma once

#include "incerta/context.hpp"
#include "incerta/io/reading.hpp"

namespace incerta::io {

/// The options, with the context's host threads unless they state their own.
inline ReadOptions with_threads_of(const Context& ctx, ReadOptions reading) {
  if (reading.threads == 0) reading.threads = ctx.host_threads();
  return reading;
}

}  // namespace incerta::io
