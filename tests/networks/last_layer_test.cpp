#include "tests/support/split.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(LastLayer);

using Square = std::vector<std::vector<double>>;

// Inverts a positive definite matrix by Gauss-Jordan elimination, and returns the logarithm of its determinant.
double invert(Square& matrix) {
  double log_determinant = 0;
  for (std::size_t k = 0; k < matrix.size(); ++k) {
    const double pivot = std::exchange(matrix[k][k], 1);
    log_determinant += std::log(pivot);
    for (double& value : matrix[k]) value /= pivot;
    for (std::size_t i = 0; i < matrix.size(); ++i) {
      const double factor = i == k ? 0 : std::exchange(matrix[i][k], 0);
      for (std::size_t j = 0; j < matrix.size(); ++j) matrix[i][j] -= factor * matrix[k][j];
    }
  }
  return log_determinant;
}

// A head on three features, with its full Hessian.
struct HeadCase {
  static constexpr Index width = 4;
  Index outputs;
  Index points = 600;
  std::vector<float> features = normals(points * 3, 1);
  std::vector<float> weights = normals(outputs * 3, 2);
  std::vector<float> biases = normals(outputs, 3);

  [[nodiscard]] double feature(Index point, Index j) const { return j < 3 ? features[point * 3 + j] : 1; }
  [[nodiscard]] double parameter(Index k, Index j) const { return j < 3 ? weights[k * 3 + j] : biases[k]; }
  [[nodiscard]] double output(Index point, Index k) const {
    double sum = 0;
    for (Index j = 0; j < width; ++j) sum += parameter(k, j) * feature(point, j);
    return sum;
  }

  // The posterior's covariance, given the loss's curvature in two outputs of a point, and the log marginal likelihood
  // but for the data's own term.
  template <class Curvature>
  [[nodiscard]] std::pair<Square, double> laplace(double precision, const Curvature& curvature) const {
    const Index size = outputs * width;
    Square hessian(size, std::vector<double>(size));
    double evidence = 0;
    for (Index a = 0; a < size; ++a) {
      for (Index b = 0; b < size; ++b) {
        for (Index point = 0; point < points; ++point)
          hessian[a][b] +=
              curvature(point, a / width, b / width) * feature(point, a % width) * feature(point, b % width);
      }
      hessian[a][a] += precision;
      evidence += std::log(precision) - precision * std::pow(parameter(a / width, a % width), 2);
    }
    const double log_determinant = invert(hessian);
    return {hessian, (evidence - log_determinant) / 2};
  }
};

template <class Curvature>
void expect_exact_posterior(Context& ctx, const HeadCase& head, Scores scores, const Curvature& curvature) {
  constexpr Index draws = 1000;
  const auto fit = fit_last_layer(ctx, upload(ctx, view(head.features, {head.points, 3})),
                                  {upload(ctx, view(head.weights, {head.outputs, 3})), upload(ctx, view(head.biases))},
                                  scores, {.draws = draws});
  const auto [covariance, evidence] = head.laplace(fit.prior_precision, curvature);
  for (const double factor : {0.99, 1.01})
    EXPECT_LT(head.laplace(factor * fit.prior_precision, curvature).second, evidence);

  // Only the difference between two logits matters, so that is where the draws are compared.
  const std::vector<float> drawn = download(ctx, fit.predictor.weights());
  const Index size = head.outputs * head.width;
  for (Index j = 0; j < head.width; ++j) {
    const auto step = [&](Index draw, Index k) {
      return drawn[draw * size + (j < 3 ? k * 3 + j : head.outputs * 3 + k)] - head.parameter(k, j);
    };
    double want = covariance[j][j];
    if (head.outputs > 1) want += covariance[head.width + j][head.width + j] - 2 * covariance[j][head.width + j];
    double squares = 0;
    for (Index draw = 0; draw < draws; ++draw)
      squares += std::pow(step(draw, 0) - (head.outputs > 1 ? step(draw, 1) : 0), 2);
    EXPECT_NEAR(squares / draws, want, 4 * std::sqrt(2.0 / draws) * want);
  }
}

auto softmax_curvature(const HeadCase& head) {
  return [&head](Index point, Index a, Index b) {
    double sum = 0;
    for (Index k = 0; k < head.outputs; ++k) sum += std::exp(head.output(point, k));
    return std::exp(head.output(point, a)) / sum * ((a == b ? 1 : 0) - std::exp(head.output(point, b)) / sum);
  };
}

TEST_P(LastLayer, TwoClassesAndOneSigmoidGetTheExactLaplacePosterior) {
  const HeadCase two{2};
  expect_exact_posterior(ctx, two, Scores::logits, softmax_curvature(two));
  const HeadCase one{1};
  expect_exact_posterior(ctx, one, Scores::sigmoid_logits,
                         [&](Index point, Index, Index) { return 1 / (2 + 2 * std::cosh(one.output(point, 0))); });
}

// With the same probabilities at every point, the Hessian is a Kronecker product.
TEST_P(LastLayer, ManyClassesAreExactWhereTheHessianFactors) {
  HeadCase head{5};
  std::ranges::fill(head.weights, 0.5F);
  expect_exact_posterior(ctx, head, Scores::logits, softmax_curvature(head));
}

TEST_P(LastLayer, NumbersGetTheExactPosteriorAtTheBestPriorAndNoise) {
  const HeadCase head{2};
  std::vector<double> targets = normals<double>(head.points * 2, 4);
  double squared_errors[2] = {};
  for (Index i = 0; i < head.points * 2; ++i) {
    targets[i] *= i % 2 == 0 ? 0.1 : 3;
    squared_errors[i % 2] += targets[i] * targets[i];
    targets[i] += head.output(i / 2, i % 2);
  }
  const auto features = put(head.features, {head.points, 3});
  const auto fit =
      fit_last_layer(ctx, features, {put(head.weights, {2, 3}), put(head.biases)}, put(targets, {head.points, 2}));
  const auto laplace = [&](double precision, const std::vector<double>& noise) {
    auto result = head.laplace(precision, [&](Index, Index a, Index b) { return a == b ? 1 / noise[a] : 0; });
    for (const Index k : {0, 1})
      result.second -= (squared_errors[k] / noise[k] + static_cast<double>(head.points) * std::log(noise[k])) / 2;
    return result;
  };
  const std::vector<double>& noise = fit.noise_variances();
  const auto [covariance, evidence] = laplace(fit.prior_precision, noise);
  for (const double factor : {0.999, 1.001}) {
    EXPECT_LT(laplace(factor * fit.prior_precision, noise).second, evidence);
    EXPECT_LT(laplace(fit.prior_precision, {factor * noise[0], noise[1]}).second, evidence);
    EXPECT_LT(laplace(fit.prior_precision, {noise[0], factor * noise[1]}).second, evidence);
  }

  oracle::Split want;
  for (Index i = 0; i < head.points * 2; ++i) {
    double variance = 0;
    for (Index at = 0; at < 16; ++at)
      variance += head.feature(i / 2, at / 4) * covariance[i % 2 * 4 + at / 4][i % 2 * 4 + at % 4] *
                  head.feature(i / 2, at % 4);
    want.total.push_back(variance + noise[i % 2]);
    want.aleatoric.push_back(noise[i % 2]);
    want.epistemic.push_back(variance);
    want.mean.push_back(head.output(i / 2, i % 2));
  }
  const SplitArrays out(ctx, head.points * 2);
  fit.predict_variance(ctx, features, out.variance());
  expect_variances(out.get(), want, 1e-9);
}

TEST_P(LastLayer, AFeatureThatTrainingNeverMovedRaisesTheEpistemicPart) {
  HeadCase head{4};
  for (Index point = 0; point < head.points; ++point) head.features[point * 3 + 2] = 0;
  const auto fit = fit_last_layer(ctx, put(head.features, {head.points, 3}), {put(head.weights, {4, 3})},
                                  Scores::logits, {.draws = 40});
  const Array<double> epistemic(ctx, {2});
  fit.predictor.predict_entropy(ctx, put<float>({0.5, 0.5, 0, 0.5, 0.5, 2}, {2, 3}), Scores::logits,
                                {.epistemic = epistemic});
  EXPECT_GT(get(epistemic)[1], 20 * get(epistemic)[0]);
}

TEST_P(LastLayer, NamesWhatIsWrong) {
  HeadCase head{2};
  const auto refusal = [&](Scores scores, Index width = 3) {
    return error_of([&] {
      fit_last_layer(ctx, put(head.features, {head.points * 3 / width, width}), {put(head.weights, {2, 3})}, scores);
    });
  };
  EXPECT_THAT(refusal(Scores::probabilities), HasSubstr("gives logits"));
  EXPECT_THAT(refusal(Scores::logits, 2), HasSubstr("weights has shape [2, 3], but must have [2, 2]"));
  EXPECT_THAT(
      error_of([&] {
        fit_last_layer(ctx, put<float>({1, 2, 3, -4}, {2, 2}), {put<float>({100, 0, -100, 0}, {2, 2})}, Scores::logits);
      }),
      HasSubstr("give a prior_precision"));
  head.features[550 * 3 + 1] = NAN;
  EXPECT_THAT(refusal(Scores::logits), HasSubstr("at point 550, feature 1"));
  head.weights[4] = INFINITY;
  EXPECT_THAT(refusal(Scores::logits), HasSubstr("infinite at output 1"));
}

TEST_P(LastLayer, AurocCountsThePairsThatAreInOrder) {
  std::vector<float> scores = normals(300, 5, 3);
  std::vector<std::uint8_t> flags;
  for (float& score : scores) {
    flags.push_back(flags.size() % 3 == 0 ? 1 : 0);
    score = std::round(score) + 2 * static_cast<float>(flags.back());
  }
  double wins = 0;
  for (Index i = 0; i < 300 * 300; ++i) {
    if (flags[i / 300] > flags[i % 300])
      wins += scores[i / 300] > scores[i % 300] ? 1 : scores[i / 300] == scores[i % 300] ? 0.5 : 0;
  }
  EXPECT_NEAR(auroc(ctx, put(scores), put(flags)), wins / (100 * 200), 1e-14);
  EXPECT_THAT(error_of([&] { auroc(ctx, put(scores), put(std::vector<int>(300))); }),
              HasSubstr("both positive and negative"));
  scores[7] = NAN;
  EXPECT_THAT(error_of([&] { auroc(ctx, put(scores), put(flags)); }), HasSubstr("at point 7"));
}

}  // namespace
}  // namespace incerta::test
