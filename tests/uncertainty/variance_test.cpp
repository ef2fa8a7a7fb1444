#include <limits>

#include "tests/support/halves.hpp"
#include "tests/support/property.hpp"
#include "tests/support/split.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Variance);

constexpr float infinity = std::numeric_limits<float>::infinity();

template <class T>
std::vector<double> exponentials(const std::vector<T>& values) {
  std::vector<double> result = as_doubles(values);
  for (double& value : result) value = std::exp(value);
  return result;
}

std::vector<float> positive(Index count, unsigned seed) {
  const std::vector<double> values = exponentials(normals(count, seed));
  return {values.begin(), values.end()};
}

template <class Mean, class Noise>
oracle::Split split(Context& ctx, const std::vector<Mean>& means, const std::vector<Noise>& noise, Index draws,
                    bool logarithm = false, const std::vector<double>& weights = {}) {
  const Index points = std::ssize(means) / draws;
  const auto means_on_device = upload(ctx, view(means, {draws, points}));
  const auto noise_on_device = upload(ctx, view(noise, {draws, points}));
  Predictions predictions{means_on_device};
  Input<2>& given = logarithm ? predictions.log_variance : predictions.variance;
  given = noise_on_device;
  const SplitArrays out(ctx, points);
  decompose_variance(ctx, predictions, out.variance(), {*on_device(ctx, weights)});
  return out.get();
}

TEST_P(Variance, FollowsTheLawOfTotalVariance) {
  const auto got = split<float, float>(ctx, {1, 10, 3, 10}, {2, 1, 4, 0}, 2);
  EXPECT_TRUE(got == (oracle::Split{.total = {4, 0.5}, .aleatoric = {3, 0.5}, .epistemic = {1, 0}, .mean = {2, 10}}));
}

TEST_P(Variance, MatchesTheOracleOnGeneratedCases) {
  for_generated_cases([&] {
    const Index draws = any_between(1, 70);
    const Index size = draws * any_between(1, 25) * any_between(1, 4);
    const auto means = normals(size, any_seed(), std::pow(10, any_between(-10, 30)));
    const auto logs = normals(size, any_seed(), 5);
    const auto variances = positive(size, any_seed());
    const auto weights = any_between(0, 1) == 1 ? uneven_weights(draws, any_seed()) : std::vector<double>();
    expect_variances(split(ctx, means, variances, draws, false, weights),
                     oracle::variance(as_doubles(means), as_doubles(variances), draws, weights));
    const auto want = oracle::variance(as_doubles(means), exponentials(logs), draws, weights);
    expect_variances(split(ctx, means, logs, draws, true, weights), want, 3e-6);
    expect_variances(split(ctx, as_doubles(means), as_doubles(logs), draws, true, weights), want, 1e-11);
    expect_variances(split(ctx, as_doubles(means), logs, draws, true, weights), want, 1e-11);
  });
}

TEST_P(Variance, ManyDrawsOfFewPointsMatchTheOracle) {
  constexpr Index draws = 512 + 64;
  for (const Index points : {1, 3, 15, 31}) {
    const auto means = normals(draws * points, 3);
    auto variances = positive(draws * points, 4);
    expect_variances(split(ctx, means, variances, draws),
                     oracle::variance(as_doubles(means), as_doubles(variances), draws));
    variances[530 * points] = -1;
    EXPECT_THAT(error_of([&] { split(ctx, means, variances, draws); }), HasSubstr("draw 530, point 0"));
  }
}

TEST_P(Variance, SurvivesLargeOffsetsAndOutlyingDraws) {
  constexpr Index draws = 1300;
  constexpr Index points = 20;
  std::vector<float> means = normals(draws * points, 1, 0.1);
  for (float& mean : means) mean += 1e6F;
  const auto variances = positive(draws * points, 2);
  const auto expect_right = [&](const std::vector<double>& weights) {
    expect_variances(split(ctx, means, variances, draws, false, weights),
                     oracle::variance(as_doubles(means), as_doubles(variances), draws, weights));
  };
  expect_right({});
  std::fill_n(means.begin(), points, -1e18F);
  expect_right({});
  std::vector<double> weights(draws, 1);
  weights[0] = 0;
  expect_right(weights);
}

TEST_P(Variance, DoubleMeansAFewRoundingsApartKeepTheirSpread) {
  std::vector<double> means = normals<double>(1200, 12, 1e-6);
  for (double& mean : means) mean += 1e9;
  std::vector<double> centred = means;
  for (double& mean : centred) mean -= 1e9;
  expect_close(split(ctx, means, means, 1200).epistemic, oracle::variance(centred, centred, 1200).epistemic, 1e-10);
}

TEST_P(Variance, ManyPointsAreTiled) {
  const auto means = normals(33 * 16'500, 3);
  const auto variances = positive(33 * 16'500, 4);
  Context seven = make_context({.threads = 7});
  const auto got = split(ctx, means, variances, 33);
  expect_variances(got, oracle::variance(as_doubles(means), as_doubles(variances), 33));
  EXPECT_TRUE(got == split(seven, means, variances, 33));
}

TEST_P(Variance, IdenticalDrawsHaveExactlyNoEpistemicPart) {
  EXPECT_THAT(split(ctx, std::vector<float>(1100 * 17, 0.1F), positive(1100 * 17, 5), 1100).epistemic,
              testing::Each(0.0));
}

TEST_P(Variance, LogVariancesBeyondFloatAreTakenInDouble) {
  std::vector<float> logs(2 * 32, -200);
  logs[3] = 300;
  logs[5] = -infinity;
  logs[7] = 85;
  const auto means = normals(2 * 32, 6);
  expect_variances(split(ctx, means, logs, 2, true), oracle::variance(as_doubles(means), exponentials(logs), 2), 3e-6);
}

TEST_P(Variance, ReadsHalfFloatsWhoseSquaresOverflowThem) {
  std::vector<Float16> means(2 * 32, {0x7BFF});  // 65504
  std::fill_n(means.begin(), 32, Float16{0xFBFF});
  const auto got = split(ctx, means, std::vector<Float16>(2 * 32, {0x0001}), 2);
  EXPECT_THAT(got.epistemic, testing::Each(65504.0 * 65504.0));
  EXPECT_THAT(got.aleatoric, testing::Each(0x1p-24));
}

template <class Half>
void expect_right_in_halves(Context& ctx, Index points) {
  constexpr Index draws = 5;
  const Halves<Half> means(normals(draws * points, 1));
  const Halves<Half> noise(positive(draws * points, 2));
  const oracle::Split want = oracle::variance(means.exact, noise.exact, draws);
  expect_variances(split(ctx, means.stored, noise.stored, draws), want, 4e-6);
  expect_variances(split(ctx, means.stored, means.stored, draws, true),
                   oracle::variance(means.exact, exponentials(means.exact), draws), 4e-6);
  const Array<double> spread(ctx, {points});
  decompose_variance(ctx, {upload(ctx, view(means.stored, {draws, points}))}, {.epistemic = spread});
  expect_close(download(ctx, spread), want.epistemic, 4e-6);
}

TEST_P(Variance, HalfFloatsMatchTheOracleWithEachFormOfNoise) {
  for (const Index points : {36, 37}) {
    expect_right_in_halves<Float16>(ctx, points);
    expect_right_in_halves<BFloat16>(ctx, points);
  }
}

TEST_P(Variance, WithoutNoiseOnlyTheEpistemicPartIsKnown) {
  const auto means = put<float>({1, 3, 0, 4});
  const View<float, 2> transposed(means.data, {2, 2}, {1, 2}, ctx.device());
  const Array<float> out(ctx, {2});
  decompose_variance(ctx, {transposed}, {.epistemic = out});
  EXPECT_THAT(get(out), testing::ElementsAre(1, 4));
  EXPECT_THAT(error_of([&] { decompose_variance(ctx, {transposed}, {.total = out}); }), HasSubstr("noise is unknown"));
}

TEST_P(Variance, NamesTheFirstBadValue) {
  const auto refusal = [&](bool in_mean, float value, bool logarithm) {
    std::vector<float> means = normals(600 * 32, 7);
    std::vector<float> noise = positive(600 * 32, 8);
    std::vector<float>& damaged = in_mean ? means : noise;
    damaged[550 * 32 + 9] = value;
    return error_of([&] { split(ctx, means, noise, 600, logarithm); });
  };
  const auto says = [](const char* cause) {
    return testing::AllOf(HasSubstr(cause), HasSubstr("at draw 550, point 9"));
  };
  EXPECT_THAT(refusal(true, NAN, false), says("a mean is NaN"));
  EXPECT_THAT(refusal(true, -infinity, false), says("a mean is NaN"));
  EXPECT_THAT(refusal(false, -1e-9F, false), says("a variance is negative"));
  for (const bool logarithm : {false, true}) {
    EXPECT_THAT(refusal(false, NAN, logarithm), says("a variance is NaN"));
    EXPECT_THAT(refusal(false, infinity, logarithm), says("a variance is NaN"));
  }
  const Array<float, 2> wide(ctx, {2, 3});
  const Array<float, 2> tall(ctx, {3, 2});
  EXPECT_THAT(error_of([&] { decompose_variance(ctx, {wide, tall}, {}); }), HasSubstr("variance has shape [3, 2]"));
  EXPECT_THAT(error_of([&] { decompose_variance(ctx, {wide, wide, wide}, {}); }), HasSubstr("not both"));
}

TEST_P(Variance, AccumulatorsTakeBatchesAndMerge) {
  const auto means = normals(60 * 19, 9);
  const auto variances = positive(60 * 19, 10);
  const auto weights = uneven_weights(60, 11);
  const auto mean = put(means, {60, 19});
  const auto variance = put(variances, {60, 19});
  const auto device_weights = put(weights);
  VarianceAccumulator left(ctx, 19);
  VarianceAccumulator right(ctx, 19);
  const auto add = [&](VarianceAccumulator& to, Index first, Index count) {
    to.add(ctx, {mean.slice(0, first, count), variance.slice(0, first, count)},
           {device_weights.slice(0, first, count)});
  };
  add(left, 0, 1);
  add(left, 1, 14);
  add(right, 15, 45);
  EXPECT_THAT(error_of([&] { left.add(ctx, {mean}); }), HasSubstr("cannot be mixed"));
  EXPECT_THAT(error_of([&] { left.add(ctx, {mean, mean}); }), HasSubstr("negative"));
  left.merge(ctx, right);
  const SplitArrays out(ctx, 19);
  left.result(ctx, out.variance());
  expect_variances(out.get(), oracle::variance(as_doubles(means), as_doubles(variances), 60, weights));
}

}  // namespace
}  // namespace incerta::test
