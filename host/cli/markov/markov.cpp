#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "host/cli/framework/ids.hpp"
#include "host/cli/markov/chain_input.hpp"
#include "incerta/long_run.hpp"

namespace incerta::cli {
namespace {

using Json = nlohmann::ordered_json;

struct MarkovFlags {
  ChainFlags chain;
  std::string targets;
  std::string absorption;
  std::string method = "auto";
  SolveOptions options;
};

struct Analysis {
  ClosedClasses classes;
  std::vector<double> stationary;
  /// Each is empty where it does not apply, or is not wanted.
  std::vector<double> absorption_times;
  std::vector<double> hitting_times;
  SparseRows absorption;
  /// The worst of them all.
  SolveResult accuracy;

  [[nodiscard]] std::span<const std::int32_t> members_of(Index index) const {
    return std::span(classes.members)
        .subspan(classes.offsets[index], classes.offsets[index + 1] - classes.offsets[index]);
  }
  void count(const SolveResult& result) {
    accuracy = {accuracy.iterations + result.iterations, std::max(accuracy.residual, result.residual),
                std::max(accuracy.error_bound, result.error_bound), accuracy.converged && result.converged};
  }
};

SolveOptions options_of(const MarkovFlags& flags) {
  SolveOptions options = flags.options;
  if (!(options.tolerance > 0)) io::refuse("--tolerance", "must be greater than 0");
  if (options.max_iterations < 0) io::refuse("--max-iterations", "cannot be negative");
  if (flags.method == "direct") {
    options.method = SolveMethod::direct;
  } else if (flags.method == "iterative") {
    options.method = SolveMethod::iterative;
  } else if (flags.method != "auto") {
    io::refuse("--method", "{} is not auto, direct or iterative", io::shown(flags.method));
  }
  return options;
}

Analysis analyze(Run& run, const MarkovFlags& flags, const Chain& chain, const std::vector<std::int32_t>& targets,
                 const SolveOptions& options, bool json) {
  Context& ctx = run.context();
  Analysis analysis{closed_classes(chain), {}, {}, {}, {}, {}};
  const Array<double> values(ctx, {chain.states()});
  const auto take = [&](const SolveResult& result) {
    analysis.count(result);
    return download(ctx, values);
  };
  analysis.stationary = take(stationary(ctx, chain, values, options));
  if (!targets.empty())
    analysis.hitting_times = take(hitting_times(ctx, chain, *on_device(ctx, targets), values, options));
  const bool transient = std::ssize(analysis.classes.members) < chain.states();
  if (transient) analysis.absorption_times = take(absorption_times(ctx, chain, values, options));
  if (flags.absorption.empty() && !(transient && (json || chain.states() <= states_shown))) return analysis;
  try {
    analysis.count(absorption(ctx, chain, analysis.absorption, options));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || !flags.absorption.empty()) throw;
    run.notice(fmt::format("left out the absorption probabilities: {}", error.what()));
  }
  return analysis;
}

// With many classes, a vector of every state for each would be nearly all zeros.
void summarize_as_json(Json& summary, const Analysis& analysis, const io::NodeIds& states) {
  constexpr Index most_full_entries = Index{1} << 22;
  const Index classes = analysis.classes.count();
  const bool full = classes <= 2 || classes * states.size() <= most_full_entries;
  Json members;
  Json stationary;
  for (Index index = 0; index < classes; ++index) {
    Json& names = members.emplace_back();
    Json& vector = stationary.emplace_back(full ? Json(states.size(), 0.0) : Json());
    for (const std::int32_t state : analysis.members_of(index)) {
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

std::string line_of(const Analysis& analysis, const io::NodeIds& states, Index state) {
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

void summarize_for_people(Run& run, const Analysis& analysis, const io::NodeIds& states) {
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
    run.say("Class {} has {} state(s) and period {}", index + 1, analysis.members_of(index).size(),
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

void write_states(io::TableWriter& table, const Analysis& analysis, const io::NodeIds& states) {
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
  SolveOptions options = options_of(flags);
  Run run(common);
  std::optional<io::TableWriter> absorption_table;
  if (!flags.absorption.empty()) absorption_table.emplace(flags.absorption, run.threads(), common.verbatim);
  options.progress = [&](const SolveResult& now) {
    const Index limit = std::max<Index>(1, options.max_iterations);
    run.show_progress("solving", static_cast<double>(now.iterations % limit) / static_cast<double>(limit));
    return true;
  };
  ChainInput input(run, flags.chain);
  const auto targets =
      flags.targets.empty() ? std::vector<std::int32_t>() : input.states_in(flags.targets, "--targets");
  Analysis analysis;
  input.use_where_it_fits(
      [&](const Chain& chain) { analysis = analyze(run, flags, chain, targets, options, common.json); });

  run.enter(Phase::write);
  const auto& [iterations, residual, error_bound, converged, stopped_by] = analysis.accuracy;
  run.summary = {{"states", input.states().size()},
                 {"method", error_bound ? "iterative" : "direct"},
                 {"iterations", iterations},
                 {"residual", residual},
                 {"error_bound", error_bound ? Json(*error_bound) : Json()},
                 {"converged", converged}};
  common.json ? summarize_as_json(run.summary, analysis, input.states())
              : summarize_for_people(run, analysis, input.states());
  if (run.table() != nullptr) write_states(*run.table(), analysis, input.states());
  if (absorption_table) {
    write_absorption(*absorption_table, analysis.absorption, input.states());
    absorption_table->commit();
  }
  run.finish();
  if (converged) return Exit::success;
  run.notice(
      fmt::format("not converged: the residual is {:.2g}, but the error cannot be shown to be under {:.2g}. "
                  "Try --method direct, or more --max-iterations",
                  residual, options.tolerance));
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
  return {"markov", "Find where a Markov chain ends up, and how long that takes", Writes::table,
          joined({flags->chain.table(), own}),
          [flags](const CommonFlags& common) { return run_markov(*flags, common); }};
}

}  // namespace incerta::cli
