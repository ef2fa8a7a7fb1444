#pragma once

/// Marks the symbols that the library exports.
#define INCERTA_API __attribute__((visibility("default")))

/// Keeps a private part of an exported class unexported.
#define INCERTA_PRIVATE __attribute__((visibility("hidden")))

/// Marks a function that both back ends run.
#ifdef __CUDACC__
#define INCERTA_HOST_DEVICE __host__ __device__
#else
#define INCERTA_HOST_DEVICE
#endif
