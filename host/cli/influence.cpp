#include "host/cli/influence.hpp"

#include <algorithm>
#include <cmath>

#include "incerta/random.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::cli {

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
  const auto predicted = [&](Range shuffled) {
    std::vector<double> table(count * width);
    for (Index at = 0; at < count * width; ++at) {
      const bool moved = at % width >= shuffled.first && at % width < shuffled.end();
      table[at] = inputs(rows[(at / width + (moved ? 1 : 0)) % count], at % width);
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
