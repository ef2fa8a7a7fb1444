#include <limits>
#include <numbers>

#include "tests/support/halves.hpp"
#include "tests/support/property.hpp"
#include "tests/support/split.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Entropy);

constexpr float masked = -std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

template <class T>
oracle::Split split(Context& ctx, const std::vector<T>& scores, Index draws, Index classes, Scores kind,
                    const std::vector<double>& weights = {}) {
  const Index points = std::ssize(scores) / draws / classes;
  const SplitArrays out(ctx, points, classes);
  decompose_entropy(ctx, upload(ctx, view(scores, {draws, points, classes})), kind, out.entropy(),
                    {*on_device(ctx, weights)});
  return out.get();
}

template <class T>
void expect_right(Context& ctx, const std::vector<T>& scores, Index draws, Index classes, Scores kind = Scores::logits,
                  const std::vector<double>& weights = {}) {
  SCOPED_TRACE(testing::Message() << draws << " draws of " << classes << " classes");
  expect_entropies(split(ctx, scores, draws, classes, kind, weights),
                   oracle::entropy(as_doubles(scores), draws, classes, kind == Scores::logits, weights));
}

std::vector<float> softmax(const std::vector<float>& logits, Index classes) {
  const std::vector<double> p = oracle::entropy(as_doubles(logits), 1, classes, true).mean;
  return {p.begin(), p.end()};
}

// Draws that differ from a common set of logits by `spread`.
std::vector<float> similar_draws(Index draws, Index size, double scale, double spread, unsigned seed) {
  const std::vector<float> common = normals(size, seed, scale);
  std::vector<float> logits = normals(draws * size, seed + 1);
  for (Index i = 0; i < draws * size; ++i) logits[i] = common[i % size] + static_cast<float>(spread) * logits[i];
  return logits;
}

TEST_P(Entropy, OppositeVotesAreAllIgnoranceAndCoinsAreAllNoise) {
  const auto got = split<float>(ctx, {1, 0, 0.5, 0.5, 1, 0, /**/ 0, 1, 0.5, 0.5, 1, 0}, 2, 2, Scores::probabilities);
  expect_close(got.total, {std::numbers::ln2, std::numbers::ln2, 0}, 1e-6);
  expect_close(got.aleatoric, {0, std::numbers::ln2, 0}, 1e-6);
  expect_close(got.epistemic, {std::numbers::ln2, 0, 0}, 1e-6);
}

TEST_P(Entropy, MatchesTheOracleAtEveryClassCount) {
  for (const Index classes : {2, 3, 4, 5, 10, 12, 13, 17, 32, 33, 64, 96, 97, 128, 129, 385, 1000, 1001, 2052, 8193}) {
    const std::vector<float> logits = normals(3 * (classes < 200 ? 37 : 2) * classes, 1, 2);
    expect_right(ctx, logits, 3, classes);
    expect_right(ctx, softmax(logits, classes), 3, classes, Scores::probabilities);
  }
}

TEST_P(Entropy, MatchesTheOracleOnGeneratedCases) {
  for_generated_cases([&] {
    const Index draws = any_between(1, 40);
    const Index classes = any_between(2, 40);
    const double spread = std::pow(10, any_between(-6, 1));
    const auto logits =
        similar_draws(draws, any_between(1, 20) * classes, std::pow(3, any_between(0, 3)), spread, any_seed());
    const auto weights = any_between(0, 1) == 1 ? uneven_weights(draws, any_seed()) : std::vector<double>();
    expect_right(ctx, logits, draws, classes, Scores::logits, weights);
    expect_right(ctx, softmax(logits, classes), draws, classes, Scores::probabilities, weights);
  });
}

TEST_P(Entropy, ManyDrawsAreSlicedAndBlended) {
  expect_right(ctx, normals(1500 * 2 * 3, 2), 1500, 3);
  expect_right(ctx, normals(1100 * 40, 3), 1100, 40, Scores::logits, uneven_weights(1100, 4));
  expect_right(ctx, similar_draws(1100, 6, 2, 1e-4, 5), 1100, 3);
}

TEST_P(Entropy, FewPointsShareTheirLanesAmongSlices) {
  for (const auto& [points, classes] : {std::pair{1, 2}, {3, 3}, {16, 2}, {5, 11}}) {
    constexpr Index draws = 3 * 512 + 7;
    std::vector<float> logits = normals(draws * points * classes, 8, 3);
    expect_right(ctx, logits, draws, classes);
    logits[(1100 * points + points - 1) * classes + 1] = NAN;
    EXPECT_EQ(error_of([&, classes = classes] { split(ctx, logits, draws, classes, Scores::logits); }),
              "NaN at draw 1100, point " + std::to_string(points - 1) + ", class 1");
  }
}

TEST_P(Entropy, ErrorDoesNotGrowWithTheClasses) {
  constexpr Index classes = 150'000;
  std::vector<float> logits(2 * classes);
  logits[0] = 12;
  logits[classes] = 12;
  EXPECT_THAT(split(ctx, logits, 2, classes, Scores::logits).epistemic, testing::Each(0.0));
  logits[classes + 1] = 11;
  expect_right(ctx, logits, 2, classes);
  logits[0] = 17;
  expect_right(ctx, softmax(logits, classes), 2, classes, Scores::probabilities);
}

TEST_P(Entropy, OneDissenterAmongManyEqualDrawsIsMeasured) {
  std::vector<float> logits = similar_draws(512, 16 * 3, 1, 0, 19);
  for (Index point = 0; point < 16; ++point) logits[3 * point] += 2 + 0.2F * static_cast<float>(point);
  expect_right(ctx, logits, 512, 3);
}

TEST_P(Entropy, MaskedClassesAddNoEntropy) {
  for (const Index classes : {5, 70, 150}) {
    std::vector<float> logits = normals(4 * 9 * classes, 6);
    for (std::size_t i = 0; i < logits.size(); ++i) {
      if (i % classes == 1 || i % 7 == 0) logits[i] = masked;
    }
    expect_right(ctx, logits, 4, classes);
  }
}

TEST_P(Entropy, HugeLogitsDoNotOverflow) {
  const float top = std::numeric_limits<float>::max();
  expect_right<float>(ctx, {top, -top, 0, 1e30F, 1e30F, -top, /**/ -top, top, 0, -top, -top, -top}, 2, 3);
  expect_right<double>(ctx, {1e308, -1e308, 1e6, 1e6 + 1, /**/ -1e308, 1e308, -1e6, -1e6}, 2, 2);
}

TEST_P(Entropy, ConfidentPointsKeepTheirTinyEntropies) {
  for (const Index classes : {3, 50, 150}) {
    const std::vector<float> leads = {12, 17, 30, 60, 78, 90, 200, 600};
    std::vector<float> logits = normals(5 * 8 * classes, 7);
    for (Index row = 0; row < 5 * 8; ++row) logits[row * classes + 1] += leads[row % 8];
    expect_right(ctx, logits, 5, classes);
  }
}

TEST_P(Entropy, IdenticalDrawsHaveExactlyNoEpistemicPart) {
  for (const Index draws : {1, 7, 600}) {
    const auto got = split(ctx, similar_draws(draws, 30, 2, 0, 8), draws, 10, Scores::logits);
    EXPECT_THAT(got.epistemic, testing::Each(0.0));
    EXPECT_EQ(got.total, got.aleatoric);
  }
}

TEST_P(Entropy, DoubleInputAndFullPrecisionKeepTwelveDigits) {
  const std::vector<float> logits = normals(6 * 5 * 40, 9, 3);
  const auto want = oracle::entropy(as_doubles(logits), 6, 40, true);
  expect_close(split(ctx, as_doubles(logits), 6, 40, Scores::logits).epistemic, want.epistemic, 1e-12);
  const SplitArrays out(ctx, 5, 40);
  decompose_entropy(ctx, put(logits, {6, 5, 40}), Scores::logits, out.entropy(), {.precision = Precision::full});
  expect_close(out.get().epistemic, want.epistemic, 1e-12);
}

TEST_P(Entropy, ReadsSixteenBitFloats) {
  for (const Index classes : {3, 10, 64, 150}) {
    std::vector<Float16> halves;
    std::vector<BFloat16> bfloats;
    std::vector<double> exact;
    for (Index i = 0; i < 4 * 5 * classes; ++i) {
      const auto steps = static_cast<std::uint16_t>(i * 37 % 128);  // 2 + steps / 64, exact in both formats.
      halves.push_back({static_cast<std::uint16_t>(0x4000 + 8 * steps)});
      bfloats.push_back({static_cast<std::uint16_t>(0x4000 + steps)});
      exact.push_back(2 + steps / 64.0);
    }
    halves[1] = {0xFC00};
    bfloats[1] = {0xFF80};
    exact[1] = masked;
    const auto want = oracle::entropy(exact, 4, classes, true);
    expect_entropies(split(ctx, halves, 4, classes, Scores::logits), want);
    expect_entropies(split(ctx, bfloats, 4, classes, Scores::logits), want);
  }
}

TEST_P(Entropy, FollowsTheStridesOfInputsAndOutputs) {
  for (const Index classes : {4, 40, 150}) {
    const std::vector<float> logits = normals(3 * 11 * classes, 10);
    std::vector<float> column_major(logits.size());
    for (Index i = 0; i < std::ssize(logits); ++i)
      column_major[i / classes / 11 + 3 * (i / classes % 11) + 33 * (i % classes)] = logits[i];
    const auto stored = put(column_major);
    const Array<float> results = put(std::vector<float>(22, -1));
    decompose_entropy(ctx, View<float, 3>(stored.data, {3, 11, classes}, {1, 3, 33}, ctx.device()), Scores::logits,
                      {.total = View<float>(results.data, {11}, {2}, ctx.device())});
    std::vector<double> want;
    for (const double total : oracle::entropy(as_doubles(logits), 3, classes, true).total)
      want.insert(want.end(), {total, -1});
    expect_close(as_doubles(get(results)), want, 1e-5);
  }
}

TEST_P(Entropy, NamesTheFirstBadValue) {
  for (const Index classes : {4, 50, 150}) {
    const auto refusal = [&](Scores kind, Index first, Index count, float value) {
      std::vector<float> scores(40 * 3 * classes, 1.0F / static_cast<float>(classes));
      std::fill_n(&scores[(35 * 3 + 1) * classes + first], count, value);
      scores.back() = nan;
      return error_of([&] { split(ctx, scores, 40, classes, kind); });
    };
    EXPECT_EQ(refusal(Scores::logits, 2, 1, nan), "NaN at draw 35, point 1, class 2");
    EXPECT_EQ(refusal(Scores::probabilities, 0, 1, nan), "NaN at draw 35, point 1, class 0");
    EXPECT_THAT(refusal(Scores::logits, 3, 1, -masked), HasSubstr("+infinity at draw 35, point 1, class 3"));
    EXPECT_THAT(refusal(Scores::logits, 0, classes, masked), HasSubstr("masked with -infinity at draw 35, point 1"));
    EXPECT_THAT(refusal(Scores::probabilities, 1, 1, 7), HasSubstr("outside [0, 1] at draw 35, point 1, class 1"));
    EXPECT_THAT(refusal(Scores::probabilities, 1, 1, 0.5F), HasSubstr("sum to 1 over the classes at draw 35, point 1"));
  }
  EXPECT_THAT(error_of([&] {
                split<float>(ctx, {0.6F, 0.401F, -0.001F, 1, 0, 0}, 2, 3, Scores::probabilities);
              }),
              HasSubstr("outside [0, 1]"));
  expect_right(ctx, normals(24, 11), 2, 4);
}

TEST_P(Entropy, RefusesBadWeightsAndShapes) {
  const std::vector<float> logits = normals(3 * 2 * 4, 12);
  const auto weighted = [&](const std::vector<double>& weights) {
    return error_of([&] { split(ctx, logits, 3, 4, Scores::logits, weights); });
  };
  EXPECT_THAT(weighted({1, -1, 1}), testing::AllOf(HasSubstr("weight is negative"), HasSubstr("at draw 1")));
  EXPECT_THAT(weighted({0, 0, 0}), HasSubstr("sum to zero"));
  EXPECT_THAT(weighted({1, 1}), HasSubstr("weights has shape [2], but must have [3]"));
  EXPECT_THAT(error_of([&] { split(ctx, normals(1200, 13), 600, 2, Scores::logits, std::vector<double>(600)); }),
              HasSubstr("sum to zero"));
  const auto draws = put(logits, {3, 2, 4});
  EXPECT_THAT(error_of([&] { decompose_entropy(ctx, draws.slice(0, 0, 0), Scores::logits, {}); }),
              HasSubstr("no draws"));
  EXPECT_THAT(error_of([&] { decompose_entropy(ctx, draws, Scores::logits, {.total = Array<float>(ctx, {3})}); }),
              HasSubstr("total has shape [3]"));
  EXPECT_THAT(error_of([&] { decompose_entropy(ctx, draws, Scores::logits, {.total = Array<int>(ctx, {2})}); }),
              HasSubstr("float or double"));
}

TEST_P(Entropy, AccumulatorsTakeBatchesAndMerge) {
  for (const double spread : {1.0, 1e-4}) {
    const std::vector<float> logits = similar_draws(50, 7 * 6, 8, spread, 14);
    std::vector<double> weights = uneven_weights(50, 15);
    weights[0] = 0;
    const auto draws = put(logits, {50, 7, 6});
    const auto device_weights = put(weights);
    EntropyAccumulator left(ctx, 7, 6);
    EntropyAccumulator right(ctx, 7, 6);
    const auto add = [&](EntropyAccumulator& to, Index first, Index count) {
      to.add(ctx, draws.slice(0, first, count), Scores::logits, {device_weights.slice(0, first, count)});
    };
    add(left, 0, 1);
    add(left, 1, 0);
    add(left, 1, 9);
    add(right, 10, 40);
    left.merge(ctx, EntropyAccumulator(ctx, 7, 6));
    left.merge(ctx, right);
    const SplitArrays out(ctx, 7, 6);
    left.result(ctx, out.entropy());
    expect_entropies(out.get(), oracle::entropy(as_doubles(logits), 50, 6, true, weights));
  }
}

TEST_P(Entropy, ARefusedBatchLeavesTheAccumulatorAsItWas) {
  std::vector<float> logits = normals(4 * 2 * 3, 16);
  EntropyAccumulator accumulator(ctx, 2, 3);
  const SplitArrays out(ctx, 2, 3);
  EXPECT_THAT(error_of([&] { accumulator.result(ctx, out.entropy()); }), HasSubstr("no draws"));
  accumulator.add(ctx, put(logits, {4, 2, 3}), Scores::logits);
  const auto want = oracle::entropy(as_doubles(logits), 4, 3, true);
  logits[10] = nan;
  EXPECT_EQ(error_of([&] {
              accumulator.add(ctx, put(logits, {4, 2, 3}), Scores::logits);
            }),
            "NaN at draw 1, point 1, class 1");
  accumulator.result(ctx, out.entropy());
  expect_entropies(out.get(), want);
}

TEST_P(Entropy, DeferredChecksGiveNanInTheBadPointAlone) {
  Context deferred = make_context({.checks = Checks::deferred});
  for (const Index draws : {3, 520}) {
    std::vector<float> logits = normals(draws * 3 * 4, 17);
    const auto want = oracle::entropy(as_doubles(logits), draws, 4, true);
    logits[(2 * 3 + 1) * 4] = nan;
    const auto got = split(deferred, logits, draws, 4, Scores::logits);
    EXPECT_THAT((std::vector{got.total[1], got.aleatoric[1], got.epistemic[1], got.mean[6]}),
                testing::Each(testing::IsNan()));
    expect_close({got.total[0], got.total[2]}, {want.total[0], want.total[2]}, 1e-5);
    EXPECT_EQ(error_of([&] { deferred.check(); }), "NaN at draw 2, point 1, class 0");
    EXPECT_NO_THROW(deferred.check());
  }
}

TEST_P(Entropy, GivesTheSameBitsOnAnyThreadCount) {
  const std::vector<float> logits = normals(3 * 700 * 5, 18);
  Context one = make_context({.threads = 1});
  Context seven = make_context({.threads = 7});
  EXPECT_TRUE(split(one, logits, 3, 5, Scores::logits) == split(seven, logits, 3, 5, Scores::logits));
  EXPECT_TRUE(split(one, logits, 1050, 5, Scores::logits) == split(seven, logits, 1050, 5, Scores::logits));
}

// Each count of classes takes a kernel of its own on CUDA.
TEST_P(Entropy, HalfFloatsMatchTheOracleAtEveryClassCount) {
  const auto check = [&]<class Half>(const Halves<Half>& scores, Index classes, Scores kind) {
    SCOPED_TRACE(classes);
    expect_entropies(split(ctx, scores.stored, 2, classes, kind),
                     oracle::entropy(scores.exact, 2, classes, kind == Scores::logits));
  };
  for (const Index classes : {3, 9, 10, 1000, 1001, 8193}) {
    const std::vector<float> logits = normals(2 * 3 * classes, 1, 2);
    check(Halves<Float16>(logits), classes, Scores::logits);
    check(Halves<BFloat16>(logits), classes, Scores::logits);
    // Multiples of 1/64 add up to exactly 1 in both types.
    std::vector<float> probabilities(logits.size());
    for (Index at = 0; at < 6 * 64; ++at) probabilities[at / 64 * classes + at * at % 8191 % classes] += 1.0F / 64;
    check(Halves<Float16>(probabilities), classes, Scores::probabilities);
    check(Halves<BFloat16>(probabilities), classes, Scores::probabilities);
  }
}

}  // namespace
}  // namespace incerta::test
