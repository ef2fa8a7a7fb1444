#pragma once

// Moves bytes in stream order.

#include <cstddef>
#include <cstring>
#include <memory>

#include "kernels/core/backend.hpp"

namespace incerta {

inline void set_bytes(Cpu /*cpu*/, void* memory, int byte, std::size_t count) {
  if (count > 0) std::memset(memory, byte, count);
}
inline void copy_bytes(Cpu /*cpu*/, const void* from, void* to, std::size_t count) {
  if (count > 0) std::memmove(to, from, count);
}
inline void wait(Cpu /*cpu*/) {}

void set_bytes(Cuda cuda, void* memory, int byte, std::size_t count);
/// Either side may be on the host, and must then stay as it is until `wait`.
void copy_bytes(Cuda cuda, const void* from, void* to, std::size_t count);
void wait(Cuda cuda);

template <class Backend, class T>
void set_zero(Backend backend, T* values, Index count) {
  set_bytes(backend, values, 0, static_cast<std::size_t>(count) * sizeof(T));
}

template <class Backend, class T>
void copy_values(Backend backend, const T* from, T* to, Index count) {
  copy_bytes(backend, from, to, static_cast<std::size_t>(count) * sizeof(T));
}

/// Waits for a value on the back end's device.
template <class Backend, class T>
T read_back(Backend backend, const T* value) {
  T result;
  copy_values(backend, value, &result, 1);
  wait(backend);
  return result;
}

std::shared_ptr<Allocator> make_host_allocator();

}  // namespace incerta
