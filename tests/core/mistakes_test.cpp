// A caller's mistake works, fails to compile, or throws.

#include <sys/wait.h>
#include <unistd.h>

#include <span>

#include "incerta/per_chain.cuh"
#include "incerta/per_row.cuh"
#include "tests/support/split.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Mistakes);

template <class Container>
concept Viewable = requires {
  view(std::declval<Container>());
};

static_assert(Viewable<std::vector<float>&> && Viewable<std::span<float>> && Viewable<const std::span<float>>);
static_assert(!Viewable<std::vector<float>> && !Viewable<const std::vector<float>>);
#ifdef __FLT16_MANT_DIG__
static_assert(type_of<_Float16>() == Type::float16);
#endif

TEST_P(Mistakes, AViewThatOutlivesItsArrayIsRefused) {
  const std::vector<float> values = normals(24, 1);
  const Input<3> bound = put(values, {2, 3, 4});
  EXPECT_THAT(error_of([&] { decompose_entropy(ctx, bound, Scores::logits, {}); }),
              HasSubstr("draws shows an Array that has ended"));
  const View<float> part = put(values).slice(0, 2, 5);
  EXPECT_THAT(error_of([&] { download(ctx, part); }), HasSubstr("has ended"));

  const Model model = network_model(ctx, {{2, 1}}, put(values, {8, 3}), put(values, {12, 2}));
  const Array<float> epistemic(ctx, {12});
  EXPECT_THAT(error_of([&] { predict_variance(ctx, model, {.epistemic = epistemic}); }),
              HasSubstr("weights shows an Array that has ended"));
}

TEST_P(Mistakes, AViewLastsWhileItsArrayIsMovedAndOthersComeAndGo) {
  Array<float> first = put(std::vector<float>{1, 2});
  const View<float> shown = first;
  const Array<float> second = std::move(first);
  Context cpu = Context::cpu();
  for (int i = 0; i < 70'000; ++i) const Array<float> brief(cpu, {1});
  EXPECT_THAT(get(shown), testing::ElementsAre(1, 2));
}

TEST_P(Mistakes, AnEmptyVectorIsNotTakenAsLeftOut) {
  const auto draws = put(normals(24, 2), {2, 3, 4});
  std::vector<double> empty;
  EXPECT_THROW((void)view(empty).slice(0, 5, 10), Error);
  Array<double> weights(ctx, {2});
  const Array<double> taken = std::move(weights);
  // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move): that is the mistake.
  EXPECT_THROW(decompose_entropy(ctx, draws, Scores::logits, {}, {.weights = weights}), Error);
  EXPECT_THAT(error_of([&] { decompose_entropy(ctx, draws, Scores::logits, {.total = view(empty)}); }),
              HasSubstr("total has shape [0], but must have [3]"));
  EXPECT_THAT(error_of([&] { decompose_entropy(ctx, draws, Scores::logits, {}, {.weights = view(empty)}); }),
              HasSubstr("weights has shape [0], but must have [2]"));
}

TEST_P(Mistakes, OutputsMayInterleaveButNotOverlap) {
  const auto draws = put(normals(24, 3), {2, 3, 4});
  const Array<float> table(ctx, {15});
  const auto column = [&](Index first, Index stride) {
    return View<float>(table.data + first, {3}, {stride}, ctx.device());
  };
  const auto refusal = [&](const EntropyOutputs& outputs) {
    return error_of([&] { decompose_entropy(ctx, draws, Scores::logits, outputs); });
  };
  const View<float, 2> rest(table.data + 1, {3, 4}, {5, 1}, ctx.device());
  EXPECT_EQ(refusal({.total = column(0, 3), .aleatoric = column(1, 3), .epistemic = column(8, -3)}),
            "nothing was thrown");
  EXPECT_EQ(refusal({.total = column(0, 5), .mean = rest}), "nothing was thrown");
  EXPECT_EQ(refusal({.total = column(4, 5), .mean = rest}), "mean overlaps total in memory");
  EXPECT_EQ(refusal({.total = column(0, 1), .epistemic = column(2, 1)}), "epistemic overlaps total in memory");
  EXPECT_EQ(refusal({.total = column(0, 0)}), "total overlaps itself in memory");
  EXPECT_EQ(refusal({.total = flatten(draws).slice(0, 21, 3)}), "total overlaps the input in memory");
  const View<float, 2> rows(draws.data, {8, 3}, ctx.device());
  const Model model = network_model(ctx, {{2, 1}}, rows.slice(0, 4, 4), rows.slice(0, 0, 3).slice(1, 0, 2));
  EXPECT_THAT(error_of([&] { predict_variance(ctx, model, {.mean = flatten(draws).slice(0, 0, 3)}); }),
              HasSubstr("mean overlaps the input"));
  const auto losses = put(normals(16, 4), {4, 4});
  const View<std::int32_t> actions(reinterpret_cast<std::int32_t*>(table.data), {3}, ctx.device());
  EXPECT_EQ(error_of([&] { decide(ctx, draws, Scores::logits, losses, actions, {.expected_loss = column(2, 1)}); }),
            "expected_loss overlaps actions in memory");
}

TEST_P(Mistakes, LabelsAndExtentsMayBeOfAnyIntegerType) {
  const std::vector<float> chances{0.9F, 0.1F, 0.2F, 0.8F, 0.6F, 0.4F};
  const std::size_t points = 3;
  const auto probabilities = upload(ctx, view(std::span(chances), {points, 2}));
  EXPECT_EQ((Array<float, 2>(ctx, {points, points}).size()), 9);
  const auto accuracy = [&]<class Label>(Label one) {
    return measure_calibration(ctx, probabilities, put(std::vector<Label>{0, one, one})).accuracy();
  };
  EXPECT_THAT((std::vector{accuracy(std::uint8_t{1}), accuracy(std::int8_t{1}), accuracy(std::int16_t{1}),
                           accuracy(std::uint16_t{1}), accuracy(std::size_t{1})}),
              testing::Each(2.0 / 3));
  EXPECT_THAT(error_of([&] { accuracy(std::int8_t{-1}); }), HasSubstr("not one of the classes"));
}

// This file is not compiled by nvcc, so none of its callbacks can run on a GPU.
TEST_P(Mistakes, HostCodeServesAsAFitnessOrADensityOnAnyDevice) {
  Context any = ctx.backend() == Backend::cuda ? Context::automatic() : make_context();
  const auto bowl = [](Row<float> genome) { return -std::pow(genome[0] - 0.5F, 2.0F); };
  const auto batch_bowl = [&](Context&, const Batch<float>& batch) {
    for (Index row = 0; row < batch.genomes.shape[0]; ++row) batch.fitness(row) = bowl({&batch.genomes(row, 0), 1});
  };
  const auto round_down = repair_per_row([](MutableRow<float> genome) { genome[0] = std::floor(8 * genome[0]) / 8; });
  const auto best = [&](Context& where, const Fitness<float>& fitness) {
    return evolve(where, fitness, Reals<float>(1, -1, 1), {.generations = 5}, round_down).best.at(0);
  };
  EXPECT_THAT((std::vector{best(any, batch_bowl), best(any, per_row(bowl)), best(ctx, on_host(batch_bowl))}),
              testing::Each(0.5F));

  const auto normal = [](const double* x, double* gradient) {
    gradient[0] = 3 - x[0];
    return -gradient[0] * gradient[0] / 2;
  };
  const auto batch_normal = [&](Context&, const DensityBatch<double>& batch) {
    for (Index row = 0; row < batch.positions.shape[0]; ++row) {
      if (batch.wanted(row)) batch.log_density(row) = normal(&batch.positions(row, 0), &batch.gradient(row, 0));
    }
  };
  for (const LogDensity<double>& density : {LogDensity<double>(batch_normal), LogDensity<double>(per_chain(normal))}) {
    const Array<double, 3> draws(any, {4, 50, 1});
    sample(any, density, draws, {.warmup = 40});
    EXPECT_NEAR(diagnose(any, draws)[0].mean, 3, 0.5);
  }
}

TEST(Views, ASliceOrAFlatteningThatDoesNotFitThrows) {
  std::vector<float> values(12);
  const auto table = view(values, {3, 4});
  EXPECT_EQ(error_of([&] { (void)table.slice(1, 2, 3); }), "a slice takes 3 from 2 along axis 1, which has 4");
  EXPECT_THROW((void)table.slice(0, -1, 1), Error);
  EXPECT_THROW((void)Input<2>(table).slice(2, 0, 0), Error);
  EXPECT_THROW(flatten(table.slice(1, 0, 2)), Error);
  EXPECT_EQ(table.slice(0, 3, 0).size(), 0);
  EXPECT_EQ(&flatten(table.slice(1, 1, 1))(2), &values[9]);
}

TEST(Fork, AChildUsesThreadsAfterItsParentHas) {
  Context ctx = Context::cpu({.threads = 3});
  const std::vector<float> logits = normals(4 * 8000 * 10, 4);
  const auto totals = [&] {
    std::vector<float> total(8000);
    decompose_entropy(ctx, view(logits, {4, 8000, 10}), Scores::logits, {.total = view(total)});
    return total;
  };
  const std::vector<float> before = totals();
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(totals() == before ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(totals(), before);
}

}  // namespace
}  // namespace incerta::test
