#pragma once

// The kernels that nvcc's start-up code has registered. Each is decoded from its object file's PTX on first use.

#include <optional>
#include <string>

#include "tests/ptx/decode.hpp"

namespace ptx {

struct Device;

struct FatBinary {
  const void* wrapper;
  std::optional<LoadedModule> module{};
};

struct RegisteredKernel {
  FatBinary* binary;
  const char* mangled_name;
  std::optional<Kernel> decoded{};
  /// Set by cudaFuncSetAttribute.
  std::optional<int> max_dynamic_shared_bytes{};
  /// If INCERTA_PTX_LAUNCH_LOG names a file, the process ends by adding to it a line of this and the mangled name.
  std::int64_t launches = 0;

  [[nodiscard]] std::string name() const;
  const Kernel& kernel(Device& device);
};

/// `function` is the address that the host's code has for the kernel.
RegisteredKernel& find_kernel(const void* function);

}  // namespace ptx
