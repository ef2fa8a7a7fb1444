#include <cmath>
#include <numbers>

#include "tests/support/every_target.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Mixtures);

// The density by Gaussian elimination: each pivot is a conditional variance.
double exact_density(std::vector<double> covariance, std::vector<double> offset) {
  const std::size_t size = offset.size();
  double density = 1;
  for (std::size_t j = 0; j < size; ++j) {
    const double pivot = covariance[j * size + j];
    density *= std::exp(-offset[j] * offset[j] / pivot / 2) / std::sqrt(2 * std::numbers::pi * pivot);
    for (std::size_t i = j + 1; i < size; ++i) {
      const double factor = covariance[i * size + j] / pivot;
      offset[i] -= factor * offset[j];
      for (std::size_t m = j; m < size; ++m) covariance[i * size + m] -= factor * covariance[j * size + m];
    }
  }
  return density;
}

struct ExactStep {
  std::vector<double> log_densities, responsibilities;
  GaussianMixture next;

  ExactStep(const GaussianMixture& mixture, const std::vector<double>& x) : next(mixture) {
    const Index size = mixture.dimensions();
    const Index count = std::ssize(x) / size;
    const Index components = mixture.components();
    const bool full = mixture.covariance == Covariance::full;
    const auto cell = [&](Index k, Index i, Index j) { return full ? (k * size + i) * size + j : k * size + i; };
    for (Index p = 0; p < count; ++p) {
      double total = 0;
      for (Index k = 0; k < components; ++k) {
        std::vector<double> covariance(size * size);
        std::vector<double> offset(size);
        for (Index i = 0; i < size; ++i) {
          offset[i] = x[p * size + i] - mixture.means[k * size + i];
          for (Index j = 0; j < size; ++j)
            covariance[i * size + j] = full || i == j ? mixture.covariances[cell(k, i, j)] : 0;
        }
        responsibilities.push_back(mixture.weights[k] * exact_density(covariance, offset));
        total += responsibilities.back();
      }
      for (Index k = 0; k < components; ++k) responsibilities[p * components + k] /= total;
      log_densities.push_back(std::log(total));
    }
    for (Index k = 0; k < components; ++k) {
      const auto mean_of = [&](const auto& term) {
        double sum = 0;
        for (Index p = 0; p < count; ++p) sum += responsibilities[p * components + k] * term(&x[p * size]);
        return sum / static_cast<double>(count);
      };
      const double weight = mean_of([](const double*) { return 1.0; });
      next.weights[k] = weight;
      double* mean = &next.means[k * size];
      for (Index i = 0; i < size; ++i) {
        mean[i] = mean_of([&](const double* point) { return point[i]; }) / weight;
        for (Index j = full ? 0 : i; j <= i; ++j) {
          next.covariances[cell(k, i, j)] =
              mean_of([&](const double* point) { return (point[i] - mean[i]) * (point[j] - mean[j]); }) / weight +
              (i == j ? 1e-6 : 0);
          next.covariances[cell(k, j, i)] = next.covariances[cell(k, i, j)];
        }
      }
    }
  }
};

template <class Real>
void expect_exact_step(Context& ctx, Covariance covariance, Index count, Index size, Index components, double offset,
                       unsigned seed = 1) {
  const double tolerance = sizeof(Real) == 4 ? 5e-5 : 1e-9;
  const Index side = covariance == Covariance::full ? size : 1;
  GaussianMixture mixture{.covariance = covariance,
                          .weights = std::vector(components, 1.0 / static_cast<double>(components)),
                          .means = normals<double>(components * size, seed, 0.5),
                          .covariances = {}};
  for (Index at = 0; at < components * size * side; ++at) {
    const Index k = at / (size * side);
    mixture.covariances.push_back(at / side % side == at % side ? 1 + 0.1 * static_cast<double>(k) : 0.3);
  }
  std::vector<Real> x = normals<Real>(count * size, seed + 1);
  for (Real& value : x) value += static_cast<Real>(offset);
  for (double& mean : mixture.means) mean += offset;
  const ExactStep exact(mixture, as_doubles(x));

  const auto points = upload(ctx, view(x, {count, size}));
  const Array<double> log_densities(ctx, {count});
  const Array<double, 2> responsibilities(ctx, {count, components});
  const double mean = evaluate(ctx, mixture, points, {log_densities, responsibilities});
  expect_close(download(ctx, log_densities), exact.log_densities, tolerance);
  expect_close(download(ctx, responsibilities), exact.responsibilities, 0, tolerance);
  EXPECT_EQ(em_step(ctx, points, mixture, 1e-6), mean);
  expect_close(mixture.weights, exact.next.weights, 0, tolerance);
  expect_close(mixture.means, exact.next.means, 1e-14, tolerance);
  expect_close(mixture.covariances, exact.next.covariances, tolerance, tolerance);
}

TEST_P(Mixtures, AStepIsTheTextbooksEvenFarFromTheOrigin) {
  for (const Covariance covariance : {Covariance::diagonal, Covariance::full}) {
    expect_exact_step<float>(ctx, covariance, 1, 1, 1, 0);
    expect_exact_step<float>(ctx, covariance, 700, 27, 2, 1e5);
    expect_exact_step<double>(ctx, covariance, 241, 3, 45, 1e6);
  }
}

TEST_P(Mixtures, AStepIsTheTextbooksOnGeneratedCases) {
  for_generated_cases([&] {
    const Covariance covariance = any_between(0, 1) == 0 ? Covariance::full : Covariance::diagonal;
    const auto expect_step = any_between(0, 1) == 0 ? expect_exact_step<float> : expect_exact_step<double>;
    expect_step(ctx, covariance, any_between(20, 300), any_between(1, 9), any_between(1, 5), 0, any_seed());
  });
}

GaussianMixture three_clusters() {
  return {.covariance = Covariance::full,
          .weights = {0.5, 0.3, 0.2},
          .means = {0, 0, 8, 0, 0, 80},
          .covariances = {1, 8, 8, 100, 1, 0, 0, 25, 2, -5, -5, 50}};
}

TEST_P(Mixtures, RecoversTheMixtureThatItDrewFromAndItsSizeByBic) {
  const GaussianMixture truth = three_clusters();
  const Array<float, 2> points(ctx, {600, 2});
  draw(ctx, truth, points, 1);
  const MixtureOptions options{.most_components = 4, .restarts = 3, .tolerance = 1e-4};
  const MixtureFit fit = fit_mixture(ctx, points, options);
  EXPECT_TRUE(fit.converged);
  EXPECT_EQ(fit.bic_by_components.size(), 4);
  expect_close(fit.mixture.weights, truth.weights, 0, 0.06);
  expect_close(fit.mixture.means, truth.means, 0, 1.8);
  expect_close(fit.mixture.covariances, truth.covariances, 0.35, 1);
  EXPECT_GT(fit.mean_log_likelihood, evaluate(ctx, truth, points));
  EXPECT_NEAR(fit.bic, 17 * std::log(600) - 1200 * fit.mean_log_likelihood, 1e-9);
}

TEST_P(Mixtures, GivesTheSameBitsOnAnyNumberOfThreads) {
  if (GetParam() == 0) GTEST_SKIP() << "threads are the CPU's";
  const Array<float, 2> points(ctx, {60'000, 2});
  draw(ctx, three_clusters(), points);
  GaussianMixture one = three_clusters();
  GaussianMixture other = one;
  Context alone = make_context({.threads = 1});
  EXPECT_EQ(em_step(ctx, points, one), em_step(alone, points, other));
  EXPECT_EQ(one.covariances, other.covariances);
}

TEST_P(Mixtures, DegenerateColumnsAndRepeatedPointsKeepAFiniteDensity) {
  std::vector<double> x;
  for (const double value : normals<double>(100, 1))
    x.insert(x.end(), {1e8 * value, 3e8 * value, 7, 1e-6 * value * value});
  for (int copy = 0; copy < 25; ++copy) x.insert(x.end(), {1e9, 3e9, 7, 0});
  const MixtureFit fit = fit_mixture(ctx, put(x, {125, 4}), {.components = 2, .restarts = 3});
  expect_close(fit.mixture.weights, {0.8, 0.2}, 1e-9);
  EXPECT_TRUE(std::isfinite(fit.mean_log_likelihood));
  EXPECT_NEAR(fit.mixture.covariances[10], 49e-6, 1e-12);
  EXPECT_LT(fit.mixture.covariances[15], 1e-11);  // The floor does not swamp a column in small units.
  EXPECT_GT(fit.mixture.covariances[16], 0);
}

TEST_P(Mixtures, AFitIsTheSameInAnyUnits) {
  const auto fit_in = [&](double unit) {
    std::vector<double> values = normals<double>(200, 1);
    for (Index point = 0; point < 200; ++point) values[point] = (values[point] + (point < 60 ? 1e4 : 0)) * unit;
    return fit_mixture(ctx, put(values, {200, 1}), {.components = 2, .restarts = 1}).mixture.covariances;
  };
  const std::vector<double> plain = fit_in(1);
  expect_close(plain, {1, 1}, 0.35);
  for (const double unit : {1e-9, 1e9})
    expect_close(fit_in(unit), {plain[0] * unit * unit, plain[1] * unit * unit}, 1e-6);
}

TEST_P(Mixtures, NeitherAnOutlierNorARoundedColumnHidesNearClusters) {
  const std::vector<double> noise = normals<double>(240, 1);
  std::vector<double> x{9999, 9999, 0.3};
  for (Index i = 0; i < 120; ++i)
    x.insert(x.end(), {noise[2 * i] + (i < 80 ? 0 : 10), noise[2 * i + 1], i % 2 == 0 ? 0.3 : 0.1 + 0.2});
  const MixtureFit fit = fit_mixture(ctx, put(x, {121, 3}), {.most_components = 4, .restarts = 3, .tolerance = 1e-3});
  expect_close(fit.mixture.weights, {80.0 / 121, 40.0 / 121, 1.0 / 121}, 1e-6);
}

TEST_P(Mixtures, SeedsReachASmallFarClusterAmongThousandsOfPoints) {
  std::vector<double> values = normals<double>(2200, 1);
  for (Index point = 2180; point < 2200; ++point) values[point] += 1000;
  const MixtureFit fit = fit_mixture(ctx, put(values, {2200, 1}), {.components = 2, .restarts = 1});
  expect_close(fit.mixture.weights, {2180.0 / 2200, 20.0 / 2200}, 1e-6);
}

TEST_P(Mixtures, RefusesByCause) {
  const auto repeated = put<double>({1, 2, 1, 2, 3, 3}, {6, 1});
  EXPECT_THAT(error_of([&] { fit_mixture(ctx, repeated, {.components = 4}); }), HasSubstr("only 3 distinct points"));
  const auto spoilt = put<float>({1, 2, 3, NAN}, {2, 2});
  GaussianMixture mixture = three_clusters();
  EXPECT_THAT(error_of([&] { fit_mixture(ctx, spoilt); }), HasSubstr("point 1, column 1"));
  EXPECT_THAT(error_of([&] { em_step(ctx, spoilt, mixture); }), HasSubstr("point 1, column 1"));
  mixture.covariances[6] = 6;
  EXPECT_THAT(error_of([&] { evaluate(ctx, mixture, spoilt); }), HasSubstr("not positive definite at component 1"));
}

}  // namespace
}  // namespace incerta::test
