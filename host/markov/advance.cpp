#include <bit>
#include <utility>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/machine_limits.hpp"
#include "host/graph/passes.hpp"
#include "host/markov/chain.hpp"
#include "kernels/core/convert.hpp"
#include "kernels/core/matrix_product.hpp"
#include "kernels/markov/linear.hpp"

namespace incerta {
namespace {

struct Job {
  const Chain::Storage& chain;
  Input<2> before;
  Index steps;
  Output<2> after;
  const Progress<>& progress;

  [[nodiscard]] bool goes_on(double done, Index total) const { return progress(done / static_cast<double>(total)); }
};

// Rough costs, in sparse multiply-adds.
class Costs {
 public:
  explicit Costs(const Job& job)
      : states_(static_cast<double>(job.before.shape[1])),
        entries_(static_cast<double>(job.chain.transitions.values.size())),
        batch_(static_cast<double>(job.before.shape[0])),
        steps_(job.steps) {}

  [[nodiscard]] double sparse() const {
    return 8 * entries_ + static_cast<double>(steps_) * larger(1.0, batch_ / 3) * (entries_ + 4 * states_ + call);
  }
  /// After this many squarings of the matrix, each of which halves the steps.
  [[nodiscard]] double dense(int squarings) const {
    const auto product = [&](double rows) { return states_ * states_ * larger(0.25, rows / 16) + call; };
    const auto steps_left = static_cast<double>((steps_ >> squarings) + squarings);
    return states_ * states_ + squarings * product(states_) + steps_left * product(batch_);
  }

 private:
  static constexpr double call = 500;
  double states_;
  double entries_;
  double batch_;
  Index steps_;
};

template <class Backend>
bool advance_sparse(Context& ctx, Backend backend, const Job& job) {
  const SparseRows& steps = job.chain.transitions;
  const Graph::Storage& matrix = job.chain.sparse.get([&] { return as_matrix(ctx, steps, steps.values, Side::left); });
  bool going = true;
  for_each_pass(job.before.shape[0], [&]<int Width>(Range range) {
    Scratch::Frame frame(backend.scratch);
    auto* now = frame.take<double>(matrix.nodes() * Width);
    auto* next = frame.take<double>(matrix.nodes() * Width);
    place_weights<Width>(ctx, backend, matrix, job.before, range.first, Fault::bad_distribution, now);
    const SparseProduct<Width, Backend> product(backend, matrix);
    for (Index step = 1; going && step <= job.steps; ++step, std::swap(now, next)) {
      product(now, next);
      const double share = static_cast<double>(step) / static_cast<double>(job.steps);
      going =
          job.goes_on(static_cast<double>(range.first) + share * static_cast<double>(range.count), job.before.shape[0]);
    }
    for_each_index(backend, matrix.nodes(),
                   WriteRanks{now, Width, matrix.node_of_row.data, job.after.slice(0, range.first, range.count)});
  });
  return going;
}

Array<double, 2> dense_copy(Context& ctx, const SparseRows& steps) {
  std::vector<double> values(steps.rows() * steps.rows());
  for (Index row = 0; row < steps.rows(); ++row) {
    for_each_entry(steps, row, [&](State column, double value) { values[row * steps.rows() + column] = value; });
  }
  return upload(ctx, view(values, {steps.rows(), steps.rows()}));
}

template <class Backend>
bool advance_dense(Context& ctx, Backend backend, const Job& job, int squarings) {
  constexpr auto replaces = Blas::Result::replaces;
  const Index states = job.before.shape[1];
  const FaultCheck check(ctx, Checks::immediate);
  for_each_index(backend, job.before.size(), CheckDistribution{job.before, check.sink(job.before.shape[0])});
  check.verify();
  const double matrices = squarings > 1 ? 3 : 2;
  if (ctx.device() == host) {
    require_host_memory("advancing the chain", 8 * (matrices * static_cast<double>(states * states) +
                                                    2 * static_cast<double>(job.before.size())));
  }
  Array<double, 2> now(ctx, job.before.shape);
  Array<double, 2> next(ctx, job.before.shape);
  for_each_index(backend, now.size(), LoadReals{job.before, now.data});

  View<const double, 2> power = job.chain.dense.get([&] { return dense_copy(ctx, job.chain.transitions); });
  const auto step = [&] {
    multiply(backend, now, power, next, replaces);
    std::swap(now, next);
  };
  const std::vector<double> host_ones(states, 1);
  const Array<double, 2> ones = upload(ctx, view(host_ones, {states, 1}));
  const Array<double, 2> sums(ctx, {states, 1});
  Array<double, 2> squared;
  const Index rounds = squarings + (job.steps >> squarings);
  for (Index round = 0; round < rounds; ++round) {
    if (round >= squarings || (job.steps >> round) % 2 == 1) step();
    if (round < squarings) {
      Array<double, 2> square(ctx, power.shape);
      multiply(backend, power, power, square, replaces);
      // A row sum's rounding would otherwise double with every squaring.
      multiply(backend, square, ones, sums, replaces);
      for_each_index(backend, square.size(), DivideRows{square.data, states, sums.data});
      power = squared = std::move(square);
    }
    if (!job.goes_on(static_cast<double>(round + 1), rounds)) return false;
  }
  for_each_index(backend, now.size(), StoreReals{now.data, job.after});
  return true;
}

}  // namespace

bool advance(Context& ctx, const Chain& chain, const Input<2>& before, Index steps, const Output<2>& after,
             const Progress<>& progress) {
  constexpr Index most_dense_states = 16'384;
  const Shape<2> shape{before.shape[0], chain.states()};
  require_device(ctx, "the chain", chain.storage().device);
  require_input(ctx, "before", before, shape);
  require_result(ctx, "after", after, shape);
  require_between("the number of distributions", shape[0], 0, INT32_MAX);
  require(steps >= 0, "steps cannot be negative");
  if (shape[0] == 0) return true;

  const Job job{chain.storage(), before, steps, after, progress};
  const Costs costs(job);
  int squarings = 0;
  for (int more = 1; (steps >> more) > 0; ++more) {
    if (costs.dense(more) < costs.dense(squarings)) squarings = more;
  }
  const bool dense = chain.states() <= most_dense_states && costs.dense(squarings) < costs.sparse();
  return dispatch(ctx, [&](auto backend) {
    const bool finished = dense ? advance_dense(ctx, backend, job, squarings) : advance_sparse(ctx, backend, job);
    wait(backend);
    return finished;
  });
}

bool advance(Context& ctx, const Chain& chain, const Input<1>& before, Index steps, const Output<1>& after,
             const Progress<>& progress) {
  require_shape("before", before.shape.along, Shape<1>{chain.states()}.along);
  require_shape("after", after.shape.along, before.shape.along);
  return advance(ctx, chain, as_one_row(before), steps, as_one_row(after), progress);
}

}  // namespace incerta
