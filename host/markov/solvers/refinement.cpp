#include "host/markov/solvers/refinement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace incerta::inline markov {
namespace {

constexpr double epsilon = std::numeric_limits<Precise>::epsilon();
// The relative rounding of b, which is a sum, and of the answer as a double.
constexpr double outer_rounding = 4 * std::numeric_limits<double>::epsilon();

Precise sum_of(const Values& values) {
  Compensated<Precise> sum;
  for (const Precise value : values) sum.add(value);
  return sum.value;
}

// The size of a vector of residuals, as the unknown's bound counts it. NaN counts as infinity.
template <class Entry>
double measure(Unknown unknown, const Values& scales, const Values& x, const Entry& entry) {
  double size = 0;
  for (std::size_t i = 0; i < scales.size(); ++i) {
    if (std::isnan(entry(i))) return infinity;
    size = unknown == Unknown::visits ? size + entry(i) : std::max(size, static_cast<double>(entry(i) / scales[i]));
  }
  constexpr double own_rounding = 1 + 1e-6;
  return own_rounding * (unknown == Unknown::visits ? size / static_cast<double>(sum_of(x)) : size);
}

SparseRows transposed(const SparseRows& square) {
  SparseRows result{std::vector<Index>(square.offsets.size()), square.columns, square.values};
  for (const State column : square.columns) ++result.offsets[column];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  for (auto row = static_cast<State>(square.rows()); row-- > 0;) {
    for_each_entry(square, row, [&](State column, double value) {
      const Index at = --result.offsets[column];
      result.columns[at] = row;
      result.values[at] = value;
    });
  }
  return result;
}

// The L1 norm, over that of an even vector of the same L2 norm.
double evenness_of(const std::vector<double>& values) {
  Precise sum = 0;
  Precise squares = 0;
  for (const Precise value : values) {
    sum += std::fabs(value);
    squares += value * value;
  }
  return squares > 0 ? static_cast<double>(sum / std::sqrt(squares * static_cast<Precise>(values.size()))) : 1;
}

}  // namespace

IterativeRefinement::IterativeRefinement(Context& ctx, const Block& block, bool is_deep,
                                         std::function<bool(Index)> may_spend)
    : ctx_(ctx), block_(block), may_spend_(std::move(may_spend)), leaving_(block.size()), tries_multigrid_(is_deep) {
  for (Index state = 0; state < block.size(); ++state) leaving_[state] = block.leaving(state);
}

std::vector<double> IterativeRefinement::jump_probabilities() const {
  std::vector<double> probabilities;
  probabilities.reserve(block_.rates.values.size());
  for (Index state = 0; state < block_.size(); ++state) {
    for_each_entry(block_.rates, state, [&](State /*next*/, double rate) {
      probabilities.push_back(static_cast<double>(rate / leaving_[state]));
    });
  }
  return probabilities;
}

bool IterativeRefinement::correct(Side side, const KrylovOptions& options, std::vector<double>& r) {
  constexpr Index degree_growth = 4;
  constexpr Index most_multigrid_products = 1000;  // It takes a few hundred where it suits the chain.
  if (tries_multigrid_) {
    if (!multigrid_ || multigrid_->first != side) {
      multigrid_.reset();
      SparseRows jumps{block_.rates.offsets, block_.rates.columns, jump_probabilities()};
      multigrid_.emplace(side, Multigrid(side == Side::left ? transposed(jumps) : std::move(jumps)));
    }
    Index spent = 0;
    const auto may_spend = [&](Index products) {
      spent += products;
      return spent <= most_multigrid_products && options.may_spend(products);
    };
    tries_multigrid_ = bicgstab(ctx_, multigrid_->second, {options.reduction, may_spend}, r);
    return tries_multigrid_;
  }
  multigrid_.reset();
  if (!jump_chain_ || jump_chain_->first != side) {
    jump_chain_.reset();
    jump_chain_.emplace(side, as_matrix(ctx_, block_.rates, jump_probabilities(), side));
  }
  bool was_refused = false;
  const auto may_spend = [&](Index products) {
    was_refused = !options.may_spend(products);
    return !was_refused;
  };
  const bool reached = bicgstab(ctx_, jump_chain_->second, degree_, {options.reduction, may_spend}, r);
  if (!reached && !was_refused) degree_ *= degree_growth;
  return reached;
}

Estimate IterativeRefinement::refine(Unknown unknown, const Values& b, double gain, double goal, Index most_products) {
  constexpr double tightest_reduction = 1e-11;
  constexpr double loosest_reduction = 1e-2;
  const Side side = side_of(unknown);
  const Values& scales = unknown == Unknown::times ? b : leaving_;
  // What a state gathers before it first moves is a lower bound.
  const auto least = [&](std::size_t i) { return b[i] / leaving_[i]; };
  Values x(b.size() + (side == Side::left ? 1 : 0), 1);
  for (std::size_t i = 0; side == Side::right && i < b.size(); ++i) x[i] = least(i);
  bool spent = false;
  const auto may_spend = [&](Index products) {
    if (spent) return false;
    most_products -= products;
    spent = most_products < 0 || !may_spend_(products);
    return !spent;
  };
  for (double size_before = infinity;;) {
    Residual residual = residual_of(block_, unknown, b, x);
    std::vector<double>& r = residual.values;
    const double size =
        measure(unknown, scales, x, [&](std::size_t i) { return std::fabs(r[i]) + residual.rounding[i]; });
    const double floor = measure(unknown, scales, x, [&](std::size_t i) {
      return static_cast<double>(epsilon * leaving_[i] * x[i]) + residual.rounding[i];
    });
    if (gain * size <= goal || size <= 2 * floor || !(size < size_before / 2) || spent) {
      const Precise total = side == Side::left ? sum_of(x) : 1;
      for (Precise& value : x) value /= total;
      return {std::move(x), gain < infinity ? gain * size * (1 + outer_rounding) + outer_rounding : infinity};
    }

    // BiCGSTAB shortens the L2 norm. The residual that it leaves is spread evenly, or at worst all in one state.
    const double wanted = std::max(goal / gain, floor) / size / 2 *
                          (side == Side::left ? evenness_of(r) : 1 / std::sqrt(static_cast<double>(b.size())));
    for (std::size_t i = 0; side == Side::right && i < r.size(); ++i) r[i] = static_cast<double>(r[i] / leaving_[i]);
    const bool reached = correct(side, {std::clamp(wanted, tightest_reduction, loosest_reduction), may_spend}, r);
    for (std::size_t i = 0; i < r.size(); ++i) {
      const Precise corrected = x[i] + (side == Side::left ? r[i] / leaving_[i] : r[i]);
      if (std::isfinite(corrected)) x[i] = std::max(least(i), corrected);
    }
    size_before = reached && size < 1 ? size : infinity;
  }
}

double IterativeRefinement::longest_time(const Values& b, Index most_products) {
  constexpr double rough_goal = 0.25;  // The time only scales a bound.
  const Estimate times = refine(Unknown::times, b, 1, rough_goal, most_products);
  return times.error_bound < 1 ? static_cast<double>(std::ranges::max(times.values)) / (1 - times.error_bound)
                               : infinity;
}

Estimate IterativeRefinement::solve(Unknown unknown, const Values& b, double goal, Index most_products) {
  if (unknown == Unknown::times) return refine(unknown, b, 1, goal, most_products);
  if (unknown == Unknown::probabilities) {
    if (!most_moves_ || *most_moves_ == infinity) most_moves_ = longest_time(leaving_, most_products);
    return refine(unknown, b, *most_moves_, goal, most_products);
  }
  // Scaling to a sum of 1 at most doubles the error.
  const double gain = 2 * longest_time(Values(b.size(), 1), most_products);
  return refine(unknown, b, gain, goal, most_products);
}

}  // namespace incerta::inline markov
