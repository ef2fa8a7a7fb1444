#include <benchmark/benchmark.h>

#include <cstdio>
#include <list>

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

void time_workload(benchmark::State& state, const Suite& suite, const Suite::Entry& entry) {
  if (!latest || latest->name != entry.name) {
    latest.reset();
    latest = std::make_unique<Prepared>(Prepared{entry.name, suite.make_context(entry)});
    latest->workload = entry.prepare(latest->ctx);
  }
  const Workload& workload = latest->workload;
  while (state.KeepRunning()) workload.run();
  if (suite.is_interpreted()) state.SetLabel("on the PTX interpreter, whose times say nothing of a GPU");
  const auto runs = static_cast<double>(state.iterations());
  if (workload.least.bytes > 0) state.SetBytesProcessed(static_cast<Index>(runs * workload.least.bytes));
  if (workload.items > 0) state.SetItemsProcessed(static_cast<Index>(runs * workload.items));
  state.counters.insert(workload.counters.begin(), workload.counters.end());
  for (const auto& [rate, count] : workload.rates) state.counters[rate] = {runs * count, benchmark::Counter::kIsRate};
}

}  // namespace
}  // namespace incerta::bench

int main(int argc, char** argv) try {
  using namespace incerta;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  std::list<bench::Suite> suites;
  suites.emplace_back(Backend::cpu);
  if (!cuda_devices().empty()) suites.emplace_back(Backend::cuda);
  for (const bench::Suite& suite : suites) {
    for (const bench::Suite::Entry& entry : suite.entries()) {
      benchmark::RegisterBenchmark(entry.name.c_str(), bench::time_workload, std::cref(suite), std::cref(entry))
          ->UseRealTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  if (benchmark::GetBenchmarkFilter().empty()) benchmark::SetBenchmarkFilter("-^crossover/");
  benchmark::RunSpecifiedBenchmarks();
  bench::latest.reset();
} catch (const std::exception& error) {
  incerta::bench::latest.reset();
  std::fprintf(stderr, "incerta-bench: %s\n", error.what());
  return 1;
}
