#include <cmath>
#include <incerta/per_chain.cuh>

#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Annealing);

// A brief test makes only a rough estimate.
EvidenceOptions evidence_options(bool brief) {
  return brief ? EvidenceOptions{.runs = 4, .chains_per_run = 32, .trajectories = 1, .steps = 4} : EvidenceOptions{};
}

void expect_evidence(bool brief, const Evidence& got, double want) {
  EXPECT_NEAR(got.log_marginal_likelihood, want, 4 * got.standard_error);
  EXPECT_LT(got.standard_error, brief ? 0.8 : 0.12);
  EXPECT_TRUE(got.reliable);
}

// An intercept, a slope and a log noise variance, under the conjugate prior with precision 0.1, shape 2 and scale 1.
struct ConjugateLine {
  static constexpr int points = 30;
  double x[points];
  double y[points];

  INCERTA_HOST_DEVICE double operator()(const double* at, double* gradient) const {
    double squares = 2 + 0.1 * (at[0] * at[0] + at[1] * at[1]);
    double residual_sums[2] = {-0.1 * at[0], -0.1 * at[1]};
    for (int i = 0; i < points; ++i) {
      const double error = y[i] - at[0] - at[1] * x[i];
      squares += error * error;
      residual_sums[0] += error;
      residual_sums[1] += error * x[i];
    }
    const double precision = std::exp(-at[2]);
    constexpr double power = points / 2.0 + 1 + 2;
    gradient[0] = precision * residual_sums[0];
    gradient[1] = precision * residual_sums[1];
    gradient[2] = precision * squares / 2 - power;
    return std::log(0.1) - (points / 2.0 + 1) * std::log(2 * M_PI) - power * at[2] - precision * squares / 2;
  }
};

TEST_P(Annealing, MatchesTheClosedFormOfALinearRegression) {
  ConjugateLine line{};
  const std::vector<double> random = normals<double>(60, 1);
  std::vector<double> design;
  for (int i = 0; i < ConjugateLine::points; ++i) {
    line.x[i] = 3 + random[i];
    line.y[i] = 1 - line.x[i] + 0.5 * random[30 + i];
    design.insert(design.end(), {1, line.x[i]});
  }
  const LinearRegression exact = LinearRegression({.mean = {0, 0}, .precision = {0.1}, .shape = 2, .scale = 1})
                                     .updated(ctx, put(design, {30, 2}), put(std::vector(line.y, line.y + 30)));
  EvidenceOptions options = evidence_options(brief());
  options.scale = {2, 2, 1};
  options.centre = {0, 0, -0.5};
  const Evidence got = estimate_evidence<double>(ctx, per_chain(line), 3, options);
  expect_evidence(brief(), got, exact.log_marginal_likelihood());
  if (GetParam() == 0) return;
  Context alone = make_context({.threads = 1});
  EXPECT_EQ(estimate_evidence<double>(alone, per_chain(line), 3, options).log_marginal_likelihood,
            got.log_marginal_likelihood);
}

// The likelihood of a coin's bias, which is NaN outside (0, 1).
struct SevenHeadsInTen {
  INCERTA_HOST_DEVICE float operator()(const float* chance, float* gradient) const {
    *gradient = 7 / *chance - 3 / (1 - *chance);
    return 7 * std::log(*chance) + 3 * std::log(1 - *chance);
  }
};

TEST_P(Annealing, MatchesTheClosedFormOfABoundedChance) {
  expect_evidence(brief(), estimate_evidence<float>(ctx, per_chain(SevenHeadsInTen{}), 1, evidence_options(brief())),
                  Beta().log_marginal_likelihood(7, 3));
}

struct NarrowGaussian {
  int size;

  INCERTA_HOST_DEVICE float operator()(const float* at, float* gradient) const {
    float sum = 0;
    for (int j = 0; j < size; ++j) {
      gradient[j] = 16 * (1 - at[j]);
      sum += gradient[j] * (at[j] - 1) / 2;
    }
    return sum;
  }
};

TEST_P(Annealing, ManyDimensionsTakeADiagonalMassAndTooLittleEffortSaysSo) {
  const auto density = per_chain(NarrowGaussian{70});
  EvidenceOptions options{.runs = 4, .chains_per_run = 8, .trajectories = 1, .steps = 1};
  EXPECT_FALSE(estimate_evidence<float>(ctx, density, 70, options).reliable);
  options.progress = [](double /*temperature*/) { return false; };
  EXPECT_TRUE(std::isnan(estimate_evidence<float>(ctx, density, 70, options).log_marginal_likelihood));
  if (!brief() && !sanitized)
    expect_evidence(brief(), estimate_evidence<float>(ctx, density, 70), 35 * std::log(2 * M_PI / 16));
}

// Whatever the prior's form, two labels of three classes have nine outcomes: three alike, and six unlike.
TEST_P(Annealing, ANetsPriorIntegratesToOne) {
  if (brief() || sanitized) GTEST_SKIP() << "it takes minutes there";
  for (const NetworkSpec& spec :
       {NetworkSpec{.hidden = {1}, .likelihood = Likelihood::classes, .classes = 3}, NetworkSpec{.hidden = {},
                                                                                     .likelihood = Likelihood::classes,
                                                                                     .classes = 3,
                                                                                     .label_noise = 0.3,
                                                                                     .label_noise_strength = 4,
                                                                                     .prior = Prior::horseshoe}}) {
    const auto chance_of = [&](int second) {
      const NetworkDensity density(ctx, put<float>({0, 1, 2, 5}, {2, 2}), put<int>({0, second}), spec);
      return std::exp(estimate_evidence(ctx, density).log_marginal_likelihood);
    };
    EXPECT_NEAR(3 * chance_of(0) + 6 * chance_of(1), 1, 0.1);
  }
}

// Given the noise, a line's weights integrate out, which leaves one dimension for the trapezoid rule.
TEST_P(Annealing, ALinearNetsEvidenceIsInTheTargetsOwnUnits) {
  const std::vector<double> x{-1, -1, 1, 1};
  const std::vector<double> y{-110, -90, 70, 130};
  const NetworkDensity density(ctx, put(x, {4, 1}), put(y),
                               {.hidden = {}, .likelihood = Likelihood::constant_noise, .prior_sd = 1});
  const double scale = std::sqrt(10'500);
  double integral = 0;
  for (int step = -1000; step <= 1000; ++step) {
    const double noise = std::exp(step / 100.0);
    const double squares = 4e4 / (noise + 4) + 2000 / noise;
    integral += 0.01 * std::exp(-step * step / 2e4 - squares / (2 * scale * scale)) / (noise + 4) / noise;
  }
  expect_evidence(brief(), estimate_evidence(ctx, density, evidence_options(brief())),
                  std::log(integral) - 2.5 * std::log(2 * M_PI) - 4 * std::log(scale));
}

}  // namespace
}  // namespace incerta::test
