// Samples four of posteriordb's posteriors on the CPU, and prints the table in docs/sampling.md.
// Usage: incerta-posteriordb FOLDER, where FOLDER/NAME holds data.json, as posteriordb gives it, and case.json, whose
// "expected" has the "parameters" and the "mean" and "sd" of the 10,000 reference draws.

#include <cmath>
#include <cstdio>
#include <fstream>
#include <incerta/incerta.hpp>
#include <incerta/per_chain.cuh>
#include <nlohmann/json.hpp>

namespace {

using incerta::Index;
using Numbers = std::vector<double>;

// Positive parameters are sampled as logarithms, with the Jacobian in the density.
struct Posterior {
  Index dimensions;
  std::function<double(const double* position, double* gradient)> log_density;
  /// Turns a position into the parameters, in place.
  std::function<void(double* position)> constrain;
};

// The log density of a half-Cauchy variable's logarithm. Adds its slope.
double half_cauchy(double log_value, double scale, double& slope) {
  const double ratio = std::exp(2 * log_value) / (scale * scale);
  slope += 1 - 2 * ratio / (1 + ratio);
  return log_value - std::log1p(ratio);
}

double normal(double value, double sd, double& slope) {
  slope -= value / (sd * sd);
  return -value * value / (2 * sd * sd);
}

double half_normal(double log_value, double sd, double& slope) {
  const double ratio = std::exp(2 * log_value) / (sd * sd);
  slope += 1 - ratio;
  return log_value - ratio / 2;
}

// The position is the coefficients, then log sigma. Sets the gradient.
double regression(const std::vector<Numbers>& x, const Numbers& y, const double* position, double* gradient) {
  const std::size_t size = x.front().size();
  const double precision = std::exp(-2 * position[size]);
  std::fill_n(gradient, size + 1, 0);
  double log_density = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double error = y[i] - std::inner_product(x[i].begin(), x[i].end(), position, 0.0);
    log_density -= position[size] + error * error * precision / 2;
    for (std::size_t j = 0; j < size; ++j) gradient[j] += error * precision * x[i][j];
    gradient[size] += error * error * precision - 1;
  }
  return log_density;
}

Posterior correlated_regression(const nlohmann::json& data) {
  return {6,
          [x = data.at("X").get<std::vector<Numbers>>(), y = data.at("y").get<Numbers>()](const double* q,
                                                                                          double* gradient) {
            double log_density = regression(x, y, q, gradient);
            for (int j = 0; j < 5; ++j) log_density += normal(q[j], 10, gradient[j]);
            return log_density + half_normal(q[5], 10, gradient[5]);
          },
          [](double* q) { q[5] = std::exp(q[5]); }};
}

Posterior kid_score(const nlohmann::json& data) {
  std::vector<Numbers> x;
  for (const double iq : data.at("mom_iq")) x.push_back({1, iq});
  return {3,
          [x, y = data.at("kid_score").get<Numbers>()](const double* q, double* gradient) {
            const double log_likelihood = regression(x, y, q, gradient);
            return log_likelihood + half_cauchy(q[2], 2.5, gradient[2]);
          },
          [](double* q) { q[2] = std::exp(q[2]); }};
}

// The position is z, mu and log tau.
Posterior eight_schools(const nlohmann::json& data) {
  return {
      10,
      [y = data.at("y").get<Numbers>(), sigma = data.at("sigma").get<Numbers>()](const double* q, double* gradient) {
        std::fill_n(gradient, 10, 0);
        const double tau = std::exp(q[9]);
        double log_density = normal(q[8], 5, gradient[8]) + half_cauchy(q[9], 5, gradient[9]);
        for (int j = 0; j < 8; ++j) {
          double slope = 0;
          log_density += normal(q[j], 1, gradient[j]) + normal(q[8] + tau * q[j] - y[j], sigma[j], slope);
          gradient[j] += slope * tau;
          gradient[8] += slope;
          gradient[9] += slope * tau * q[j];
        }
        return log_density;
      },
      [](double* q) {
        q[9] = std::exp(q[9]);
        for (int j = 0; j < 8; ++j) q[j] = q[8] + q[9] * q[j];
      }};
}

// The position is the first mean, the log of the gap to the second, the log sigmas, and the logit of theta.
Posterior two_gaussians(const nlohmann::json& data) {
  const auto constrain = [](double* q) {
    q[1] = q[0] + std::exp(q[1]);
    q[2] = std::exp(q[2]);
    q[3] = std::exp(q[3]);
    q[4] = 1 / (1 + std::exp(-q[4]));
  };
  const auto log_density = [constrain, y = data.at("y").get<Numbers>()](const double* q, double* gradient) {
    Numbers p(q, q + 5);
    constrain(p.data());
    std::fill_n(gradient, 4, 0);
    gradient[4] = 5 - 10 * p[4];
    double sum = q[1] + 5 * std::log(p[4] * (1 - p[4]));
    for (int k = 0; k < 2; ++k) sum += normal(p[k], 2, gradient[k]) + half_normal(q[2 + k], 2, gradient[2 + k]);
    for (const double value : y) {
      const double z[] = {(value - p[0]) / p[2], (value - p[1]) / p[3]};
      const double logs[] = {std::log(p[4]) - q[2] - z[0] * z[0] / 2, std::log1p(-p[4]) - q[3] - z[1] * z[1] / 2};
      const double both = std::max(logs[0], logs[1]) + std::log1p(std::exp(-std::fabs(logs[0] - logs[1])));
      sum += both;
      for (int k = 0; k < 2; ++k) {
        gradient[k] += std::exp(logs[k] - both) * z[k] / p[2 + k];
        gradient[2 + k] += std::exp(logs[k] - both) * (z[k] * z[k] - 1);
      }
      gradient[4] += std::exp(logs[0] - both) - p[4];
    }
    gradient[0] += gradient[1];
    gradient[1] = gradient[1] * (p[1] - p[0]) + 1;
    return sum;
  };
  return {5, log_density, constrain};
}

// Says whether every mean and deviation is within four standard errors, counting the reference's own.
bool validate(const std::string& folder, const char* name, Posterior (*make)(const nlohmann::json&)) {
  const auto read = [&](const char* file) {
    return nlohmann::json::parse(std::ifstream(folder + "/" + name + "/" + file));
  };
  const Posterior posterior = make(read("data.json"));
  const nlohmann::json expected = read("case.json").at("expected");
  auto ctx = incerta::Context::cpu();
  const incerta::Array<double, 3> draws(ctx, {4, 2500, posterior.dimensions});
  const auto result = incerta::sample(ctx, incerta::per_chain(posterior.log_density), draws);
  for (Index row = 0; row < 10'000; ++row) posterior.constrain(draws.data + row * posterior.dimensions);

  bool right = true;
  int j = 0;
  for (const incerta::Diagnosis& got : incerta::diagnose(ctx, draws)) {
    const double mean = expected.at("mean").at(j);
    const double sd = expected.at("sd").at(j);
    const double mean_gap = (got.mean - mean) / std::hypot(got.mean_error, sd / 100);
    const double sd_gap = (got.sd - sd) / std::hypot(got.sd_error, sd / 141);
    const std::string title = j > 0 ? "" : name + (", " + std::to_string(result.divergences)) + " divergences";
    std::printf("| %s | %s | %.5g | %.5g | %+.1f | %.4g | %.4g | %+.1f | %.3f | %.0f |\n", title.c_str(),
                expected.at("parameters").at(j++).get<std::string>().c_str(), got.mean, mean, mean_gap, got.sd, sd,
                sd_gap, got.r_hat, got.bulk_ess);
    right = right && std::fabs(mean_gap) < 4 && std::fabs(sd_gap) < 4 && got.r_hat < 1.01;
  }
  return right;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("give the folder of cases");
  std::puts(
      "| Posterior | Parameter | Mean | Reference | Gap | SD | Reference | Gap | R-hat | Bulk ESS "
      "|\n|---|---|---|---|---|---|---|---|---|---|");
  bool right = validate(argv[1], "eight-schools", eight_schools);
  right = validate(argv[1], "kid-score", kid_score) && right;
  right = validate(argv[1], "correlated-regression", correlated_regression) && right;
  right = validate(argv[1], "two-gaussians", two_gaussians) && right;
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "incerta-posteriordb: %s\n", error.what());
  return 1;
}
