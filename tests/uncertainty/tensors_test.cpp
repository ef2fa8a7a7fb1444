// Draws in the forms that real models give them.

#include <numbers>

#include "tests/support/halves.hpp"
#include "tests/support/property.hpp"
#include "tests/support/split.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Tensors);

// Logits [draws, points, classes] around a common centre.
std::vector<float> scattered(Index draws, Index size, double spread, unsigned seed, double scale = 3) {
  const std::vector<float> centre = normals(size, seed, scale);
  std::vector<float> logits = normals(draws * size, seed + 1, spread);
  for (Index i = 0; i < draws * size; ++i) logits[i] += centre[i % size];
  return logits;
}

// Turns [outer, inner, classes] into [outer, classes, inner].
template <class T>
std::vector<T> classes_first(const std::vector<T>& values, Index inner, Index classes) {
  std::vector<T> moved(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index row = i / classes;
    moved[(row / inner * classes + i % classes) * inner + row % inner] = values[i];
  }
  return moved;
}

template <class T>
std::vector<double> scaled(const std::vector<T>& values, double factor) {
  std::vector<double> products = as_doubles(values);
  for (double& value : products) value *= factor;
  return products;
}

// Holds all outputs to the oracle. Each point's label is its number, modulo the classes.
void expect_all_outputs(Context& ctx, const Draws& draws, Scores scores, const oracle::Split& want,
                        DrawOptions options = {}) {
  const Index points = std::ssize(want.total);
  const Index classes = std::ssize(want.mean) / points;
  std::vector<std::int32_t> labels(points);
  for (Index point = 0; point < points; ++point) labels[point] = static_cast<std::int32_t>(point % classes);
  const auto labels_there = upload(ctx, view(labels));
  options.labels = labels_there;
  const SplitArrays out(ctx, points, classes);
  const Array<Index> top(ctx, {points});
  const Array<float> top_probability(ctx, {points});
  const Array<double> log_probability(ctx, {points});
  EntropyOutputs outputs = out.entropy();
  outputs.top_class = top;
  outputs.top_probability = top_probability;
  outputs.log_probability = log_probability;
  decompose_entropy(ctx, draws, scores, outputs, options);
  expect_entropies(out.get(), want);

  const std::vector<Index> tops = download(ctx, top);
  std::vector<double> greatest, of_top, logs;
  for (Index point = 0; point < points; ++point) {
    const auto row = want.mean.begin() + point * classes;
    ASSERT_TRUE(tops[point] >= 0 && tops[point] < classes);
    greatest.push_back(*std::max_element(row, row + classes));
    of_top.push_back(row[tops[point]]);
    logs.push_back(std::log(row[labels[point]]));
  }
  expect_close(of_top, greatest, 1e-6);
  expect_close(as_doubles(download(ctx, top_probability)), greatest, 2e-5);
  expect_close(download(ctx, log_probability), logs, 1e-6, 2e-5);
}

TEST_P(Tensors, TheClassAxisMayBeAnywhere) {
  for (const auto& [inner, classes] :
       {std::pair<Index, Index>{3, 2}, {49, 21}, {130, 5}, {20, 140}, {33, 300}, {9, 1100}}) {
    for (const double spread : {1.0, 1e-3}) {
      SCOPED_TRACE(testing::Message() << inner << " by " << classes << " at " << spread);
      const std::vector<float> logits = scattered(3, 2 * inner * classes, spread, 1);
      const auto want = oracle::entropy(as_doubles(logits), 3, classes, true);
      expect_all_outputs(ctx, put(logits, {Index{3}, Index{2}, inner, classes}), Scores::logits, want);
      expect_all_outputs(ctx, put(classes_first(logits, inner, classes), {Index{3}, Index{2}, classes, inner}),
                         Scores::logits, want, {.class_axis = 2});
      const Halves<Float16> halves(logits);
      expect_all_outputs(ctx, put(classes_first(halves.stored, inner, classes), {Index{3}, Index{2}, classes, inner}),
                         Scores::logits, oracle::entropy(halves.exact, 3, classes, true), {.class_axis = -2});
    }
  }
}

TEST_P(Tensors, GeneratedCropsOfAnyTypeAndOrderMatchTheOracle) {
  for_generated_cases([&] {
    const Index draws = any_between(1, 6);
    const Shape<3> whole{any_between(1, 3), any_between(1, 5), any_between(2, 40)};
    const Index classes = any_between(0, 3) > 0 ? any_between(2, 60) : any_between(120, 150);
    const Index size = whole[0] * whole[1] * whole[2] * classes;
    const Halves<BFloat16> scores(scattered(draws, size, std::pow(10, any_between(-3, 0)), any_seed()));
    const Index kept = any_between(1, whole[2]);
    std::vector<double> cropped;
    for (Index i = 0; i < draws * size; ++i) {
      if (i / classes % whole[2] >= whole[2] - kept) cropped.push_back(scores.exact[i]);
    }
    const double temperature = any_between(0, 1) == 1 ? 1 : 0.7;
    const auto want = oracle::entropy(scaled(cropped, 1 / temperature), draws, classes, true);
    const auto check = [&]<class T>(const std::vector<T>& values) {
      const auto last = put(values, {draws, whole[0], whole[1], whole[2], classes});
      expect_all_outputs(ctx, last.slice(3, whole[2] - kept, kept), Scores::logits, want, {.temperature = temperature});
      const auto first =
          put(classes_first(values, whole[1] * whole[2], classes), {draws, whole[0], classes, whole[1], whole[2]});
      expect_all_outputs(ctx, Draws(first).slice(4, whole[2] - kept, kept), Scores::logits, want,
                         {.class_axis = 2, .temperature = temperature});
    };
    check(scores.stored);
    check(scores.exact);
    check(std::vector<float>(scores.exact.begin(), scores.exact.end()));
  });
}

// On CUDA a row of these spans blocks. Where the device cannot hold them all, they keep their classes in scratch.
TEST_P(Tensors, LargeVocabulariesMatchTheOracleInEitherLayout) {
  for (const double spread : {1.0, 1e-3}) {
    constexpr Index classes = 50'257;
    std::vector<float> logits = scattered(2, 2 * classes, spread, 2);
    for (Index row = 0; row < 4; ++row) std::fill_n(&logits[row * classes + 9000], 20'000, -INFINITY);
    const auto want = oracle::entropy(as_doubles(logits), 2, classes, true);
    expect_all_outputs(ctx, put(logits, {2, 2, classes}), Scores::logits, want);
    expect_all_outputs(ctx, put(classes_first(logits, 2, classes), {2, classes, 2}), Scores::logits, want,
                       {.class_axis = 1});
  }
}

TEST_P(Tensors, RowsTooLongForRegistersMatchTheOracle) {
  constexpr Index classes = 140'000;
  std::vector<float> logits(8 * classes);
  for (Index i = 0; i < 8 * classes; ++i) logits[i] = static_cast<float>(i % 7 + i / 8 % 5);
  std::vector<float> chances(8 * classes, 1.0F / classes);
  const Array<float> total(ctx, {8});
  decompose_entropy(ctx, put(chances, {1, classes, 8}), Scores::probabilities, {.total = total}, {.class_axis = 1});
  expect_close(as_doubles(get(total)), std::vector(8, std::log(double{classes})), 2e-5);
  decompose_entropy(ctx, put(logits, {1, classes, 8}), Scores::logits, {.total = total}, {.class_axis = 1});
  expect_close(as_doubles(get(total)),
               oracle::entropy(as_doubles(classes_first(logits, classes, 8)), 1, classes, true).total, 2e-5);
}

TEST_P(Tensors, DrawsThatAgreeKeepTheirDigitsWhateverTheirOffsets) {
  for (const Index classes : {2, 7, 150, 700}) {
    for (const double spread : {0.3, 3e-2, 1e-4, 1e-6}) {
      for (const float offset : {0.0F, 3e-3F, 11.0F, 3000.0F}) {
        SCOPED_TRACE(testing::Message() << classes << " classes at " << spread << ", offset by " << offset);
        std::vector<float> logits = scattered(4, 5 * classes, spread, 3, classes == 7 ? 15 : 2);
        for (Index i = 0; i < std::ssize(logits); ++i) logits[i] += offset * static_cast<float>(i / (5 * classes));
        expect_all_outputs(ctx, put(logits, {4, 5, classes}), Scores::logits,
                           oracle::entropy(as_doubles(logits), 4, classes, true));
      }
    }
  }
}

TEST_P(Tensors, AClassThatOnlyOneOfManyAgreeingDrawsAllowsIsCounted) {
  for (const Index odd_draw : {0, 5}) {
    std::vector<float> logits = scattered(9, 20, 1e-5, 4);
    for (Index draw = 0; draw < 9; ++draw) logits[draw * 20 + 7] = draw == odd_draw ? -9 : -INFINITY;
    expect_all_outputs(ctx, put(logits, {9, 1, 20}), Scores::logits, oracle::entropy(as_doubles(logits), 9, 20, true));
  }
}

TEST_P(Tensors, APointThatDefeatsAMethodLeavesItsNeighboursRight) {
  for (Index other = 1; other < 4; ++other) {
    std::vector<float> logits(8 * 4 * 32);
    for (Index row = 0; row < 8 * 4; ++row) logits[row * 32] = 0.1F;
    logits[3 * 4 * 32] = 4;
    logits[(3 * 4 + other) * 32 + 1] = 9;
    expect_all_outputs(ctx, put(logits, {8, 4, 32}), Scores::logits, oracle::entropy(as_doubles(logits), 8, 32, true));
  }
  for_generated_cases([&] {
    const Index draws = any_between(3, 9);
    const Index classes = any_between(2, 170);
    const Index points = any_between(2, 100);
    std::vector<float> logits = scattered(draws, points * classes, 1e-3, any_seed(), 1);
    for (Index outlier = 0; outlier < points; ++outlier)
      logits[any_between(0, std::ssize(logits) - 1)] += static_cast<float>(any_between(-12, 12));
    expect_all_outputs(ctx, put(logits, {draws, points, classes}), Scores::logits,
                       oracle::entropy(as_doubles(logits), draws, classes, true));
  });
}

TEST_P(Tensors, AnUnlikelyLabelKeepsItsLogProbabilityThroughSlicesAndBatches) {
  for (const float step : {1.0F, 1e-4F}) {
    std::vector<float> logits;
    for (int draw = 0; draw < 600; ++draw)
      logits.insert(logits.end(), {step * static_cast<float>(draw % 3), 0, static_cast<float>(draw % 2) - 120});
    const double want = std::log(oracle::entropy(as_doubles(logits), 600, 3, true).mean[2]);
    const auto draws = put(logits, {600, 1, 3});
    const auto label = put(std::vector{2});
    const Array<double> got(ctx, {1});
    decompose_entropy(ctx, draws, Scores::logits, {.log_probability = got}, {.labels = label});
    EXPECT_NEAR(get(got)[0], want, 2e-5);
    EntropyAccumulator batches(ctx, 1, 3, label);
    for (const Range batch : {Range{0, 8}, Range{8, 592}})
      batches.add(ctx, draws.slice(0, batch.first, batch.count), Scores::logits);
    batches.result(ctx, {.log_probability = got});
    EXPECT_NEAR(get(got)[0], want, 2e-5);
  }
}

TEST_P(Tensors, APointStaysSkippedHoweverLittleItsBatchWeighs) {
  const auto draws = put(std::vector<double>(8 * 2, 1e149), {8, 1, 2});
  for (const Index count : {2, 8}) {
    const auto weights = put(std::vector<double>(count));
    const auto mask = put(std::vector<int>(2));
    EntropyAccumulator entropy(ctx, 1, 2);
    VarianceAccumulator variance(ctx, 2);
    const auto some = draws.slice(0, 0, count);
    entropy.add(ctx, some, Scores::logits, {.weights = weights, .mask = mask.slice(0, 0, 1)});
    entropy.add(ctx, some, Scores::logits);
    variance.add(ctx, {some, some}, {.weights = weights, .mask = mask});
    variance.add(ctx, {some, some});
    const Array<double> totals(ctx, {3});
    entropy.result(ctx, {.total = totals.slice(0, 0, 1)});
    variance.result(ctx, {.total = totals.slice(0, 1, 2)});
    EXPECT_THAT(get(totals), testing::Each(0));
  }
}

TEST_P(Tensors, ACallWithFewerDrawsOrPointsNeedsNoMoreScratch) {
  if (ctx.backend() == Backend::cuda) GTEST_SKIP() << "it takes minutes there";
  const auto zeros = put(std::vector<float>(2000 * 8 * 50, 0.5F));
  for_generated_cases([&] {
    Context own = make_context();
    const Index classes = any_between(2, 50);
    const Predictor predictor(own, {{1, classes}},
                              View<const float, 2>(zeros.data, {any_between(1, 700), 2 * classes}));
    Shape<3> most{any_between(1, 2000), any_between(1, 8), any_between(1, 130)};
    ScratchSize held;
    for (int call = 0; call < 4; ++call) {
      decompose_entropy(own, View<float, 3>(zeros.data, {most[0], most[1], classes}), Scores::logits, {});
      predictor.predict_entropy(own, View<const float, 2>(zeros.data, {most[2], 1}), Scores::logits, {});
      if (call == 0) held = own.scratch_size();
      EXPECT_EQ(own.scratch_size().shared, held.shared);
      EXPECT_EQ(own.scratch_size().per_thread, held.per_thread);
      for (Index& extent : most.along) extent = any_between(1, extent);
    }
  });
}

TEST_P(Tensors, DrawsMayBeSeparateBuffers) {
  for (const Index draws : {1, 3, 600}) {
    const std::vector<float> logits = scattered(draws, 6 * 8, 1, 5);
    std::vector<Array<float, 2>> buffers(draws);
    for (Index draw = draws - 1; draw >= 0; --draw)
      buffers[draw] = upload(ctx, view(std::span(logits).subspan(draw * 48, 48), {6, 8}));
    expect_all_outputs(ctx, Draws::separate(buffers), Scores::logits,
                       oracle::entropy(as_doubles(logits), draws, 8, true));
    const Array<double> epistemic(ctx, {48});
    decompose_variance(ctx, {Draws::separate(buffers)}, {.epistemic = epistemic});
    expect_close(get(epistemic),
                 oracle::variance(as_doubles(logits), std::vector<double>(logits.size()), draws).epistemic, 1e-6,
                 1e-25);
  }
  const Array<float, 2> narrow(ctx, {6, 7});
  const Array<float, 2> wide(ctx, {6, 8});
  EXPECT_EQ(error_of([&] { Draws::separate({wide, narrow}); }), "draw 1 has shape [6, 7], but must have [6, 8]");
}

TEST_P(Tensors, EachSigmoidScoreIsAChoiceOfNoOrYes) {
  for (const double spread : {1.0, 1e-3, 1e-6}) {
    std::vector<float> logits = scattered(4, 30 * 3, spread, 6, 6);
    std::vector<float> chances;
    std::vector<double> logit_pairs, chance_pairs;
    for (const float logit : logits) {
      chances.push_back(1 / (1 + std::exp(-logit)));
      logit_pairs.insert(logit_pairs.end(), {0, logit});
      chance_pairs.insert(chance_pairs.end(), {1.0 - chances.back(), chances.back()});
    }
    expect_all_outputs(ctx, put(logits, {4, 30, 3}), Scores::sigmoid_logits, oracle::entropy(logit_pairs, 4, 2, true));
    expect_all_outputs(ctx, put(chances, {4, 90}), Scores::sigmoid_probabilities,
                       oracle::entropy(chance_pairs, 4, 2, false));
  }
  const Array<double> epistemic(ctx, {1});
  const auto split = [&](std::vector<float> scores, Scores kind) {
    return error_of([&] { decompose_entropy(ctx, put(scores, {2, 1, 1}), kind, {.epistemic = epistemic}); });
  };
  split({INFINITY, -INFINITY}, Scores::sigmoid_logits);
  expect_close(get(epistemic), {std::numbers::ln2}, 1e-6);
  EXPECT_THAT(split({1, NAN}, Scores::sigmoid_logits), HasSubstr("NaN at draw 1"));
  EXPECT_THAT(split({1, 1.001F}, Scores::sigmoid_probabilities), HasSubstr("outside [0, 1] at draw 1"));
  EXPECT_THAT(split({1, 2}, Scores::logits), HasSubstr("a softmax of one logit is always 1"));
  EXPECT_THAT(split({1, 0.995F}, Scores::probabilities), HasSubstr("one class has no entropy"));
}

TEST_P(Tensors, SkippedPointsMayHoldAnythingAndGiveZeros) {
  for (const auto& [draws, classes] : {std::pair<Index, Index>{1, 5}, {3, 60}, {530, 3}}) {
    constexpr Index points = 11;
    std::vector<float> logits = scattered(draws, points * classes, 1, 7);
    oracle::Split want = oracle::entropy(as_doubles(logits), draws, classes, true);
    oracle::Split numbers = oracle::variance(as_doubles(logits), std::vector<double>(logits.size()), draws);
    std::vector<std::uint8_t> keep(points, 1);
    std::vector<std::uint8_t> keep_numbers(points * classes, 1);
    std::vector<Index> labels(points, 1);
    for (const Index point : {0, 4, 10}) {
      keep[point] = keep_numbers[point * classes] = 0;
      labels[point] = -100;
      logits[point * classes] = NAN;
      want.total[point] = want.aleatoric[point] = want.epistemic[point] = numbers.epistemic[point * classes] = 0;
      std::fill_n(&want.mean[point * classes], classes, 0);
    }
    const auto scores = put(logits, {draws, points, classes});
    const SplitArrays out(ctx, points, classes);
    const Array<std::int32_t> top(ctx, {points});
    const Array<float> logs(ctx, {points});
    EntropyOutputs outputs = out.entropy();
    outputs.top_class = top;
    outputs.log_probability = logs;
    const auto expect_zeros = [&] {
      expect_entropies(out.get(), want);
      EXPECT_EQ(get(top)[4], -1);
      EXPECT_EQ(get(logs)[4], 0);
    };
    decompose_entropy(ctx, scores, Scores::logits, outputs, {.mask = put(keep), .labels = put(labels)});
    expect_zeros();
    EntropyAccumulator batches(ctx, points, classes, put(labels));
    batches.add(ctx, scores.slice(0, 0, 1), Scores::logits, {.mask = put(keep)});
    batches.add(ctx, scores.slice(0, 1, draws - 1), Scores::logits);
    batches.result(ctx, outputs);
    expect_zeros();

    const Array<double> spread(ctx, {points * classes});
    decompose_variance(ctx, {scores}, {.epistemic = spread}, {.mask = put(keep_numbers)});
    expect_close(get(spread), numbers.epistemic, 1e-6, 1e-25);
    labels[7] = classes;
    EXPECT_THAT(error_of([&] {
                  decompose_entropy(ctx, scores, Scores::logits, outputs, {.mask = put(keep), .labels = put(labels)});
                }),
                HasSubstr("not one of the classes, which count from 0, at point 7"));
  }
}

TEST_P(Tensors, AnUnlikelyLabelKeepsItsLogProbabilityAndATieGoesToTheFirstClass) {
  const Array<double> logs(ctx, {2});
  const Array<std::int32_t> top(ctx, {2});
  std::vector<float> logits(2 * 200, -300);
  logits[150] = logits[70] = logits[200 + 199] = 0;
  logits[200] = -INFINITY;
  decompose_entropy(ctx, put(logits, {1, 2, 200}), Scores::logits, {.top_class = top, .log_probability = logs},
                    {.labels = put(std::vector<int>{3, 0})});
  EXPECT_THAT(get(top), testing::ElementsAre(70, 199));
  EXPECT_THAT(get(logs), testing::ElementsAre(testing::DoubleNear(-300 - std::numbers::ln2, 1e-9), -INFINITY));
}

TEST_P(Tensors, AnAccumulatorFedOneDrawAtATimeMatchesTheOracle) {
  for (const Index classes : {2, 10, 150, 600}) {
    for (const double spread : {1.0, 1e-5}) {
      constexpr Index inner = 37;
      const std::vector<float> logits = scattered(5, 2 * inner * classes, spread, 8);
      const auto last = put(logits, {5, 2 * inner, classes});
      const auto first = put(classes_first(logits, inner, classes), {5, 2, classes, inner});
      EntropyAccumulator batches(ctx, 2 * inner, classes);
      for (Index draw = 0; draw < 3; ++draw) batches.add(ctx, last.slice(0, draw, 1), Scores::logits);
      batches.add(ctx, first.slice(0, 3, 2), Scores::logits, {.class_axis = 2});
      const SplitArrays out(ctx, 2 * inner, classes);
      batches.result(ctx, out.entropy());
      expect_entropies(out.get(), oracle::entropy(as_doubles(logits), 5, classes, true));
    }
  }
}

TEST_P(Tensors, EachOfSeveralOutputsHasItsOwnVariance) {
  for (const Index width : {3, 20}) {
    const std::vector<float> heads = normals(6 * 2 * 25 * 2 * width, 9);
    std::vector<double> means, variances;
    for (Index i = 0; i < std::ssize(heads); ++i) {
      if (i % (2 * width) < width) {
        means.push_back(heads[i]);
      } else {
        variances.push_back(std::exp(double{heads[i]}));
      }
    }
    const auto both = put(heads, {6, 2, 25, 2 * width});
    const SplitArrays out(ctx, 50 * width);
    decompose_variance(ctx, {.mean = both.slice(3, 0, width), .log_variance = both.slice(3, width, width)},
                       out.variance());
    expect_variances(out.get(), oracle::variance(means, variances, 6), 3e-6);
  }
}

TEST_P(Tensors, RefusesOptionsThatDoNotApply) {
  const auto scores = put(std::vector<float>(24, 0.25F), {2, 3, 4});
  const Array<float> results(ctx, {3});
  const auto refusal = [&](Scores kind, const DrawOptions& options, const EntropyOutputs& outputs = {}) {
    return error_of([&] { decompose_entropy(ctx, scores, kind, outputs, options); });
  };
  EXPECT_THAT(refusal(Scores::probabilities, {.temperature = 2}), HasSubstr("applies to logits"));
  EXPECT_THAT(refusal(Scores::logits, {.temperature = 0}), HasSubstr("temperature is 0"));
  EXPECT_THAT(refusal(Scores::logits, {.mask = results}), HasSubstr("mask must hold integers"));
  EXPECT_THAT(refusal(Scores::logits, {.class_axis = 0}), HasSubstr("the axis of the draws"));
  EXPECT_THAT(refusal(Scores::logits, {.class_axis = 3}), HasSubstr("class_axis is 3"));
  EXPECT_THAT(refusal(Scores::sigmoid_logits, {.class_axis = 1}), HasSubstr("have no class_axis"));
  EXPECT_THAT(refusal(Scores::logits, {}, {.log_probability = results}), HasSubstr("needs labels"));
  EXPECT_THAT(refusal(Scores::logits, {}, {.top_class = results}), HasSubstr("int32 or int64"));
  EXPECT_THAT(error_of([&] { decompose_variance(ctx, {scores}, {}, {.temperature = 2}); }),
              HasSubstr("numbers have no"));
}

}  // namespace
}  // namespace incerta::test
