#include <algorithm>
#include <cmath>

#include "tests/support/every_target.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(FuzzySets);

TEST_P(FuzzySets, EachShapeHasItsTextbookValues) {
  const auto expect = [&](const Term& term, const std::vector<double>& x, const std::vector<double>& want) {
    const Array<double> got(ctx, {std::ssize(x)});
    fuzzify(ctx, term, put(x), got);
    SCOPED_TRACE(static_cast<int>(term.curve));
    expect_close(get(got), want, 1e-12, 1e-15);
  };
  const double e = std::exp(1.0);
  expect({"", Curve::triangle, {0, 1, 5}, 0.5}, {-1, 0, 0.5, 1, 4, 6}, {0, 0, 0.25, 0.5, 0.125, 0});
  expect({"", Curve::trapezoid, {1, 1, 2, 2}}, {0.999, 1, 2, 2.001}, {0, 1, 1, 0});
  expect({"", Curve::trapezoid, {-HUGE_VAL, 0, 2, 4}}, {-1e9, 3}, {1, 0.5});
  expect({"", Curve::ramp, {4, 0}}, {-1, 1, 5}, {1, 0.75, 0});
  expect({"", Curve::binary, {2, -HUGE_VAL}}, {2, 2.001}, {1, 0});
  expect({"", Curve::points, {0, 0.2, 1, 1, 1, 0.4, 3, 0.6}}, {-5, 0.5, 1, 2, 9}, {0.2, 0.6, 1, 0.5, 0.6});
  expect({"", Curve::gaussian, {1, 2}}, {1, 5, 41}, {1, 1 / e / e, std::exp(-200)});
  expect({"", Curve::gaussian_product, {0, 1, 3, 2}}, {-2, 1, 7}, {1 / e / e, 1, 1 / e / e});
  expect({"", Curve::bell, {1, 2, 1.5}}, {1, -1, 5}, {1, 0.5, 1.0 / 9});
  expect({"", Curve::cosine, {1, 4}}, {1, 2, 3.5}, {1, 0.5, 0});
  expect({"", Curve::spike, {1, 5}}, {1, 0.5}, {1, 1 / e});
  expect({"", Curve::concave, {3, 1}}, {0, 3, 7}, {1, 0.5, 0.25});
  expect({"", Curve::sigmoid, {1, -2}}, {1, 0.5, 1e6, -1e6}, {0.5, e / (1 + e), 0, 1});
  expect({"", Curve::sigmoid_difference, {0, 1, 1, 2}}, {1}, {(e - 1) / (1 + e)});
  expect({"", Curve::sigmoid_product, {0, 1, -1, 2}}, {1}, {e * e / (1 + e) / (1 + e)});
  expect({"", Curve::s_shape, {5, 7}}, {4, 5.5, 6.5}, {0, 0.125, 0.875});
  expect({"", Curve::pi_shape, {0, 2, 4, 8}}, {1, 3, 7}, {0.5, 1, 0.125});
  expect({.name = "", .curve = Curve::formula, .formula = "-x^2 / 8 + max(1, 2^-1) * cos(pi - pi)"}, {2}, {0.5});
}

TEST_P(FuzzySets, HedgesNormsAndFusion) {
  const auto a = put<float>({0.875, 0.25, 0});
  const Array<double> out(ctx, {3});
  const auto hedged = [&](Hedge hedge) {
    apply_hedge(ctx, hedge, a, out);
    return get(out);
  };
  EXPECT_EQ(hedged(Hedge::very), (std::vector{0.765625, 0.0625, 0.0}));
  EXPECT_EQ(hedged(Hedge::more_or_less), (std::vector{std::sqrt(0.875), 0.5, 0.0}));
  EXPECT_EQ(hedged(Hedge::extremely), (std::vector{0.96875, 0.125, 0.0}));
  EXPECT_EQ(hedged(Hedge::complement), (std::vector{0.125, 0.75, 1.0}));
  int norm = 0;
  for (const double want : {0.5, 0.4375, 7.0 / 17, 0.375, 0.875, 0.9375, 22.0 / 23, 1.0, 1.375}) {
    combine_sets(ctx, static_cast<Norm>(norm++), a, put<double>({0.5, 0, 0}), out);
    EXPECT_NEAR(get(out)[0], want, 1e-15);
  }
  fuse(ctx, put<double>({0.9, 0.4, 0, 0.3, 0.8, 0.1}, {2, 3}), out);
  EXPECT_EQ(get(out), (std::vector{0.9, 0.8, 0.1}));
  EXPECT_THAT(error_of([&] {
                fuse(ctx, put<double>({0, 0, 0, 0, 0, 1.5}, {2, 3}), out);
              }),
              HasSubstr("source 1, member 2"));
}

TEST_P(FuzzySets, CompositionMatchesItsDefinitionOnAnyShape) {
  for_generated_cases([&] {
    const Index sets = any_between(1, 18);
    const Index n = any_between(1, 5);
    const Index m = any_between(0, 9) == 0 ? 259 : any_between(1, 9);
    const bool multiplies = any_between(0, 1) == 0;
    RandomStream random(any_seed(), 0);
    std::vector<double> r(m * n);
    std::vector<double> a(sets * n);
    for (auto* values : {&r, &a}) std::ranges::generate(*values, [&] { return random.below(9) / 8.0; });
    std::vector<double> want(sets * m);
    for (Index at = 0; at < sets * m * n; ++at) {
      const double link = r[at % (m * n)];
      const double own = a[at / (m * n) * n + at % n];
      want[at / n] = std::max(want[at / n], multiplies ? link * own : std::min(link, own));
    }
    const Array<double, 2> got(ctx, {sets, m});
    compose(ctx, put(r, {m, n}), put(a, {sets, n}), got, multiplies ? Norm::product : Norm::minimum);
    EXPECT_EQ(get(got), want);
  });
}

}  // namespace
}  // namespace incerta::test
