#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Formula);

// The results [rows, columns] for `rows` of x and y.
std::vector<double> evaluate(Context& ctx, const std::vector<std::string>& texts, const std::vector<double>& rows,
                             const FormulaOptions& options = {}) {
  const Index count = std::ssize(rows) / 2;
  const Array<double, 2> results(ctx, {count, std::ssize(texts) + (options.constraints.empty() ? 0 : 1)});
  Formulas(ctx, {"x", "y"}, texts, options).evaluate(ctx, upload(ctx, view(rows, {count, 2})), results);
  return download(ctx, results);
}

TEST_P(Formula, EachFunctionAgreesWithTheCLibrary) {
  using Function = double (*)(double x, double y);
  const std::pair<std::string, Function> cases[] = {
      {"abs(x) + fabs(y)", [](double x, double y) { return std::fabs(x) + std::fabs(y); }},
      {"sign(x) * sqrt(y*y + 1)", [](double x, double y) { return std::copysign(std::hypot(y, 1), x); }},
      {"floor(x) + 10*ceil(y)", [](double x, double y) { return std::floor(x) + 10 * std::ceil(y); }},
      {"round(x) + 10*rint(y)", [](double x, double y) { return std::round(x) + 10 * std::rint(y); }},
      {"fmod(x, 0.75) + mod(y, 2)", [](double x, double y) { return std::fmod(x, 0.75) + std::fmod(y + 64, 2); }},
      {"pow(2, x) + exp(y) + x^3", [](double x, double y) { return std::exp2(x) + std::exp(y) + x * x * x; }},
      {"log(x^2) + ln(y^2)", [](double x, double y) { return std::log(x * x * y * y); }},
      {"log2(x^2) + log10(y^2)", [](double x, double y) { return std::log2(x * x) + std::log10(y * y); }},
      {"sin(x) + cos(y) + tan(x/9)", [](double x, double y) { return std::sin(x) + std::cos(y) + std::tan(x / 9); }},
      {"asin(x/9) + 2*acos(y/9)", [](double x, double y) { return std::asin(x / 9) + 2 * std::acos(y / 9); }},
      {"atan(x) + atan2(y, x)", [](double x, double y) { return std::atan(x) + std::atan2(y, x); }},
      {"sinh(x) + cosh(y) * tanh(x)", [](double x, double y) { return std::sinh(x) + std::cosh(y) * std::tanh(x); }},
      {"asinh(x) + acosh(2 + y^2)", [](double x, double y) { return std::asinh(x) + std::acosh(2 + y * y); }},
      {"atanh(x/9) + avg(x, y, 1)", [](double x, double y) { return std::atanh(x / 9) + (x + y + 1) / 3; }},
      {"min(x, y, 0) * max(x, y)",
       [](double x, double y) {
         return std::min({x, y, 0.0}) * std::max(x, y);
       }},
      {"sum(x, y, pi, e)", [](double x, double y) { return x + y + std::numbers::pi + std::numbers::e; }},
      {"x < 0 && y >= 0 || x > 1 ? x : -y", [](double x, double y) { return (x < 0 && y >= 0) || x > 1 ? x : -y; }},
  };
  const std::vector<double> rows = normals<double>(Index{2} * 67, 1, 2);
  for (const auto& [text, function] : cases) {
    SCOPED_TRACE(text);
    std::vector<double> want;
    for (std::size_t at = 0; at < rows.size(); at += 2) want.push_back(function(rows[at], rows[at + 1]));
    expect_close(evaluate(ctx, {text}, rows), want, 1e-12, 1e-13);
  }
}

TEST_P(Formula, VectorFunctionsAreRightAtEveryScaleAndBesideSpecialValues) {
  std::vector<double> values{0, INFINITY, -INFINITY, NAN, 1, 5e-324, 1e308, 709.5, -745, 1e22, 2 * std::numbers::pi};
  for (int turn = -40; turn <= 40; ++turn) values.push_back(turn * 1571 * std::numbers::pi / 2);
  RandomStream random(1, 0);
  for (int i = 0; i < 300; ++i) values.push_back(random.normal() * std::pow(10.0, i % 20 - 12));
  std::vector<double> rows;
  for (const double value : values) rows.insert(rows.end(), {value, 0});
  const std::vector<double> got =
      evaluate(ctx, {"sin(x)", "cos(x)", "tan(x)", "exp(x)", "log(x)", "atan(x)", "tanh(x)", "floor(x)", "x^7"}, rows);
  auto own = got.begin();
  for (const double x : values) {
    for (const double want : {std::sin(x), std::cos(x), std::tan(x), std::exp(x), std::log(x), std::atan(x),
                              std::tanh(x), std::floor(x), std::pow(x, 7)}) {
      const bool is_same = *own == want || (std::isnan(*own) && std::isnan(want));
      EXPECT_TRUE(is_same || std::fabs(*own - want) <= 1.5e-15 * std::fabs(want) + 1e-323)
          << x << ": " << *own << " " << want;
      ++own;
    }
  }
  EXPECT_THAT(evaluate(ctx, {"cos(x)", "cos(2*pi*y)", "log(y)", "exp(x)"}, {0, 1}), testing::ElementsAre(1, 1, 0, 1));
}

TEST_P(Formula, ServesAsAFitnessOfThousandsOfVariables) {
  std::vector<std::string> names;
  std::string squares = "sum(0";
  for (int i = 0; i < 2000; ++i) squares += ", " + names.emplace_back("x" + std::to_string(i)) + "^2";
  const Formulas formulas(ctx, names, {squares + ")"}, {.constraints = {"x1 <= -1"}, .choices = {{"x0", {3, 5}}}});
  Mixed space = Mixed().category(2);
  for (int i = 1; i < 2000; ++i) space.real(0, 1);
  Population population(ctx, space, 9);
  const auto result = evolve(ctx, formulas, population, {.generations = 1});
  const double rest = std::inner_product(result.best.begin() + 1, result.best.end(), result.best.begin() + 1, 0.0);
  EXPECT_NEAR(result.fitness, (result.best[0] == 0 ? 9 : 25) + rest, 1e-9);
  EXPECT_EQ(result.violation, result.best[1] + 1);
}

TEST_P(Formula, OperatorsBindAsInMathematics) {
  EXPECT_THAT(
      evaluate(ctx, {"-x^2", "2^x^2", "x - y - 1", "12 / x / y", "x^-1 * 6", "x > y ? 1 : x < y ? 2 : 3"}, {3, 2}),
      testing::Pointwise(testing::DoubleNear(1e-12), {-9.0, 512.0, 0.0, 2.0, 2.0, 1.0}));
}

// A fused multiply-add would leave the rounding error of one product.
TEST_P(Formula, EachProductIsRoundedBeforeItIsAdded) {
  EXPECT_THAT(evaluate(ctx, {"0.1*x - 0.1*y", "mod(x / 3, 0.1)"}, {3, 3}), testing::ElementsAre(0, 0));
}

TEST_P(Formula, TheBranchThatIsNotTakenMayBeNan) {
  EXPECT_THAT(evaluate(ctx, {"x < 0 ? 5 : sqrt(x)", "max(sqrt(x), 1)"}, {-1, 0}),
              testing::ElementsAre(5, testing::IsNan()));
}

TEST_P(Formula, AViolationIsTheDistanceFromMeetingTheConstraints) {
  const auto violation = [&](const std::string& constraint, double x, double y) {
    return evaluate(ctx, {"0"}, {x, y}, {.constraints = {constraint}, .tolerance = 0.5}).back();
  };
  EXPECT_EQ(violation("0 <= x <= y", 1, 2), 0);
  EXPECT_EQ(violation("0 <= x <= y", -1, -3), 3);
  EXPECT_EQ(violation("x <= 0 || y <= 0", 4, 2), 2);
  EXPECT_EQ(violation("x == y", 1, 1.25), 0);
  EXPECT_EQ(violation("x = y", 1, 3), 1.5);
  EXPECT_GT(violation("x < y", 1, 1), 0);
  EXPECT_THAT(error_of([&] { violation("x < y != 1", 0, 0); }), HasSubstr("does not chain"));
}

TEST_P(Formula, TextThatIsNotOneExpressionIsRefused) {
  const std::pair<std::string, std::string> cases[] = {
      {"x +", "a number or a name"},
      {"(x", "closing parenthesis"},
      {"x y", "an operator"},
      {"1,5 * x", "comma"},
      {"x ** 2", "x^2"},
      {"0 < x < 3", "chain of comparisons"},
      {"z", "\"z\""},
      {"sqr(x)", "sqrt"},
      {std::string(300, '(') + "x", "nested"},
  };
  for (const auto& entry : cases)
    EXPECT_THAT(error_of([&] { evaluate(ctx, {entry.first}, {0, 0}); }), HasSubstr(entry.second));
  EXPECT_THAT(Formulas(ctx, {"x", "y"}, {"2*y"}).variables_used(), testing::ElementsAre(false, true));
}

}  // namespace
}  // namespace incerta::test
