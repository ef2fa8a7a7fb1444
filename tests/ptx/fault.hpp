#pragma once

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>

namespace ptx {

template <class... Parts>
std::string concatenate(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// A kernel or a call has broken one of CUDA's rules. Each level that knows more about the place adds a line.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Parts>
[[noreturn, gnu::noinline, gnu::cold]] void fail(const Parts&... parts) {
  throw Fault(concatenate(parts...));
}

/// Faults end the process, because an error code could be dropped.
[[noreturn]] inline void abort_with(const Fault& fault) {
  std::fprintf(stderr, "PTX interpreter: %s\n", fault.what());
  std::abort();
}

}  // namespace ptx
