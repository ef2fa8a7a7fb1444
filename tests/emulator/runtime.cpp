// The part of the CUDA runtime that the project uses. There is one device, and work runs as soon as it is enqueued.
// Device-wide synchronisation and managed memory are left out, so code that uses them does not link.

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "emulator.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): CUDA's names.

struct CUgraph_st {
  std::vector<std::function<void()>> work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  CUgraph_st* capture = nullptr;
  /// Work has been enqueued since the last wait, so a real device might still be at it.
  bool busy = false;
};

namespace emulator {
namespace {

thread_local cudaError_t last_error = cudaSuccess;
std::atomic<std::int64_t> on_default_stream, on_other_streams, waits;

cudaError_t failed(cudaError_t error) { return last_error = error; }
bool capturing(cudaStream_t stream) { return stream != nullptr && stream->capture != nullptr; }
void count_use(cudaStream_t stream) { ++(stream == nullptr ? on_default_stream : on_other_streams); }

}  // namespace

Counters counters() { return {on_default_stream, on_other_streams, waits}; }

void enqueue(cudaStream_t stream, std::function<void()> work) {
  count_use(stream);
  if (capturing(stream)) return stream->capture->work.push_back(std::move(work));
  const DeviceAccess access;
  if (stream != nullptr) stream->busy = true;
  work();
}

cudaError_t enqueue_grid(cudaStream_t stream, dim3 blocks, dim3 threads, std::size_t shared_bytes,
                         std::function<void()> kernel) {
  const std::uint64_t block_size = std::uint64_t{threads.x} * threads.y * threads.z;
  const bool block_fits = block_size >= 1 && block_size <= 1024 && threads.z <= 64;
  const bool grid_fits = blocks.x >= 1 && blocks.y >= 1 && blocks.z >= 1 && blocks.x <= INT32_MAX &&
                         blocks.y <= 65'535 && blocks.z <= 65'535;
  if (!block_fits || !grid_fits) return failed(cudaErrorInvalidConfiguration);
  if (shared_bytes > std::size_t{48} << 10) return failed(cudaErrorInvalidValue);
  enqueue(stream, [=, kernel = std::move(kernel)] { run_grid(blocks, threads, shared_bytes, kernel); });
  return cudaSuccess;
}

}  // namespace emulator

using emulator::failed;

cudaError_t cudaGetLastError() { return std::exchange(emulator::last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorStreamCaptureUnsupported: return "operation not permitted when stream is capturing";
    case cudaErrorNoKernelImageForDevice: return "no kernel image is available for execution on the device";
    default: return "invalid argument";
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : failed(cudaErrorInvalidDevice); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  std::strncpy(properties->name, "emulator", sizeof properties->name);
  properties->major = 9;
  properties->multiProcessorCount = 2;  // So few that small tests reach the paths for a full device.
  properties->totalGlobalMem = std::size_t{4} << 30;
  return cudaSetDevice(device);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  *attributes = {};
  return std::getenv("INCERTA_EMULATOR_TOO_OLD") == nullptr ? cudaSuccess : failed(cudaErrorNoKernelImageForDevice);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  *pool = nullptr;
  return cudaSetDevice(device);
}

cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream) {
  emulator::count_use(stream);
  *memory = emulator::allocate_device_memory(bytes);
  return *memory != nullptr ? cudaSuccess : failed(cudaErrorMemoryAllocation);
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) { return cudaMallocAsync(memory, bytes, nullptr); }
cudaError_t cudaFree(void* memory) { return cudaFreeAsync(memory, nullptr); }

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  if (memory != nullptr) emulator::enqueue(stream, [memory] { emulator::free_device_memory(memory); });
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  *memory = new std::byte[bytes];
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  delete[] static_cast<std::byte*>(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  const bool from_device = emulator::is_device_memory(from);
  const bool to_device = emulator::is_device_memory(to);
  const cudaMemcpyKind actual = from_device ? (to_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost)
                                            : (to_device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost);
  if (kind != cudaMemcpyDefault && kind != actual) emulator::fail("a copy's kind does not match its pointers");
  if (from_device) emulator::require_device_bytes(from, bytes);
  if (to_device) emulator::require_device_bytes(to, bytes);
  emulator::enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int byte, std::size_t bytes, cudaStream_t stream) {
  emulator::require_device_bytes(memory, bytes);
  emulator::enqueue(stream, [=] { std::memset(memory, byte, bytes); });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  emulator::count_use(stream);
  ++emulator::waits;
  if (stream != nullptr) stream->busy = false;
  return emulator::capturing(stream) ? failed(cudaErrorStreamCaptureUnsupported) : cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return stream != nullptr && stream->busy ? cudaErrorNotReady : cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = emulator::capturing(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stream == nullptr || emulator::capturing(stream)) return failed(cudaErrorStreamCaptureUnsupported);
  stream->capture = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!emulator::capturing(stream)) return failed(cudaErrorIllegalState);
  *graph = std::exchange(stream->capture, nullptr);
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  for (const auto& work : executable->work) emulator::enqueue(stream, work);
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
