#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "incerta/incerta.hpp"

namespace incerta::bench {

/// The least that one run needs, counted from its formula. Addresses and loops cost nothing here.
struct Least {
  /// Read and written.
  double bytes = 0;
  /// A multiply-add, a comparison or an exponential counts as one.
  double operations = 0;
  /// The operations that need doubles.
  double fp64_operations = 0;
  double launches = 1;
};

/// Data on the device, and a call that has given the right answer on it.
struct Workload {
  /// Returns when the work is done.
  std::function<void()> run;
  Least least{};
  /// One run's number of edges, genomes or evaluations.
  double items = 0;
  std::map<std::string, double> counters{};
  /// Counts of one run, which are reported per second.
  std::map<std::string, double> rates{};
};

/// The workloads of one back end.
class Suite {
 public:
  struct Entry {
    /// "family/cpu/name" or "family/cuda/name".
    std::string name;
    /// It runs outside the timer, and only if the workload is selected.
    std::function<Workload(Context&)> prepare;
    Checks checks;
  };

  explicit Suite(Backend backend);

  [[nodiscard]] Backend backend() const { return backend_; }
  [[nodiscard]] Context make_context(const Entry& entry) const;
  /// The PTX interpreter takes the second, which is as small as can be while the same kernels fill the device.
  [[nodiscard]] Index size(Index full, Index interpreted) const { return is_interpreted_ ? interpreted : full; }
  [[nodiscard]] bool is_interpreted() const { return is_interpreted_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  void add(const std::string& family, const std::string& name, std::function<Workload(Context&)> prepare,
           Checks checks = Checks::immediate);

 private:
  Backend backend_;
  bool is_interpreted_;
  std::vector<Entry> entries_;
};

/// Throws unless |got - want| <= relative * |want|.
void require_close(const char* what, double got, double want, double relative);

template <class T>
std::shared_ptr<T> share(T value) {
  return std::make_shared<T>(std::move(value));
}

void add_device(Suite& suite);
void add_uncertainty(Suite& suite);
void add_posteriors(Suite& suite);
void add_models(Suite& suite);
void add_fronts(Suite& suite);
void add_fuzzy(Suite& suite);
void add_pagerank(Suite& suite);
void add_markov(Suite& suite);
void add_generations(Suite& suite);
void add_solvers(Suite& suite);
void add_crossovers(Suite& suite);

}  // namespace incerta::bench
