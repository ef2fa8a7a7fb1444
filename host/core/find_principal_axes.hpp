#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "host/core/principal_axes.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// `fill(row, values)` writes a row's centred values. It takes about a second at most, and so only evenly spaced rows
/// of a very large table. It finds no axes for over 1,024 columns, or for fewer rows than columns.
template <class Fill>
PrincipalAxes find_principal_axes(Index rows, Index columns, const Fill& fill) {
  constexpr Index most_columns = 1024;
  constexpr Index affordable_products = 8'000'000'000;
  constexpr Index rows_at_once = 256;
  if (columns > most_columns || rows <= columns) return {};
  const Index taken = std::min(rows, affordable_products / (columns * columns));
  Eigen::MatrixXd moments = Eigen::MatrixXd::Zero(columns, columns);
  Eigen::MatrixXd block(columns, rows_at_once);
  for (Index first = 0; first < taken; first += rows_at_once) {
    block.setZero();
    for (Index i = first; i < std::min(taken, first + rows_at_once); ++i) fill(i * rows / taken, &block(0, i - first));
    moments.selfadjointView<Eigen::Lower>().rankUpdate(block, 1 / static_cast<double>(taken));
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(moments);
  const double* variances = solver.eigenvalues().data();
  const double* axes = solver.eigenvectors().data();
  return {{variances, variances + columns}, {axes, axes + columns * columns}};
}

}  // namespace incerta
