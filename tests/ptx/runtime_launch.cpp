// The CUDA runtime's launches, with the hardware's limits on them.

#include <algorithm>
#include <cstring>

#include "tests/ptx/device.hpp"
#include "tests/ptx/execute.hpp"
#include "tests/ptx/registry.hpp"

namespace ptx {
namespace {

// What <<<...>>> has said of the next launch.
thread_local cudaLaunchConfig_t pushed_configuration;

int max_dynamic_shared_bytes(Device& device, RegisteredKernel& registered) {
  const auto static_bytes = static_cast<int>(registered.kernel(device).static_shared_bytes());
  return registered.max_dynamic_shared_bytes.value_or(Device::shared_bytes_per_block - static_bytes);
}

// Only ptxas knows the registers that a kernel takes, so this allows each thread 64.
int blocks_per_multiprocessor(const Kernel& kernel, std::size_t threads, std::size_t dynamic_shared_bytes) {
  const std::size_t shared =
      kernel.static_shared_bytes() + dynamic_shared_bytes + Device::reserved_shared_bytes_per_block;
  const std::size_t by_threads = Device::max_threads_per_block / ((threads + warp_size - 1) / warp_size * warp_size);
  const std::size_t by_shared = Device::shared_bytes_per_multiprocessor / shared;
  return std::min(static_cast<int>(std::min(by_threads, by_shared)), Device::max_blocks_per_multiprocessor);
}

cudaError_t check_limits(Device& device, RegisteredKernel& registered, const Launch& launch) {
  const dim3 blocks = launch.blocks;
  const bool block_fits = launch.block_size() <= Device::max_threads_per_block && launch.threads.z <= 64;
  const bool grid_fits = blocks.x <= INT32_MAX && blocks.y <= UINT16_MAX && blocks.z <= UINT16_MAX;
  if (launch.block_size() == 0 || launch.block_count() == 0 || !block_fits || !grid_fits) {
    return cudaErrorInvalidConfiguration;
  }
  if (std::cmp_greater(launch.block_size(), launch.kernel->max_threads) ||
      std::cmp_greater(launch.dynamic_shared_bytes, max_dynamic_shared_bytes(device, registered))) {
    return cudaErrorInvalidValue;
  }
  if (!launch.is_cooperative) return cudaSuccess;
  const int resident = Device::multiprocessors() *
                       blocks_per_multiprocessor(*launch.kernel, launch.block_size(), launch.dynamic_shared_bytes);
  return std::cmp_greater(launch.block_count(), resident) ? cudaErrorCooperativeLaunchTooLarge : cudaSuccess;
}

void run_and_count(Device& device, const Launch& launch) {
  device.counts.architecture = launch.kernel->architecture;
  try {
    device.counts.add(launch.kernel->name, run_grid(launch, device.memory, device.clock));
  } catch (const Fault& fault) {
    fail(fault.what(), "\n  of ", launch.kernel->name);
  }
}

cudaError_t launch_kernel(const void* function, const cudaLaunchConfig_t& configuration, void** arguments,
                          bool is_cooperative) {
  return with_device([&](Device& device) {
    RegisteredKernel& registered = find_kernel(function);
    const Kernel& kernel = registered.kernel(device);
    Launch launch{.kernel = &kernel,
                  .blocks = configuration.gridDim,
                  .threads = configuration.blockDim,
                  .dynamic_shared_bytes = configuration.dynamicSmemBytes,
                  .is_cooperative = is_cooperative,
                  .parameters = std::vector<std::byte>(kernel.parameter_bytes())};
    if (const cudaError_t error = check_limits(device, registered, launch); error != cudaSuccess) return failed(error);
    for (const Parameter parameter : kernel.parameters) {
      std::memcpy(&launch.parameters[parameter.offset], *arguments++, parameter.bytes);
    }
    ++registered.launches;
    enqueue(configuration.stream, "a launch", [launch = std::move(launch)](Device& on) { run_and_count(on, launch); });
    return cudaSuccess;
  });
}

}  // namespace
}  // namespace ptx

using ptx::Device;
using ptx::with_device;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaLaunchKernel(const void* function, dim3 blocks, dim3 threads, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  return ptx::launch_kernel(function, {blocks, threads, shared_bytes, stream, nullptr, 0}, arguments, false);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 blocks, dim3 threads, void** arguments,
                                        std::size_t shared_bytes, cudaStream_t stream) {
  return ptx::launch_kernel(function, {blocks, threads, shared_bytes, stream, nullptr, 0}, arguments, true);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* configuration, const void* function, void** arguments) {
  bool is_cooperative = false;
  for (const cudaLaunchAttribute& attribute : std::span(configuration->attrs, configuration->numAttrs)) {
    if (attribute.id == cudaLaunchAttributeCooperative) {
      is_cooperative = attribute.val.cooperative != 0;
    } else if (attribute.id != cudaLaunchAttributeProgrammaticStreamSerialization) {
      ptx::abort_with(ptx::Fault(ptx::concatenate("unknown launch attribute ", attribute.id)));
    }
  }
  return ptx::launch_kernel(function, *configuration, arguments, is_cooperative);
}

// INCERTA_PTX_TOO_OLD stands in for a GPU that is older than every architecture of the build.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  if (std::getenv("INCERTA_PTX_TOO_OLD") != nullptr) return ptx::failed(cudaErrorNoKernelImageForDevice);
  with_device([&](Device& device) {
    ptx::RegisteredKernel& registered = ptx::find_kernel(function);
    const ptx::Kernel& kernel = registered.kernel(device);
    *attributes = {};
    attributes->ptxVersion = kernel.architecture;
    attributes->binaryVersion = kernel.architecture;
    attributes->maxThreadsPerBlock = static_cast<int>(kernel.max_threads);
    attributes->sharedSizeBytes = kernel.static_shared_bytes();
    attributes->localSizeBytes = kernel.local_bytes;
    attributes->maxDynamicSharedSizeBytes = ptx::max_dynamic_shared_bytes(device, registered);
  });
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return cudaSuccess;
  return with_device([&](Device& device) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) ptx::fail("unknown kernel attribute ", attribute);
    ptx::RegisteredKernel& registered = ptx::find_kernel(function);
    const auto static_bytes = static_cast<int>(registered.kernel(device).static_shared_bytes());
    if (value < 0 || value > Device::shared_bytes_per_block_on_request - static_bytes) {
      return ptx::failed(cudaErrorInvalidValue);
    }
    registered.max_dynamic_shared_bytes = value;
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads,
                                                                   std::size_t shared_bytes, unsigned /*flags*/) {
  *blocks = with_device([&](Device& device) {
    return ptx::blocks_per_multiprocessor(ptx::find_kernel(function).kernel(device), threads, shared_bytes);
  });
  return cudaSuccess;
}

// The calls that nvcc makes for <<<...>>>.
extern "C" {

unsigned __cudaPushCallConfiguration(dim3 blocks, dim3 threads, std::size_t shared_bytes, cudaStream_t stream) {
  ptx::pushed_configuration = {blocks, threads, shared_bytes, stream, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* blocks, dim3* threads, std::size_t* shared_bytes, void* stream) {
  *blocks = ptx::pushed_configuration.gridDim;
  *threads = ptx::pushed_configuration.blockDim;
  *shared_bytes = ptx::pushed_configuration.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = ptx::pushed_configuration.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** handle, const void* function) {
  *handle = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* handle, dim3 blocks, dim3 threads, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(handle, blocks, threads, arguments, shared_bytes, stream);
}
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
