#include "incerta/mixture.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "host/cli/models/table_input.hpp"

namespace incerta::cli {
namespace {

struct MixtureFlags {
  TableFlags table;
  std::optional<Index> components;
  std::string covariance = "full";
  std::optional<Index> samples;
  Index seed = 0;
  MixtureOptions options;
};

nlohmann::json in_rows_of(const nlohmann::json& values, Index length) {
  nlohmann::json rows = nlohmann::json::array();
  for (auto row = values.begin(); row != values.end(); row += length) rows.push_back(nlohmann::json(row, row + length));
  return rows;
}

void report_mixture(Run& run, const MixtureFit& fit, const std::vector<std::string>& names, Index points) {
  const GaussianMixture& mixture = fit.mixture;
  const Index size = mixture.dimensions();
  const bool full = mixture.covariance == Covariance::full;
  run.summary["columns"] = names;
  run.summary["components"] = mixture.components();
  run.summary["weights"] = mixture.weights;
  run.summary["means"] = in_rows_of(mixture.means, size);
  run.summary["covariances"] =
      in_rows_of(full ? in_rows_of(mixture.covariances, size) : nlohmann::json(mixture.covariances), size);
  run.summary["mean_log_likelihood"] = fit.mean_log_likelihood;
  run.summary["bic"] = fit.bic;
  if (!fit.bic_by_components.empty()) run.summary["bic_by_components"] = fit.bic_by_components;
  run.summary["iterations"] = fit.iterations;
  run.summary["converged"] = fit.converged;

  run.say("{} component(s) for {} rows of {} columns, on {}", mixture.components(), points, size,
          run.context().description());
  run.say("Mean log likelihood {:.6g}, BIC {:.1f}", fit.mean_log_likelihood, fit.bic);
  if (!fit.bic_by_components.empty())
    run.say("BIC with 1, 2 and more components: {:.1f}", fmt::join(fit.bic_by_components, ", "));
  for (Index k = 0; k < std::min<Index>(mixture.components(), 20); ++k) {
    std::vector<std::string> parts;
    for (Index j = 0; j < std::min<Index>(size, 6); ++j) {
      const double variance = mixture.covariances[full ? (k * size + j) * size + j : k * size + j];
      parts.push_back(fmt::format("{} {:.7g} (sd {:.3g})", io::printable(names[j]), mixture.means[k * size + j],
                                  std::sqrt(variance)));
    }
    run.say("{:>3}: {:5.1f}%  {}{}", k, 100 * mixture.weights[k], fmt::join(parts, ", "), size > 6 ? ", ..." : "");
  }
  if (!fit.converged) run.notice("EM has not converged; raise --iterations");
}

void write_memberships(Run& run, const GaussianMixture& mixture, const Input<2>& points,
                       const std::vector<Index>& rows) {
  Context& ctx = run.context();
  const Index components = mixture.components();
  const Array<double, 2> on_device(ctx, {points.shape[0], 1 + components});
  evaluate(ctx, mixture, points, {column_of(on_device, 0), on_device.slice(1, 1, components)});
  const std::vector<double> values = download(ctx, on_device);
  run.enter(Phase::write);
  std::vector<io::Column> columns{
      {"row", io::Column::Holds::whole_numbers}, {"component", io::Column::Holds::whole_numbers}, {"log_density"}};
  for (Index k = 0; k < components; ++k) columns.push_back({fmt::format("p_{}", k)});
  run.table()->start(columns, std::ssize(rows));
  run.table()->add(std::ssize(rows), [&](Index point, io::Cells& cells) {
    const double* own = &values[point * (1 + components)];
    cells << static_cast<std::uint64_t>(rows[point] + 1)
          << static_cast<std::uint64_t>(std::max_element(own + 1, own + 1 + components) - own - 1);
    for (Index i = 0; i <= components; ++i) cells << own[i];
  });
}

void write_samples(Run& run, const GaussianMixture& mixture, const std::vector<std::string>& names, Index count,
                   std::uint64_t seed) {
  const Index size = mixture.dimensions();
  const Array<double, 2> on_device(run.context(), {count, size});
  draw(run.context(), mixture, on_device, seed);
  const std::vector<double> values = download(run.context(), on_device);
  run.enter(Phase::write);
  std::vector<io::Column> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back({name});
  run.table()->start(columns, count);
  run.table()->add(count, [&](Index point, io::Cells& cells) {
    for (Index j = 0; j < size; ++j) cells << values[point * size + j];
  });
}

Exit run_mixture(const MixtureFlags& flags, const CommonFlags& common) {
  constexpr Index most_sampled_values = 100'000'000;
  if (flags.samples && common.output.empty()) throw UsageError("--sample needs -o");
  if (flags.components && *flags.components < 1)
    io::refuse("--components", "must be at least 1; leave it out to choose by BIC");
  Run run(common);
  run.summary = nlohmann::json::object();
  const io::DataTable table(flags.table.path, flags.table.names(), run.reading());
  run.enter(Phase::prepare);
  Predictors columns = choose_predictors(run, table, flags.table, std::nullopt, TextColumns::are_set_aside);
  for (io::Variable& variable : columns.variables) variable.marks_gaps = false;
  const std::vector<Index> rows = usable_rows(run, table, columns, nullptr, flags.table.missing.value());
  const std::vector<double> values = io::encode(columns.variables, columns.columns, rows);
  const std::vector<std::string> names = io::input_names(columns.variables);
  if (const Index most = most_sampled_values / std::ssize(names);
      flags.samples && (*flags.samples < 1 || *flags.samples > most)) {
    io::refuse("--sample", "must be from 1 to {}", most);
  }

  MixtureOptions options = flags.options;
  options.components = flags.components.value_or(0);
  options.covariance = flags.covariance == "full" ? Covariance::full : Covariance::diagonal;
  options.seed = static_cast<std::uint64_t>(flags.seed);
  options.progress = [&run](double share, const MixtureFit& now) {
    return run.show_progress(fmt::format("K = {}", now.mixture.components()).c_str(), share), true;
  };
  MixtureFit fit;
  run.where_it_fits("table", {JobKind::mixture, static_cast<double>(values.size())}, [&] {
    const OnDevice<2> points(run.context(), view(values, {std::ssize(rows), std::ssize(names)}));
    run.enter(Phase::compute);
    fit = fit_mixture(run.context(), *points, options);
    if (flags.samples) return write_samples(run, fit.mixture, names, *flags.samples, options.seed);
    if (run.table() != nullptr) write_memberships(run, fit.mixture, *points, rows);
  });
  report_mixture(run, fit, names, std::ssize(rows));
  run.finish();
  return fit.converged ? Exit::success : Exit::not_converged;
}

}  // namespace

Command mixture_command() {
  const auto flags = std::make_shared<MixtureFlags>();
  const std::vector<Flag> own{
      {"--components", &flags->components, "The number of Gaussians (default: chosen by BIC)"},
      {"--most-components", &flags->options.most_components, "The most that BIC may choose (default 20)",
       "--components"},
      {"--covariance", Choice{&flags->covariance, {"full", "diagonal"}}, "Of each component (default full)"},
      {"--restarts", &flags->options.restarts, "Starts from k-means++, of which the best is kept (default 10)"},
      {"--iterations", &flags->options.max_iterations, "The most steps of EM (default 2000)"},
      {"--sample", &flags->samples, "Write this many new points from the mixture, instead of each row's memberships"},
      {"--seed", &flags->seed, "The same seed gives the same fit (default 0)"}};
  return {"mixture", "Fit a Gaussian mixture to a table's numbers", Writes::table, joined({flags->table.table(), own}),
          [flags](const CommonFlags& common) { return run_mixture(*flags, common); }};
}

}  // namespace incerta::cli
