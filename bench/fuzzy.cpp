#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

// Rows are uniform over the inputs' ranges. The CPU takes one thread, as the peer does.
Workload evaluate_system(Context& given, const std::filesystem::path& path, Index count) {
  const auto alone = share(Context::cpu({.threads = 1}));
  Context& ctx = given.backend() == Backend::cpu ? *alone : given;
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  const FuzzySystem system(ctx, parse_fuzzy_model(text.str()));
  const Index inputs = std::ssize(system.model().inputs);
  RandomStream random(1, 0);
  std::vector<double> values(count * inputs);
  for (Index at = 0; at < count * inputs; ++at) {
    const auto [least, greatest] = system.model().inputs[at % inputs].range.value_or(FuzzyVariable::Interval{});
    values[at] = std::lerp(least, greatest, random.uniform());
  }
  const auto rows = share(upload(ctx, view(values, {count, inputs})));
  const auto results = share(Array<double, 2>(ctx, {count, std::ssize(system.model().outputs)}));
  const auto run = [alone, system, rows, results, &ctx] { system.evaluate(ctx, *rows, *results); };
  run();
  require_close("the last row's result", download(ctx, *results).back(),
                system.explain({values.end() - inputs, values.end()}).results.back().value, 1e-9);
  // At the least, a rule takes an operation for each input, and two to weigh its conclusion.
  double steps = 0;
  for (const auto& block : system.model().blocks)
    steps += static_cast<double>(count * std::ssize(block.rules) * (inputs + 2));
  return {run, {8.0 * static_cast<double>(rows->size() + results->size()), steps, steps}, static_cast<double>(count)};
}

}  // namespace

void add_fuzzy(Suite& suite) {
  const Index count = suite.backend() == Backend::cpu ? 100'000 : suite.size(4'000'000, 20'000);
  const char* listed = std::getenv("INCERTA_BENCH_FUZZY");
  std::istringstream paths(listed != nullptr ? listed : "");
  for (std::string path; std::getline(paths, path, ':');)
    suite.add("fuzzy", std::filesystem::path(path).stem(),
              [=](Context& ctx) { return evaluate_system(ctx, path, count); });
}

}  // namespace incerta::bench
