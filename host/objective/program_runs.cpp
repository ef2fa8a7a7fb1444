#include "host/objective/program_runs.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/file/words.hpp"

namespace incerta::io {

ProgramRuns::ProgramRuns(Communicator& communicator, const Problem& problem, const Variables& variables,
                         ProgramLimits limits, std::size_t outputs_needed, NoticeSink notice)
    : communicator_(communicator),
      problem_(problem),
      variables_(variables),
      limits_(std::move(limits)),
      outputs_needed_(outputs_needed),
      notice_(std::move(notice)) {}

// Substitutes in one pass, so that a value which itself holds braces stays as it is.
std::vector<std::string> ProgramRuns::command_for(const double* genes) const {
  const std::vector<DecisionVariable>& variables = variables_.list();
  std::vector<std::string> words = problem_.program;
  for (std::string& word : words) {
    for (std::size_t at = word.find('{'); at != std::string::npos; at = word.find('{', at)) {
      const std::size_t end = word.find('}', at);
      const auto named = std::ranges::find(variables, word.substr(at + 1, end - at - 1), &DecisionVariable::name);
      if (end == std::string::npos || named == variables.end()) {
        ++at;
        continue;
      }
      const std::string value = named->text(genes[named - variables.begin()]);
      word.replace(at, end + 1 - at, value);
      at += value.size();
    }
  }
  return words;
}

void ProgramRuns::record(RunOutcome& outcome, const double* genes) {
  std::string& failure = outcome.failure;
  if (failure.empty() && outcome.numbers.size() < outputs_needed_)
    failure = fmt::format("printed under {} numbers on its last line", outputs_needed_);
  if (failure.empty() && std::isnan(outcome.numbers.back())) failure = "printed NaN";
  runs_ += outcome.started ? 1 : 0;
  if (failure.empty() && !has_shown_output_ && communicator_.rank() == 0) {
    constexpr std::size_t longest_shown = 200;
    has_shown_output_ = true;
    notice_(fmt::format("`output` is {} in the first result: {}", outcome.numbers.back(),
                        printable(outcome.line.substr(0, longest_shown))));
  }
  if (failure.empty() || failure == RunOutcome::stopped) return;

  ++failures_;
  const Index most_notices = communicator_.size() > 1 ? 1 : 3;
  if (failures_ > most_notices) return;
  notice_(fmt::format("the run with {} {}{}", describe_genes(variables_.list(), {genes, variables_.list().size()}),
                      failure, failures_ == most_notices ? "; further failures are only counted" : ""));
}

std::vector<const RunOutcome*> ProgramRuns::run(const std::vector<double>& genes) {
  std::vector<const RunOutcome*> of_rows;
  std::vector<std::vector<std::string>> new_commands;
  std::vector<const double*> new_genes;
  for (std::size_t at = 0; at < genes.size(); at += variables_.size()) {
    const auto [entry, is_new] = outcomes_.try_emplace(command_for(&genes[at]));
    of_rows.push_back(&entry->second);
    if (!is_new) continue;
    new_commands.push_back(entry->first);
    new_genes.push_back(&genes[at]);
  }
  std::vector<RunOutcome> new_outcomes = run_programs(new_commands, limits_);
  for (std::size_t i = 0; i < new_outcomes.size(); ++i) {
    record(new_outcomes[i], new_genes[i]);
    outcomes_[new_commands[i]] = std::move(new_outcomes[i]);
  }
  return of_rows;
}

bool ProgramRuns::is_output_constant() {
  std::vector<double> own;
  own.reserve(outcomes_.size());
  for (const auto& [command, outcome] : outcomes_)
    own.push_back(outcome.failure.empty() ? outcome.numbers.back() : NAN);
  const std::vector<double> all = communicator_.join(own);
  return all.size() > 2 && std::ranges::count(all, all[0]) == std::ssize(all);
}

}  // namespace incerta::io
