#pragma once

#include <map>
#include <string_view>

#include "tests/ptx/kernel.hpp"
#include "tests/ptx/memory.hpp"
#include "tests/ptx/parse.hpp"

namespace ptx {

/// A module on the device. Its variables get their memory when a kernel first names them.
struct LoadedModule {
  Module syntax;
  std::map<std::string_view, Address> addresses{};
};

/// Fails if the kernel, or a function that it calls, has an instruction that the interpreter does not know.
Kernel decode_kernel(LoadedModule& module, std::string_view mangled_name, GlobalMemory& memory);

}  // namespace ptx
