#include "host/objective/objective.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/file/words.hpp"
#include "incerta/array.hpp"

namespace incerta::io {
namespace {

// `output` is the last number that a program prints, and `output1` to `output9` are those of its line in order.
constexpr std::size_t most_outputs = 9;

std::vector<Goal> goals_of(const Problem& problem) {
  std::vector<Goal> goals(problem.maximize.size(), Goal::maximize);
  goals.insert(goals.end(), problem.minimize.size(), Goal::minimize);
  if (goals.empty()) refuse_usage("say what to optimise, with [[maximize]] or [[minimize]]");
  if ((problem.jobs || problem.timeout) && problem.program.empty())
    refuse_usage("[[jobs]] and [[timeout]] are for a program, which goes in [[program]]");
  constexpr Index most_jobs = 1000;
  if (problem.jobs.value_or(1) < 1 || problem.jobs > most_jobs) refuse_option("jobs", "must be from 1 to 1000");
  if (!(problem.timeout.value_or(1) > 0)) refuse_option("timeout", "must be positive");
  return goals;
}

std::vector<std::string> names_in_formulas(const Problem& problem, const Variables& variables) {
  std::vector<std::string> names;
  for (const DecisionVariable& variable : variables.list()) names.push_back(variable.name);
  for (std::size_t i = 0; i <= most_outputs && !problem.program.empty(); ++i) {
    const std::string name = i == 0 ? "output" : fmt::format("output{}", i);
    if (std::ranges::count(names, name) > 0) refuse(name, "is what the program prints, so it cannot name a variable");
    names.push_back(name);
  }
  return names;
}

Formulas compile_formulas(Context& ctx, const Problem& problem, const Variables& variables,
                          const std::vector<std::string>& names) {
  std::vector<std::string> texts = problem.maximize;
  texts.insert(texts.end(), problem.minimize.begin(), problem.minimize.end());
  return {ctx, names, texts, {problem.subject_to, problem.tolerance, variables.numeric_choices()}};
}

}  // namespace

Objective::Objective(Context& ctx, Communicator& communicator, const Problem& problem, const Variables& variables,
                     std::function<bool()> stop, const NoticeSink& notice)
    : variables_(variables),
      goals_(goals_of(problem)),
      names_(names_in_formulas(problem, variables)),
      formulas_(compile_formulas(ctx, problem, variables, names_)) {
  const std::vector<bool>& is_used = formulas_.variables_used();
  for (Index i = 0; i < variables.size(); ++i) {
    const std::string placeholder = fmt::format("{{{}}}", names_[i]);
    const auto has_placeholder = [&](const std::string& word) { return contains(word, placeholder); };
    if (is_used[i] || std::ranges::any_of(problem.program, has_placeholder)) continue;
    if (!problem.program.empty()) refuse(names_[i], "is not used: write {} among the program's arguments", placeholder);
    if (communicator.rank() == 0) notice(fmt::format("{} is in no formula, so its value means nothing", names_[i]));
  }
  if (problem.program.empty()) return;

  std::size_t outputs_needed = 0;
  for (std::size_t i = 0; i <= most_outputs; ++i) {
    if (is_used[variables.size() + i]) outputs_needed = std::max<std::size_t>(i, 1);
  }
  if (outputs_needed == 0) refuse_usage("no formula uses what the program prints: try [[minimize=output]]");
  ProgramLimits limits{problem.jobs.value_or(ctx.host_threads()), problem.timeout.value_or(HUGE_VAL), std::move(stop)};
  program_.emplace(communicator, problem, variables, std::move(limits), outputs_needed, notice);
}

void Objective::evaluate(Context& ctx, const std::vector<double>& genes, Batch<double> batch) {
  const Index count = variables_.size();
  const Index rows = std::ssize(genes) / count;
  const std::vector<const RunOutcome*> outcomes = program_ ? program_->run(genes) : std::vector<const RunOutcome*>();
  std::vector<double> values(rows * names_.size());
  for (Index row = 0; row < rows; ++row) {
    double* own = &values[row * names_.size()];
    std::copy_n(&genes[row * count], count, own);
    if (!program_ || !outcomes[row]->failure.empty()) continue;
    const std::vector<double>& numbers = outcomes[row]->numbers;
    own[count] = numbers.back();
    std::copy_n(numbers.begin(), std::min(numbers.size(), most_outputs), own + count + 1);
  }
  const Array<double, 2> inputs = upload(ctx, view(values, {rows, std::ssize(names_)}));
  batch.genomes = inputs;
  formulas_(ctx, batch);

  std::vector<double> objectives = download(ctx, batch.objectives);
  for (Index row = 0; row < std::ssize(outcomes); ++row) {
    if (!outcomes[row]->failure.empty()) std::fill_n(&objectives[row * goals_.size()], goals_.size(), NAN);
  }
  copy(ctx, View<const double, 2>(objectives.data(), batch.objectives.shape), batch.objectives);
}

}  // namespace incerta::io
