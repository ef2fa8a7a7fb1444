#include <algorithm>
#include <cmath>

#include "tests/support/every_target.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Certainty);

std::vector<double> concluded(Context& ctx, const std::string& text, const std::vector<std::string>& columns,
                              const std::vector<double>& evidence, double threshold = 0.2) {
  const CertaintyRules rules(ctx, text, columns, threshold);
  const Index cases = std::ssize(evidence) / std::ssize(columns);
  const Array<double, 2> results(ctx, {cases, std::ssize(rules.conclusions())});
  rules.evaluate(ctx, upload(ctx, view(evidence, {cases, std::ssize(columns)})), results);
  return download(ctx, results);
}

double pairwise(double x, double y) {
  return x >= 0 && y >= 0 ? x + y - x * y
         : x < 0 && y < 0 ? x + y + x * y
                          : (x + y) / (1 - std::min(std::fabs(x), std::fabs(y)));
}

TEST_P(Certainty, MatchesThePairwiseFormulaInAnyOrderOnGeneratedCases) {
  for_generated_cases([&] {
    RandomStream random(any_seed(), 0);
    const std::vector<double> e{2 * random.uniform() - 1, 2 * random.uniform() - 1, 2 * random.uniform() - 1};
    const std::pair<const char*, double> conditions[] = {{"a", e[0]},
                                                         {"not a and b", std::min(-e[0], e[1])},
                                                         {"a or not b and a", std::max(e[0], std::min(-e[1], e[0]))},
                                                         {"not (a or b)", -std::max(e[0], e[1])}};
    std::string forward;
    std::string backward;
    double want = e[2];
    for (Index count = any_between(1, 50); count > 0; --count) {
      const auto& [text, value] = conditions[random.below(4)];
      const double factor = (static_cast<int>(random.below(13)) - 6) / 8.0;
      const std::string rule = std::string("if ") + text + " then h cf " + std::to_string(factor) + "\n";
      forward += rule;
      backward.insert(0, rule);
      want = pairwise(want, value > 0.2 ? value * factor : 0);
    }
    const std::vector<double> got = concluded(ctx, forward, {"a", "b", "h"}, e);
    EXPECT_NEAR(got[0], want, 1e-9);
    EXPECT_EQ(concluded(ctx, backward, {"a", "b", "h"}, e), got);
  });
}

TEST_P(Certainty, HundredsOfStrongRulesStillBalance) {
  std::string text = "if a then h cf 0.9\n";
  for (int i = 0; i < 400; ++i) text += "if a then h cf 0.9\nif a then h cf -0.9\n";
  EXPECT_NEAR(concluded(ctx, text, {"a"}, {1})[0], 0.9, 1e-9);
}

TEST_P(Certainty, ChainsThresholdsAndContradictions) {
  const std::string text = "if h or b then g cf 0.5\nif a then h\nif b then h cf -1";
  const std::vector<double> got = concluded(ctx, text, {"a", "b"}, {0.8, 0, 0.2, 0, 1, 1});
  expect_close({got.begin(), got.begin() + 4}, {0.4, 0.8, 0, 0}, 1e-15);
  EXPECT_TRUE(std::isnan(got[4]) && std::isnan(got[5]));
  expect_close(concluded(ctx, text, {"a", "b"}, {0.2, 0}, 0), {0.1, 0.2}, 1e-15);
  const Explanation why = CertaintyRules(ctx, text, {"a", "b"}).explain({0.8, 0.5});
  EXPECT_EQ(why.rules[2].strength, -0.5);
  EXPECT_NEAR(why.results[1].value, 0.6, 1e-15);
  EXPECT_EQ(why.results[1].parts[1].rules, std::vector<Index>{2});
}

TEST_P(Certainty, FaultsAreNamedByTheirLine) {
  const auto refusal = [&](const std::string& text, double value = 0) {
    return error_of([&] { concluded(ctx, text, {"cough"}, {value}); });
  };
  EXPECT_THAT(refusal("# note\nif couhg then flu"),
              testing::AllOf(HasSubstr("line 2"), HasSubstr(R"(did you mean "cough")")));
  EXPECT_THAT(refusal("if cough then p\nif p then q\nif q then p\nif q then r"),
              HasSubstr(R"("p" rests on "q", which rests on "p")"));
  EXPECT_THAT(refusal("if (cough then p"), HasSubstr(R"x(")" in place of "then")x"));
  EXPECT_THAT(refusal("if cough then p cf 1.5"), HasSubstr("from -1 to 1"));
  EXPECT_THAT(refusal("if " + std::string(100'000, '(')), HasSubstr("200 deep"));
  EXPECT_THAT(refusal("if cough then p", 1.5), HasSubstr("case 0, column 0"));
}

}  // namespace
}  // namespace incerta::test
