#include "tests/ptx/counters.hpp"

#include <algorithm>

#include "tests/ptx/device.hpp"

namespace ptx {
namespace {

double ratio(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
}

}  // namespace

KernelCounts& KernelCounts::operator+=(const KernelCounts& other) {
  launches += other.launches;
  warp_instructions += other.warp_instructions;
  lane_instructions += other.lane_instructions;
  fp64_operations += other.fp64_operations;
  sectors += other.sectors;
  sector_bytes_used += other.sector_bytes_used;
  fetched_sectors += other.fetched_sectors;
  bank_conflicts += other.bank_conflicts;
  longest_path += other.longest_path;
  return *this;
}

double KernelCounts::active_lanes() const { return ratio(lane_instructions, warp_instructions); }
double KernelCounts::sector_use() const { return ratio(sector_bytes_used, sector_bytes()); }

void Counts::add(const std::string& kernel, const KernelCounts& counts) {
  *this += counts;
  by_kernel[kernel] += counts;
}

Counts count(const std::function<void()>& work) {
  with_device([](Device& device) { device.counts = {}; });
  work();
  return with_device([](Device& device) { return device.counts; });
}

}  // namespace ptx
