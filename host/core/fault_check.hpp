#pragma once

#include "incerta/context.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/core/scratch.hpp"

namespace incerta {

/// The error for a fault, for host code that finds what a kernel would report.
Error fault_error(Fault fault, Shape<3> indices);

void clear_fault(Context& ctx, FaultKey* slot);
/// Waits for the context's work. If a kernel has reported to `slot`, clears it and throws.
void throw_if_faulted(Context& ctx, FaultKey* slot);

/// Ends a call that promises to block, so that other streams may then use its results.
void wait_unless_deferred(Context& ctx);

/// Collects what one call's kernels find wrong with its input.
class FaultCheck {
 public:
  /// Checks as the context's options say.
  explicit FaultCheck(Context& ctx);
  FaultCheck(Context& ctx, Checks checks);

  /// The extents are those of the second and third index that kernels will report.
  [[nodiscard]] FaultSink sink(Index second_extent = 0, Index third_extent = 0) const {
    return {slot_, second_extent, third_extent};
  }

  /// Waits, and throws the first fault so far. Does nothing if checks are deferred.
  void verify() const;

 private:
  Context& ctx_;
  Checks checks_;
  Scratch::Frame frame_;
  FaultKey* slot_;
};

}  // namespace incerta
