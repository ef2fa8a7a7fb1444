#include <thread>

#include "tests/support/property.hpp"
#include "tests/support/split.hpp"
#include "tests/support/watched_allocator.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Serving);

// Random draws of a net and some inputs on the host, with their exact outputs.
struct ServedNet {
  ServedNet(Network net, Index draw_count, Index point_count, unsigned seed = 1)
      : network(std::move(net)),
        draws(draw_count),
        points(point_count),
        weights(normals(draws * network.parameter_count(), seed, 1 / std::sqrt(1 + std::ranges::max(network.widths)))),
        inputs(normals(points * network.widths.front(), seed + 1)),
        exact(oracle::network(network.widths, network.activation == Activation::relu, weights, draws, inputs)) {}

  [[nodiscard]] Predictor predictor(Context& ctx, Products products = Products::float32) const {
    return {ctx, network, view(weights, {draws, network.parameter_count()}), {products}};
  }
  [[nodiscard]] Array<float, 2> rows(Context& ctx) const {
    return upload(ctx, view(inputs, {points, network.widths.front()}));
  }

  [[nodiscard]] std::vector<double> outputs(Context& ctx, Products products = Products::float32) const {
    const Array<float, 3> values(ctx, {draws, points, network.widths.back()});
    predictor(ctx, products).evaluate(ctx, rows(ctx), values);
    return as_doubles(download(ctx, values));
  }

  Network network;
  Index draws;
  Index points;
  std::vector<float> weights, inputs;
  oracle::Numbers exact;
};

TEST_P(Serving, FewRowsMatchTheOracleHoweverTheDrawsArePacked) {
  for_generated_cases([&] {
    Network network{{}, any_between(0, 1) == 0 ? Activation::relu : Activation::tanh};
    for (Index layers = any_between(2, 4); layers > 0; --layers) network.widths.push_back(any_between(1, 70));
    const ServedNet net(network, any_between(1, 36), any_between(1, 10), any_seed());
    expect_close(net.outputs(ctx), net.exact, 1e-5, 3e-6);
    const auto weights = put(net.weights, {net.draws, network.parameter_count()});
    const Array<float, 3> values(ctx, {net.draws, net.points, network.widths.back()});
    evaluate(ctx, network_model(ctx, network, weights, net.rows(ctx)), values);
    expect_close(as_doubles(get(values)), net.exact, 1e-5, 3e-6);
  });
}

TEST_P(Serving, WideLayersHaveFloatsAccuracyUnlessLessIsAskedFor) {
  for (const Activation activation : {Activation::relu, Activation::tanh}) {
    const ServedNet net({{1100, 257, 270, 3}, activation}, 2, 11);
    expect_close(net.outputs(ctx), net.exact, 1e-5, 3e-6);
    expect_close(net.outputs(ctx, Products::tf32), net.exact, 3e-3, 3e-3);
    expect_close(net.outputs(ctx, Products::bfloat16), net.exact, 3e-2, 3e-2);
    EXPECT_EQ(net.outputs(ctx, Products::tf32) == net.outputs(ctx), ctx.backend() == Backend::cpu);
  }
}

TEST_P(Serving, SplitsManyDrawsOfOneRow) {
  const ServedNet net({{3, 5, 2}}, 4200, 1);
  const Predictor predictor = net.predictor(ctx);
  const SplitArrays numbers(ctx, 1);
  predictor.predict_variance(ctx, net.rows(ctx), numbers.variance());
  expect_variances(numbers.get(), oracle::variance_of_heads(net.exact, net.draws), 1e-5);
  const SplitArrays classes(ctx, 1, 2);
  predictor.predict_entropy(ctx, net.rows(ctx), Scores::logits, classes.entropy());
  expect_entropies(classes.get(), oracle::entropy(net.exact, net.draws, 2, true));

  std::vector<double> pairs;
  for (const double logit : net.exact) pairs.insert(pairs.end(), {0, logit / 2});
  const SplitArrays labels(ctx, 2, 2);
  predictor.predict_entropy(ctx, net.rows(ctx), Scores::sigmoid_logits, labels.entropy(), {.temperature = 2});
  expect_entropies(labels.get(), oracle::entropy(pairs, net.draws, 2, true));
}

TEST_P(Serving, ABadWeightIsRefusedOnceAndABadRowEachTime) {
  ServedNet net({{70, 70, 2}}, 2, 12);
  net.inputs[4 * 70 + 3] = INFINITY;
  const Predictor predictor = net.predictor(ctx, Products::tf32);
  const Array<double> mean(ctx, {12});
  EXPECT_THAT(error_of([&] { predictor.predict_variance(ctx, net.rows(ctx), {.mean = mean}); }),
              HasSubstr("at point 4, input 3"));
  Context deferred = make_context({.checks = Checks::deferred});
  const auto rows = net.rows(ctx);
  predictor.predict_variance(deferred, rows, {.mean = mean});
  EXPECT_THROW(deferred.check(), Error);
  EXPECT_TRUE(std::isnan(get(mean)[4]) && std::isfinite(get(mean)[5]));
  net.weights.back() = NAN;
  EXPECT_THAT(error_of([&] { (void)net.predictor(ctx); }), HasSubstr("weight is NaN or infinite at draw 1"));
}

TEST_P(Serving, AFittedModelIsScaledAndDefersItsChecks) {
  ServedNet net({{3, 9, 2}}, 20, 4);
  oracle::Split want = oracle::variance_of_heads(net.exact, net.draws);
  for (double& mean : want.mean) mean = 7 + 2 * mean;
  for (float& input : net.inputs) input = 4 * input;
  net.inputs[3 * 3] = NAN;
  const PosteriorPredictor predictor(ctx, {.network = net.network,
                                           .inputs = std::vector<ColumnScale>(3, {.scale = 4}),
                                           .target = {.centre = 7, .scale = 2},
                                           .weights = net.weights,
                                           .label_noise = {}});
  const auto rows = net.rows(ctx);
  const Array<double, 2> mean(ctx, {4, 1});
  EXPECT_THAT(error_of([&] { predictor.predict(ctx, rows, {.mean = mean}); }), HasSubstr("at point 3, column 0"));
  Context deferred = make_context({.checks = Checks::deferred});
  predictor.predict(deferred, rows, {.mean = mean});
  EXPECT_THROW(deferred.check(), Error);
  expect_close(get(mean.slice(0, 0, 3)), {want.mean.begin(), want.mean.end() - 1}, 1e-6);
  EXPECT_THAT(get(mean).back(), testing::IsNan());
}

TEST_P(Serving, ThreadsShareItAndCallsAfterTheFirstAllocateNothing) {
  for (const Network& network : {Network{{8, 20, 2}}, Network{{70, 66, 2}}}) {
    const ServedNet net(network, 20, 30);
    const Predictor predictor = net.predictor(ctx);
    const auto rows = net.rows(ctx);
    const auto want = oracle::variance_of_heads(net.exact, net.draws);
    const auto serve = [&] {
      const auto allocator = std::make_shared<WatchedAllocator>(make_context());
      Context own = make_context({.allocator = allocator});
      const Array<double> epistemic(own, {30});
      predictor.predict_variance(own, rows, {.epistemic = epistemic});
      const Index before = allocator->allocations;
      for (const Index count : {30, 1, 7, 20})
        predictor.predict_variance(own, rows.slice(0, 0, count), {.epistemic = epistemic.slice(0, 0, count)});
      EXPECT_EQ(allocator->allocations, before);
      expect_close(download(own, epistemic), want.epistemic, 1e-4);
    };
    std::thread other(serve);
    serve();
    other.join();
  }
}

}  // namespace
}  // namespace incerta::test
