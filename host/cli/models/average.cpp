#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "host/cli/models/table_input.hpp"
#include "incerta/subsets.hpp"

namespace incerta::cli {
namespace {

struct AverageFlags {
  TableFlags table;
  std::string target;
  Index seed = 0;
  SubsetOptions options;
};

struct Design {
  std::vector<std::string> names;
  /// [rows, names]
  std::vector<double> inputs;
  std::vector<double> targets;
};

// A category's first level is the baseline, since all its levels together would repeat the intercept.
Design read_design(Run& run, const AverageFlags& flags) {
  const io::DataTable table = flags.table.open(run, flags.target);
  const Index column = table.column(flags.target, "--target");
  const io::CodedColumn target = io::code_column(table, column, io::describe_numbers(table, column, io::Missing::drop));
  Predictors predictors = choose_predictors(run, table, flags.table, column, TextColumns::become_categories);
  const std::vector<Index> rows = usable_rows(run, table, predictors, &target, flags.table.missing.value());
  for (std::size_t i = 0; i < predictors.variables.size(); ++i) {
    io::Variable& variable = predictors.variables[i];
    if (variable.levels.size() < 2 || variable.has_others) continue;
    variable.levels.erase(variable.levels.begin());
    for (double& code : predictors.columns[i].codes) --code;
  }
  Design design{io::input_names(predictors.variables), io::encode(predictors.variables, predictors.columns, rows), {}};
  for (const Index row : rows) design.targets.push_back(target.codes[row]);
  return design;
}

[[noreturn]] void refuse_by_name(const Error& error, const std::string& path, const std::vector<std::string>& names) {
  std::vector<std::string> involved;
  for (const Coordinate& place : error.place()) involved.push_back(io::shown(names.at(place.index)));
  if (involved.empty()) io::refuse(path, "{}", error.cause());
  const std::string others = involved.size() > 1 ? fmt::format(" is a combination of {}",
                                                               fmt::join(involved.begin() + 1, involved.end(), ", "))
                                                 : "";
  io::refuse(path, "{}: {}{}; leave it out with --ignore", error.cause(), involved[0], others);
}

void show_subsets(Run& run, const std::vector<std::string>& names, const SubsetPosterior& posterior) {
  run.summary.update({{"predictors", names},
                      {"inclusion", posterior.inclusion},
                      {"inclusion_error", posterior.inclusion_error},
                      {"method", posterior.sampled ? "sampled" : "enumerated"},
                      {"converged", posterior.converged}});
  run.say("{} the 2^{} subsets of the predictors, on {}", posterior.sampled ? "Sampled" : "Evaluated all", names.size(),
          run.context().description());
  run.say("inclusion  predictor");
  for (std::size_t j = 0; j < names.size(); ++j) {
    if (names.size() > 40 && posterior.inclusion[j] < 0.5) continue;
    run.say("{:>9.4f}  {}{}", posterior.inclusion[j], io::printable(names[j]),
            posterior.sampled ? fmt::format("  (error {:.4f})", posterior.inclusion_error[j]) : "");
  }
  if (names.size() > 40) run.say("The others are under 0.5; -o writes them all.");
  run.say("probability     R^2  best subsets");
  for (const Subset& subset : posterior.best) {
    std::vector<std::string> members;
    members.reserve(subset.predictors.size());
    for (const Index j : subset.predictors) members.push_back(names[j]);
    run.summary["top_models"].push_back({{"predictors", members},
                                         {"probability", subset.probability},
                                         {"log_bayes_factor", subset.log_bayes_factor},
                                         {"r_squared", subset.r_squared},
                                         {"intercept", subset.intercept},
                                         {"slopes", subset.slopes}});
    run.say("{:>11} {:>7.4f}  {}",
            std::isnan(subset.probability) ? "too small" : fmt::format("{:.4g}", subset.probability), subset.r_squared,
            members.empty() ? "(none)" : io::printable(fmt::format("{}", fmt::join(members, ", "))));
  }
  if (!posterior.converged)
    run.notice("the chains have not converged: an inclusion's error is above 0.02; raise --scans");
}

Exit run_average(const AverageFlags& flags, const CommonFlags& common) {
  if (flags.target.empty()) throw UsageError("say which column to explain, with --target");
  Run run(common);
  run.summary = {{"target", flags.target}};
  const Design design = read_design(run, flags);
  const std::vector<std::string>& names = design.names;
  SubsetOptions options = flags.options;
  options.seed = static_cast<std::uint64_t>(flags.seed);
  options.progress = [&run](double share) { return run.show_progress("sampling", share), true; };
  SubsetPosterior posterior;
  run.where_it_fits("search", {JobKind::subsets, static_cast<double>(options.chains.value_or(0))}, [&] {
    Context& ctx = run.context();
    const OnDevice<2> inputs(ctx, view(design.inputs, {std::ssize(design.targets), std::ssize(names)}));
    run.enter(Phase::compute);
    try {
      posterior = average_subsets(ctx, *inputs, *on_device(ctx, design.targets), options);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_data) throw;
      refuse_by_name(error, flags.table.path, names);
    }
  });

  run.enter(Phase::write);
  show_subsets(run, names, posterior);
  if (io::TableWriter* table = run.table()) {
    table->start({io::text_column("predictor", names), {"inclusion"}, {"error"}}, std::ssize(names));
    table->add(std::ssize(names), [&](Index j, io::Cells& cells) {
      cells << names[j] << posterior.inclusion[j] << posterior.inclusion_error[j];
    });
  }
  run.finish();
  return posterior.converged ? Exit::success : Exit::not_converged;
}

}  // namespace

Command average_command() {
  const auto flags = std::make_shared<AverageFlags>();
  SubsetOptions& options = flags->options;
  const std::vector<Flag> own{
      {"--target", &flags->target, "The column to explain"},
      flags->table.categories_flag(),
      {"--g", &options.g, "Of Zellner's prior (default: the number of rows)"},
      {"--prior-inclusion", &options.prior_inclusion, "Each predictor's chance beforehand (default 0.5)"},
      {"--top", &options.listed, "How many subsets to list (default 10)"},
      {"--chains", &options.chains, "Beyond 25 predictors: the sampler's chains"},
      {"--scans", &options.scans, "Each chain's scans over the predictors"},
      {"--seed", &flags->seed, "The same seed gives the same result (default 0)"}};
  return {"average", "Weigh every subset of a linear regression's predictors", Writes::table,
          joined({flags->table.table(), own}),
          [flags](const CommonFlags& common) { return run_average(*flags, common); }};
}

}  // namespace incerta::cli
