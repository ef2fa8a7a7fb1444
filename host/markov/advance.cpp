#include <bit>
#include <utility>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/memory/machine_limits.hpp"
#include "host/graph/passes.hpp"
#include "host/markov/chain.hpp"
#include "kernels/core/convert.hpp"
#include "kernels/core/matrix_product.hpp"
#include "kernels/markov/linear.hpp"

namespace incerta {
namespace {

struct AdvanceJob {
  const Chain::Storage& chain;
  Input<2> before;
  Index steps;
  Output<2> after;
  const Progress<>& progress;

  [[nodiscard]] bool report_progress(double done, Index total) const {
    return progress(done / static_cast<double>(total));
  }
};

// Rough costs of the sparse and dense methods, in sparse multiply-adds.
class AdvanceCosts {
 public:
  explicit AdvanceCosts(const AdvanceJob& job)
      : states_(static_cast<double>(job.before.shape[1])),
        entries_(static_cast<double>(job.chain.transitions.values.size())),
        batch_(static_cast<double>(job.before.shape[0])),
        steps_(job.steps) {}

  [[nodiscard]] double sparse() const {
    constexpr double build_per_entry = 8;
    constexpr double sweep_per_state = 4;
    constexpr double batch_speedup = 3;
    return build_per_entry * entries_ + static_cast<double>(steps_) * larger(1.0, batch_ / batch_speedup) *
                                            (entries_ + sweep_per_state * states_ + call_overhead);
  }
  /// The cost with this many squarings of the matrix, each of which halves the steps.
  [[nodiscard]] double dense(int squarings) const {
    constexpr double read_per_entry = 0.25;
    constexpr double product_speedup = 16;
    const auto product = [&](double rows) {
      return states_ * states_ * larger(read_per_entry, rows / product_speedup) + call_overhead;
    };
    const auto steps_left = static_cast<double>((steps_ >> squarings) + squarings);
    return states_ * states_ + squarings * product(states_) + steps_left * product(batch_);
  }

 private:
  static constexpr double call_overhead = 500;
  double states_;
  double entries_;
  double batch_;
  Index steps_;
};

template <class Backend>
bool advance_sparse(Context& ctx, Backend backend, const AdvanceJob& job) {
  const SparseRows& transitions = job.chain.transitions;
  const Graph::Storage& matrix =
      job.chain.sparse.get([&] { return as_matrix(ctx, transitions, transitions.values, Side::left); });
  bool running = true;
  for_each_pass(job.before.shape[0], /*shares_passes=*/true, [&]<int Width>(Range range) {
    Scratch::Frame frame(backend.scratch);
    auto* now = frame.take<double>(matrix.nodes() * Width);
    auto* next = frame.take<double>(matrix.nodes() * Width);
    place_weights<Width>(ctx, backend, matrix, job.before, range.first, Fault::bad_distribution, now);
    const SparseProduct<Width, Backend> product(backend, matrix);
    for (Index step = 1; running && step <= job.steps; ++step) {
      product(now, next);
      std::swap(now, next);
      const double share = static_cast<double>(step) / static_cast<double>(job.steps);
      running = job.report_progress(static_cast<double>(range.first) + share * static_cast<double>(range.count),
                                    job.before.shape[0]);
    }
    for_each_index(backend, matrix.nodes(),
                   WriteRanks{.ranks = now,
                              .width = Width,
                              .node_of_row = matrix.node_of_row.data,
                              .output = job.after.slice(0, range.first, range.count)});
  });
  return running;
}

Array<double, 2> dense_copy(Context& ctx, const SparseRows& transitions) {
  const Index states = transitions.rows();
  std::vector<double> values(states * states);
  for (Index row = 0; row < states; ++row) {
    for_each_entry(transitions, row, [&](State column, double value) { values[row * states + column] = value; });
  }
  return upload(ctx, view(values, {states, states}));
}

template <class Backend>
bool advance_dense(Context& ctx, Backend backend, const AdvanceJob& job, int squarings) {
  constexpr auto replaces = Blas::Result::replaces;
  const Index states = job.before.shape[1];
  const FaultCheck check(ctx, Checks::immediate);
  for_each_index(backend, job.before.size(), CheckDistribution{job.before, check.sink(job.before.shape[0])});
  check.verify();
  const double matrices = squarings > 1 ? 3 : 2;
  if (ctx.device() == host) {
    require_host_memory("advancing the chain", sizeof(double) * (matrices * static_cast<double>(states * states) +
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
      squared = std::move(square);
      power = squared;
    }
    if (!job.report_progress(static_cast<double>(round + 1), rounds)) return false;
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

  const AdvanceJob job{
      .chain = chain.storage(), .before = before, .steps = steps, .after = after, .progress = progress};
  const AdvanceCosts costs(job);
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
