#include "bench/workload.hpp"

#include <cmath>
#include <stdexcept>

namespace incerta::bench {

Suite::Suite(Backend backend)
    : backend_(backend), is_interpreted_(!cuda_devices().empty() && cuda_devices().front().name == "PTX interpreter") {
  for (const auto add_family : {add_device, add_uncertainty, add_posteriors, add_models, add_pagerank, add_markov,
                                add_generations, add_fronts, add_fuzzy, add_solvers, add_crossovers}) {
    add_family(*this);
  }
}

Context Suite::make_context(const Entry& entry) const {
  return backend_ == Backend::cpu ? Context::cpu({.checks = entry.checks}) : Context::cuda({.checks = entry.checks});
}

void Suite::add(const std::string& family, const std::string& name, std::function<Workload(Context&)> prepare,
                Checks checks) {
  entries_.push_back({family + (backend_ == Backend::cpu ? "/cpu/" : "/cuda/") + name, std::move(prepare), checks});
}

void require_close(const char* what, double got, double want, double relative) {
  if (std::fabs(got - want) <= relative * std::fabs(want)) return;
  throw std::runtime_error(std::string(what) + " is " + std::to_string(got) + ", not " + std::to_string(want));
}

}  // namespace incerta::bench
