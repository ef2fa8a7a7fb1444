#include "host/markov/solvers/bicgstab.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/dispatch.hpp"
#include "incerta/random.hpp"
#include "kernels/markov/linear.hpp"

namespace incerta::inline markov {
namespace {

// With m = `move_probability` and the lazy chain L = m * matrix + (1 - m) * I, the preconditioned system is
// (I - L^degree) u = b, and the answer is m * (u + Lu + ... + L^(degree - 1) u).
template <class Backend>
class PolynomialSystem {
 public:
  PolynomialSystem(Backend backend, const Graph::Storage& matrix, Index degree)
      : backend_(backend), frame_(backend.scratch), size_(matrix.nodes()), degree_(degree), product_(backend, matrix) {}

  [[nodiscard]] Index products() const { return degree_; }

  // Returns the sum that is the preconditioned system's product with `from`. It may use `room`.
  LinearCombination apply(const double* from, double* room) {
    const double* power = from;
    for (Index step = 0; step < degree_; ++step) {
      double* next = power == room ? spare_ : room;
      product_(power, next, move_probability);
      power = next;
    }
    return {room, {{1, from}, {-1, power}}};
  }

  // Uses up `u`.
  void write_answer(double* u, double* answer) {
    double* spare = spare_;
    combine_vectors(backend_, size_, {answer, {{move_probability, u}}}, unused_);
    for (Index step = 1; step < degree_; ++step) {
      product_(u, spare, move_probability);
      combine_vectors(backend_, size_, {answer, {{1, answer}, {move_probability, spare}}}, unused_);
      std::swap(u, spare);
    }
  }

 private:
  static constexpr double move_probability = 0.75;

  Backend backend_;
  Scratch::Frame frame_;
  Index size_;
  Index degree_;
  double* spare_ = frame_.take<double>(size_);
  PerVector<double, 2>* unused_ = frame_.take<PerVector<double, 2>>(1);
  SparseProduct<1, Backend> product_;
};

// As `PolynomialSystem`, with a cycle of multigrid as the preconditioner.
class MultigridSystem {
 public:
  MultigridSystem(Multigrid& multigrid, Index size) : multigrid_(multigrid), spare_(size) {}

  [[nodiscard]] static Index products() { return Multigrid::products_per_cycle; }
  LinearCombination apply(const double* from, double* room) {
    multigrid_.solve(from, spare_.data());
    multigrid_.multiply(spare_.data(), room);
    return {room, {{1, room}}};
  }
  void write_answer(const double* u, double* answer) { multigrid_.solve(u, answer); }

 private:
  Multigrid& multigrid_;
  std::vector<double> spare_;
};

// BiCGSTAB (van der Vorst, 1992) on a system that is preconditioned from the right.
template <class Backend, class System>
class Bicgstab {
 public:
  Bicgstab(Backend backend, System& system, Index size, const KrylovOptions& options)
      : backend_(backend), system_(system), frame_(backend.scratch), size_(size), options_(options) {}

  // `b` is on the host, in the system's order. The answer replaces it.
  bool solve(std::vector<double>& b) {
    double scale = 0;
    for (const double value : b) scale = std::max(scale, std::fabs(value));
    if (scale == 0) return true;
    for (double& value : b) value /= scale;
    std::vector<double> shadow(b.size());
    RandomStream random(0, 0);  // The usual shadow residual, b itself, breaks down when b is sparse.
    for (double& value : shadow) value = random.uniform();
    copy_values(backend_, b.data(), residual_, size_);
    copy_values(backend_, shadow.data(), shadow_, size_);
    for (double* vector : {solution_, best_}) set_zero(backend_, vector, size_);
    const bool reached = iterate();
    system_.write_answer(best_, solution_);
    copy_values(backend_, solution_, b.data(), size_);
    wait(backend_);
    for (double& value : b) value *= scale;
    return reached;
  }

 private:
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

  InnerProducts apply(const double* from, double* to, const double* with) {
    LinearCombination product = system_.apply(from, to);
    product.with = with;
    return measure(product);
  }

  bool iterate() {
    constexpr Index stall_steps = 100;
    constexpr double divergence_factor = 1e24;
    constexpr double least_improvement = 4;  // The factor on the squared residual that makes an iterate the best.
    InnerProducts now = measure({direction_, {{1, residual_}}, shadow_});
    const double goal = now.squared * options_.reduction * options_.reduction;
    double least = now.squared;
    for (Index step = 1, best_step = 0;
         step <= 2 * best_step + stall_steps && options_.may_spend(2 * system_.products()); ++step) {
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
  System& system_;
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
  PerVector<double, 2>* products_ = frame_.take<PerVector<double, 2>>(1);
};

}  // namespace

bool bicgstab(Context& ctx, const Graph::Storage& matrix, Index degree, const KrylovOptions& options,
              std::vector<double>& b) {
  const std::vector<NodeId> state_of_row = download(ctx, matrix.node_of_row);
  std::vector<double> ordered(b.size());
  for (std::size_t row = 0; row < b.size(); ++row) ordered[row] = b[state_of_row[row]];
  const bool reached = dispatch(ctx, [&](auto backend) {
    PolynomialSystem system(backend, matrix, degree);
    return Bicgstab(backend, system, matrix.nodes(), options).solve(ordered);
  });
  for (std::size_t row = 0; row < b.size(); ++row) b[state_of_row[row]] = ordered[row];
  return reached;
}

bool bicgstab(Context& ctx, Multigrid& multigrid, const KrylovOptions& options, std::vector<double>& b) {
  // The cycles leave the vectors in one core's cache.
  const Cpu one_thread{host_backend(ctx).scratch, 1, nullptr};
  MultigridSystem system(multigrid, std::ssize(b));
  return Bicgstab(one_thread, system, std::ssize(b), options).solve(b);
}

}  // namespace incerta::inline markov
