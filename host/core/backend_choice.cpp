#include "incerta/backend_choice.hpp"

#include <array>
#include <limits>

#include "host/core/arguments.hpp"

namespace incerta {
namespace {

// Each estimate is about where 16 cores would take as long as CUDA's start-up, or, where every step costs launches,
// several times as long as those. The second stage of scripts/gpu-check times both back ends on either side of each.
constexpr std::array thresholds{
    // Copying the draws to a GPU is slower than the CPU's one pass over them.
    BackendThreshold{JobKind::reduction, "reduction", std::numeric_limits<double>::infinity(), false},
    BackendThreshold{JobKind::prediction, "prediction", 5e11, false},
    BackendThreshold{JobKind::sampling, "sampling", 2e7, false},
    BackendThreshold{JobKind::training, "training", 64, false},
    BackendThreshold{JobKind::mixture, "mixture", 1e7, false},
    BackendThreshold{JobKind::subsets, "subsets", 256, false},
    BackendThreshold{JobKind::graph, "graph", 1e8, false},
    BackendThreshold{JobKind::evolution, "evolution", 2e9, false},
};

}  // namespace

std::span<const BackendThreshold> backend_thresholds() { return thresholds; }

Backend suited_backend(Job job) {
  require_between("the kind of job", static_cast<Index>(job.kind), 0, std::ssize(thresholds) - 1);
  const bool is_large = job.size >= thresholds[static_cast<std::size_t>(job.kind)].size;
  return is_large && !cuda_devices().empty() ? Backend::cuda : Backend::cpu;
}

}  // namespace incerta
