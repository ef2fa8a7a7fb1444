#include <cmath>

#include "host/cli/models/table_flags.hpp"
#include "incerta/mixture.hpp"

namespace incerta::cli {
namespace {

struct MixtureFlags {
  TableFlags table;
  std::optional<Index> components;
  std::string covariance = "full";
  std::optional<Index> samples;
  MixtureOptions options;
};

Json in_rows_of(const Json& values, Index length) {
  Json rows = Json::array();
  for (auto row = values.begin(); row != values.end(); row += length) rows.push_back(Json(row, row + length));
  return rows;
}

void summarize_mixture(Run& run, const MixtureFit& fit, const std::vector<std::string>& names, Index points) {
  const GaussianMixture& mixture = fit.mixture;
  const Index size = mixture.dimensions();
  const bool full = mixture.covariance == Covariance::full;
  run.summary["columns"] = names;
  run.summary["components"] = mixture.components();
  run.summary["weights"] = mixture.weights;
  run.summary["means"] = in_rows_of(mixture.means, size);
  run.summary["covariances"] =
      in_rows_of(full ? in_rows_of(mixture.covariances, size) : Json(mixture.covariances), size);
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
  constexpr Index components_shown = 20;
  constexpr Index columns_shown = 6;
  for (Index k = 0; k < std::min(mixture.components(), components_shown); ++k) {
    std::vector<std::string> parts;
    for (Index j = 0; j < std::min(size, columns_shown); ++j) {
      const double variance = mixture.covariances[full ? (k * size + j) * size + j : k * size + j];
      parts.push_back(fmt::format("{} {:.7g} (sd {:.3g})", io::printable(names[j]), mixture.means[k * size + j],
                                  std::sqrt(variance)));
    }
    run.say("{:>3}: {:5.1f}%  {}{}", k, 100 * mixture.weights[k], fmt::join(parts, ", "),
            size > columns_shown ? ", ..." : "");
  }
  if (!fit.converged) run.notice("EM has not converged; raise --iterations");
}

void write_memberships(Run& run, const GaussianMixture& mixture, const Input<2>& points,
                       const std::vector<Index>& rows) {
  Context& ctx = run.context();
  const Index components = mixture.components();
  const Array<double> log_density(ctx, {points.shape[0]});
  const Array<double, 2> responsibilities(ctx, {points.shape[0], components});
  evaluate(ctx, mixture, points, {log_density, responsibilities});
  const std::vector<double> densities = download(ctx, log_density);
  const std::vector<double> values = download(ctx, responsibilities);
  run.enter(Phase::write);
  std::vector<io::Column> columns{
      {"row", io::Column::Holds::whole_numbers}, {"component", io::Column::Holds::whole_numbers}, {"log_density"}};
  for (Index k = 0; k < components; ++k) columns.push_back({fmt::format("p_{}", k)});
  run.table()->start(columns, std::ssize(rows));
  run.table()->add(std::ssize(rows), [&](Index point, io::Cells& cells) {
    const double* own = &values[point * components];
    cells << static_cast<std::uint64_t>(rows[point] + 1)
          << static_cast<std::uint64_t>(std::max_element(own, own + components) - own) << densities[point];
    for (Index i = 0; i < components; ++i) cells << own[i];
  });
}

void write_samples(Run& run, const GaussianMixture& mixture, const std::vector<std::string>& names, Index count,
                   std::uint64_t seed) {
  const Index size = mixture.dimensions();
  const Array<double, 2> on_device(run.context(), {count, size});
  draw(run.context(), mixture, on_device, seed);
  const std::vector<double> values = download(run.context(), on_device);
  run.enter(Phase::write);
  run.table()->add({names, {0, count}, view(values, {count, size})});
}

Exit run_mixture(const MixtureFlags& flags, const CommonFlags& common) {
  constexpr Index most_sampled_values = 100'000'000;
  if (flags.samples && common.output.empty()) refuse_usage("--sample needs -o");
  if (flags.components && *flags.components < 1)
    refuse_value("--components", "must be at least 1; leave it out to choose by BIC");
  Run run(common);
  const io::EncodedTable data = io::read_points(flags.table.path, flags.table.options(), run.reading());
  const std::vector<std::string> names = io::input_names(data.predictors);
  const Index most_samples = most_sampled_values / std::ssize(names);
  if (flags.samples && (*flags.samples < 1 || *flags.samples > most_samples))
    refuse_value("--sample", fmt::format("must be from 1 to {}", most_samples));

  MixtureOptions options = flags.options;
  options.components = flags.components.value_or(0);
  options.covariance = flags.covariance == "full" ? Covariance::full : Covariance::diagonal;
  options.progress = [&run](double share, const MixtureFit& now) {
    return run.progress(fmt::format("K = {}", now.mixture.components()))(share);
  };
  MixtureFit fit;
  run.with_cpu_fallback("table", {JobKind::mixture, static_cast<double>(data.inputs.size())}, [&] {
    const OnDevice<2> points(run.context(), data.inputs_view());
    run.enter(Phase::compute);
    fit = fit_mixture(run.context(), *points, options);
    if (flags.samples) return write_samples(run, fit.mixture, names, *flags.samples, options.seed);
    if (run.table() != nullptr) write_memberships(run, fit.mixture, *points, data.rows);
  });
  summarize_table(run, data);
  summarize_mixture(run, fit, names, data.size());
  run.finish();
  return fit.converged ? Exit::success : Exit::not_converged;
}

}  // namespace

Command mixture_command() {
  const auto flags = std::make_shared<MixtureFlags>();
  const std::vector<Flag> own{
      {"--components", &flags->components, "The number of Gaussians (default: chosen by BIC)"},
      {.name = "--most-components",
       .value = &flags->options.most_components,
       .help = "The most that BIC may choose (default 20)",
       .excludes = "--components"},
      {"--covariance", Choice{&flags->covariance, {"full", "diagonal"}}, "Of each component (default full)"},
      {"--restarts", &flags->options.restarts, "Starts from k-means++, of which the best is kept (default 10)"},
      {"--iterations", &flags->options.max_iterations, "The most steps of EM (default 2000)"},
      {"--sample", &flags->samples, "Write this many new points from the mixture, instead of each row's memberships"},
      {"--seed", &flags->options.seed, "The same seed gives the same fit (default 0)"}};
  return {.name = "mixture",
          .help = "Fit a Gaussian mixture to a table's numbers",
          .writes = Writes::table,
          .flags = joined({flags->table.table(), own}),
          .run = [flags](const CommonFlags& common) { return run_mixture(*flags, common); }};
}

}  // namespace incerta::cli
