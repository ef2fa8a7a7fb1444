#include <numeric>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/log_gamma.hpp"
#include "kernels/conjugate/draws.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

double total_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

void require_counts(const std::vector<double>& counts, const std::vector<double>& concentrations) {
  require(counts.size() == concentrations.size(), "there must be one count for each outcome");
  for (const double count : counts) require_between("a count", count, 0, 1e100);
}

void draw_dirichlet(Context& ctx, const std::vector<double>& concentrations, const Output<2>& chances,
                    std::uint64_t seed) {
  const Array<double> on_device = upload(ctx, view(concentrations));
  const Array<double, 2> gammas(ctx, {chances.shape[0], on_device.size()});
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, chances.shape[0],
                   DrawDirichlet{.concentrations = on_device.data, .seed = seed, .gammas = gammas, .chances = chances},
                   256);
    wait(backend);
  });
}

}  // namespace

Dirichlet::Dirichlet(std::vector<double> concentrations) : concentrations_(std::move(concentrations)) {
  require(concentrations_.size() >= 2, "there must be at least two outcomes");
  for (const double concentration : concentrations_) require_between("a concentration", concentration, 1e-100, 1e100);
}

std::vector<double> Dirichlet::mean() const {
  const double total = total_of(concentrations_);
  std::vector<double> chances = concentrations_;
  for (double& chance : chances) chance /= total;
  return chances;
}

Dirichlet Dirichlet::updated(const std::vector<double>& counts) const {
  require_counts(counts, concentrations_);
  std::vector<double> sums = concentrations_;
  for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += counts[k];
  return Dirichlet(std::move(sums));
}

double Dirichlet::log_marginal_likelihood(const std::vector<double>& counts) const {
  require_counts(counts, concentrations_);
  double sum = -log_rising(total_of(concentrations_), total_of(counts));
  for (std::size_t k = 0; k < counts.size(); ++k) sum += log_rising(concentrations_[k], counts[k]);
  return sum;
}

double Dirichlet::log_predictive(const std::vector<double>& counts) const {
  double sum = log_marginal_likelihood(counts) + log_rising(1, total_of(counts));
  for (const double count : counts) sum -= log_rising(1, count);
  return sum;
}

void Dirichlet::draw(Context& ctx, const Output<2>& chances, std::uint64_t seed) const {
  require_result(ctx, "chances", chances, {chances.shape[0], std::ssize(concentrations_)});
  draw_dirichlet(ctx, concentrations_, chances, seed);
}

Beta Beta::updated(double successes, double failures) const {
  Beta next = *this;
  next.both_ = both_.updated({successes, failures});
  return next;
}

void Beta::draw(Context& ctx, const Output<1>& chances, std::uint64_t seed) const {
  require_result(ctx, "chances", chances, chances.shape);
  const Output<2> column(chances.data, chances.type, {{chances.shape[0], 1}, {chances.strides[0], 1}, chances.device});
  draw_dirichlet(ctx, both_.concentrations(), column, seed);
}

}  // namespace incerta
