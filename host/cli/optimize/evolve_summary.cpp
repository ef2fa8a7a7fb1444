#include "host/cli/optimize/evolve_summary.hpp"

namespace incerta::cli {
namespace {

Json named_values(const std::vector<io::DecisionVariable>& variables, const std::vector<double>& genes) {
  Json values;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const io::DecisionVariable& variable = variables[i];
    values[variable.name] = variable.kind == GeneKind::category  ? Json(variable.text(genes[i]))
                            : variable.kind == GeneKind::integer ? Json(static_cast<Index>(genes[i]))
                                                                 : Json(genes[i]);
  }
  return values;
}

void write_best(io::TableWriter& table, const io::OptimizeResult& result, std::size_t goals) {
  std::vector<io::Column> columns;
  columns.reserve(result.variables.size() + goals);
  for (const io::DecisionVariable& variable : result.variables)
    columns.push_back(variable.choices.empty() ? io::Column{variable.name}
                                               : io::text_column(variable.name, variable.choices));
  for (std::size_t k = 0; k < goals; ++k)
    columns.push_back({goals == 1 ? "fitness" : fmt::format("objective_{}", k + 1)});
  table.start(columns, std::ssize(result.best));
  table.add(std::ssize(result.best), [&](Index row, io::Cells& cells) {
    const io::Individual& individual = result.best[row];
    for (std::size_t i = 0; i < individual.genes.size(); ++i) {
      if (result.variables[i].choices.empty()) {
        cells << individual.genes[i];
      } else {
        cells << result.variables[i].text(individual.genes[i]);
      }
    }
    for (const double value : individual.objectives) cells << value;
  });
}

void summarize_front(Run& run, const io::OptimizeResult& result, const std::vector<std::string>& formulas) {
  constexpr std::size_t most_shown = 11;
  const std::size_t count = result.best.size();
  run.summary["objectives"] = formulas;
  run.summary["front"] = Json::array();
  for (const io::Individual& own : result.best)
    run.summary["front"].push_back(
        {{"values", named_values(result.variables, own.genes)}, {"objectives", own.objectives}});
  run.say("{} trade-offs between {}{}", count, io::printable(fmt::format("{}", fmt::join(formulas, " and "))),
          count > most_shown ? "; these are some, and -o writes them all" : "");
  for (std::size_t i = 0; i < std::min(count, most_shown); ++i) {
    const io::Individual& own = result.best[count > most_shown ? i * (count - 1) / (most_shown - 1) : i];
    run.say("{:>13.6g}  at {}", fmt::join(own.objectives, " "), io::describe_genes(result.variables, own.genes, 6));
  }
  if (!result.hypervolume) return;
  run.summary["hypervolume"] = *result.hypervolume;
  run.say("Hypervolume {:.8g}", *result.hypervolume);
  if (result.hypervolume == 0.0)
    run.notice("no point beats --reference, whose numbers are for the maximised objectives first");
}

}  // namespace

std::string generation_in_words(const std::vector<io::DecisionVariable>& variables, const EvolveProgress& now,
                                const std::vector<io::Individual>& individuals) {
  std::string text =
      fmt::format("Generation {}: best {:.6g}, mean {:.6g}\n", now.generations, now.current_best, now.mean);
  for (const io::Individual& own : individuals) {
    text += fmt::format("  {}{}  ->  {:.6g}{}\n", own.bits.empty() ? "" : own.bits + "  ",
                        io::describe_genes(variables, own.genes, 6), fmt::join(own.objectives, ", "),
                        own.violation > 0 ? "  (infeasible)" : "");
  }
  return text;
}

void summarize_search(Run& run, const io::Problem& problem, const io::OptimizeResult& result) {
  // A word for each `Stop`, in its order.
  const std::vector<std::string> reasons{"generations", "evaluations", "seconds",
                                         "good-enough", "stagnation",  "interruption"};
  const std::string& reason = reasons.at(static_cast<std::size_t>(result.stopped_by));
  run.summary = {{"stopped_by", reason},
                 {"feasible", result.is_feasible()},
                 {"violation", result.violation},
                 {"generations", result.generations},
                 {"evaluations", result.evaluations}};
  run.say("{} generations of {}, with {} evaluations, on {}; stopped by {}", result.generations, result.population,
          result.evaluations, run.context().description(), reason);
  if (!problem.program.empty()) {
    run.summary.update({{"runs", result.runs}, {"failures", result.failures}});
    run.say("The program was started {} times, and failed {}", result.runs, result.failures);
  }

  std::vector<std::string> formulas = problem.maximize;
  formulas.insert(formulas.end(), problem.minimize.begin(), problem.minimize.end());
  if (run.table() != nullptr) write_best(*run.table(), result, formulas.size());
  if (formulas.size() > 1) return summarize_front(run, result, formulas);
  run.summary["best"] = named_values(result.variables, result.best[0].genes);
  run.summary["fitness"] = result.fitness;
  run.say("The best found is {:.10g}, at {}", result.fitness,
          io::describe_genes(result.variables, result.best[0].genes, 8));
}

}  // namespace incerta::cli
