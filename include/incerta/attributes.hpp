#pragma once

/// Marks the symbols that the library exports.
#define INCERTA_API __attribute__((visibility("default")))

/// Marks a function that both back ends run.
#ifdef __CUDACC__
#define INCERTA_HOST_DEVICE __host__ __device__
#else
#define INCERTA_HOST_DEVICE
#endif
