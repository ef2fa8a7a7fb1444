#include "tests/ptx/registry.hpp"

#include <cxxabi.h>
#include <fatbinary_section.h>

#include <fstream>
#include <list>
#include <unordered_map>

#include "tests/ptx/device.hpp"

namespace ptx {
namespace {

struct Registry {
  std::list<FatBinary> binaries;
  std::unordered_map<const void*, RegisteredKernel> kernels;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

[[gnu::destructor]] void write_launch_log() {
  const char* path = std::getenv("INCERTA_PTX_LAUNCH_LOG");
  if (path == nullptr) return;
  std::ofstream log(path, std::ios::app);
  for (const auto& [function, kernel] : registry().kernels)
    log << kernel.launches << ' ' << kernel.mangled_name << '\n';
}

// A fat binary is a header and then entries, each with a header of its own.
std::string_view ptx_in(const FatBinary& binary) {
  struct Header {
    std::uint32_t magic_or_kind;
    std::uint32_t version_or_header_bytes;
    std::uint64_t content_bytes;
  };
  constexpr std::uint16_t kind_of_ptx = 1;
  const auto* start = reinterpret_cast<const char*>(static_cast<const __fatBinC_Wrapper_t*>(binary.wrapper)->data);
  const char* const end = start + sizeof(Header) + reinterpret_cast<const Header*>(start)->content_bytes;
  for (const char* at = start + sizeof(Header); at < end;) {
    const Header& entry = *reinterpret_cast<const Header*>(at);
    const std::string_view content(at + entry.version_or_header_bytes, entry.content_bytes);
    const bool is_text = content.find_first_not_of("/ \n") != 0 && content.find(".target") != std::string_view::npos;
    if (static_cast<std::uint16_t>(entry.magic_or_kind) == kind_of_ptx && is_text) {
      return content.substr(0, content.find('\0'));
    }
    at = content.data() + content.size();
  }
  fail("the object file has no uncompressed PTX: compile it for a virtual architecture, with --no-compress");
}

}  // namespace

std::string RegisteredKernel::name() const {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(mangled_name, nullptr, nullptr, nullptr), std::free);
  return demangled ? demangled.get() : mangled_name;
}

const Kernel& RegisteredKernel::kernel(Device& device) {
  if (decoded) return *decoded;
  try {
    if (!binary->module) binary->module.emplace(parse_module(ptx_in(*binary)));
    Kernel& made = decoded.emplace(decode_kernel(*binary->module, mangled_name, device.memory));
    made.name = name();
    return made;
  } catch (const Fault& fault) {
    fail(fault.what(), "\n  in ", name());
  }
}

RegisteredKernel& find_kernel(const void* function) {
  const auto found = registry().kernels.find(function);
  if (found == registry().kernels.end()) fail("a function that is not a kernel is used as one");
  return found->second;
}

}  // namespace ptx

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names in CUDA's crt/host_runtime.h.
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  return reinterpret_cast<void**>(&ptx::registry().binaries.emplace_back(ptx::FatBinary{wrapper}));
}

void __cudaRegisterFunction(void** binary, const char* function, char* /*device_function*/, const char* name,
                            int /*thread_limit*/, uint3* /*thread*/, uint3* /*block*/, dim3* /*threads*/,
                            dim3* /*blocks*/, int* /*warp_size*/) {
  ptx::registry().kernels.emplace(function, ptx::RegisteredKernel{reinterpret_cast<ptx::FatBinary*>(binary), name});
}

void __cudaRegisterVar(void** /*binary*/, char* /*host_variable*/, char* /*device_address*/, const char* /*name*/,
                       int /*is_extern*/, std::size_t /*bytes*/, int /*is_constant*/, int /*is_global*/) {}
void __cudaRegisterFatBinaryEnd(void** /*binary*/) {}
void __cudaUnregisterFatBinary(void** /*binary*/) {}
char __cudaInitModule(void** /*binary*/) { return 1; }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
