// The dual simplex method with long steps. It starts with everything taken, and each step relieves the most overfull
// capacity of the items that are worth least for it, so for one capacity its one step is the greedy rule.

#include <algorithm>
#include <cmath>

#include "host/knapsack/binary_items.hpp"
#include "kernels/core/element.hpp"

namespace incerta::inline knapsack {
namespace {

class Tableau {
 public:
  // The columns are the items, the slacks and the capacities, with each row in units of its heaviest entry.
  Tableau(const BinaryItems& items, std::vector<double> limits)
      : items_(items.size()),
        rows_(std::ssize(items.capacities)),
        columns_(items_ + rows_),
        cells_((rows_ + 1) * (columns_ + 1)),
        limits_(std::move(limits)),
        amounts_(limits_),
        units_(rows_, 1) {
    limits_.resize(columns_, infinity);
    amounts_.resize(columns_);
    for (Index row = 0; row < rows_; ++row) {
      for (Index j = 0; j < items_; ++j)
        units_[row] = std::max(units_[row], static_cast<double>(items.weights_of(j)[row]));
      for (Index j = 0; j < items_; ++j) at(row, j) = static_cast<double>(items.weights_of(j)[row]) / units_[row];
      at(row, items_ + row) = 1;
      at(row, columns_) = static_cast<double>(items.capacities[row]) / units_[row];
      basis_.push_back(items_ + row);
    }
    std::copy(items.values.begin(), items.values.end(), &at(rows_, 0));
  }

  FractionalKnapsack solve(Index steps_per_capacity) {
    for (Index step = 0; step < steps_per_capacity * rows_ && dual_step(); ++step) {
    }
    FractionalKnapsack result{amounts_, 0, {}};
    for (Index row = 0; row < rows_; ++row) {
      const auto [amount, error] = basic_amount(row);
      result.amounts[basis_[row]] = std::clamp(amount, 0.0, limits_[basis_[row]]);
      result.optimal = result.optimal &&
                       std::fabs(amount - result.amounts[basis_[row]]) <= feasibility_tolerance + error_margin * error;
      result.prices.push_back(std::max(0.0, -at(rows_, items_ + row)) / units_[row]);
    }
    result.amounts.resize(items_);
    return result;
  }

 private:
  static constexpr double feasibility_tolerance = 1e-9;
  static constexpr double error_margin = 1000;
  static constexpr double relative_rounding = 1e-14;
  static constexpr double cancellation_tolerance = 1e-13;

  double& at(Index row, Index column) { return cells_[row * (columns_ + 1) + column]; }

  // The amount of a row's basic column, and its rounding error. `amounts_` holds 0 for the basic columns.
  std::pair<double, double> basic_amount(Index row) {
    CompensatedSum amount{at(row, columns_)};
    double size = std::fabs(amount.value);
    for (Index j = 0; j < items_; ++j) {
      amount.add(-at(row, j) * amounts_[j]);
      size += std::fabs(at(row, j) * amounts_[j]);
    }
    return {amount.value, relative_rounding * size};
  }

  // Pivots on the most infeasible row, with the bound-flipping ratio test. False if no step is needed or possible.
  bool dual_step() {
    Index row = -1;
    double excess = 0;
    for (Index other = 0; other < rows_; ++other) {
      const auto [amount, error] = basic_amount(other);
      const double beyond = amount - std::clamp(amount, 0.0, limits_[basis_[other]]);
      if (std::fabs(beyond) > std::max(std::fabs(excess), error)) {
        row = other;
        excess = beyond;
      }
    }
    if (row < 0) return false;
    std::vector<std::pair<double, Index>> movable;
    for (Index j = 0; j < columns_; ++j) {
      if (j != basis_[row] && at(row, j) * excess * (amounts_[j] > 0 ? -1 : 1) > 0)
        movable.emplace_back(std::fabs(at(rows_, j) / at(row, j)), j);
    }
    if (movable.empty()) return false;
    std::sort(movable.begin(), movable.end());
    double left = std::fabs(excess);
    auto entering = movable.begin();
    for (; entering + 1 != movable.end(); ++entering) {
      const Index j = entering->second;
      left -= std::fabs(at(row, j)) * limits_[j];
      if (left <= 0) break;
      amounts_[j] = limits_[j] - amounts_[j];
    }
    amounts_[basis_[row]] = excess > 0 ? limits_[basis_[row]] : 0;
    pivot(row, entering->second);
    return true;
  }

  void pivot(Index row, Index column) {
    const double divisor = at(row, column);
    for (Index j = 0; j <= columns_; ++j) at(row, j) /= divisor;
    for (Index other = 0; other <= rows_; ++other) {
      const double factor = at(other, column);
      for (Index j = 0; j <= columns_ && other != row; ++j) {
        const double change = factor * at(row, j);
        // What cancels is 0, and must not become a pivot.
        at(other, j) =
            std::fabs(at(other, j) - change) <= cancellation_tolerance * std::fabs(change) ? 0 : at(other, j) - change;
      }
    }
    basis_[row] = column;
    amounts_[column] = 0;
  }

  Index items_;
  Index rows_;
  Index columns_;
  std::vector<double> cells_;
  std::vector<double> limits_;
  std::vector<double> amounts_;
  std::vector<double> units_;
  std::vector<Index> basis_;
};

}  // namespace

FractionalKnapsack solve_relaxation(const BinaryItems& items, const std::vector<double>& limits,
                                    Index steps_per_capacity) {
  FractionalKnapsack result = Tableau(items, limits).solve(steps_per_capacity);
  for (Index j = 0; j < items.size(); ++j) result.value += result.amounts[j] * static_cast<double>(items.values[j]);
  return result;
}

}  // namespace incerta::inline knapsack
