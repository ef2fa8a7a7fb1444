#pragma once

// A search's history as CSV, with a row for each generation.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "incerta/evolution.hpp"
#include "incerta/io/text.hpp"

namespace incerta::io {

inline std::string history_line(const EvolveProgress& now) {
  return fmt::format("{},{},{},{},{},{},{}\n", now.generations, now.evaluations, now.fitness, now.violation,
                     now.current_best, now.mean, now.feasible);
}

/// The header, and the lines that an earlier run wrote before this generation.
inline std::string history_before(const std::string& path, Index generation) {
  std::string kept = "generation,evaluations,fitness,violation,current_best,mean,feasible\n";
  if (generation == 0 || type_of_path(path) != std::filesystem::file_type::regular) return kept;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (parse_number<Index>(line.substr(0, line.find(','))).value_or(generation) < generation) kept += line + '\n';
  }
  return kept;
}

}  // namespace incerta::io
