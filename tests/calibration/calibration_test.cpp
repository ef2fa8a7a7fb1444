#include <cmath>

#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Calibrate);

TEST_P(Calibrate, MatchesAWorkedExample) {
  // Confidences of 1, 0.5 (a tie), 0.75 and 0.8 fall in the bins (0.75, 1], (0.25, 0.5], (0.5, 0.75] and (0.75, 1].
  const auto probabilities = put<double>({1, 0, 0.5, 0.5, 0.25, 0.75, 0.8, 0.2}, {4, 2});
  const Calibration got = measure_calibration(ctx, probabilities, put<int>({0, 1, 1, 1}), {.bins = 4});
  EXPECT_DOUBLE_EQ(got.accuracy(), 0.5);
  EXPECT_DOUBLE_EQ(got.ece(), (0.5 + 0.25 + 0.8) / 4);
  EXPECT_DOUBLE_EQ(got.nll(), -std::log(0.5 * 0.75 * 0.2) / 4);
  EXPECT_DOUBLE_EQ(got.brier(), (0.5 + 0.125 + 1.28) / 4);
}

TEST_P(Calibrate, PartsMergeIntoTheWhole) {
  std::vector<double> values;
  std::vector<Index> truth;
  for (int i = 0; i < 1000; ++i) {
    values.insert(values.end(), {(i + 0.5) / 1000, 1 - (i + 0.5) / 1000});
    truth.push_back(i * 7 % 10 < i / 100 ? 0 : 1);
  }
  const auto probabilities = put(values, {1000, 2});
  const auto labels = put(truth);
  const Calibration whole = measure_calibration(ctx, probabilities, labels);
  Calibration parts;
  for (Index first = 0; first < 1000; first += 100)
    parts.merge(measure_calibration(ctx, probabilities.slice(0, first, 100), labels.slice(0, first, 100)));
  EXPECT_EQ(whole.points(), 1000);
  expect_close({parts.accuracy(), parts.ece(), parts.nll(), parts.brier()},
               {whole.accuracy(), whole.ece(), whole.nll(), whole.brier()}, 1e-12);
}

TEST_P(Calibrate, NamesABadPoint) {
  const auto good = put<float>({1, 0, 0.5, 0.5}, {2, 2});
  EXPECT_THAT(error_of([&] {
                measure_calibration(ctx, good, put<int>({0, 2}));
              }),
              HasSubstr("count from 0, at point 1"));
  EXPECT_THAT(error_of([&] {
                measure_calibration(ctx, put<float>({1, 0, NAN, 9}, {2, 2}), put<int>({0, 1}));
              }),
              HasSubstr("sum to 1 at point 1"));
  EXPECT_THAT(error_of([&] { measure_calibration(ctx, good, put<float>({0, 1})); }), HasSubstr("must hold integers"));
}

}  // namespace
}  // namespace incerta::test
