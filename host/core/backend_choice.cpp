#include "incerta/backend_choice.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "host/core/arguments.hpp"

namespace incerta {
namespace {

// Each size is about where an H100, with CUDA's start-up, overtakes 16 cores. docs/performance.md has the times.
constexpr std::array thresholds{
    // Copying the draws to a GPU is slower than the CPU's one pass over them.
    BackendThreshold{JobKind::reduction, "reduction", std::numeric_limits<double>::infinity(), true},
    BackendThreshold{JobKind::prediction, "prediction", 2e11, true},
    BackendThreshold{JobKind::sampling, "sampling", 1e7, true},
    BackendThreshold{JobKind::training, "training", 64, true},
    BackendThreshold{JobKind::mixture, "mixture", 1e7, true},
    BackendThreshold{JobKind::subsets, "subsets", 256, true},
    BackendThreshold{JobKind::graph, "graph", 2e7, true},
    BackendThreshold{JobKind::evolution, "evolution", 5e8, true},
};

}  // namespace

std::span<const BackendThreshold> backend_thresholds() { return thresholds; }

Backend suited_backend(Job job) {
  require_between("the kind of job", static_cast<Index>(job.kind), 0, std::ssize(thresholds) - 1);
  const bool is_large = job.size >= thresholds[static_cast<std::size_t>(job.kind)].size;
  const auto holds = [&](const DeviceInfo& device) { return job.bytes < static_cast<double>(device.memory_bytes); };
  return is_large && std::ranges::any_of(cuda_devices(), holds) ? Backend::cuda : Backend::cpu;
}

}  // namespace incerta
