#pragma once

// What the library must do, and must not, while a program captures a CUDA graph.

#include <string>

#include "incerta/launch.cuh"

namespace incerta {

/// Whether work on this stream would be captured, or is barred by a capture: the default stream cannot be used while
/// a blocking stream is captured.
inline bool is_under_capture(Stream stream) noexcept {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  if (status == cudaSuccess) return capture != cudaStreamCaptureStatusNone;
  cudaGetLastError();
  return status == cudaErrorStreamCaptureImplicit;
}

/// Throws before a call that would spoil the capture. `what` completes "a call cannot".
inline void require_no_capture(Stream stream, const char* what) {
  if (!is_under_capture(stream)) return;
  throw Error(ErrorCode::invalid_argument,
              stream == nullptr
                  ? "the default stream cannot be used while another is being captured: give the context its own"
                  : std::string("a call being captured in a CUDA graph cannot ") + what);
}

/// By default a capture forbids every thread to allocate, free or wait, even for other streams. This lifts that for
/// calls that have nothing to do with the captured stream.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode() noexcept { cudaThreadExchangeStreamCaptureMode(&other_); }
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;
  ~RelaxedCaptureMode() { cudaThreadExchangeStreamCaptureMode(&other_); }

 private:
  cudaStreamCaptureMode other_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace incerta
