#pragma once

// The CUDA runtime as host algorithms see it, without CUDA's headers.

#include <memory>
#include <vector>

#include "kernels/core/backend.hpp"

namespace incerta {

/// Makes a device current, and then restores the caller's.
class CurrentDevice {
 public:
  explicit CurrentDevice(Device device) noexcept;
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

  /// Throws `unavailable` if the switch failed, as when another process has the device to itself.
  void require() const;
  /// Leaves the device current, instead of restoring the caller's.
  void keep() { previous_ = wanted_; }

 private:
  int wanted_;
  int previous_ = 0;
  int status_ = 0;
};

std::vector<DeviceInfo> list_devices();
/// Throws `unavailable`, with the driver's reason, unless the device exists.
DeviceInfo describe_device(Device device);
/// Throws `unavailable` if the device, which is current, is taken, is older than the built architectures, or has no
/// memory pools.
void require_usable(Device device);

/// Allocates from `source`, or else from a pool in stream order, which unlike cudaMalloc and cudaFree stalls no other
/// stream.
std::shared_ptr<Allocator> make_device_allocator(Device device, Stream stream, std::shared_ptr<Allocator> source);
/// Host memory that any GPU can copy at full speed.
std::shared_ptr<Allocator> make_pinned_allocator();
/// The current device's memory, in a form that MPI can share between processes, which that of CUDA's pools is not.
std::shared_ptr<Allocator> make_shareable_allocator();

}  // namespace incerta
