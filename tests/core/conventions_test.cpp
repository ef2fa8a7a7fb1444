// What all areas have in common: progress, stop reasons, seeds and errors.

#include <cmath>

#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

Error thrown_by(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return {ErrorCode::device_failure, "nothing was thrown"};
}

EvolveResult<float> evolve_a_bowl(const EvolveOptions& options) {
  Context cpu = Context::cpu();
  const auto bowl = [](Context&, const Batch<float>& batch) {
    for (Index row = 0; row < batch.genomes.shape[0]; ++row) batch.fitness(row) = -std::pow(batch.genomes(row, 0), 2);
  };
  return evolve(cpu, bowl, Reals<float>(1, -1, 1), options);
}

TEST(Conventions, AProgressCallbackTakesTheShareOrTheStateOrBoth) {
  const PageRankResult state{.iterations = 7};
  EXPECT_TRUE(Progress<PageRankResult>([](double share) { return share == 0.25; })(0.25, state));
  EXPECT_TRUE(Progress<PageRankResult>([](const PageRankResult& now) { return now.iterations == 7; })(0.25, state));
  const auto both = [](double share, const PageRankResult& now) { return share == 1 && now.iterations == 7; };
  EXPECT_TRUE(Progress<PageRankResult>(both)(3, state));
  EXPECT_FALSE(Progress<>([](double) { return false; })(0));
  EXPECT_FALSE(Progress<>(std::function<bool(double)>()));
  EXPECT_TRUE(Progress<>()(0.5));
}

TEST(Conventions, AResultSaysWhatStoppedIt) {
  EXPECT_EQ(evolve_a_bowl({.generations = 3}).stopped_by, Stop::generations);
  EXPECT_EQ(evolve_a_bowl({.evaluations = 500}).stopped_by, Stop::evaluations);
  EXPECT_EQ(evolve_a_bowl({.progress = [](double) { return false; }}).stopped_by, Stop::progress);

  Context cpu = Context::cpu();
  const std::vector<int> sources = {0, 1, 2, 2};
  const std::vector<int> targets = {1, 2, 0, 1};
  const Graph graph = Graph::from_edges(cpu, view(sources), view(targets));
  const Array<double> ranks(cpu, {3});
  EXPECT_EQ(pagerank(cpu, graph, ranks).stopped_by, Stop::finished);
  EXPECT_EQ(pagerank(cpu, graph, ranks, {.max_iterations = 2}).stopped_by, Stop::iterations);
  EXPECT_EQ(pagerank(cpu, graph, ranks, {.progress = [](double) { return false; }}).stopped_by, Stop::progress);
}

TEST(Conventions, TheShareRisesToOne) {
  std::vector<double> shares;
  const auto record = [&](double share) {
    shares.push_back(share);
    return true;
  };
  evolve_a_bowl({.generations = 4, .progress = record});
  EXPECT_THAT(shares, testing::Pointwise(testing::DoubleNear(1e-12), {0.0, 0.25, 0.5, 0.75, 1.0}));
}

TEST(Conventions, TheShortEvolveTakesASeed) {
  const double seeded = evolve_a_bowl({.generations = 1, .seed = 5}).fitness;
  EXPECT_EQ(evolve_a_bowl({.generations = 1, .seed = 5}).fitness, seeded);
  EXPECT_NE(evolve_a_bowl({.generations = 1, .seed = 6}).fitness, seeded);
}

TEST(Conventions, DefaultLimitsApplyOnlyWhereNoneIsGiven) {
  EXPECT_EQ(with_default_limits({}, FitnessCost::unknown).generations, 1000);
  EXPECT_EQ(with_default_limits({}, FitnessCost::cheap).stagnation, 300);
  EXPECT_EQ(with_default_limits({}, FitnessCost::costly, 12).evaluations, 200);
  EXPECT_EQ(with_default_limits({}, FitnessCost::costly, 50).evaluations, 500);
  EXPECT_FALSE(with_default_limits({.seconds = 1}, FitnessCost::cheap).generations);
}

TEST(Conventions, AnErrorHasAReasonAnArgumentAndAPlace) {
  const Error range = thrown_by([] { evolve_a_bowl({.generations = -1}); });
  EXPECT_EQ(range.reason(), Reason::out_of_range);
  EXPECT_EQ(range.argument(), "generations");

  Context cpu = Context::cpu();
  const std::vector<float> means = {1, 2, 3, std::nanf("")};
  const Array<float> spread(cpu, {2});
  const Error value = thrown_by([&] { decompose_variance(cpu, {.mean = view(means, {2, 2})}, {.epistemic = spread}); });
  EXPECT_EQ(value.code(), ErrorCode::invalid_data);
  EXPECT_THAT(value.place(), testing::ElementsAre(testing::FieldsAre("draw", 1), testing::FieldsAre("point", 1)));

  const Error text = thrown_by([&] { CertaintyRules(cpu, "\nif a then\n", {"a"}); }).in_file("flu.rules");
  EXPECT_EQ(text.reason(), Reason::bad_format);
  EXPECT_EQ(text.file_place().line, 2);
  EXPECT_THAT(text.what(), testing::StartsWith("flu.rules, line 2: "));
}

TEST(Conventions, AMessageKeepsItsSettingsApartFromAUsersText) {
  const Message message = mark_settings("pass [[skip_rows=2]] for ") + "[[decimal]]";
  EXPECT_THAT(message.settings(), testing::ElementsAre(testing::FieldsAre("skip_rows", "2")));
  EXPECT_EQ(message.text(), "pass skip_rows = 2 for [[decimal]]");
  EXPECT_EQ(message.text([](const Setting& setting) { return "--" + setting.option; }),
            "pass --skip_rows for [[decimal]]");
}

}  // namespace
}  // namespace incerta::test
