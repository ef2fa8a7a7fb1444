#include "kernels/core/cuda/libraries.hpp"

#include <glob.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

namespace incerta {
namespace {

// A variable reads as empty in a set-user-ID program, which must not load code from where its caller says.
std::string environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::vector<std::string> find_cuda_library(const std::string& name, const std::vector<std::string>& prefixes) {
  std::vector<std::string> files;
  for (const std::filesystem::path prefix : prefixes) {
    if (!prefix.is_absolute()) continue;  // The working directory must not supply the code.
    for (const char* folder : {"lib64", "lib", "lib/python3*/*-packages/nvidia/*/lib"}) {
      glob_t found{};
      if (glob((prefix / folder / name).c_str(), 0, nullptr, &found) == 0) {
        files.insert(files.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
      }
      globfree(&found);
    }
  }
  return files;
}

std::vector<std::string> cuda_library_prefixes() {
  std::vector<std::string> prefixes{environment_variable("CUDA_HOME"), INCERTA_CUDA_DIRECTORY};
  std::istringstream programs(environment_variable("PATH"));
  for (std::string folder; std::getline(programs, folder, ':');) {
    if (folder.ends_with("/bin")) prefixes.push_back(folder + "/..");
  }
  if (const std::string home = environment_variable("HOME"); !home.empty()) prefixes.push_back(home + "/.local");
  return prefixes;
}

}  // namespace incerta
