#include "host/cli/optimize/objective.hpp"

#include <algorithm>
#include <cmath>

#include "host/cli/framework/interruption.hpp"
#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"

namespace incerta::cli {
namespace {

constexpr std::size_t most_outputs = 9;

}  // namespace

std::vector<Flag> ObjectiveFlags::table() {
  return {
      {"--maximize", RepeatedWord{&maximized}, "A formula of the variables; repeat either flag for several objectives"},
      {"--minimize", RepeatedWord{&minimized}, "With a program after --, `output` is the last number that it prints"},
      {"--subject-to", RepeatedWord{&constraints}, "A constraint, such as 'x + y <= 3'"},
      {"--tolerance", &tolerance, "How far an equation among the constraints may be off (default 1e-6)"},
      {"--jobs", &jobs, "How many runs of the program at once (default: one for each thread)"},
      {"--timeout", &timeout, "Seconds after which a run of the program is killed, and counts as failed"},
      {"--", Trailing{&program},
       "PROGRAM ARGUMENT...: run for each individual, with each {name} replaced by its value"}};
}

Objective::Objective(Run& run, const ObjectiveFlags& flags, const Unknowns& unknowns, std::function<bool()> stop)
    : run_(run), flags_(flags), unknowns_(unknowns), stop_(std::move(stop)), formulas_(flags.maximized) {
  formulas_.insert(formulas_.end(), flags.minimized.begin(), flags.minimized.end());
  if (formulas_.empty()) throw UsageError("say what to optimise, with --maximize or --minimize");
  if ((flags.jobs || flags.timeout) && !runs_a_program())
    throw UsageError("--jobs and --timeout are for a program, after --");
  if (flags.jobs.value_or(1) < 1 || flags.jobs > 1000) io::refuse("--jobs", "must be from 1 to 1000");
  if (!(flags.timeout.value_or(1) > 0)) io::refuse("--timeout", "must be positive");
  if (!(flags.tolerance >= 0 && flags.tolerance <= 1e100)) io::refuse("--tolerance", "must be finite and not negative");
  goals_.assign(flags.maximized.size(), Goal::maximize);
  goals_.resize(formulas_.size(), Goal::minimize);
  for (const Unknown& unknown : unknowns) names_.push_back(unknown.name);
  for (std::size_t i = 0; i <= most_outputs && runs_a_program(); ++i) {
    const std::string name = i == 0 ? "output" : fmt::format("output{}", i);
    if (std::ranges::count(names_, name) > 0)
      io::refuse(name, "is what the program prints, so it cannot name a variable");
    names_.push_back(name);
  }
  Context cpu = Context::cpu({.threads = 1});
  compiled_.emplace(cpu, names_, formulas_, FormulaOptions{flags.constraints, flags.tolerance});
  require_each_used();
}

void Objective::require_each_used() {
  std::set<std::string> used;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (compiled_->variables_used()[i]) used.insert(names_[i]);
  }
  for (const Unknown& unknown : unknowns_) {
    const std::string mark = fmt::format("{{{}}}", unknown.name);
    const auto has_mark = [&](const std::string& word) { return word.find(mark) != std::string::npos; };
    if (used.erase(unknown.name) > 0 || std::ranges::any_of(flags_.program, has_mark)) continue;
    if (runs_a_program()) io::refuse(unknown.name, "is not used: write {} among the program's arguments", mark);
    run_.notice(fmt::format("{} is in no formula, so its value means nothing", unknown.name));
  }
  if (!runs_a_program()) return;
  if (used.empty()) throw UsageError("no formula uses what the program prints: try --minimize output");
  if (*used.rbegin() != "output") outputs_needed_ = static_cast<std::size_t>(used.rbegin()->back() - '0');
}

// One pass, so that a value which itself holds braces stays as it is.
std::vector<std::string> Objective::command_for(const double* genes) const {
  std::vector<std::string> words = flags_.program;
  for (std::string& word : words) {
    for (std::size_t at = 0; (at = word.find('{', at)) != std::string::npos;) {
      const std::size_t end = word.find('}', at);
      const auto named = std::find(names_.begin(), names_.end(), word.substr(at + 1, end - at - 1));
      const Index place = named - names_.begin();
      const bool known = end != std::string::npos && place < std::ssize(unknowns_);
      const std::string value = known ? unknowns_[place].text(genes[place]) : "{";
      word.replace(at, known ? end + 1 - at : 1, value);
      at += value.size();
    }
  }
  return words;
}

void Objective::note_outcome(io::Outcome& outcome, const double* genes) {
  const Index most_notices = run_.communicator().size() > 1 ? 1 : 3;
  auto& [started, line, numbers, failure] = outcome;
  if (failure.empty() && numbers.size() < outputs_needed_)
    failure = fmt::format("printed under {} numbers on its last line", outputs_needed_);
  if (failure.empty() && std::isnan(numbers.back())) failure = "printed NaN";
  runs_ += started ? 1 : 0;
  if (failure.empty() && !std::exchange(has_shown_output_, true))
    run_.notice(
        fmt::format("`output` is {} in the first result: {}", numbers.back(), io::printable(line.substr(0, 200))));
  if (failure.empty() || failure == io::Outcome::stopped || ++failures_ > most_notices) return;
  run_.own_notice(fmt::format("the run with {} {}{}", unknowns_.describe(genes), failure,
                              failures_ == most_notices ? "; further failures are only counted" : ""));
}

// A run may take hours, so no command is run twice.
std::vector<io::Outcome> Objective::run_program(const std::vector<double>& genes) {
  std::vector<const io::Outcome*> of_rows;
  std::vector<std::vector<std::string>> commands;
  std::vector<const double*> their_genes;
  for (std::size_t at = 0; at < genes.size(); at += unknowns_.size()) {
    const auto [entry, is_new] = known_.try_emplace(command_for(&genes[at]));
    of_rows.push_back(&entry->second);
    if (is_new) commands.push_back(entry->first), their_genes.push_back(&genes[at]);
  }
  const std::vector<io::Outcome> fresh =
      io::run_programs(commands, {flags_.jobs.value_or(run_.threads()), flags_.timeout.value_or(HUGE_VAL), stop_});
  for (std::size_t i = 0; i < fresh.size(); ++i) note_outcome(known_[commands[i]] = fresh[i], their_genes[i]);
  std::vector<io::Outcome> outcomes(of_rows.size());
  std::ranges::transform(of_rows, outcomes.begin(), [](const io::Outcome* outcome) { return *outcome; });
  return outcomes;
}

void Objective::note_constant_output() {
  std::vector<double> own;
  own.reserve(known_.size());
  for (const auto& [command, outcome] : known_) own.push_back(outcome.failure.empty() ? outcome.numbers.back() : NAN);
  const std::vector<double> all = run_.communicator().join(own);
  if (all.size() > 2 && std::ranges::count(all, all[0]) == std::ssize(all))
    run_.notice("every run so far gave the same `output`; make the program print its result last");
}

bool Objective::evaluate(const std::vector<double>& genes, double* objectives, double* violations) {
  const std::vector<io::Outcome> outcomes = runs_a_program() ? run_program(genes) : std::vector<io::Outcome>();
  const Index count = std::ssize(unknowns_);
  const Index rows = std::ssize(genes) / count;
  const Index width = std::ssize(goals_) + (flags_.constraints.empty() ? 0 : 1);
  std::vector<double> values(rows * names_.size());
  for (Index row = 0; row < rows; ++row) {
    double* own = &values[row * names_.size()];
    for (Index j = 0; j < count; ++j) own[j] = unknowns_[j].in_formula(genes[row * count + j]);
    if (outcomes.empty() || !outcomes[row].failure.empty()) continue;
    own[count] = outcomes[row].numbers.back();
    std::copy_n(outcomes[row].numbers.begin(), std::min(outcomes[row].numbers.size(), most_outputs), own + count + 1);
  }
  std::vector<double> results(rows * width);
  Context cpu = Context::cpu({.threads = 1});
  compiled_->evaluate(cpu, view(values, {rows, std::ssize(names_)}), view(results, {rows, width}));
  const bool is_given_up = !runs_a_program() && Interruption::is_overdue();
  for (Index row = 0; row < rows; ++row) {
    const bool failed = outcomes.empty() ? is_given_up : !outcomes[row].failure.empty();
    for (std::size_t k = 0; k < goals_.size(); ++k) *objectives++ = failed ? NAN : results[row * width + k];
    violations[row] = flags_.constraints.empty() ? 0 : results[row * width + width - 1];
  }
  return !is_given_up;
}

}  // namespace incerta::cli
