#pragma once

#include "tests/support/every_target.hpp"
#include "tests/support/oracles.hpp"

namespace incerta::test {

/// Room for a reduction's results. Entropies have `classes` means a point, and variances one.
class SplitArrays {
 public:
  SplitArrays(Context& ctx, Index points, Index classes = 1)
      : ctx_(ctx),
        total_(ctx, {points}),
        aleatoric_(ctx, {points}),
        epistemic_(ctx, {points}),
        mean_(ctx, {points, classes}) {}

  [[nodiscard]] EntropyOutputs entropy() const { return {total_, aleatoric_, epistemic_, mean_}; }
  [[nodiscard]] VarianceOutputs variance() const {
    return {total_, aleatoric_, epistemic_, View<double>(mean_.data, total_.shape, mean_.device)};
  }
  [[nodiscard]] oracle::Split get() const {
    return {download(ctx_, total_), download(ctx_, aleatoric_), download(ctx_, epistemic_), download(ctx_, mean_)};
  }

 private:
  Context& ctx_;
  Array<double> total_, aleatoric_, epistemic_;
  Array<double, 2> mean_;
};

/// Holds entropies to the accuracy that the docs promise.
inline void expect_entropies(const oracle::Split& got, const oracle::Split& want) {
  expect_close(got.total, want.total, 2e-5, 1e-300);
  expect_close(got.aleatoric, want.aleatoric, 2e-5, 1e-30);
  expect_close(got.mean, want.mean, 2e-5, 1e-30);
  for (std::size_t i = 0; i < want.total.size(); ++i) {
    const double allowed = std::min(2e-5 * want.total[i], 1e-2 * want.epistemic[i]) + 1e-12 * want.total[i];
    ASSERT_NEAR(got.epistemic[i], want.epistemic[i], allowed) << "at point " << i;
    ASSERT_GE(got.epistemic[i], 0);
  }
}

inline void expect_variances(const oracle::Split& got, const oracle::Split& want, double relative = 1e-6) {
  expect_close(got.total, want.total, relative);
  expect_close(got.aleatoric, want.aleatoric, relative);
  expect_close(got.epistemic, want.epistemic, relative, 1e-25);
  expect_close(got.mean, want.mean, relative, relative);
}

inline bool operator==(const oracle::Split& a, const oracle::Split& b) {
  return a.total == b.total && a.aleatoric == b.aleatoric && a.epistemic == b.epistemic && a.mean == b.mean;
}

/// Weights over many orders of magnitude, some of them 0.
inline std::vector<double> uneven_weights(Index count, unsigned seed) {
  std::vector<double> weights = normals<double>(count, seed, 2);
  for (double& weight : weights) weight = weight < -2 ? 0 : 1e40 * std::exp(weight);
  weights.back() = 1e40;
  return weights;
}

}  // namespace incerta::test
