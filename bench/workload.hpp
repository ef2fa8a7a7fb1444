#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "incerta/incerta.hpp"

namespace incerta::bench {

/// Data on the device, and a call that has given the right answer on it.
struct Workload {
  /// Returns when the work is done.
  std::function<void()> run;
  /// The least that one run must read and write, and its number of edges, genomes or evaluations.
  double bytes = 0;
  double items = 0;
  std::map<std::string, double> counters{};
  /// Counts of one run, which are reported per second.
  std::map<std::string, double> rates{};
};

/// Registers "family/cpu/name" or "family/cuda/name". `prepare` runs outside the timer, and only if it is selected.
void add(const std::string& family, Backend backend, const std::string& name, std::function<Workload(Context&)> prepare,
         Checks checks = Checks::immediate);

/// Throws unless |got - want| <= relative * |want|.
void require_close(const char* what, double got, double want, double relative);

template <class T>
std::shared_ptr<T> share(T value) {
  return std::make_shared<T>(std::move(value));
}

void add_uncertainty(Backend backend);
void add_posteriors(Backend backend);
void add_models(Backend backend);
void add_fronts(Backend backend);
void add_fuzzy(Backend backend);
void add_pagerank(Backend backend);
void add_generations(Backend backend);

}  // namespace incerta::bench
