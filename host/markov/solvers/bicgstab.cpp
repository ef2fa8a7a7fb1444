#include "host/markov/solvers/bicgstab.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/dispatch.hpp"
#include "incerta/random.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/markov/linear.hpp"

namespace incerta::inline markov {
namespace {

// With L = moving * matrix + (1 - moving) * I, it solves (I - L^degree) u = b. The answer is then moving * (u + Lu +
// ...).
template <class Backend>
class Bicgstab {
 public:
  Bicgstab(Backend backend, const Graph::Storage& matrix, const KrylovOptions& options)
      : backend_(backend),
        frame_(backend.scratch),
        size_(matrix.nodes()),
        options_(options),
        product_(backend, matrix) {}

  // Both are on the host, in the matrix's order. The answer replaces `b`.
  bool solve(std::vector<double>& b, const std::vector<double>& shadow) {
    copy_values(backend_, b.data(), residual_, size_);
    copy_values(backend_, shadow.data(), shadow_, size_);
    for (double* vector : {solution_, best_}) set_zero(backend_, vector, size_);
    const bool reached = iterate();
    combine({solution_, {{moving, best_}}});
    for (Index step = 1; step < options_.degree; ++step, std::swap(best_, spare_)) {
      product_(best_, spare_, moving);
      combine({solution_, {{1, solution_}, {moving, spare_}}});
    }
    copy_values(backend_, solution_, b.data(), size_);
    wait(backend_);
    return reached;
  }

 private:
  static constexpr double moving = 0.75;

  struct Products {
    double squared;
    double with;
  };

  void combine(const Combine& sum) { reduce_indices(backend_, size_, sum, products_); }
  Products measure(const Combine& sum) {
    combine(sum);
    const auto products = read_back(backend_, products_);
    return {products.of[0], products.of[1]};
  }

  // to = (I - L^degree) from
  Products apply(const double* from, double* to, const double* with) {
    const double* power = from;
    for (Index step = 0; step < options_.degree; ++step) {
      double* next = power == to ? spare_ : to;
      product_(power, next, moving);
      power = next;
    }
    return measure({to, {{1, from}, {-1, power}}, with});
  }

  bool iterate() {
    constexpr Index patience = 100;
    constexpr double runaway = 1e24;
    Products now = measure({direction_, {{1, residual_}}, shadow_});
    const double goal = now.squared * options_.reduction * options_.reduction;
    double least = now.squared;
    for (Index step = 1, best_step = 0; step <= 2 * best_step + patience && options_.may_spend(2 * options_.degree);
         ++step) {
      const double alpha = now.with / apply(direction_, moved_, shadow_).with;
      combine({residual_, {{1, residual_}, {-alpha, moved_}}});
      const Products fit = apply(residual_, smoothed_, residual_);
      const double omega = fit.squared > 0 ? fit.with / fit.squared : 0;
      combine({solution_, {{1, solution_}, {alpha, direction_}, {omega, residual_}}});
      const Products before = std::exchange(now, measure({residual_, {{1, residual_}, {-omega, smoothed_}}, shadow_}));
      if (now.squared <= std::max(goal, least / 4)) {
        copy_values(backend_, solution_, best_, size_);
        least = now.squared;
        best_step = step;
      }
      const double beta = now.with / before.with * alpha / omega;
      if (now.squared <= goal || !(now.squared < runaway * least) || !std::isnormal(beta)) break;
      combine({direction_, {{1, residual_}, {beta, direction_}, {-beta * omega, moved_}}});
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
  double* moved_ = frame_.take<double>(size_);
  double* smoothed_ = frame_.take<double>(size_);
  double* spare_ = frame_.take<double>(size_);
  Each<double, 2>* products_ = frame_.take<Each<double, 2>>(1);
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
  RandomStream random(0, 0);  // The usual shadow, b itself, breaks down when b is sparse.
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
