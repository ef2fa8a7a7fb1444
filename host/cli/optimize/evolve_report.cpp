#include "host/cli/optimize/evolve_report.hpp"

#include <fmt/ranges.h>

#include <filesystem>
#include <fstream>
#include <span>

#include "host/io/file/words.hpp"

namespace incerta::cli {
namespace {

std::span<const double> row_in(const std::vector<double>& values, std::size_t width, std::size_t row) {
  return std::span(values).subspan(row * width, width);
}

nlohmann::ordered_json named_values(const Unknowns& unknowns, std::span<const double> genes) {
  nlohmann::ordered_json values;
  for (std::size_t j = 0; j < unknowns.size(); ++j) values[unknowns[j].name] = unknowns[j].json(genes[j]);
  return values;
}

void write_solutions(io::TableWriter& table, const Unknowns& unknowns, std::size_t goals, const Solutions& best) {
  std::vector<io::Column> columns;
  for (const Unknown& unknown : unknowns)
    columns.push_back(unknown.choices.empty() ? io::Column{unknown.name}
                                              : io::text_column(unknown.name, unknown.choices));
  for (std::size_t k = 0; k < goals; ++k)
    columns.push_back({goals == 1 ? "fitness" : fmt::format("objective_{}", k + 1)});
  const auto rows = static_cast<Index>(best.objectives.size() / std::max<std::size_t>(goals, 1));
  table.start(columns, rows);
  table.add(rows, [&](Index row, io::Cells& cells) {
    const double* gene = &best.genes[row * unknowns.size()];
    for (const Unknown& unknown : unknowns) unknown.choices.empty() ? cells << *gene++ : cells << unknown.text(*gene++);
    for (const double value : row_in(best.objectives, goals, row)) cells << value;
  });
}

void report_front(Run& run, const Unknowns& unknowns, const Objective& objective, const Solutions& front,
                  const std::vector<double>& reference) {
  constexpr std::size_t most_shown = 11;
  const std::size_t goals = objective.goals().size();
  const std::size_t count = front.objectives.size() / goals;
  run.summary["objectives"] = objective.formulas();
  run.summary["front"] = nlohmann::json::array();
  for (std::size_t row = 0; row < count; ++row) {
    const std::span values = row_in(front.objectives, goals, row);
    run.summary["front"].push_back({{"values", named_values(unknowns, row_in(front.genes, unknowns.size(), row))},
                                    {"objectives", std::vector(values.begin(), values.end())}});
  }
  run.say("{} trade-offs between {}{}", count,
          io::printable(fmt::format("{}", fmt::join(objective.formulas(), " and "))),
          count > most_shown ? "; these are some, and -o writes them all" : "");
  for (std::size_t i = 0; i < std::min(count, most_shown); ++i) {
    const std::size_t row = count > most_shown ? i * (count - 1) / (most_shown - 1) : i;
    run.say("{:>13.6g}  at {}", fmt::join(row_in(front.objectives, goals, row), " "),
            unknowns.describe(&front.genes[row * unknowns.size()], 6));
  }
  if (reference.empty()) return;
  const OnDevice<2> values(run.context(),
                           view(front.objectives, {static_cast<Index>(count), static_cast<Index>(goals)}));
  const double volume = hypervolume(run.context(), *values, objective.goals(), reference);
  run.summary["hypervolume"] = volume;
  run.say("Hypervolume {:.8g}", volume);
  if (volume == 0) run.notice("no point beats --reference, whose numbers are for the maximised objectives first");
}

}  // namespace

std::string generation_in_words(const Unknowns& unknowns, const EvolveProgress& now, const Solutions& living,
                                const std::vector<double>& violations) {
  const std::size_t goals = living.objectives.size() / violations.size();
  std::string text =
      fmt::format("Generation {}: best {:.6g}, mean {:.6g}\n", now.generations, now.current_best, now.mean);
  for (std::size_t row = 0; row < violations.size(); ++row) {
    text += fmt::format("  {}{}  ->  {:.6g}{}\n", living.bits.empty() ? "" : living.bits[row] + "  ",
                        unknowns.describe(&living.genes[row * unknowns.size()], 6),
                        fmt::join(row_in(living.objectives, goals, row), ", "),
                        violations[row] > 0 ? "  (infeasible)" : "");
  }
  return text;
}

std::string history_line(const EvolveProgress& now) {
  return fmt::format("{},{},{},{},{},{},{}\n", now.generations, now.evaluations, now.fitness, now.violation,
                     now.current_best, now.mean, now.feasible);
}

std::string history_before(const std::string& path, Index generation) {
  std::string kept = "generation,evaluations,fitness,violation,current_best,mean,feasible\n";
  if (generation == 0 || !std::filesystem::is_regular_file(path)) return kept;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (io::parse_number<Index>(line.substr(0, line.find(','))).value_or(generation) < generation) kept += line + '\n';
  }
  return kept;
}

void report_solutions(Run& run, const Unknowns& unknowns, const Objective& objective, const EvolveProgress& last,
                      const Solutions& best, const std::vector<double>& reference) {
  const std::size_t goals = objective.goals().size();
  run.summary.update({{"feasible", last.violation == 0 && !best.genes.empty()},
                      {"violation", last.violation},
                      {"generations", last.generations},
                      {"evaluations", last.evaluations}});
  if (objective.runs_a_program()) {
    run.summary.update({{"runs", objective.runs()}, {"failures", objective.failures()}});
    run.say("The program was started {} times, and failed {}", objective.runs(), objective.failures());
  }
  if (run.table() != nullptr) write_solutions(*run.table(), unknowns, goals, best);
  if (goals > 1) return report_front(run, unknowns, objective, best, reference);
  run.summary["best"] = named_values(unknowns, best.genes);
  run.summary["fitness"] = last.fitness;
  run.say("The best found is {:.10g}, at {}", last.fitness, unknowns.describe(best.genes.data(), 8));
}

}  // namespace incerta::cli
