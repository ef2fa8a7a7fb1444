// incerta-counts: what the PTX interpreter counts in one run of each GPU workload, beside the least that it needs.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <regex>
#include <span>

#include "bench/workload.hpp"
#include "tests/ptx/counters.hpp"

namespace incerta::bench {
namespace {

constexpr double warp_lanes = 32;

// A workload's least work in counts, if every lane of every warp that the device can hold shared it evenly.
struct LeastCounts {
  double warp_instructions;
  double longest_path;

  explicit LeastCounts(const Least& least) : warp_instructions(std::ceil(least.operations / warp_lanes)) {
    constexpr double warps_per_multiprocessor = 64;
    const double resident_warps = warps_per_multiprocessor * cuda_devices().front().multiprocessors;
    longest_path = std::max(std::ceil(warp_instructions / resident_warps), least.launches);
  }
};

std::string abbreviated(double count) {
  if (count < 10'000) return fmt::format("{:.0f}", count);
  const int thousands = static_cast<int>(std::log10(count / 0.9995) / 3);
  return fmt::format("{:.3g}{}", count / std::pow(1000, thousands), " kMGTP"[thousands]);
}

std::string beside(std::int64_t count, double least) {
  return abbreviated(static_cast<double>(count)) + " / " + abbreviated(least);
}

std::string short_name(const std::string& kernel) {
  static const std::regex qualifiers(R"(^void |\(anonymous namespace\)::|\([\w:]+\)(?=\d)|\w+::)");
  const std::string name = std::regex_replace(kernel, qualifiers, "");
  return name.substr(0, std::min<std::size_t>(name.find('('), 60));
}

void print_header() {
  fmt::print("Counts on the PTX interpreter, each before the least that the work needs. They are not times.\n\n");
  fmt::print(
      "| Workload | Launches | Waits | Allocations | Warp instructions | Bytes of sectors | Bytes fetched | Sector use "
      "| Active lanes "
      "| Bank conflicts | FP64 operations | Longest path |\n|---|---|---|---|---|---|---|---|---|---|---|---|\n");
}

void print_row(const std::string& name, const ptx::Counts& counts, const Least& least) {
  const LeastCounts floor(least);
  fmt::print("| `{}` | {} | {} | {} | {} | {} | {} | {:.0f}% | {:.1f} | {} | {} | {} |\n", name,
             beside(counts.launches, least.launches), beside(counts.waits, 1), beside(counts.allocations, 0),
             beside(counts.warp_instructions, floor.warp_instructions), beside(counts.sector_bytes(), least.bytes),
             abbreviated(static_cast<double>(counts.fetched_bytes())), 100 * counts.sector_use(), counts.active_lanes(),
             beside(counts.bank_conflicts, 0), beside(counts.fp64_operations, least.fp64_operations),
             beside(counts.longest_path, floor.longest_path));
}

void print_kernel_rows(const ptx::Counts& all) {
  const auto shown = [](std::int64_t count) { return abbreviated(static_cast<double>(count)); };
  for (const auto& [kernel, counts] : all.by_kernel) {
    fmt::print("| - `{}` | {} | | | {} | {} | {} | {:.0f}% | {:.1f} | {} | {} | {} |\n", short_name(kernel),
               counts.launches, shown(counts.warp_instructions), shown(counts.sector_bytes()),
               shown(counts.fetched_bytes()), 100 * counts.sector_use(), counts.active_lanes(),
               shown(counts.bank_conflicts), shown(counts.fp64_operations), shown(counts.longest_path));
  }
}

nlohmann::ordered_json as_json(const ptx::KernelCounts& counts) {
  return {{"launches", counts.launches},
          {"warp_instructions", counts.warp_instructions},
          {"sector_bytes", counts.sector_bytes()},
          {"fetched_bytes", counts.fetched_bytes()},
          {"sector_use", counts.sector_use()},
          {"active_lanes", counts.active_lanes()},
          {"bank_conflicts", counts.bank_conflicts},
          {"fp64_operations", counts.fp64_operations},
          {"longest_path", counts.longest_path}};
}

void print_json_line(const std::string& name, const ptx::Counts& counts, const Least& least) {
  const LeastCounts floor(least);
  nlohmann::ordered_json line{{"workload", name},
                              {"architecture", counts.architecture},
                              {"waits", counts.waits},
                              {"allocations", counts.allocations}};
  line.update(as_json(counts));
  line["least"] = {{"launches", least.launches},
                   {"warp_instructions", floor.warp_instructions},
                   {"sector_bytes", least.bytes},
                   {"fp64_operations", least.fp64_operations},
                   {"longest_path", floor.longest_path}};
  for (const auto& [kernel, own] : counts.by_kernel) line["kernels"][kernel] = as_json(own);
  fmt::print("{}\n", line.dump());
}

}  // namespace
}  // namespace incerta::bench

int main(int argc, char** argv) try {
  using namespace incerta::bench;
  std::string pattern = "^(?!crossover|device)";
  bool by_kernel = false;
  bool in_json = false;
  for (const std::string_view word : std::span(argv + 1, argv + argc)) {
    if (word == "--kernels") {
      by_kernel = true;
    } else if (word == "--json") {
      in_json = true;
    } else if (!word.starts_with('-')) {
      pattern = word;
    } else {
      fmt::print(stderr, "Usage: incerta-counts [--kernels] [--json] [PATTERN]\n");
      return 2;
    }
  }

  const Suite suite(incerta::Backend::cuda);
  const auto is_picked = [picked = std::regex(pattern)](const Suite::Entry& entry) {
    return std::regex_search(entry.name, picked);
  };
  if (std::ranges::none_of(suite.entries(), is_picked)) throw std::invalid_argument("no workload matches " + pattern);
  if (!in_json) print_header();
  for (const Suite::Entry& entry : suite.entries()) {
    if (!is_picked(entry)) continue;
    incerta::Context ctx = suite.make_context(entry);
    const Workload workload = entry.prepare(ctx);
    const ptx::Counts counts = ptx::count(workload.run);
    (in_json ? print_json_line : print_row)(entry.name, counts, workload.least);
    if (by_kernel && !in_json) print_kernel_rows(counts);
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "incerta-counts: %s\n", error.what());
  return 1;
}
