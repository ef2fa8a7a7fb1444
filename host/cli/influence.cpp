#include "host/cli/influence.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/principal_axes.hpp"
#include "incerta/random.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::cli {
namespace {

// Shuffling one of several dependent columns gives rows unlike any in the data, where a model is mostly its prior. So a
// row's move is shortened along each principal axis of the correlations, to about three times the data's spread there.
class MoveLimit {
 public:
  explicit MoveLimit(const View<const double, 2>& inputs) : means_(inputs.shape[1]), deviations_(inputs.shape[1]) {
    constexpr double ample_variance = 0.1;
    const Index rows = inputs.shape[0];
    const Index width = inputs.shape[1];
    for (Index at = 0; at < rows * width; ++at)
      means_[at % width] += (inputs(at / width, at % width) - inputs(0, at % width)) / static_cast<double>(rows);
    for (Index j = 0; j < width; ++j) means_[j] += inputs(0, j);
    for (Index at = 0; at < rows * width; ++at)
      deviations_[at % width] +=
          std::pow(inputs(at / width, at % width) - means_[at % width], 2) / static_cast<double>(rows);
    for (double& value : deviations_) value = value > 0 ? std::sqrt(value) : 1;
    axes_ = principal_axes(rows, width, [&](Index row, double* values) {
      for (Index j = 0; j < width; ++j) values[j] = (inputs(row, j) - means_[j]) / deviations_[j];
    });
    for (const double variance : axes_.variances)
      gains_.push_back(std::sqrt(std::clamp(variance / ample_variance, 0.0, 1.0)));
  }

  /// What a unit's move of one column becomes.
  [[nodiscard]] std::vector<double> limited(Index column) const {
    std::vector<double> move(means_.size());
    move[column] = 1;
    axes_.stretch(gains_, move.data());
    for (std::size_t j = 0; j < move.size(); ++j) move[j] *= deviations_[j] / deviations_[column];
    return move;
  }

 private:
  std::vector<double> means_;
  std::vector<double> deviations_;
  PrincipalAxes axes_;
  std::vector<double> gains_;
};

}  // namespace

std::vector<double> influence_of(Run& run, const io::StoredModel& model, const View<const double, 2>& inputs) {
  Context& ctx = run.context();
  const NetworkPosterior& whole = model.posterior;
  const Index parameters = whole.network.parameter_count();
  NetworkPosterior few{whole.network, whole.likelihood, whole.inputs, whole.target, {}, {}};
  for (const Index draw : spread_sample(whole.draws(), 50))
    few.weights.insert(few.weights.end(), whole.weights.begin() + draw * parameters,
                       whole.weights.begin() + (draw + 1) * parameters);
  const Index affordable = 20'000'000'000 / std::ssize(few.weights) / std::ssize(model.predictors);
  std::vector<Index> rows = spread_sample(inputs.shape[0], std::clamp<Index>(affordable, 8, 200));
  const Index count = std::ssize(rows);
  const Index width = inputs.shape[1];
  RandomStream random(0, 1);
  for (Index i = 1; i < count; ++i) std::swap(rows[i], rows[random.below(static_cast<std::uint32_t>(i + 1))]);

  const Array<double, 2> mean(ctx, {count, std::max<Index>(1, std::ssize(model.target.levels))});
  const MoveLimit limit(inputs);
  const auto predicted = [&](Range shuffled) {
    std::vector<double> table(count * width);
    for (Index at = 0; at < count * width; ++at) table[at] = inputs(rows[at / width], at % width);
    for (Index column = shuffled.first; column < shuffled.end(); ++column) {
      const std::vector<double> move = limit.limited(column);
      for (Index i = 0; i < count; ++i) {
        const double step = inputs(rows[(i + 1) % count], column) - inputs(rows[i], column);
        for (Index j = 0; j < width && step != 0; ++j) table[i * width + j] += step * move[j];
      }
    }
    predict(ctx, few, *OnDevice<2>(ctx, view(table, {count, width})), {.mean = mean});
    return download(ctx, mean);
  };
  const std::vector<double> plain = predicted({});
  std::vector<double> changes;
  Range own;
  for (const io::Variable& predictor : model.predictors) {
    const std::vector<double> changed = predicted(own = {own.end(), predictor.inputs()});
    double& sum = changes.emplace_back();
    for (std::size_t i = 0; i < plain.size(); ++i)
      sum += std::pow(changed[i] - plain[i], 2) / static_cast<double>(count);
  }
  return changes;
}

Shares as_shares(Shares amounts) {
  double total = 1e-300;
  for (const auto& [name, amount] : amounts) total += amount;
  for (auto& [name, amount] : amounts) amount /= total;
  std::stable_sort(amounts.begin(), amounts.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  return amounts;
}

std::vector<Index> spread_sample(Index total, Index count) {
  count = std::min(count, total);
  RandomStream random(0, 0);
  std::vector<Index> sample(count);
  for (Index i = 0; i < count; ++i) {
    const Index first = i * total / count;
    sample[i] = first + random.below(static_cast<std::uint32_t>((i + 1) * total / count - first));
  }
  return sample;
}

}  // namespace incerta::cli
