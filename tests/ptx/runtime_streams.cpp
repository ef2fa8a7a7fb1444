// The CUDA runtime's streams and graphs, and what a capture forbids.

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "tests/ptx/device.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): CUDA's names.

struct CUgraph_st {
  std::vector<std::function<void(ptx::Device&)>> work;
};

struct CUgraphExec_st {
  CUgraph_st graph;
};

struct CUstream_st {
  /// It synchronises with the default stream.
  bool is_blocking = true;
  /// Work has been enqueued since the last wait, so a real device might still be at it.
  bool is_busy = false;
  std::unique_ptr<CUgraph_st> capture{};
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  std::thread::id capturing_thread{};
};

namespace ptx {
namespace {

thread_local cudaStreamCaptureMode thread_capture_mode = cudaStreamCaptureModeGlobal;

bool is_default(cudaStream_t stream) { return stream == nullptr || stream == cudaStreamLegacy; }

CUstream_st& state_of(cudaStream_t stream) {
  static CUstream_st default_stream;
  thread_local CUstream_st per_thread_stream;
  if (is_default(stream)) return default_stream;
  return stream == cudaStreamPerThread ? per_thread_stream : *stream;
}

bool depends_on_a_capture(cudaStream_t stream) {
  return is_default(stream) && std::ranges::any_of(the_device().capturing_streams, &CUstream_st::is_blocking);
}

CUstream_st& use_stream(cudaStream_t stream, const char* call) {
  if (depends_on_a_capture(stream))
    fail(call, " on the default stream is illegal during a capture of a blocking stream");
  if (is_default(stream)) ++the_device().counts.default_stream_calls;
  return state_of(stream);
}

}  // namespace

void require_safe_during_capture(const char* call) {
  if (thread_capture_mode == cudaStreamCaptureModeRelaxed) return;
  for (const CUstream_st* stream : the_device().capturing_streams) {
    const bool is_own = stream->capturing_thread == std::this_thread::get_id();
    const bool is_global =
        stream->capture_mode == cudaStreamCaptureModeGlobal && thread_capture_mode == cudaStreamCaptureModeGlobal;
    if (is_own ? stream->capture_mode != cudaStreamCaptureModeRelaxed : is_global) {
      fail(call, " is illegal during a capture, unless the thread's capture mode is relaxed");
    }
  }
}

void require_not_captured(cudaStream_t stream, const char* call) {
  if (use_stream(stream, call).capture) fail(call, " is illegal during a capture of its stream");
  require_safe_during_capture(call);
}

void enqueue(cudaStream_t stream, const char* call, std::function<void(Device&)> work) {
  with_device([&](Device& device) {
    CUstream_st& state = use_stream(stream, call);
    if (state.capture) return state.capture->work.push_back(std::move(work));
    state.is_busy = true;
    work(device);
  });
}

}  // namespace ptx

using ptx::Device;
using ptx::with_device;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  *stream = new CUstream_st{.is_blocking = (flags & cudaStreamNonBlocking) == 0};
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  with_device([&](Device& device) { device.capturing_streams.erase(stream); });
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  with_device([&](Device& device) {
    ptx::require_not_captured(stream, "cudaStreamSynchronize");
    ++device.counts.waits;
    ptx::state_of(stream).is_busy = false;
  });
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return with_device([&](Device&) {
    ptx::require_not_captured(stream, "cudaStreamQuery");
    return ptx::state_of(stream).is_busy ? cudaErrorNotReady : cudaSuccess;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return with_device([&](Device&) {
    if (ptx::depends_on_a_capture(stream)) return ptx::failed(cudaErrorStreamCaptureImplicit);
    *status = ptx::state_of(stream).capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, ptx::thread_capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  with_device([&](Device& device) {
    CUstream_st& state = ptx::state_of(stream);
    if (ptx::is_default(stream) || state.capture) ptx::fail("this stream cannot begin a capture");
    state.capture = std::make_unique<CUgraph_st>();
    state.capture_mode = mode;
    state.capturing_thread = std::this_thread::get_id();
    device.capturing_streams.insert(&state);
  });
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  with_device([&](Device& device) {
    CUstream_st& state = ptx::state_of(stream);
    if (device.capturing_streams.erase(&state) == 0) ptx::fail("this stream has no capture to end");
    *graph = state.capture.release();
  });
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  for (const auto& work : executable->graph.work) ptx::enqueue(stream, "cudaGraphLaunch", work);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
