// Prints the seconds of one EM step in Armadillo, for each precision. The cost of setting up is taken out by
// subtracting a fit of one step from a longer one.

#include <algorithm>
#include <armadillo>
#include <chrono>
#include <cstdio>
#include <stdexcept>

namespace {

constexpr arma::uword components = 32;

template <class Real>
double best_seconds(const arma::Mat<Real>& points, arma::uword steps) {
  double best = HUGE_VAL;
  for (int run = 0; run < 3; ++run) {
    arma::gmm_priv::gmm_diag<Real> mixture(points.n_rows, components);
    mixture.set_means(points.head_cols(components));
    const Real before = mixture.avg_log_p(points);
    const auto start = std::chrono::steady_clock::now();
    mixture.learn(points, components, arma::eucl_dist, arma::keep_existing, 0, steps, static_cast<Real>(1e-6), false);
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    if (!(mixture.avg_log_p(points) > before)) throw std::runtime_error("the likelihood did not rise");
  }
  return best;
}

template <class Real>
void time_step(const char* name) {
  const arma::Mat<Real> centres(16, components, arma::fill::randn);
  const arma::Mat<Real> points =
      arma::repmat(centres, 1, 1'000'000 / components) + arma::Mat<Real>(16, 1'000'000, arma::fill::randn);
  std::printf("%s %g\n", name, (best_seconds(points, 5) - best_seconds(points, 1)) / 4);
}

}  // namespace

int main() try {
  time_step<float>("float32");
  time_step<double>("float64");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
