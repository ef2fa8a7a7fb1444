#include <benchmark/benchmark.h>

#include <cmath>
#include <optional>
#include <stdexcept>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

// Google Benchmark calls a benchmark several times, so the latest workload is kept between calls.
struct Prepared {
  std::string name;
  Context ctx;
  Workload workload{};
};
std::unique_ptr<Prepared> latest;

}  // namespace

void add(const std::string& family, Backend backend, const std::string& name, std::function<Workload(Context&)> prepare,
         Checks checks) {
  const std::string whole = family + (backend == Backend::cpu ? "/cpu/" : "/cuda/") + name;
  const auto time = [=, prepare = std::move(prepare)](benchmark::State& state) {
    if (!latest || latest->name != whole) {
      latest.reset();
      latest = std::make_unique<Prepared>(Prepared{
          whole, backend == Backend::cpu ? Context::cpu({.checks = checks}) : Context::cuda({.checks = checks})});
      latest->workload = prepare(latest->ctx);
    }
    const Workload& workload = latest->workload;
    while (state.KeepRunning()) workload.run();
    const auto runs = static_cast<double>(state.iterations());
    if (workload.bytes > 0) state.SetBytesProcessed(static_cast<Index>(runs * workload.bytes));
    if (workload.items > 0) state.SetItemsProcessed(static_cast<Index>(runs * workload.items));
    state.counters.insert(workload.counters.begin(), workload.counters.end());
    for (const auto& [rate, count] : workload.rates) state.counters[rate] = {runs * count, benchmark::Counter::kIsRate};
  };
  benchmark::RegisterBenchmark(whole.c_str(), time)->UseRealTime()->Unit(benchmark::kMillisecond);
}

void require_close(const char* what, double got, double want, double relative) {
  if (std::fabs(got - want) <= relative * std::fabs(want)) return;
  throw std::runtime_error(std::string(what) + " is " + std::to_string(got) + ", not " + std::to_string(want));
}

}  // namespace incerta::bench

int main(int argc, char** argv) try {
  using namespace incerta;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (const Backend backend : {Backend::cpu, Backend::cuda}) {
    if (backend == Backend::cuda && cuda_devices().empty()) continue;
    bench::add_uncertainty(backend);
    bench::add_posteriors(backend);
    bench::add_models(backend);
    bench::add_pagerank(backend);
    bench::add_generations(backend);
    bench::add_fronts(backend);
    bench::add_fuzzy(backend);
  }
  benchmark::RunSpecifiedBenchmarks();
  bench::latest.reset();
} catch (const std::exception& error) {
  std::fprintf(stderr, "incerta-bench: %s\n", error.what());
  return 1;
}
