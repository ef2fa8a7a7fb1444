#pragma once

#include <string>
#include <vector>

namespace incerta {

/// The files called `name` where CUDA's libraries are installed off the loader's path: in `lib64`, `lib` or a Python
/// wheel's folder under each of `prefixes`, in their order.
std::vector<std::string> find_cuda_library(const std::string& name, const std::vector<std::string>& prefixes);

/// CUDA_HOME, the toolkit that built the library, the parent of each folder on PATH, and ~/.local.
std::vector<std::string> cuda_library_prefixes();

}  // namespace incerta
