#include "host/markov/solvers/bicgstab.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/dispatch.hpp"
#include "incerta/random.hpp"
#include "kernels/markov/linear.hpp"

namespace incerta::inline markov {
namespace {

// BiCGSTAB (van der Vorst, 1992) with a polynomial preconditioner. With m = `move_probability` and the lazy chain
// L = m * matrix + (1 - m) * I, it solves (I - L^degree) u = b. The answer is m * (u + Lu + ... + L^(degree - 1) u).
template <class Backend>
class Bicgstab {
 public:
  Bicgstab(Backend backend, const Graph::Storage& matrix, const KrylovOptions& options)
      : backend_(backend),
        frame_(backend.scratch),
        size_(matrix.nodes()),
        options_(options),
        product_(backend, matrix) {}

  // `b` and `shadow` are on the host, in the matrix's order. The answer replaces `b`.
  bool solve(std::vector<double>& b, const std::vector<double>& shadow) {
    copy_values(backend_, b.data(), residual_, size_);
    copy_values(backend_, shadow.data(), shadow_, size_);
    for (double* vector : {solution_, best_}) set_zero(backend_, vector, size_);
    const bool reached = iterate();
    combine({solution_, {{move_probability, best_}}});
    for (Index step = 1; step < options_.degree; ++step) {
      product_(best_, spare_, move_probability);
      combine({solution_, {{1, solution_}, {move_probability, spare_}}});
      std::swap(best_, spare_);
    }
    copy_values(backend_, solution_, b.data(), size_);
    wait(backend_);
    return reached;
  }

 private:
  static constexpr double move_probability = 0.75;

  struct InnerProducts {
    double squared;
    double with;
  };

  void combine(const LinearCombination& sum) { combine_vectors(backend_, size_, sum, products_); }
  InnerProducts measure(const LinearCombination& sum) {
    combine(sum);
    const auto products = read_back(backend_, products_);
    return {products.of[0], products.of[1]};
  }

  // to = (I - L^degree) from
  InnerProducts apply(const double* from, double* to, const double* with) {
    const double* power = from;
    for (Index step = 0; step < options_.degree; ++step) {
      double* next = power == to ? spare_ : to;
      product_(power, next, move_probability);
      power = next;
    }
    return measure({to, {{1, from}, {-1, power}}, with});
  }

  bool iterate() {
    constexpr Index stall_steps = 100;
    constexpr double divergence_factor = 1e24;
    constexpr double least_improvement = 4;  // The factor on the squared residual that makes an iterate the best.
    InnerProducts now = measure({direction_, {{1, residual_}}, shadow_});
    const double goal = now.squared * options_.reduction * options_.reduction;
    double least = now.squared;
    for (Index step = 1, best_step = 0; step <= 2 * best_step + stall_steps && options_.may_spend(2 * options_.degree);
         ++step) {
      const double alpha = now.with / apply(direction_, applied_direction_, shadow_).with;
      combine({residual_, {{1, residual_}, {-alpha, applied_direction_}}});
      const InnerProducts fit = apply(residual_, applied_residual_, residual_);
      const double omega = fit.squared > 0 ? fit.with / fit.squared : 0;
      combine({solution_, {{1, solution_}, {alpha, direction_}, {omega, residual_}}});
      const InnerProducts before = now;
      now = measure({residual_, {{1, residual_}, {-omega, applied_residual_}}, shadow_});
      if (now.squared <= std::max(goal, least / least_improvement)) {
        copy_values(backend_, solution_, best_, size_);
        least = now.squared;
        best_step = step;
      }
      const double beta = now.with / before.with * alpha / omega;
      if (now.squared <= goal || !(now.squared < divergence_factor * least) || !std::isnormal(beta)) break;
      combine({direction_, {{1, residual_}, {beta, direction_}, {-beta * omega, applied_direction_}}});
    }
    return least <= goal;
  }

  Backend backend_;
  Scratch::Frame frame_;
  Index size_;
  const KrylovOptions& options_;
  double* solution_ = frame_.take<double>(size_);
  double* best_ = frame_.take<double>(size_);
  double* residual_ = frame_.take<double>(size_);
  double* shadow_ = frame_.take<double>(size_);
  double* direction_ = frame_.take<double>(size_);
  double* applied_direction_ = frame_.take<double>(size_);  // The textbook's v = Ap.
  double* applied_residual_ = frame_.take<double>(size_);   // The textbook's t = As.
  double* spare_ = frame_.take<double>(size_);
  PerVector<double, 2>* products_ = frame_.take<PerVector<double, 2>>(1);
  SparseProduct<1, Backend> product_;
};

}  // namespace

bool bicgstab(Context& ctx, const Graph::Storage& matrix, const KrylovOptions& options, std::vector<double>& b) {
  double scale = 0;
  for (const double value : b) scale = std::max(scale, std::fabs(value));
  if (scale == 0) return true;
  const std::vector<NodeId> state_of_row = download(ctx, matrix.node_of_row);
  std::vector<double> ordered(b.size());
  std::vector<double> shadow(b.size());
  RandomStream random(0, 0);  // The usual shadow residual, b itself, breaks down when b is sparse.
  for (std::size_t row = 0; row < b.size(); ++row) {
    ordered[row] = b[state_of_row[row]] / scale;
    shadow[row] = random.uniform();
  }
  const bool reached =
      dispatch(ctx, [&](auto backend) { return Bicgstab(backend, matrix, options).solve(ordered, shadow); });
  for (std::size_t row = 0; row < b.size(); ++row) b[state_of_row[row]] = ordered[row] * scale;
  return reached;
}

}  // namespace incerta::inline markov
