#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/every_target.hpp"
#include "tests/support/oracles.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(ModelSets);

TEST_P(ModelSets, StackingMeetsTheConditionsOfAnOptimum) {
  for_generated_cases([&] {
    const Index models = any_between(1, 24);
    const Index points = any_between(1, 700);
    std::vector<double> logs = normals<double>(models * points, any_seed(), std::pow(10, any_between(-4, 3)));
    const auto handicap = static_cast<double>(any_between(0, 3));
    for (Index at = points; at < models * points; ++at) logs[at] -= handicap;
    const auto scores = put(logs, {models, points});
    const ModelSet set = weigh_models(ctx, std::vector<std::string>(models), scores);
    long double score = 0;
    std::vector<long double> gradient(models);
    for (Index point = 0; point < points; ++point) {
      long double density = 0;
      const auto own = [&](Index model) { return std::exp(static_cast<long double>(logs[model * points + point])); };
      for (Index model = 0; model < models; ++model) density += set.weights[model] * own(model);
      for (Index model = 0; model < models; ++model) gradient[model] += own(model) / density / points;
      score += std::log(density);
    }
    EXPECT_LT(std::ranges::max(gradient), 1 + 1e-6);
    EXPECT_NEAR(std::accumulate(set.weights.begin(), set.weights.end(), 0.0), 1, 1e-12);
    expect_close({mixture_log_score(ctx, set, scores)}, {static_cast<double>(score)}, 1e-10, 1e-10);
  });
}

TEST_P(ModelSets, StackingSharesAmongTwinsAndKeepsAModelThatOnePointNeeds) {
  constexpr Index points = 2500;
  std::vector<double> logs(4 * points, -900);
  std::fill_n(logs.begin(), 2 * points, 0);
  logs[0] = -900;
  logs[points] = -900;
  logs[2 * points] = 0;
  const auto scores = put(logs, {4, points});
  const ModelSet set = weigh_models(ctx, {"a", "twin", "rare", "useless"}, scores);
  expect_close(set.weights, {0.4998, 0.4998, 0.0004, 0}, 1e-5);
  EXPECT_NEAR(mixture_log_score(ctx, set, scores), (points - 1) * std::log(0.9996) + std::log(0.0004), 1e-6);
  EXPECT_EQ(set.weighting, Weighting::stacking);
}

// With two points, a replicate's weight for the first is uniform, so the mean of the logistic has a closed form.
TEST_P(ModelSets, PseudoBmaAndItsBootstrapHaveTheirClosedForms) {
  const auto logs = put<float>({3, -1, 0, 0, -50, -50, -50, -50, -50, -50}, {5, 2});
  const std::vector<std::string> names(5);
  EXPECT_NEAR(weigh_models(ctx, names, logs, {Weighting::pseudo_bma}).weights[0], 1 / (1 + std::exp(-2)), 1e-12);
  const WeighOptions options{.weighting = Weighting::bootstrap, .replicates = 4001, .seed = 5};
  const std::vector<double> weights = weigh_models(ctx, names, logs, options).weights;
  EXPECT_NEAR(weights[0], (std::log1p(std::exp(6)) - std::log1p(std::exp(-2))) / 8, 0.015);
  EXPECT_LT(weights[4], 1e-30);
  Context alone = make_context({.threads = 1});
  EXPECT_EQ(weigh_models(alone, names, logs, options).weights, weights);
  EXPECT_THAT(error_of([&] {
                weigh_models(ctx, {"a", "b"}, put<float>({0, 0, 0, NAN}, {2, 2}));
              }),
              HasSubstr("model 1, point 1"));
}

TEST_P(ModelSets, EvidenceWeighsByBayesRule) {
  // Nine heads in ten: a fair coin, against any bias.
  const std::vector<double> evidence{10 * std::log(0.5) - 5000, Beta().log_marginal_likelihood(9, 1) - 5000};
  expect_close(weigh_by_evidence({"fair", "biased"}, evidence, {3, 1}).weights, {330.0 / 1354, 1024.0 / 1354}, 1e-10);
}

TEST_P(ModelSets, ThePartsAddUpToTheUncertaintyOfThePooledDraws) {
  constexpr Index points = 37;
  constexpr Index classes = 5;
  const ModelSet set{{"a", "b", "c"}, {2, 6, 0}};
  const Index firsts[] = {0, 3, 7, 9};
  const std::vector<double> pooled{2.0 / 3, 2.0 / 3, 2.0 / 3, 1.5, 1.5, 1.5, 1.5, 0, 0};
  const std::vector<double> logits = normals<double>(9 * points * classes, 1, 3);
  std::vector<double> means = normals<double>(9 * points, 2);
  std::vector<double> noise = normals<double>(9 * points, 3);
  for (double& mean : means) mean += 1e6;
  for (double& variance : noise) variance *= variance;
  const ModelParts entropies(ctx, Measure::entropy, 3, points, classes);
  const ModelParts variances(ctx, Measure::variance, 3, points);
  EXPECT_THAT(error_of([&] { (void)variances.combine(ctx, set); }), HasSubstr("not written at model 0"));
  for (Index model = 0; model < 3; ++model) {
    const auto own = [&](const auto& all) { return all.slice(0, firsts[model], firsts[model + 1] - firsts[model]); };
    decompose_entropy(ctx, own(put(logits, {9, points, classes})), Scores::logits, entropies.entropy_outputs(model));
    decompose_variance(ctx, {own(put(means, {9, points})), own(put(noise, {9, points}))},
                       variances.variance_outputs(model));
  }
  const auto expect_parts = [&](const ThreeWaySplit& split, const oracle::Split& want) {
    expect_close(get(split.total), want.total, 1e-6);
    expect_close(get(split.aleatoric), want.aleatoric, 1e-6);
    std::vector<double> epistemic = get(split.epistemic);
    std::ranges::transform(epistemic, get(split.disagreement), epistemic.begin(), std::plus());
    expect_close(epistemic, want.epistemic, 1e-6);
    EXPECT_EQ(split.models.weights, (std::vector{0.25, 0.75, 0.0}));
  };
  expect_parts(entropies.combine(ctx, set), oracle::entropy(logits, 9, classes, true, pooled));
  expect_parts(variances.combine(ctx, set), oracle::variance(means, noise, 9, pooled));
}

TEST_P(ModelSets, ALoneLeaderHidesDisagreementOnlyFromTheWeightedPart) {
  const ModelParts parts(ctx, Measure::variance, 2, 1);
  decompose_variance(ctx, {put<float>({0, 2}, {2, 1}), put<float>({3, 5}, {2, 1})}, parts.variance_outputs(0));
  decompose_variance(ctx, {put<float>({11}, {1, 1}), put<float>({1}, {1, 1})}, parts.variance_outputs(1));
  const ThreeWaySplit split = parts.combine(ctx, {{"a", "b"}, {1, 0}});
  expect_close(
      {get(split.total)[0], get(split.epistemic)[0], get(split.disagreement)[0], get(split.unweighted_disagreement)[0]},
      {5, 1, 0, 25}, 1e-12);
}

// Fits each list of powers of x to a curve on [0, 1] in closed form, weighs them by evidence, and advises at one x.
Advice advice_for(Context& ctx, Index points, double noise, const std::vector<std::vector<int>>& structures, double at,
                  int true_power = 1) {
  const std::vector<double> errors = normals<double>(points, 4, noise);
  const ModelParts parts(ctx, Measure::variance, std::ssize(structures), 1);
  std::vector<double> evidence;
  for (const std::vector<int>& powers : structures) {
    const Index size = std::ssize(powers);
    std::vector<double> inputs;
    std::vector<double> targets;
    for (Index i = 0; i <= points; ++i) {
      const double x = i == points ? at : static_cast<double>(i) / static_cast<double>(points - 1);
      for (const int power : powers) inputs.push_back(std::pow(x, power));
      if (i < points) targets.push_back(1 + (x + std::pow(x, true_power)) / 2 + errors[i]);
    }
    const auto design = upload(ctx, view(inputs, {points + 1, size}));
    const LinearRegression fit = LinearRegression({std::vector<double>(size), {1e-4}})
                                     .updated(ctx, design.slice(0, 0, points), upload(ctx, view(targets)));
    const VarianceOutputs own = parts.variance_outputs(std::ssize(evidence));
    fit.predict(ctx, design.slice(0, points, 1), {own.mean, own.aleatoric, own.epistemic});
    evidence.push_back(fit.log_marginal_likelihood());
  }
  const std::vector<double> outside{at > 1 ? 1.0 : 0.0};
  const ModelSet set = weigh_by_evidence(std::vector<std::string>(structures.size()), evidence);
  return advise(ctx, parts.combine(ctx, set), upload(ctx, view(outside)))[0];
}

TEST_P(ModelSets, AdviceFollowsTheTrueCause) {
  const Advice plenty = advice_for(ctx, 400, 0.3, {{0, 1}}, 3);
  EXPECT_EQ(plenty.cause, Cause::noise);
  EXPECT_THAT(plenty.text(), HasSubstr("itself a guess"));
  EXPECT_EQ(advice_for(ctx, 6, 0.3, {{0, 1}}, 3).cause, Cause::ignorance);
  // The truth lies between a line and a parabola, which part ways beyond the data.
  EXPECT_EQ(advice_for(ctx, 100, 0.5, {{0, 1}, {0, 2}}, 5, 2).cause, Cause::disagreement);
  const Advice within = advice_for(ctx, 100, 0.5, {{0, 1}, {0, 2}}, 0.5, 2);
  EXPECT_EQ(within.cause, Cause::noise);
  EXPECT_FALSE(within.outside);
}

}  // namespace
}  // namespace incerta::test
