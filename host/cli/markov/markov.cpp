#include <numeric>

#include "host/cli/markov/chain_flags.hpp"
#include "incerta/long_run.hpp"

namespace incerta::cli {
namespace {

struct MarkovFlags {
  ChainFlags chain;
  std::string targets;
  std::string absorption;
  std::string method = "auto";
  SolveOptions options;
};

std::span<const std::int32_t> members_of(const ClosedClasses& classes, Index index) {
  return std::span(classes.members)
      .subspan(classes.offsets[index], classes.offsets[index + 1] - classes.offsets[index]);
}

SolveOptions solve_options_of(const MarkovFlags& flags) {
  const std::vector<std::string> methods{"auto", "direct", "iterative"};
  SolveOptions options = flags.options;
  if (!(options.tolerance > 0)) refuse_value("--tolerance", "must be greater than 0");
  if (options.max_iterations < 0) refuse_value("--max-iterations", "cannot be negative");
  if (std::ranges::count(methods, flags.method) == 0)
    refuse_value("--method", io::shown(flags.method) + " is not auto, direct or iterative");
  options.method = chosen<SolveMethod>(flags.method, methods);
  return options;
}

// With many classes, a vector of every state for each would be nearly all zeros.
void summarize_as_json(Json& summary, const ChainAnalysis& analysis, const io::NodeIds& states) {
  constexpr Index most_full_entries = Index{1} << 22;
  const Index classes = analysis.classes.count();
  const bool full = classes <= 2 || classes * states.size() <= most_full_entries;
  Json members;
  Json stationary;
  for (Index index = 0; index < classes; ++index) {
    Json& names = members.emplace_back();
    Json& vector = stationary.emplace_back(full ? Json(states.size(), 0.0) : Json());
    for (const std::int32_t state : members_of(analysis.classes, index)) {
      names.push_back(Id{states, state}.json());
      vector[full ? state : vector.size()] = analysis.stationary[state];
    }
  }
  summary["closed_classes"] = std::move(members);
  summary[full ? "stationary" : "stationary_of_members"] = std::move(stationary);
  summary["period"] = analysis.classes.periods;

  const SparseRows& table = analysis.absorption;
  Json absorption;
  for (Index state = 0; state < table.rows(); ++state) {
    Json& row = absorption.emplace_back(full ? Json(classes, 0.0) : Json());
    for (Index at = table.offsets[state]; at < table.offsets[state + 1]; ++at) {
      row[full ? table.columns[at] : row.size()] =
          full ? Json(table.values[at]) : Json{table.columns[at] + 1, table.values[at]};
    }
  }
  if (table.rows() > 0) summary[full ? "absorption" : "absorption_by_class"] = std::move(absorption);
  if (!analysis.absorption_times.empty()) summary["absorption_times"] = analysis.absorption_times;
  if (!analysis.hitting_times.empty()) summary["hitting_times"] = analysis.hitting_times;
  const bool count_from_one =
      !states.are_text() && states.numbers[0] == 1 && states.numbers.back() == states.numbers.size();
  if (!count_from_one) summary["state_names"] = names_of(states);
}

std::string line_of(const ChainAnalysis& analysis, const io::NodeIds& states, Index state) {
  const Index in_class = analysis.classes.class_of[state];
  std::string line = fmt::format("{:>16}  {:>9}  {:>12.6g}", Id{states, state}.printed(),
                                 in_class < 0 ? "transient" : std::to_string(in_class + 1), analysis.stationary[state]);
  for (const auto* times : {&analysis.absorption_times, &analysis.hitting_times}) {
    if (!times->empty()) line += fmt::format("  {:>15.6g}", (*times)[state]);
  }
  const SparseRows& table = analysis.absorption;
  if (in_class >= 0 || table.rows() == 0 || states.size() > states_shown) return line;
  for (Index at = table.offsets[state]; at < table.offsets[state + 1]; ++at) {
    line += fmt::format("{} class {}: {:.6g}", at == table.offsets[state] ? "  ends in" : ",", table.columns[at] + 1,
                        table.values[at]);
  }
  return line;
}

void summarize_for_people(Run& run, const ChainAnalysis& analysis, const io::NodeIds& states) {
  const ClosedClasses& classes = analysis.classes;
  const SolveResult& accuracy = analysis.accuracy;
  run.say("A chain of {} states, with {} closed class(es) and {} transient state(s), on {}", states.size(),
          classes.count(), states.size() - std::ssize(classes.members), run.context().description());
  if (accuracy.error_bound) {
    run.say("After {} iterations the residual is {:.2g}, and the error at most {:.2g}", accuracy.iterations,
            accuracy.residual, *accuracy.error_bound);
  } else {
    run.say("Solved directly, with a residual of {:.2g}", accuracy.residual);
  }
  for (Index index = 0; index < std::min(states_shown / 2, classes.count()); ++index) {
    run.say("Class {} has {} state(s) and period {}", index + 1, members_of(analysis.classes, index).size(),
            classes.periods[index]);
  }
  std::vector<std::int32_t> listed(std::min(states_shown, states.size()));
  std::iota(listed.begin(), listed.end(), 0);
  if (states.size() > states_shown) {
    run.say("The {} likeliest states (-o writes them all):", states_shown);
    listed = likeliest(analysis.stationary);
  }
  run.say("{:>16}  {:>9}  {:>12}{}{}", "state", "class", "stationary",
          analysis.absorption_times.empty() ? "" : "  absorption_time",
          analysis.hitting_times.empty() ? "" : "     hitting_time");
  for (const std::int32_t state : listed) run.say("{}", line_of(analysis, states, state));
}

void write_states(io::TableWriter& table, const ChainAnalysis& analysis, const io::NodeIds& states) {
  std::vector<io::Column> columns{
      id_column("state", states), {"class", io::Column::Holds::whole_numbers}, {"stationary"}, {"absorption_time"}};
  if (!analysis.hitting_times.empty()) columns.push_back({"hitting_time"});
  table.start(columns, states.size());
  table.add(states.size(), [&](Index state, io::Cells& cells) {
    cells << Id{states, state} << static_cast<std::uint64_t>(Index{analysis.classes.class_of[state]} + 1)
          << analysis.stationary[state] << (analysis.absorption_times.empty() ? 0.0 : analysis.absorption_times[state]);
    if (!analysis.hitting_times.empty()) cells << analysis.hitting_times[state];
  });
}

void write_absorption(io::TableWriter& table, const SparseRows& chances, const io::NodeIds& states) {
  table.start({id_column("state", states), {"class", io::Column::Holds::whole_numbers}, {"probability"}},
              std::ssize(chances.values));
  table.add(std::ssize(chances.values), [&](Index at, io::Cells& cells) {
    cells << Id{states, row_of_entry(chances, at)} << static_cast<std::uint64_t>(chances.columns[at]) + 1
          << chances.values[at];
  });
}

Exit run_markov(const MarkovFlags& flags, const CommonFlags& common) {
  AnalysisOptions options{.solve = solve_options_of(flags)};
  Run run(common);
  std::optional<io::TableWriter> absorption_table;
  if (!flags.absorption.empty())
    absorption_table.emplace(flags.absorption, io::WriteOptions{run.context().host_threads(), common.verbatim});
  io::ChainFile file = flags.chain.read(run);
  const io::NodeIds& states = file.ids();
  if (!flags.targets.empty()) options.targets = io::find_states(states, flags.targets, "targets");
  if (!common.json && states.size() > states_shown) options.absorption = false;
  if (absorption_table) options.absorption = true;
  options.solve.progress = run.progress("solving");
  ChainAnalysis analysis;
  run.with_cpu_fallback("chain", file.job(), [&] {
    const Chain chain = file.build(run.context());
    run.enter(Phase::compute);
    analysis = analyze_chain(run.context(), chain, options);
  });

  run.enter(Phase::write);
  if (!analysis.absorption_failure.empty())
    run.notice("left out the absorption probabilities: " + analysis.absorption_failure);
  const SolveResult& accuracy = analysis.accuracy;
  run.summary = {{"states", states.size()},
                 {"method", accuracy.error_bound ? "iterative" : "direct"},
                 {"iterations", accuracy.iterations},
                 {"residual", accuracy.residual},
                 {"error_bound", accuracy.error_bound ? Json(*accuracy.error_bound) : Json()},
                 {"converged", accuracy.converged}};
  if (common.json) {
    summarize_as_json(run.summary, analysis, states);
  } else {
    summarize_for_people(run, analysis, states);
  }
  if (run.table() != nullptr) write_states(*run.table(), analysis, states);
  if (absorption_table) {
    write_absorption(*absorption_table, analysis.absorption, states);
    absorption_table->commit();
  }
  run.finish();
  if (accuracy.converged) return Exit::success;
  run.notice(
      fmt::format("not converged: the residual is {:.2g}, but the error cannot be shown to be under {:.2g}. "
                  "Try --method direct, or more --max-iterations",
                  accuracy.residual, options.solve.tolerance));
  return Exit::not_converged;
}

}  // namespace

Command markov_command() {
  const auto flags = std::make_shared<MarkovFlags>();
  const std::vector<Flag> own{
      {"--targets", &flags->targets, "States, with commas between, to find the hitting times of"},
      {"--absorption", OutputPath{&flags->absorption}, "Write each state's chance of ending in each closed class"},
      {"--method", &flags->method, "auto (direct where that fits), direct or iterative"},
      {"--tolerance", &flags->options.tolerance, "The bound on the error that iteration must prove (default 1e-6)"},
      {"--max-iterations", &flags->options.max_iterations,
       "Give up on a system after this many products (default 10000)"}};
  return {.name = "markov",
          .help = "Find where a Markov chain ends up, and how long that takes",
          .writes = Writes::table,
          .flags = joined({flags->chain.table(), own}),
          .run = [flags](const CommonFlags& common) { return run_markov(*flags, common); }};
}

}  // namespace incerta::cli
