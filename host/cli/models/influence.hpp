#pragma once

#include <string>
#include <vector>

#include "host/cli/framework/run.hpp"
#include "host/tabular/model_file.hpp"

namespace incerta::cli {

/// For each of a model's predictors, the mean squared change in its predictions when that column of `inputs` is
/// shuffled. It takes as many rows and draws as a second or so allows, up to 200 and 50.
std::vector<double> influence_of(Run& run, const io::StoredModel& model, const View<const double, 2>& inputs);

/// Names with their shares of the total, the greatest first.
using Shares = std::vector<std::pair<std::string, double>>;
Shares as_shares(Shares amounts);

/// `count` of the numbers below `total`, rising: one at random from each of that many equal stretches, so that a
/// pattern in the rows cannot bias them.
std::vector<Index> spread_sample(Index total, Index count);

}  // namespace incerta::cli
