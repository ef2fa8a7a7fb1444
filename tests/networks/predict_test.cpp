#include "tests/support/property.hpp"
#include "tests/support/split.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Predict);

// Random draws of a net, with their inputs and exact outputs.
struct NetCase {
  NetCase(Context& ctx, const Network& network, Index draws, Index points, unsigned seed = 1)
      : host_weights(
            normals(draws * network.parameter_count(), seed, 1 / std::sqrt(1 + std::ranges::max(network.widths)))),
        host_inputs(normals(points * network.widths.front(), seed + 1)),
        weights(upload(ctx, view(host_weights, {draws, network.parameter_count()}))),
        inputs(upload(ctx, view(host_inputs, {points, network.widths.front()}))),
        model(network_model(ctx, network, weights, inputs)),
        exact(oracle::network(network.widths, network.activation == Activation::relu, host_weights, draws,
                              host_inputs)) {}

  std::vector<float> host_weights, host_inputs;
  Array<float, 2> weights, inputs;
  Model model;
  oracle::Numbers exact;
};

void expect_outputs(Context& ctx, const Network& network, Index draws, Index points, unsigned seed = 1) {
  SCOPED_TRACE(testing::PrintToString(network.widths));
  const NetCase net(ctx, network, draws, points, seed);
  const Array<float, 3> values(ctx, {draws, points, network.widths.back()});
  evaluate(ctx, net.model, values);
  expect_close(as_doubles(download(ctx, values)), net.exact, 1e-5, 3e-6);
}

TEST_P(Predict, FollowsTheDocumentedWeightLayout) {
  // Hidden units relu(x0 + 2 x1 + 10) and relu(3 x0 + 4 x1 - 20); the output is 5 h0 + 6 h1 + 7.
  const auto weights = put<float>({1, 2, 3, 4, 10, -20, 5, 6, 7}, {1, 9});
  const auto inputs = put<float>({1, 1, 4, 3}, {2, 2});
  const Array<float, 3> values(ctx, {1, 2, 1});
  evaluate(ctx, network_model(ctx, {{2, 2, 1}}, weights, inputs), values);
  EXPECT_THAT(get(values), testing::ElementsAre(72, 131));
}

TEST_P(Predict, MatchesTheOracleOnShallowDeepAndWideNets) {
  const std::vector<std::vector<Index>> shapes = {
      {1, 1},      {3, 7, 1},       {8, 50, 2},          {13, 130, 2}, {32, 9, 12},   {5, 6, 10},
      {33, 20, 3}, {7, 64, 64, 13}, {2, 3, 5, 9, 17, 2}, {65, 2},      {9, 68, 67, 3}};
  for (const auto& widths : shapes) {
    expect_outputs(ctx, {widths, Activation::relu}, 2, 131);
    expect_outputs(ctx, {widths, Activation::tanh}, 3, 5);
  }
  expect_outputs(ctx, {std::vector<Index>(20, 3), Activation::tanh}, 2, 9);
  expect_outputs(ctx, {{2, 4, 2}}, 2, 1030);
}

// CUDA has a kernel for each of these bounds on the inputs and outputs.
TEST_P(Predict, MatchesTheOracleOnEachSizeOfShallowNet) {
  for (const Activation activation : {Activation::relu, Activation::tanh}) {
    for (const Index inputs : {4, 7, 16, 31}) {
      for (const Index outputs : {2, 11}) expect_outputs(ctx, {{inputs, 5, outputs}, activation}, 2, 9);
    }
  }
}

TEST_P(Predict, MatchesTheOracleOnGeneratedNets) {
  for_generated_cases([&] {
    Network network{{}, any_between(0, 1) == 0 ? Activation::relu : Activation::tanh};
    for (Index layers = any_between(2, 5); layers > 0; --layers) network.widths.push_back(any_between(1, 70));
    expect_outputs(ctx, network, any_between(1, 3), any_between(1, 60), any_seed());
  });
}

TEST_P(Predict, TanhIsAccurateFromTinyToSaturated) {
  std::vector<float> x;
  std::vector<double> want;
  for (int step = -60; step < 30; ++step) {
    x.push_back(std::pow(1.3F, static_cast<float>(step)) * (step % 2 == 0 ? 1.0F : -1.0F));
    want.push_back(std::tanh(double{x.back()}));
  }
  const auto weights = put<float>({1, 0, 1, 0}, {1, 4});
  const auto inputs = put(x, {90, 1});
  const Array<float, 3> values(ctx, {1, 90, 1});
  evaluate(ctx, network_model(ctx, {{1, 1, 1}, Activation::tanh}, weights, inputs), values);
  expect_close(as_doubles(get(values)), want, 1e-6);
}

TEST_P(Predict, SplitsTheVarianceOfANet) {
  for (const auto& [draws, points] : {std::pair<Index, Index>{9, 200}, {4100, 2}}) {
    const NetCase net(ctx, {{3, 5, 2}}, draws, points);
    const auto weights = uneven_weights(draws, 2);
    const SplitArrays out(ctx, points);
    EXPECT_EQ(predict_variance(ctx, net.model, out.variance(), {put(weights)}), points);
    expect_variances(out.get(), oracle::variance_of_heads(net.exact, draws, weights), 1e-5);
  }
}

TEST_P(Predict, SplitsTheEntropyOfANetAlikeOnAnyThreadCount) {
  for (const auto& [draws, points] : {std::pair<Index, Index>{6, 250}, {1500, 3}}) {
    const NetCase net(ctx, {{4, 8, 10}, Activation::tanh}, draws, points);
    const SplitArrays out(ctx, points, 10);
    predict_entropy(ctx, net.model, Scores::logits, out.entropy());
    const auto got = out.get();
    expect_entropies(got, oracle::entropy(net.exact, draws, 10, true));
    Context one = make_context({.threads = 1});
    predict_entropy(one, net.model, Scores::logits, out.entropy());
    EXPECT_TRUE(out.get() == got);
  }
}

// Each draw predicts draw + point, except that `bad_draw` gives NaN for the last point.
Model ramp(Index draws, Index points, Index bad_draw = -1) {
  const auto evaluate_tile = [=](Context& worker, const Tile& tile) {
    std::vector<float> values;
    for (Index draw = tile.first_draw; draw < tile.first_draw + tile.values.shape[0]; ++draw) {
      for (Index point = tile.first_point; point < tile.first_point + tile.values.shape[1]; ++point) {
        values.push_back(draw == bad_draw && point == points - 1 ? NAN : static_cast<float>(draw + point));
      }
    }
    copy(worker, View<const float, 3>(values.data(), tile.values.shape), tile.values);
  };
  return {.draws = draws, .points = points, .outputs = 1, .evaluate = evaluate_tile};
}

TEST_P(Predict, TakesTheUsersOwnModelInMemoryThatDoesNotGrow) {
  const Array<double> epistemic(ctx, {100});
  predict_variance(ctx, ramp(5000, 100), {.epistemic = epistemic});
  expect_close(get(epistemic), std::vector<double>(100, (5000.0 * 5000 - 1) / 12), 1e-12);
  const ScratchSize before = ctx.scratch_size();
  predict_variance(ctx, ramp(15'000, 100), {.epistemic = epistemic});
  EXPECT_EQ(ctx.scratch_size().shared, before.shared);
  EXPECT_EQ(ctx.scratch_size().per_thread, before.per_thread);
  EXPECT_THAT(error_of([&] { predict_variance(ctx, ramp(5000, 100, 4500), {}); }), HasSubstr("at draw 4500, point 99"));
}

TEST_P(Predict, ProgressCanStopIt) {
  const Array<float> mean(ctx, {7000});
  Index reported = 0;
  const auto stop = [&](double share) {
    reported = std::lround(7000 * share);
    return reported == 0;
  };
  const Index written = predict_variance(ctx, ramp(3, 7000), {.mean = mean}, {.progress = stop});
  EXPECT_EQ(written, reported);
  EXPECT_EQ(get(mean)[written - 1], written);
  if (ctx.backend() == Backend::cpu) {
    EXPECT_LT(written, 7000);
  }
}

TEST_P(Predict, NamesBadWeightsAndInputs) {
  const Network network{{2, 3, 2}, Activation::tanh};
  std::vector<float> weights = normals(4 * 17, 3);
  std::vector<float> inputs = normals(5 * 2, 4);
  const auto refusal = [&] {
    return error_of([&] { network_model(ctx, network, put(weights, {4, 17}), put(inputs, {5, 2})); });
  };
  inputs[7] = INFINITY;
  EXPECT_THAT(refusal(), HasSubstr("input is NaN or infinite at point 3, input 1"));

  Context deferred = make_context({.checks = Checks::deferred});
  const Array<float> total(ctx, {5});
  predict_variance(deferred, network_model(deferred, network, put(weights, {4, 17}), put(inputs, {5, 2})), {total});
  EXPECT_THROW(deferred.check(), Error);
  EXPECT_THAT(get(total),
              testing::ElementsAre(testing::Gt(0), testing::Gt(0), testing::Gt(0), testing::IsNan(), testing::Gt(0)));

  inputs[7] = 0;
  weights[2 * 17 + 5] = INFINITY;
  EXPECT_THAT(refusal(), HasSubstr("weight is NaN or infinite at draw 2, parameter 5"));
  EXPECT_THAT(error_of([&] {
                network_model(ctx, network, put(weights, {2, 34}), put(inputs, {5, 2}));
              }),
              HasSubstr("must have [2, 17]"));
}

}  // namespace
}  // namespace incerta::test
